//! Values at the ends of their ranges, beyond them, and not finite.

use std::f32::consts::{PI, TAU};
use std::time::Duration;

use hecaton::Tracked;
use hecaton::glam::Vec4;
use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

use crate::rig::*;
use crate::values::round_trip;

#[derive(Clone, Copy, Debug, Default, PartialEq, Input)]
struct Gauges {
    #[replicate(range = 0.0..=100.0, bits = 8)]
    health: f32,
    #[replicate(range = -1.0..=1.0, bits = 8)]
    lean: Vec2,
    #[replicate(range = -1.0..=3.0, bits = 1)]
    gear: Vec3,
    #[replicate(range = -10.0..=100.0, bits = 32)]
    heat: Vec4,
    #[replicate(range = -0.1..0.7, bits = 5)]
    trim: [Option<f32>; 1],
    #[replicate(angle, bits = 32)]
    heading: f32,
    #[input(press)]
    honk: bool,
}

fn gauges([health, lean, gear, heat, trim]: [f32; 5]) -> Gauges {
    let (lean, gear, heat) = (Vec2::splat(lean), Vec3::splat(gear), Vec4::splat(heat));
    Gauges { health, lean, gear, heat, trim: [Some(trim)], ..Gauges::default() }
}

fn ends() -> [Gauges; 3] {
    [[0.0, -1.0, -1.0, -10.0, -0.1], [0.0; 5], [100.0, 1.0, 3.0, 100.0, 0.7]].map(gauges)
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Curve(String, #[replicate(range = 0.0..=1.0, bits = 4)] Vec<f32>);

fn with_message<M: Replicate + Clone>() -> Rig {
    let game = |app: &mut App| {
        app.message::<M>();
        app.on_server(record::<FromClient<M>>).on_client(record::<FromServer<M>>);
    };
    Rig::with(1, game, ServerConfig::in_memory())
}

fn heard_by_server<M: Replicate>(rig: &mut Rig) -> Vec<M> {
    rig.run(2);
    take::<FromClient<M>>(&mut rig.server).into_iter().map(|it| it.message).collect()
}

fn heard_by_client<M: Replicate>(rig: &mut Rig) -> Vec<M> {
    rig.run(1);
    take::<FromServer<M>>(&mut rig.players[0].app).into_iter().map(|it| it.0).collect()
}

#[test]
fn the_ends_and_the_zero_of_every_range_arrive_exactly() {
    assert_eq!(round_trip(&ends()), ends());
    let mut rig = with_message::<Gauges>();
    ends().into_iter().for_each(|it| _ = rig.players[0].app.send(ToServer(it)));
    assert_eq!(heard_by_server::<Gauges>(&mut rig), ends());
}

#[test]
fn whole_half_and_quarter_turns_arrive_exactly() {
    let facing = |heading| Gauges { heading, ..Gauges::default() };
    let sent = [0.0, TAU, -TAU, PI, -PI, PI / 2.0].map(facing);
    assert_eq!(round_trip(&sent), [0.0, 0.0, 0.0, PI, PI, PI / 2.0].map(facing));
}

#[test]
fn what_a_server_has_beyond_a_range_arrives_as_it_is() {
    let beyond = gauges([100.1, -7.0, 3e38, -10.5, 0.71]);
    let spun = Gauges { heading: 1e30, ..Gauges::default() };
    let sent = [beyond, ends()[2], Gauges { health: -1.0, ..beyond }, beyond, spun, ends()[0]];
    assert_eq!(round_trip(&sent), sent);
    let curves = [1.0, 1.5, 0.0].map(|last| Curve("é".into(), vec![0.0, 1.0, last]));
    assert_eq!(round_trip(&curves), curves);

    let mut rig = with_message::<Gauges>();
    sent.into_iter().for_each(|it| _ = rig.server.send(ToClients(To::All, it)));
    assert_eq!(heard_by_client::<Gauges>(&mut rig), sent);
}

#[test]
fn the_longest_times_arrive_exactly() {
    let sent = [Duration::MAX, Duration::from_nanos(u64::MAX), Duration::new(1 << 40, 7), ms(1)];
    assert_eq!(round_trip(&sent), sent);
}

#[test]
fn a_clients_message_beyond_a_range_is_an_error_and_is_not_sent() {
    let mut rig = with_message::<Gauges>();
    rig.players[0].app.send(ToServer(Gauges { health: 101.0, ..Gauges::default() }));
    let error = rig.players[0].app.tick().unwrap_err().to_string();
    assert!(
        error.contains("Gauges") && error.contains("101") && error.contains("0 to 100"),
        "{error}"
    );
    // Normalising a vector can leave a part just over 1.
    let leaning = |x| Gauges { lean: Vec2::new(x, 0.0), ..Gauges::default() };
    rig.players[0].app.send(ToServer(leaning(1.0_f32.next_up())));
    assert_eq!(heard_by_server::<Gauges>(&mut rig), [leaning(1.0)]);
}

#[test]
fn a_client_can_name_a_far_place_and_cannot_forge_a_number_beyond_a_range() {
    let order = (at(1e9), Gauges { health: 100.0, ..Gauges::default() });
    let mut rig = with_message::<(Transform, Gauges)>();
    rig.players[0].app.send(ToServer(order));
    assert_eq!(heard_by_server::<(Transform, Gauges)>(&mut rig), [order]);

    rig.players[0].link.set_tap(|to, _, bytes| {
        let health = bytes.windows(4).position(|found| found == 100_f32.to_le_bytes());
        if let Some(at) = health.filter(|_| to == Direction::ToServer) {
            bytes[at..at + 4].copy_from_slice(&101_f32.to_le_bytes());
        }
    });
    rig.players[0].app.send(ToServer(order));
    assert_eq!(heard_by_server::<(Transform, Gauges)>(&mut rig), []);
    assert_eq!(ended(&rig.players[0].app).map(Disconnect::cause), Some(Cause::Corrupt));
}

/// A server whose one player has `Gauges` for its input, and counts its honks in a `Tag`.
fn driven() -> (Testbed, Entity) {
    let count = |mut all: Query<(&Gauges, &mut Tag)>| {
        all.iter_mut().for_each(|(gauges, honks)| honks.0 += u32::from(gauges.honk));
    };
    let mut bed = Testbed::new(move |app| _ = app.input(Gauges::default).server(count)).unwrap();
    bed.join("Ada").unwrap();
    bed.run(ms(1000)).unwrap();
    let player = bed.connection(0).unwrap();
    bed.server.edit().insert(player, (Gauges::default(), Tag(0))).unwrap();
    (bed, player)
}

#[test]
fn the_ends_and_the_zero_of_an_input_arrive_exactly() {
    let (mut bed, player) = driven();
    for input in ends() {
        bed.set_input(0, input);
        bed.run(ms(300)).unwrap();
        assert_eq!(bed.server.get(player), Some(&input));
    }
}

#[test]
fn an_input_beyond_a_range_is_ignored_and_counted_and_loses_no_press() {
    let (mut bed, player) = driven();
    for health in [101.0, -1.0, f32::NAN, f32::INFINITY] {
        bed.set_input(0, Gauges { health, honk: true, ..ends()[2] });
        bed.run(ms(300)).unwrap();
        assert_eq!(bed.server.get(player), Some(&Gauges::default()), "{health}");
    }
    assert_eq!(bed.server.get(player), Some(&Tag(4)));
    assert_eq!(bed.client(0).resource::<InputStats>().ignored, 4 * 36);
}

/// Checks that `bad` is named and that the client keeps `good`, while another entity goes on.
fn is_refused<T: Replicate + Tracked + std::fmt::Debug>(good: T, bad: T) {
    let game = |app: &mut App| {
        app.replicate::<Tag>();
        app.replicate::<T>();
    };
    let mut rig = Rig::with(1, game, ServerConfig::in_memory());
    let [faulty, sound] = [1, 2].map(|tag| rig.server.spawn((Replicated::EVERYWHERE, Tag(tag))));
    rig.set(faulty, good.clone());
    rig.run(1);
    rig.set(faulty, bad.clone());
    rig.set(sound, good.clone());
    let error = rig.server.tick().expect_err(&format!("{bad:?}")).to_string();
    let names = format!("the {} of entity {faulty:?}", hecaton::short_type_name::<T>());
    assert!(error.contains(&names) && error.contains("finite"), "{error}");
    rig.carry();
    rig.players[0].app.tick().unwrap();
    assert_eq!([1, 2].map(|tag| rig.players[0].get(tag)), [Some(good.clone()), Some(good)]);
}

#[test]
fn a_component_that_is_not_finite_is_named_with_its_entity_and_is_not_sent() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let (place, gauges) = (at(1.0), ends()[2]);
        is_refused((1e-40_f32, 1.0_f64), (bad, 1.0));
        is_refused((1e-40_f32, 1.0_f64), (1.0, bad.into()));
        is_refused(gauges, Gauges { health: bad, ..gauges });
        is_refused(gauges, Gauges { heading: bad, ..gauges });
        is_refused(Curve(String::new(), vec![]), Curve(String::new(), vec![bad]));
        is_refused(place, at(bad));
        is_refused(place, place.with_scale(Vec3::new(1.0, bad, 1.0)));
        is_refused(place, place.with_rotation(Quat::from_xyzw(0.0, 0.0, bad, 1.0)));
    }
}

#[test]
fn a_message_that_is_not_finite_is_named_and_is_not_sent() {
    let mut rig = with_message::<Health>();
    rig.server
        .send(ToClients(To::All, Health(f32::INFINITY)))
        .send(ToClients(To::All, Health(1.0)));
    rig.players[0].app.send(ToServer(Health(f32::NAN))).send(ToServer(Health(2.0)));
    for app in [&mut rig.server, &mut rig.players[0].app] {
        let error = app.tick().unwrap_err().to_string();
        assert!(error.contains("a Health was not sent") && error.contains("finite"), "{error}");
    }
    assert_eq!(heard_by_client::<Health>(&mut rig), [Health(1.0)]);
    assert_eq!(heard_by_server::<Health>(&mut rig), [Health(2.0)]);
}

#[test]
fn a_far_position_arrives_exactly() {
    let sent =
        [65_535.0, 65_536.0, 100_000.3, 100_001.3, -65_536.0, -65_537.0, 1.5e11, f32::MAX, 3.0];
    assert_eq!(round_trip(&sent.map(at)), sent.map(at));
}

#[test]
fn a_scale_of_any_size_arrives_to_a_part_in_2000() {
    let sizes = (-300..300).map(|power| 1.3_f32.powi(power)).chain([0.0, 385.999, 386.0, 512.0]);
    let scaled = |size: f32| Transform::IDENTITY.with_scale(Vec3::new(size, -size, 1.0));
    let sent: Vec<_> = sizes.map(scaled).collect();
    for (sent, got) in sent.iter().zip(round_trip(&sent)) {
        let allowed = sent.scale.x.min(1.0) / 2000.0;
        assert!(got.scale.abs_diff_eq(sent.scale, allowed), "{} as {}", sent.scale, got.scale);
    }
}

#[test]
fn a_rotation_of_any_length_arrives_as_that_rotation() {
    let unit = Quat::from_scaled_axis(Vec3::new(0.3, -2.0, 1.0));
    for got in round_trip(&[1e-30, 0.001, 0.5, 5.0, 1e30].map(|length| unit * length)) {
        assert!(got.abs_diff_eq(unit, 1e-3), "{got}");
    }
}

#[test]
fn a_crowd_that_crosses_the_edge_of_its_range_is_never_wrong_on_a_bad_link() {
    let (mut rig, mut random) = (Rig::new(2), fastrand::Rng::with_seed(1));
    rig.players[1].link.conditions = Conditions::new(ms(60), ms(80), 0.3);
    rig.look(1, 65_536.0, Viewer::within(100.0, 0.0));
    let crowd: Vec<_> = (0..150).map(|tag| rig.spawn(tag, 65_536.0)).collect();
    let mut xs = [65_536.0; 150];
    let mut lived = xs.map(|x| vec![x]);
    for _ in 0..120 {
        for (tag, &entity) in crowd.iter().enumerate() {
            xs[tag] += f32::from(random.i8(-1..=1)) / 4.0;
            lived[tag].push(xs[tag]);
            rig.set(entity, at(xs[tag]));
            match random.u8(..20) {
                0..10 => rig.set(entity, Health(random.f32())),
                10 => rig.set(entity, Label(random.u8(..).to_string())),
                _ => {}
            }
        }
        rig.run(1);
        for tag in 0..150 {
            assert_eq!(rig.players[0].get(tag as u32), Some(at(xs[tag])));
            let late = rig.players[1].get::<Transform>(tag as u32);
            assert!(late.is_none_or(|late| lived[tag].contains(&late.translation.x)), "{late:?}");
        }
    }
    rig.run(60);
    assert_eq!((rig.mismatches(), rig.players[1].tags().len()), (0, 150));
}

#[test]
fn an_ordinary_crowd_takes_the_bytes_that_it_always_has_even_beside_a_far_entity() {
    let bytes_with = |others: &[f32]| {
        let mut rig = Rig::new(1);
        rig.look(0, 0.0, Viewer::within(1000.0, 0.0));
        others.iter().for_each(|&x| _ = rig.spawn(0, x));
        let crowd: Vec<_> = (0..200).map(|tag| rig.spawn(tag, 0.0)).collect();
        for tick in 0..30 {
            let place =
                at(tick as f32 / 7.0).with_rotation(Quat::from_rotation_y(tick as f32 / 50.0));
            crowd.iter().for_each(|&it| rig.set(it, place.with_scale(Vec3::splat(0.01))));
            rig.run(1);
        }
        rig.server.resource::<Server>().stats().bytes_sent
    };
    // Version 1 took as many.
    assert_eq!([bytes_with(&[]), bytes_with(&[1e6])], [26936, 26936]);
}
