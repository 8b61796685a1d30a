//! Faults that replication libraries are prone to.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

fn bad_link() -> Conditions {
    Conditions::new(ms(200), ms(150), 0.2).with_duplication(0.2)
}

#[test]
fn leaving_and_coming_back_quickly_leaves_no_clone() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0));
    rig.players[0].link.conditions = bad_link();
    let flicker = rig.spawn(1, 0.0);
    for tick in 0..=300 {
        rig.set(flicker, at(if tick % 3 == 0 || tick % 17 < 4 { 0.0 } else { 20.0 }));
        rig.run(1);
        assert!(rig.players[0].tags().len() <= 1);
    }
    rig.run(60);
    assert_eq!(rig.players[0].tags(), [1]);
}

#[test]
fn leaving_a_group_while_packets_are_lost_leaves_no_ghost() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().in_group(Group(1)));
    let member = rig.server.spawn((Replicated::PRIVATE.in_group(Group(1)), Tag(1)));
    rig.run(2);
    rig.players[0].link.outage = true;
    rig.set(member, Replicated::PRIVATE);
    rig.run(20);
    assert_eq!(rig.players[0].tags(), [1]);
    rig.players[0].link.outage = false;
    rig.run(3);
    assert!(rig.players[0].tags().is_empty());
}

#[test]
fn the_last_update_before_standing_still_is_sent_until_it_is_acknowledged() {
    let mut rig = Rig::new(1);
    let walker = rig.spawn(1, 0.0);
    rig.run(2);
    rig.players[0].link.outage = true;
    rig.set(walker, at(1.0));
    rig.run(300);
    rig.players[0].link.outage = false;
    rig.run(3);
    assert_eq!(rig.players[0].get(1), Some(at(1.0)));
    let sent =
        |rig: &Rig| rig.players[0].stats().component_bytes().map(|bytes| bytes.1).sum::<u64>();
    let acknowledged = sent(&rig);
    rig.run(30);
    assert_eq!(sent(&rig), acknowledged);
}

/// The packets' sequence numbers wrap in every connection, after the first hundred.
#[test]
fn a_change_after_a_long_idle_is_newer_across_every_wrap() {
    let mut rig = Rig::new(1);
    rig.server.resource_mut::<Clock>().set_tick(Tick(u64::from(u32::MAX) - 50));
    let sleeper = rig.spawn(1, 0.0);
    rig.threads.clone().jobs().run(|| rig.run(66_000));
    rig.set(sleeper, at(1.0));
    rig.run(1);
    assert_eq!(rig.players[0].get(1), Some(at(1.0)));
    let received = rig.players[0].stats().received;
    assert_eq!(
        (received.tick, received.loss()),
        (rig.server.resource::<Clock>().tick(), Some(0.0))
    );
}

#[test]
fn an_entity_that_refers_to_itself_arrives_so() {
    let mut rig = Rig::new(1);
    let healer = rig.spawn(1, 0.0);
    rig.set(healer, Target(healer));
    rig.run(2);
    let world = rig.players[0].app.world();
    let found = Vec::from_iter(
        world.query_mut::<(Entity, &Target)>().into_iter().map(|(it, to)| it == to.0),
    );
    assert_eq!(found, [true]);
}

#[test]
fn a_reference_resolves_when_its_target_comes_and_never_to_another_entity() {
    let mut rig = Rig::new(1);
    let prey = rig.server.spawn((Tag(2),));
    rig.server.spawn((Replicated::NEARBY, Tag(1), Target(prey)));
    rig.run(1);
    assert_eq!(rig.players[0].get(1), Some(Target(Entity::DANGLING)));
    for audience in [Replicated::PRIVATE, Replicated::NEARBY] {
        rig.set(prey, audience);
        rig.run(1);
    }
    assert_eq!(rig.players[0].get(1), Some(Target(rig.players[0].find(2).unwrap())));
    rig.server.edit().despawn(prey).unwrap();
    // One of these takes the prey's index.
    for tag in 3..30 {
        rig.spawn(tag, 0.0);
        rig.run(1);
        assert_eq!(rig.players[0].get(1), Some(Target(Entity::DANGLING)));
    }
}

#[test]
fn a_despawn_during_a_disconnection_is_not_missed() {
    let mut rig = Rig::new(1);
    let [doomed, _] = [1, 2].map(|tag| rig.spawn(tag, 0.0));
    rig.run(1);
    rig.players[0].client().disconnect();
    rig.server.edit().despawn(doomed).unwrap();
    rig.reconnect(0);
    assert_eq!(rig.players[0].tags(), [2]);
}

#[test]
fn a_respawn_with_a_reused_id_in_one_tick_is_a_delete_and_then_an_insert() {
    let mut rig = Rig::new(1);
    let old = rig.spawn(1, 0.0);
    rig.run(2);
    rig.players[0].app.insert_resource(Heard::<String>(Vec::new())).listen::<Tag>(
        |_, change, resources| {
            resources.get_mut::<Heard<String>>().unwrap().0.push(format!("{change:?}"));
        },
    );
    rig.server.edit().despawn(old).unwrap();
    assert_eq!(rig.spawn(2, 0.0).id(), old.id());
    rig.run(1);
    assert_eq!(take::<String>(&mut rig.players[0].app), ["Removed(Tag(1))", "Added(Tag(2))"]);
}

#[test]
fn a_component_that_is_added_later_arrives_and_can_go_again() {
    let mut rig = Rig::new(1);
    let entity = rig.spawn(1, 0.0);
    rig.run(10);
    let own = rig.players[0].find(1).unwrap();
    rig.set(entity, Health(3.0));
    rig.run(1);
    assert_eq!(rig.players[0].app.get(own), Some(&Health(3.0)));
    rig.server.edit().remove::<Health>(entity);
    rig.run(1);
    assert_eq!((rig.players[0].find(1), rig.players[0].get::<Health>(1)), (Some(own), None));
}

#[test]
fn a_world_of_thousands_streams_in_nearest_first() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default());
    (0..4000).rev().for_each(|tag| _ = rig.spawn(tag, tag as f32 / 4.0));
    let mut counts = Vec::new();
    while counts.last() != Some(&4000) && counts.len() < 30 {
        rig.run(1);
        let held = rig.players[0].tags();
        assert!(held.iter().copied().eq(0..held.len() as u32));
        counts.push(held.len());
    }
    assert!((2..30).contains(&counts.len()), "{counts:?}");
}

#[test]
fn a_drop_in_the_mtu_makes_smaller_packets() {
    let mut rig = Rig::new(1);
    let crowd: Vec<_> = (0..500).map(|tag| rig.spawn(tag, 0.0)).collect();
    rig.run(2);
    rig.players[0].link.datagram_bytes = 300;
    for &entity in &crowd {
        rig.set(entity, at(entity.id() as f32));
    }
    rig.set(crowd[0], Label("x".repeat(600)));
    rig.run(4);
    assert_eq!(rig.mismatches(), 0);
}
