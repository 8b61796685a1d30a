//! A client's budget, queues, listeners and epochs.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

use crate::rig::*;

/// A client with ten packets waiting, each of which moves entity 1 a metre on.
fn backlog() -> Rig {
    let mut rig = Rig::new(1);
    let walker = rig.spawn(1, 0.0);
    rig.run(2);
    for x in 1..=10 {
        rig.set(walker, at(x as f32));
        rig.tick_server();
    }
    rig
}

fn applied_with(change: impl FnOnce(&mut Budget)) -> Rig {
    let (mut rig, mut budget) = (backlog(), Budget::DRAIN_ALL);
    change(&mut budget);
    rig.players[0].client().config.budget = Some(budget);
    rig.players[0].app.tick().unwrap();
    let applied = rig.players[0].stats().applied_packets;
    assert_eq!(rig.players[0].get(1), Some(at(applied as f32)));
    assert_eq!(rig.players[0].stats().queued_packets, 10 - applied);
    rig
}

#[test]
fn each_limit_of_the_budget_holds_and_the_client_always_advances() {
    let applied = |change: fn(&mut Budget)| applied_with(change).players[0].stats().applied_packets;
    assert_eq!(applied(|_| {}), 10);
    assert_eq!(applied(|budget| budget.max_packets = 4), 4);
    assert_eq!(applied(|budget| budget.max_bytes = 100), 2);
    assert_eq!(applied(|budget| budget.time = Duration::ZERO), 1);
    assert_eq!(applied(|budget| (budget.max_bytes, budget.min_packets) = (0, 3)), 3);
    assert_eq!(applied(|budget| (budget.max_packets, budget.min_packets) = (0, 0)), 1);
}

#[test]
fn an_overrun_names_its_packet_and_component() {
    let rig = applied_with(|budget| budget.time = Duration::ZERO);
    let stats = rig.players[0].stats();
    let overrun = stats.overrun.as_ref().unwrap();
    assert_eq!((&*overrun.component, overrun.bytes), ("Transform", stats.applied_bytes));
    assert!(stats.backlog_age > Duration::ZERO && stats.queued_bytes > 0);
}

#[test]
fn with_no_budget_only_a_manual_call_applies() {
    let mut rig = backlog();
    let player = &mut rig.players[0];
    player.client().config.budget = None;
    player.app.tick().unwrap();
    assert_eq!(player.get(1), Some(at(0.0)));
    let drain = |mut edit: Edit, resources: &mut Resources| {
        Client::apply(&mut edit, resources, Budget::DRAIN_ALL)
    };
    player.app.run_once(drain).unwrap();
    assert_eq!(player.get(1), Some(at(10.0)));
}

#[test]
fn a_listener_waits_for_the_app_to_become_a_client() {
    let threads = Threads::new(1).unwrap();
    let game: fn(&mut App) = |app| {
        app.listen::<Health>(|_, _, resources| *resources.get_or_insert_with(|| 0_u32) += 1);
        app.replicate::<Health>();
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.server.spawn((Replicated::EVERYWHERE, Health(1.0)));
    let ada = bed.join("Ada").unwrap();
    bed.run(Duration::from_millis(200)).unwrap();
    assert_eq!(bed.client(ada).resource::<u32>(), &1);
    assert_eq!(bed.server.resources().get::<u32>(), None);

    let mut deaf = new_app(&threads, |app| _ = app.listen::<Health>(|_, _, _| {}));
    let refusal = deaf.add_client(ClientConfig::default()).unwrap_err();
    assert!(refusal.to_string().contains("replicate::<Health>"), "{refusal}");
}

#[test]
fn listeners_hear_every_change_in_order_within_one_frame() {
    let mut rig = Rig::new(1);
    rig.players[0].app.insert_resource(Heard::<String>(Vec::new())).listen::<Health>(
        |_, change, resources| {
            resources.get_mut::<Heard<String>>().unwrap().0.push(format!("{change:?}"));
        },
    );
    let entity = rig.server.spawn((Replicated::NEARBY, Health(1.0)));
    rig.run(1);
    for health in [Some(2.0), Some(3.0), None, Some(4.0)] {
        rig.server.edit().remove::<Health>(entity);
        health.into_iter().for_each(|health| rig.set(entity, Health(health)));
        rig.tick_server();
    }
    rig.server.edit().despawn(entity).unwrap();
    rig.run(1);
    let expected = [
        "Added(Health(1.0))",
        "Changed { old: Health(1.0), new: Health(2.0) }",
        "Changed { old: Health(2.0), new: Health(3.0) }",
        "Removed(Health(3.0))",
        "Added(Health(4.0))",
        "Removed(Health(4.0))",
    ];
    assert_eq!(take::<String>(&mut rig.players[0].app), expected);
    let zones = rig.players[0].app.recorder().totals();
    assert!(["validate", "apply", "listeners"].iter().all(|zone| zones.contains_key(zone)));
}

#[test]
fn an_arrival_costs_only_as_much_as_what_refers_to_it() {
    static COMPARISONS: AtomicUsize = AtomicUsize::new(0);

    #[derive(Clone, Replicate)]
    struct Leader(Entity);

    impl PartialEq for Leader {
        fn eq(&self, other: &Self) -> bool {
            COMPARISONS.fetch_add(1, Relaxed);
            self.0 == other.0
        }
    }

    let protocol = |app: &mut App| {
        app.replicate::<Tag>();
        app.replicate::<Leader>();
    };
    let mut rig = Rig::with(1, protocol, ServerConfig::in_memory());
    let [popular, lonely] = [1, 2].map(|tag| rig.spawn(tag, 0.0));
    (0..100).for_each(|_| _ = rig.server.spawn((Replicated::NEARBY, Leader(popular))));
    rig.server.spawn((Replicated::NEARBY, Tag(3), Leader(lonely)));
    rig.run(5);
    // Often enough for the client to have to forget old links.
    for audience in [Replicated::PRIVATE, Replicated::NEARBY].iter().cycle().take(1000) {
        rig.set(lonely, audience.clone());
        rig.tick_server();
        let (before, player) = (COMPARISONS.load(Relaxed), &mut rig.players[0]);
        player.app.tick().unwrap();
        assert!((1..5).contains(&(COMPARISONS.load(Relaxed) - before)));
        let leader = player.find(2).unwrap_or(Entity::DANGLING);
        assert_eq!(player.get::<Leader>(3).unwrap().0, leader);
    }
    rig.set(popular, Replicated::PRIVATE);
    rig.run(1);
    assert_eq!(rig.mismatches(), 0);
}

#[test]
fn a_full_queue_counts_dropped_datagrams_and_ends_on_reliable_data() {
    for (max_packets, max_bytes) in [(4, usize::MAX), (usize::MAX, 190)] {
        let mut rig = Rig::new(1);
        let config = &mut rig.players[0].client().config;
        (config.max_queued_packets, config.max_queued_bytes) = (max_packets, max_bytes);
        rig.reconnect(0);
        (0..9).for_each(|_| rig.tick_server());
        rig.run(1);
        assert_eq!(rig.players[0].stats().dropped_datagrams, 6);

        (0..4).for_each(|_| rig.tick_server());
        rig.server.send(ToClients(To::All, Chat("one too many".into())));
        rig.run(2);
        let reason = ended(&rig.players[0].app).unwrap();
        let facts = ["sequence number 16", "64 bytes", "Reliable", "4 packets and 176 bytes"];
        assert!(facts.iter().all(|fact| reason.to_string().contains(fact)), "{reason}");
        assert_eq!(take::<Left>(&mut rig.server).pop().unwrap().reason.cause(), Cause::Overflow);
    }
}

#[test]
fn nothing_from_an_older_connection_is_applied() {
    let mut rig = Rig::new(1);
    let old_epoch = rig.players[0].client().epoch();
    let stale = rig.spawn(1, 0.0);
    rig.server.send(ToClients(To::All, Chat("stale".into())));
    rig.tick_server();
    // The old link stays, and goes on delivering.
    let spare = rig.link();
    let mut old_link = std::mem::replace(&mut rig.players[0].link, spare);
    rig.server.edit().despawn(stale).unwrap();
    rig.players[0].app.listen::<Tag>(|_, change, _| panic!("{change:?}"));
    rig.reconnect(0);
    old_link.carry(rig.now);
    rig.run(2);
    assert!(rig.players[0].client().epoch() > old_epoch && rig.players[0].chats().is_empty());
    assert_eq!(rig.players[0].client().status(), &Status::Connected);
}

#[test]
fn every_way_to_end_a_connection_clears_both_sides() {
    let endings: [fn(&mut Rig); 5] = [
        |rig| rig.players[0].client().disconnect(),
        |rig| _ = rig.players[0].app.resources().remove::<Client>(),
        |rig| rig.server.resource::<Server>().disconnect(rig.players[0].connection, "banned"),
        |rig| rig.server.edit().despawn(rig.players[0].connection).unwrap(),
        |rig| rig.players[0].link.set_tap(|_, _, bytes| bytes.truncate(3)),
    ];
    for end in endings {
        let mut rig = Rig::new(1);
        rig.spawn(1, 0.0);
        rig.run(1);
        assert_eq!(rig.players[0].app.world().len(), 1);
        end(&mut rig);
        rig.run(2);
        assert_eq!((rig.players[0].app.world().len(), rig.server.world().len()), (0, 1));
        assert_eq!(
            (take::<Left>(&mut rig.server).len(), rig.server.resource::<Server>().stats().clients),
            (1, 0)
        );
    }
}

#[test]
fn a_diff_for_what_the_client_lacks_is_refused_with_its_reason() {
    let mut rig = Rig::new(2);
    rig.look(1, 999.0, Viewer::within(1.0, 0.0));
    rig.server.edit().remove::<Replicated>(rig.players[1].connection);
    let walker = rig.spawn(1, 0.0);
    rig.run(3);
    // The second player gets the first one's snapshots.
    let (stolen, planted) = std::sync::mpsc::channel();
    rig.players[0].link.set_tap(move |to, _, bytes| {
        _ = (to == Direction::ToClient).then(|| stolen.send(bytes.clone()))
    });
    rig.players[1].link.set_tap(move |to, _, bytes| {
        _ = (to == Direction::ToClient).then(|| *bytes = planted.recv().unwrap())
    });
    rig.set(walker, at(1.0));
    rig.run(1);
    let reason = ended(&rig.players[1].app).unwrap().to_string();
    assert!(reason.contains("it changes a Transform that is not there"), "{reason}");
}
