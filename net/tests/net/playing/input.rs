//! Input reaches the server whole, once, and only for what its sender owns.

use super::*;
use crate::rig::take;
use hecaton_net::internal::Direction;

fn hop() -> Controls {
    Controls { hop: true, ..Controls::default() }
}

#[test]
fn a_key_moves_the_character_in_the_next_tick_whatever_the_lag() {
    for lag_ms in [0, 150, 800] {
        let mut bed = settled(link(lag_ms, 0, 0.0));
        let ((_, own), before) = (character(&mut bed, 0), tick(bed.client(0)));
        bed.set_input(0, walking(Vec2::X));
        while tick(bed.client(0)) == before {
            bed.step().unwrap();
        }
        assert!((place(bed.client(0), own).x - SPEED / HZ as f32).abs() < 1e-5, "{lag_ms}");
    }
}

#[test]
fn no_press_is_lost_or_doubled_on_a_bad_link_at_any_frame_rate() {
    for seed in 0..12 {
        let mut bed = settled_in(game, link(150, 40, 0.2).with_duplication(0.1), seed);
        bed.frame = ms([3, 8, 21, 70][seed as usize % 4]);
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..30 {
            // Some come in frames that follow each other, with no tick in between.
            for _ in 0..2 {
                bed.set_input(0, hop());
                bed.step().unwrap();
            }
            bed.run(ms(random.u64(70..300))).unwrap();
        }
        bed.run(ms(2000)).unwrap();
        let (entity, own) = character(&mut bed, 0);
        assert_eq!(bed.server.get(entity), Some(&Hops(60)), "seed {seed}");
        assert_eq!(bed.client(0).get(own), Some(&Hops(60)), "seed {seed}");
        assert_eq!(take::<Hopped>(bed.client(0)).len(), 60, "seed {seed}");
    }
}

#[test]
fn a_press_outlasts_an_outage() {
    let mut bed = settled(link(100, 0, 0.0));
    bed.link(0).outage = true;
    bed.set_input(0, hop());
    bed.run(ms(1000)).unwrap();
    bed.link(0).outage = false;
    bed.run(ms(1000)).unwrap();
    assert_eq!(take::<Hopped>(&mut bed.server).len(), 1);
}

/// Presses once in each of `count` ticks.
fn hop_for(bed: &mut Testbed, count: u32) {
    for _ in 0..count {
        bed.set_input(0, hop());
        (0..FRAMES_A_TICK).for_each(|_| bed.step().unwrap());
    }
}

fn server_hops(bed: &mut Testbed) -> u32 {
    let (entity, _) = character(bed, 0);
    bed.server.get::<Hops>(entity).unwrap().0
}

#[test]
fn every_press_outlasts_an_outage_that_is_longer_than_the_history() {
    let mut bed = settled(link(100, 20, 0.1));
    bed.link(0).outage = true;
    hop_for(&mut bed, 40);
    bed.run(ms(9000)).unwrap();
    bed.link(0).outage = false;
    hop_for(&mut bed, 10);
    bed.run(ms(6000)).unwrap();
    assert_eq!(server_hops(&mut bed), 50);
    assert_eq!(bed.client(0).resource::<InputStats>().dropped_presses, 0);
}

#[test]
fn a_press_is_neither_lost_nor_doubled_when_the_clock_is_set_anew() {
    let mut bed = settled(link(100, 0, 0.0));
    hop_for(&mut bed, 3);
    bed.run(ms(70)).unwrap();
    bed.link(0).outage = true;
    hop_for(&mut bed, 2);
    let clock = bed.client(0).resource_mut::<Clock>();
    clock.set_tick(Tick(clock.tick().0 - 60));
    bed.run(ms(500)).unwrap();
    bed.link(0).outage = false;
    bed.run(ms(2000)).unwrap();
    assert_eq!(server_hops(&mut bed), 5);
}

#[test]
fn a_press_in_every_tick_is_not_delayed_by_a_long_round_trip() {
    let mut bed = settled(link(800, 0, 0.0));
    hop_for(&mut bed, 60);
    bed.run(ms(2000)).unwrap();
    let ticks = take::<Hopped>(&mut bed.server);
    assert_eq!((ticks.len(), &ticks), (60, &take::<Hopped>(bed.client(0))));
}

#[test]
fn a_press_from_before_the_clock_is_set_arrives() {
    let mut bed = Testbed::new(game).unwrap();
    bed.conditions = link(200, 0, 0.0);
    bed.join("Ada").unwrap();
    while *bed.client(0).resource::<Client>().status() != Status::Connected {
        bed.step().unwrap();
    }
    assert!(!bed.client(0).resource::<Timeline>().is_synced());
    bed.set_input(0, hop());
    bed.run(ms(2000)).unwrap();
    assert_eq!(server_hops(&mut bed), 1);
}

#[test]
fn a_press_that_cannot_wait_is_counted() {
    let mut bed = settled(link(50, 0, 0.0));
    for _ in 0..100 {
        bed.set_input(0, hop());
        bed.step().unwrap();
    }
    bed.run(ms(2000)).unwrap();
    let dropped = bed.client(0).resource::<InputStats>().dropped_presses;
    assert!(dropped > 0);
    assert_eq!(u64::from(server_hops(&mut bed)) + dropped, 100);
}

#[test]
fn loss_and_the_round_trip_have_no_value_until_the_server_answers() {
    let mut bed = Testbed::new(game).unwrap();
    bed.conditions = link(100, 0, 0.0);
    bed.join("Ada").unwrap();
    let mut figures_after = |time| {
        bed.run(time).unwrap();
        let stats = bed.client(0).resource::<ClientStats>();
        (stats.received.loss(), stats.round_trip.is_some())
    };
    assert_eq!([ms(20), ms(1000)].map(&mut figures_after), [(None, false), (Some(0.0), true)]);
}

#[test]
fn both_sides_give_an_input_the_same_tick() {
    let mut bed = settled(link(150, 10, 0.0));
    bed.set_input(0, hop());
    bed.run(ms(1000)).unwrap();
    let ticks = take::<Hopped>(&mut bed.server);
    assert_eq!((ticks.len(), &ticks), (1, &take::<Hopped>(bed.client(0))));
}

#[test]
fn a_client_controls_only_what_it_owns() {
    let mut bed = settled(link(50, 0, 0.0));
    bed.join("Bob").unwrap();
    bed.run(ms(1000)).unwrap();
    let [ada, bob] = [0, 1].map(|player| bed.connection(player).unwrap());
    let [pet, stray] = [(); 2].map(|()| {
        let body = (Transform::IDENTITY, Hops(0), Stones(0), Controls::default());
        bed.server.spawn(body)
    });
    bed.server.edit().insert(pet, (Owner(ada), Replicated::NEARBY)).unwrap();
    bed.set_input(0, walking(Vec2::X));
    bed.run(ms(1000)).unwrap();
    let moved = |bed: &Testbed| [ada, pet, bob, stray].map(|it| place(&bed.server, it).x > 0.0);
    assert_eq!(moved(&bed), [true, true, false, false]);

    bed.server.edit().insert(pet, (Owner(bob),)).unwrap();
    let handed_over = place(&bed.server, pet);
    bed.run(ms(1000)).unwrap();
    assert_eq!(place(&bed.server, pet), handed_over);
    for (player, is_owner) in [(0, false), (1, true)] {
        let replica = bed.replica(player, pet).unwrap();
        assert_eq!(bed.client(player).get::<Predicted>(replica).is_some(), is_owner);
        assert!(place(bed.client(player), replica).distance(handed_over) < 0.01);
    }
}

#[test]
fn a_client_whose_clock_runs_fast_gains_nothing() {
    let mut bed = settled(link(50, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    bed.set_input(0, walking(Vec2::X));
    for _ in 0..600 {
        let frame = bed.frame;
        (0..3).for_each(|_| bed.client(0).advance(frame).unwrap());
        bed.step().unwrap();
    }
    assert!((1.0..=5.0 * SPEED).contains(&place(&bed.server, entity).x));
}

#[test]
fn a_silent_client_lets_go_of_its_controls() {
    let mut bed = settled(link(50, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    bed.set_input(0, walking(Vec2::X));
    bed.run(ms(500)).unwrap();
    bed.link(0).outage = true;
    bed.run(ms(3000)).unwrap();
    assert!((0.4..1.0).contains(&(place(&bed.server, entity).x / SPEED)));
}

#[test]
fn a_games_own_nan_or_huge_input_changes_nothing() {
    let mut bed = settled(link(50, 0, 0.0));
    let (entity, own) = character(&mut bed, 0);
    for x in [f32::NAN, f32::INFINITY, 1e30, -1.5] {
        bed.set_input(0, walking(Vec2::new(x, 0.5)));
        bed.run(ms(300)).unwrap();
    }
    assert_eq!([place(&bed.server, entity), place(bed.client(0), own)], [Vec3::ZERO; 2]);
}

/// Plays a second of walking, in which `old` is rewritten to `new` in every packet of the client.
fn walk_with_rewritten(old: Vec<u8>, new: Vec<u8>) -> (Testbed, Entity) {
    let mut bed = settled(link(50, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    bed.link(0).set_tap(move |direction, _, packet| {
        for at in (0..packet.len()).filter(|_| direction == Direction::ToServer) {
            if packet[at..].starts_with(&old) {
                packet[at..][..new.len()].copy_from_slice(&new);
            }
        }
    });
    bed.set_input(0, walking(Vec2::new(0.123, 0.0)));
    bed.run(ms(1000)).unwrap();
    (bed, entity)
}

#[test]
fn a_packet_with_nan_or_a_huge_axis_changes_nothing() {
    let walk = |x| {
        let [old, new] = [0.123, x].map(|x: f32| x.to_le_bytes().to_vec());
        walk_with_rewritten(old, new)
    };
    for (x, moves) in [(1.0, true), (1e30, false), (1.5, false)] {
        let (bed, entity) = walk(x);
        assert_eq!(place(&bed.server, entity) != Vec3::ZERO, moves, "{x}");
    }
    // No honest client can send NaN.
    let reason = crate::rig::ended(walk(f32::NAN).0.client(0)).cloned();
    assert_eq!(reason.map(|reason| reason.cause()), Some(Cause::Corrupt));
}

#[derive(Clone, Debug, PartialEq, Replicate)]
enum Stick {
    Free(Vec2, #[replicate(range = 0.0..=100.0, bits = 8)] f32),
    Path(Vec<(bool, f64)>),
}

#[derive(Clone, Debug, Default, PartialEq, Input)]
struct Pad(Option<Stick>);

#[test]
fn a_float_is_an_axis_at_any_depth_unless_it_has_a_range() {
    let mut bed = settled_in(|app| _ = app.input(Pad::default), link(0, 0, 0.0), 0);
    let player = bed.connection(0).unwrap();
    bed.server.edit().insert(player, (Pad::default(),)).unwrap();
    let good = Stick::Free(Vec2::splat(0.123), 100.0);
    let server_has_good_after = |bed: &mut Testbed, stick: &Stick| {
        bed.set_input(0, Pad(Some(stick.clone())));
        bed.run(ms(200)).unwrap();
        bed.server.get(player) == Some(&Pad(Some(good.clone())))
    };
    for stick in [good.clone(), Stick::Free(Vec2::splat(1.5), 0.0), Stick::Path(vec![(true, 1e9)])]
    {
        assert!(server_has_good_after(&mut bed, &stick), "{stick:?}");
    }
    assert_eq!(bed.client(0).resource::<InputStats>().ignored, 2 * 24);

    // The server checks for itself.
    bed.link(0).set_tap(|_, _, packet| {
        while let Some(at) = packet.windows(4).position(|it| it == 0.321_f32.to_le_bytes()) {
            packet[at..at + 4].copy_from_slice(&1e30_f32.to_le_bytes());
        }
    });
    assert!(server_has_good_after(&mut bed, &Stick::Free(Vec2::splat(0.321), 0.0)));
    assert!(bed.server.resource::<InputStats>().ignored > 0);
}

#[test]
fn a_packet_from_the_far_future_changes_nothing() {
    let mut bed = settled(link(50, 0, 0.0));
    let (entity, _) = character(&mut bed, 0);
    // The client is told that the server is far ahead of where it turns out to be.
    bed.link(0).outage = true;
    bed.run(ms(500)).unwrap();
    bed.server.resource_mut::<Clock>().set_tick(Tick(1000));
    bed.link(0).outage = false;
    bed.set_input(0, Controls { hop: true, ..walking(Vec2::X) });
    bed.run(ms(100)).unwrap();
    assert!(bed.server.resource::<InputStats>().ignored > 0);
    assert_eq!((place(&bed.server, entity), bed.server.get(entity)), (Vec3::ZERO, Some(&Hops(0))));
}

#[test]
fn a_bot_steers_as_a_client_does() {
    let mut bed = Testbed::new(game).unwrap();
    let (mut bot, mut pilot) = (Bot::new(&bed.server.protocol().unwrap(), "bot"), Pilot::default());
    let mut memory = MemoryLink::new(bed.server.resource(), 1);
    memory.conditions = link(150, 20, 0.1);
    for step in 0..10 * HZ {
        let now = ms(1000) * step / HZ;
        if *bot.status() == Status::Connected {
            let controls = Controls { hop: step >= 100 && step % 40 == 0, ..walking(Vec2::X) };
            pilot.steer(&mut bot, now, &controls).unwrap();
        }
        memory.carry_bot(now, &mut bot);
        bed.server.tick().unwrap();
    }
    let own = bot.owned().next().unwrap();
    assert_eq!(own.get(), Some(Hops(5)));
    assert!(own.get::<Transform>().unwrap().translation.x > 8.0 * SPEED);
}
