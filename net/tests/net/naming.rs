//! The entities that a message names arrive before it.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

#[derive(Clone, Replicate)]
struct Looted(Entity, u32);

/// The number in each message, and the tag of the entity that it named when it was heard.
#[derive(Default)]
struct Hearing(Vec<(u32, Option<u32>)>);

fn game(app: &mut App) {
    fn hear(
        (mut looted, mut sparks): (EventReader<FromServer<Looted>>, EventReader<FromServer<Spark>>),
        tags: Query<&Tag>,
        mut hearing: ResMut<Hearing>,
    ) {
        let looted = looted.read().iter().map(|it| (it.0.0, it.0.1));
        let all = looted.chain(sparks.read().iter().map(|it| (it.0.0, it.0.1 as u32)));
        hearing.0.extend(all.map(|(entity, number)| (number, tags.get(entity).map(|tag| tag.0))));
    }
    app.add_plugin(protocol).message::<Looted>();
    app.insert_resource(Hearing::default()).client(hear);
}

fn new_rig(config: ServerConfig) -> Rig {
    Rig::with(1, game, config)
}

fn heard(rig: &mut Rig) -> Vec<(u32, Option<u32>)> {
    std::mem::take(&mut rig.players[0].app.resource_mut::<Hearing>().0)
}

fn all_named(count: u32) -> Vec<(u32, Option<u32>)> {
    (0..count).map(|tag| (tag, Some(tag))).collect()
}

#[test]
fn a_message_about_a_new_entity_finds_it_on_a_bad_link() {
    for is_reliable in [true, false] {
        let mut rig = new_rig(ServerConfig::in_memory());
        rig.players[0].link.conditions = Conditions::new(ms(200), ms(60), 0.3);
        for tag in 0..100 {
            let item = rig.spawn(tag, 0.0);
            match is_reliable {
                true => rig.server.send(ToClients(To::All, Looted(item, tag))),
                false => rig.server.send(ToClients(To::All, Spark(item, tag as f32))),
            };
            rig.run(1);
        }
        rig.run(100);
        assert_eq!((heard(&mut rig), rig.mismatches()), (all_named(100), 0));
    }
}

#[test]
fn a_backlog_keeps_the_order_and_large_entities_come_first_too() {
    let mut config = ServerConfig::in_memory();
    config.max_drain_bytes = 500;
    let mut rig = new_rig(config);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(1));
    for tag in 0..300 {
        let item = rig.spawn(tag, 0.0);
        rig.set(item, Label("x".repeat([0, 700, 40_000][tag as usize % 3])));
        rig.server.send(ToClients(To::All, Looted(item, tag)));
    }
    rig.run(60);
    assert_eq!((heard(&mut rig), rig.mismatches()), (all_named(300), 0));
}

#[test]
fn a_crowded_view_has_a_new_entity_in_time_for_its_message() {
    let mut rig = new_rig(ServerConfig::in_memory());
    rig.look(0, 0.0, Viewer::within(10.0, 0.0).with_bytes_per_second(u32::MAX));
    (100..5100).for_each(|tag| _ = rig.spawn(tag, 0.0));
    rig.run(3);
    for tag in 0..4 {
        let item = rig.spawn(tag, 0.0);
        match tag % 2 {
            0 => rig.server.send(ToClients(To::All, Looted(item, tag))),
            _ => rig.server.send(ToClients(To::Viewers(item), Chat("new".into()))),
        };
        rig.run(1);
    }
    assert_eq!(heard(&mut rig), [(0, Some(0)), (2, Some(2))]);
    assert_eq!(rig.players[0].chats().len(), 2);
}

#[test]
fn a_message_brings_a_whole_tree_and_nothing_that_is_hidden() {
    let mut rig = new_rig(ServerConfig::in_memory());
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(1));
    (100..400).for_each(|tag| _ = rig.spawn(tag, 0.0));
    let cart = rig.spawn(1, 50.0);
    let [wheel, _, purse] =
        [(2, Replicated::NEARBY), (3, Replicated::NEARBY), (4, Replicated::PRIVATE)].map(
            |(tag, replicated)| rig.server.spawn((replicated, Tag(tag), at(0.0), Parent(cart))),
        );
    rig.server
        .send(ToClients(To::All, Looted(wheel, 2)))
        .send(ToClients(To::All, Looted(purse, 4)));
    rig.run(1);
    assert_eq!(heard(&mut rig), [(2, Some(2)), (4, None)]);
    assert_eq!(rig.players[0].tags()[..4], [1, 2, 3, 100]);
}

#[test]
fn an_arrival_is_copied_once_however_many_messages_name_it() {
    let bytes = |messages: u32| {
        let mut rig = new_rig(ServerConfig::in_memory());
        let item = rig.spawn(0, 0.0);
        rig.set(item, Label("x".repeat(900)));
        rig.players[0].link.conditions.lag = ms(1000);
        for tick in 0..10 {
            if tick < messages {
                rig.server.send(ToClients(To::All, Looted(item, 0)));
            }
            rig.run(1);
        }
        rig.server.resource::<Server>().stats().bytes_sent
    };
    assert!(bytes(10) - bytes(1) < 900);
}

#[test]
fn a_flood_of_unreliable_messages_about_a_new_entity_ends_no_connection() {
    let mut config = ServerConfig::in_memory();
    config.max_backlog_bytes = 10_000;
    let mut rig = new_rig(config);
    let anvil = rig.spawn(0, 0.0);
    (0..5000).for_each(|_| _ = rig.server.send(ToClients(To::All, Spark(anvil, 0.0))));
    rig.run(3);
    let dropped = rig.server.resource::<Server>().stats().dropped_messages;
    assert_eq!(heard(&mut rig), vec![(0, Some(0)); 5000 - dropped as usize]);
    assert!(dropped < 5000 && ended(&rig.players[0].app).is_none());
}
