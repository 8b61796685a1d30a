//! An entity's priority and send rate, and what goes ahead of both.

use hecaton::prelude::*;
use hecaton_net::*;

use crate::bandwidth::{count_updates, drifting};
use crate::rig::*;

/// A crowd of 2000 near entities and a budget for a small part of it, with the first few marked otherwise.
fn short_of_bytes(first: impl IntoIterator<Item = Replicated>) -> (Rig, Vec<Entity>) {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::default().with_bytes_per_second(30 * 900));
    let crowd: Vec<_> = (0..2000).map(|tag| rig.spawn(tag, 5.0)).collect();
    crowd.iter().zip(first).for_each(|(&entity, replicated)| rig.set(entity, replicated));
    drifting(&mut rig, 0, |_| 0.0);
    (rig, crowd)
}

#[test]
fn short_of_bytes_updates_follow_priority_and_nothing_starves() {
    let (mut rig, _) =
        short_of_bytes([0.0, 0.25, 3.0, 100.0].map(|it| Replicated::NEARBY.with_priority(it)));
    rig.run(200);
    let updates = count_updates::<2000>(&mut rig, 240);
    let [none, low, high, highest, plain, ..] = updates;
    assert!(none >= 1 && (2 * none..=plain / 3).contains(&low), "{:?}", &updates[..5]);
    assert!((2 * plain..=4 * plain).contains(&high) && highest == 240, "{:?}", &updates[..5]);
    assert!(updates[4..].iter().all(|&count| count >= plain * 3 / 4));
}

#[test]
fn short_of_bytes_what_a_client_predicts_is_in_every_send() {
    let (mut rig, crowd) =
        short_of_bytes(vec![Replicated::NEARBY.with_priority(0.0).with_send_rate(1.0); 8]);
    crowd[..8].iter().for_each(|&ball| rig.set(ball, PredictedWithin::SIGHT));
    rig.run(200);
    let updates = count_updates::<2000>(&mut rig, 60);
    assert_eq!(updates[..8], [60; 8]);
    assert!(updates[8..].iter().all(|count| (1..30).contains(count)));
}

#[test]
fn a_send_rate_caps_updates_for_all_but_the_owner() {
    let mut rig = Rig::new(1);
    drifting(&mut rig, 1, |_| 0.0);
    for (tag, hz) in [(1, 10.0), (2, 2.0), (3, 1000.0), (4, 2.0)] {
        let entity = rig.server.spawn((Replicated::NEARBY.with_send_rate(hz), Tag(tag), at(0.0)));
        if tag == 4 {
            rig.set(entity, Owner(rig.players[0].connection));
        }
    }
    rig.run(20);
    assert_eq!(count_updates(&mut rig, 60), [60, 20, 4, 60, 60]);
}

#[test]
fn a_send_rate_loses_no_last_change_and_holds_back_only_updates() {
    let mut rig = Rig::new(1);
    let carts = [2, 3].map(|tag| rig.spawn(tag, 0.0));
    let slow = Replicated::NEARBY.with_send_rate(2.0);
    let sign = rig.server.spawn((slow, Tag(1), Health(1.0), Parent(carts[0])));
    rig.run(2);
    rig.set(sign, Health(2.0));
    rig.run(10);
    assert_eq!(rig.players[0].get(1), Some(Health(1.0)));
    rig.players[0].link.outage = true;
    rig.run(10);
    rig.players[0].link.outage = false;
    rig.run(10);
    assert_eq!(rig.players[0].get(1), Some(Health(2.0)));
    rig.set(sign, Parent(carts[1]));
    rig.run(1);
    assert_eq!(rig.players[0].get(1), rig.players[0].find(3).map(Parent));
    rig.server.edit().despawn(sign).unwrap();
    rig.run(1);
    assert_eq!(rig.players[0].tags(), [2, 3]);
}

#[test]
fn a_priority_or_rate_that_means_nothing_is_an_error_and_the_entity_is_still_sent() {
    let plain = Replicated::NEARBY;
    for wrong in [plain.clone().with_priority(f32::NAN), plain.with_send_rate(0.0)] {
        let mut rig = Rig::new(1);
        rig.server.spawn((wrong, Tag(1)));
        assert!(rig.server.tick().unwrap_err().to_string().contains("a rate above 0"));
        rig.run(1);
        assert_eq!(rig.players[0].tags(), [1]);
    }
}
