//! Messages in both directions.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

fn chat(text: impl ToString) -> Chat {
    Chat(text.to_string())
}

#[test]
fn a_message_reaches_exactly_its_audience_in_order() {
    let mut rig = Rig::new(3);
    let bell = rig.spawn(1, 0.0);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0));
    rig.look(1, 99.0, Viewer::within(10.0, 0.0).in_group(Group(7)).in_group(Group(7)));
    rig.look(2, 99.0, Viewer::within(10.0, 0.0));
    rig.run(1);
    let audiences =
        [To::Viewers(bell), To::Group(Group(7)), To::Client(rig.players[2].connection), To::All];
    for (number, to) in audiences.into_iter().enumerate() {
        rig.server.send(ToClients(to, chat(number)));
    }
    // Those who saw it hear of its end.
    rig.server.edit().despawn(bell).unwrap();
    rig.run(1);
    assert_eq!(
        [0, 1, 2].map(|player| rig.players[player].chats()),
        [["0", "3"], ["1", "3"], ["2", "3"]]
    );
}

#[test]
fn reliable_messages_cross_a_bad_link_once_and_in_order() {
    let mut rig = Rig::new(1);
    rig.players[0].link.conditions = Conditions::new(ms(100), ms(80), 0.3).with_duplication(0.3);
    let texts: Vec<_> = (0..100).map(|number| number.to_string().repeat(number * 20)).collect();
    for text in &texts {
        rig.server.send(ToClients(To::All, chat(text)));
        rig.players[0].app.send(ToServer(chat(text)));
        rig.run(1);
    }
    rig.run(100);
    assert_eq!(rig.players[0].chats(), texts);
    let heard = take::<FromClient<Chat>>(&mut rig.server);
    assert!(
        heard
            .iter()
            .map(|from| (from.client, &from.message.0))
            .eq(texts.iter().map(|text| (rig.players[0].connection, text)))
    );
}

#[test]
fn the_entities_in_a_message_are_mapped_both_ways() {
    let mut rig = Rig::new(1);
    rig.server.add_plugin(record::<FromClient<Spark>>);
    rig.players[0].app.add_plugin(record::<FromServer<Spark>>).spawn(("a local entity",));
    let anvil = rig.spawn(1, 0.0);
    rig.server.send(ToClients(To::Viewers(anvil), Spark(anvil, 1.0)));
    rig.run(1);
    let own = rig.players[0].find(1).unwrap();
    assert_eq!(take::<FromServer<Spark>>(&mut rig.players[0].app)[0].0, Spark(own, 1.0));
    rig.players[0].app.send(ToServer(Spark(own, 2.0)));
    rig.run(2);
    assert_eq!(take::<FromClient<Spark>>(&mut rig.server)[0].message, Spark(anvil, 2.0));
}

#[test]
fn small_messages_share_datagrams_and_a_flood_is_dropped_and_counted() {
    let mut rig = Rig::new(1);
    rig.players[0].app.add_plugin(record::<FromServer<Spark>>);
    let anvil = rig.spawn(1, 0.0);
    rig.run(2);
    let mut send = |count: usize| {
        let before = *rig.server.resource::<Server>().stats();
        (0..count).for_each(|_| _ = rig.server.send(ToClients(To::All, Spark(anvil, 0.0))));
        rig.run(if count > 1000 { 10 } else { 1 });
        let (after, heard) = (
            *rig.server.resource::<Server>().stats(),
            take::<FromServer<Spark>>(&mut rig.players[0].app),
        );
        assert_eq!(heard.len() as u64 + after.dropped_messages, count as u64);
        (after.packets_sent - before.packets_sent, after.dropped_messages)
    };
    assert_eq!(send(200), (3, 0));
    assert!(send(10_000).1 > 0);
}

#[test]
fn one_tick_drains_only_so_much() {
    let mut config = ServerConfig::in_memory();
    config.max_drain_bytes = 1000;
    let mut rig = Rig::with(1, protocol, config);
    (0..25).for_each(|_| _ = rig.server.send(ToClients(To::All, chat("x".repeat(95)))));
    let mut heard_in_a_tick = || {
        rig.run(1);
        rig.players[0].chats().len()
    };
    assert_eq!([(); 4].map(|()| heard_in_a_tick()), [10, 10, 5, 0]);
}

#[test]
fn a_message_over_the_limit_is_refused_by_name_and_the_rest_go() {
    let mut rig = Rig::new(1);
    rig.server
        .send(ToClients(To::All, chat("x".repeat(300_000))))
        .send(ToClients(To::All, chat("ok")));
    assert!(rig.server.tick().unwrap_err().to_string().contains("a Chat was not sent"));
    let refusal = rig.players[0].app.send(ToServer(chat("x".repeat(40_000)))).tick().unwrap_err();
    assert!(refusal.to_string().contains("a Chat was not sent"));
    rig.run(1);
    assert_eq!(rig.players[0].chats(), ["ok"]);
}

#[test]
fn a_message_that_is_used_and_not_registered_fails_the_first_frame() {
    let games: [fn(&mut App); 4] = [
        |app| _ = app.server(|_: EventWriter<ToClients<Chat>>| {}),
        |app| _ = app.server(|_: EventReader<FromClient<Chat>>| {}),
        |app| _ = app.client(|_: EventWriter<ToServer<Chat>>| {}),
        |app| _ = app.client(|_: EventReader<FromServer<Chat>>| {}),
    ];
    for game in games {
        let mut bed = Testbed::new(move |app| {
            app.message::<Spark>();
            game(app);
        })
        .unwrap();
        bed.join("Ada").unwrap();
        let error = bed.step().unwrap_err().to_string();
        assert!(error.contains("call app.message::<Chat>()"), "{error}");
    }
}

#[test]
fn a_client_with_no_viewer_gets_its_messages_and_sees_nothing_by_distance() {
    let mut rig = Rig::new(1);
    rig.spawn(1, 0.0);
    rig.server.spawn((Replicated::EVERYWHERE, Tag(2)));
    rig.run(3);
    assert_eq!(rig.players[0].tags(), [1, 2]);
    let client = rig.players[0].connection;
    rig.server.edit().remove::<Viewer>(client).unwrap();
    rig.server.send(ToClients(To::Client(client), chat("for you")));
    rig.server.send(ToClients(To::All, chat("for all")));
    rig.run(3);
    assert_eq!(rig.players[0].chats(), ["for you", "for all"]);
    assert_eq!(rig.players[0].tags(), [2]);
}

#[test]
fn unreliable_messages_in_every_send_do_not_hold_up_a_large_row() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(1));
    let anvil = rig.spawn(1, 0.0);
    rig.run(10);
    let text = "x".repeat(400);
    rig.set(anvil, Label(text.clone()));
    for _ in 0..10 {
        rig.server.send(ToClients(To::All, Spark(anvil, 1.0)));
        rig.run(1);
    }
    assert_eq!(rig.players[0].get::<Label>(1), Some(Label(text)));
}
