//! Who sees what.

use hecaton_net::*;

use crate::rig::*;

#[test]
fn an_entity_arrives_at_the_radius_and_leaves_past_the_hysteresis() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 2.0));
    let walker = rig.spawn(1, 50.0);
    for (x, seen) in [(11.0, false), (10.0, true), (12.0, true), (12.1, false), (11.0, false)] {
        rig.set(walker, at(x));
        rig.run(1);
        assert_eq!(rig.players[0].find(1).is_some(), seen, "at {x}");
    }
}

#[test]
fn a_radius_with_no_eye_sees_only_what_is_everywhere() {
    let mut rig = Rig::new(1);
    rig.set(rig.players[0].connection, Viewer::within(100.0, 0.0));
    rig.spawn(1, 0.0);
    rig.server.spawn((Replicated::EVERYWHERE, Tag(2), at(1000.0)));
    rig.server.spawn((Replicated::NEARBY, Tag(3)));
    rig.server.spawn((Replicated::PRIVATE, Tag(4)));
    rig.server.spawn((Tag(5),));
    rig.run(1);
    assert_eq!(rig.players[0].tags(), [2, 3]);
}

#[test]
fn overlapping_subscriptions_hold_an_entity_until_the_last_lets_go() {
    let (mut rig, party, room) = (Rig::new(1), Group(1), Group(2));
    let near = Viewer::within(10.0, 0.0);
    rig.server.spawn((Replicated::NEARBY.in_group(party).in_group(room), Tag(1), at(0.0)));
    rig.look(0, 0.0, near.clone().in_group(party).in_group(room));
    rig.run(1);
    let first = rig.players[0].find(1);
    for viewer in [near.clone().in_group(party).in_group(room), near.clone().in_group(room)] {
        rig.look(0, 500.0, viewer);
        rig.run(2);
        assert_eq!((rig.players[0].tags(), rig.players[0].find(1)), (vec![1], first));
    }
    rig.look(0, 500.0, near);
    rig.run(1);
    assert!(rig.players[0].tags().is_empty());
}

#[test]
fn a_crowded_view_follows_distance_within_eight_ticks_and_privacy_at_once() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0).with_bytes_per_second(u32::MAX));
    let crowd: Vec<_> = (0..5000).map(|tag| rig.spawn(tag, 0.0)).collect();
    rig.run(2);
    rig.set(crowd[0], Replicated::PRIVATE);
    rig.run(1);
    rig.server.edit().despawn(crowd[1]).unwrap();
    rig.run(1);
    assert_eq!(rig.players[0].tags()[0], 2);
    rig.set(crowd[2], at(50.0));
    rig.run(8);
    assert_eq!(rig.players[0].tags()[0], 3);
}

#[test]
fn the_truth_does_not_wait_for_a_crowded_view_to_follow_a_move() {
    let mut rig = Rig::new(1);
    rig.look(0, 0.0, Viewer::within(10.0, 0.0).with_bytes_per_second(u32::MAX));
    let crowd: Vec<_> = (0..5000).map(|tag| rig.spawn(tag, 0.0)).collect();
    rig.run(2);
    rig.set(crowd[0], at(50.0));
    rig.run(1);
    let truth = Truth::of(&rig.server);
    assert_eq!(truth.client_mismatches(&mut rig.players[0].app), 1);
    rig.run(8);
    assert_eq!(truth.client_mismatches(&mut rig.players[0].app), 0);
}

#[test]
fn clients_who_cross_a_sector_boundary_hear_each_other_exactly_while_in_range() {
    let mut rig = Rig::new(2);
    for step in 0..60 {
        // The default grid has a boundary at every multiple of 32.
        let places = [2.0 + step as f32, 62.0 - step as f32];
        for (player, x) in places.into_iter().enumerate() {
            rig.look(player, x, Viewer::within(20.0, 0.0));
            let speaker = To::Viewers(rig.players[player].connection);
            rig.server.send(ToClients(speaker, Chat(player.to_string())));
        }
        rig.run(1);
        let in_range = (places[0] - places[1]).abs() <= 20.0;
        for (number, player) in rig.players.iter_mut().enumerate() {
            let heard = (0..2).filter(|&speaker| in_range || speaker == number);
            assert_eq!(
                player.chats(),
                heard.map(|speaker| speaker.to_string()).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn in_a_wandering_crowd_everybody_arrives_and_leaves_in_the_very_tick() {
    use hecaton::prelude::*;

    let viewers = [(64.0, 2.0), (48.0, 0.0), (40.0, 9.0)];
    let (mut rig, mut random) = (Rig::new(viewers.len()), fastrand::Rng::with_seed(9));
    let anywhere = |random: &mut fastrand::Rng, side: f32| {
        Vec3::new(random.f32() - 0.5, 0.0, random.f32() - 0.5) * side
    };
    let mut eyes = [Vec3::ZERO; 3];
    for (player, (radius, hysteresis)) in viewers.into_iter().enumerate() {
        rig.look(player, 0.0, Viewer::within(radius, hysteresis).with_bytes_per_second(u32::MAX));
    }
    let mut crowd: Vec<_> = (0..900)
        .map(|tag| {
            (rig.spawn(tag, 0.0), tag, anywhere(&mut random, 300.0), anywhere(&mut random, 0.3))
        })
        .collect();
    let (mut seen, mut crossings) = ([(); 3].map(|()| Vec::new()), 0);
    for tick in 0..300 {
        let (entity, tag, place, _) = &mut crowd[random.usize(..900)];
        match random.u8(..12) {
            0 => *place = anywhere(&mut random, 300.0),
            1 => {
                rig.server.edit().despawn(*entity).unwrap();
                (*entity, *tag) = (rig.spawn(1000 + tick, 0.0), 1000 + tick);
            }
            _ => {}
        }
        for (entity, _, place, step) in &mut crowd {
            *place += *step;
            rig.set(*entity, Transform::from_translation(*place));
        }
        for (player, eye) in eyes.iter_mut().enumerate() {
            eye.x += if random.u8(..40) == 0 { -8.0 } else { 0.2 };
            rig.set(rig.players[player].connection, Transform::from_translation(*eye));
        }
        rig.run(1);
        for (player, (radius, hysteresis)) in viewers.into_iter().enumerate() {
            let was = std::mem::take(&mut seen[player]);
            for (_, tag, place, _) in &crowd {
                let reach: f32 = radius + if was.contains(tag) { hysteresis } else { 0.0 };
                let is_seen = place.distance_squared(eyes[player]) <= reach * reach;
                seen[player].extend(is_seen.then_some(*tag));
                crossings += usize::from(tick > 0 && is_seen != was.contains(tag));
            }
            seen[player].sort_unstable();
            assert_eq!(rig.players[player].tags(), seen[player], "player {player} in tick {tick}");
        }
    }
    assert!(crossings > 300, "{crossings}");
}
