//! Rollbacks happen when the server disagrees, and only then.

use super::*;
use crate::rig::take;

/// Turns every third of a second, for 20 seconds.
fn wander(bed: &mut Testbed) {
    let mut random = fastrand::Rng::with_seed(bed.seed);
    for _ in 0..60 {
        bed.set_input(0, walking(Vec2::from_angle(random.f32() * 7.0)));
        bed.run(ms(333)).unwrap();
    }
}

fn push(bed: &mut Testbed, by: Vec3) {
    let (entity, _) = character(bed, 0);
    bed.server.edit().get_mut::<Transform>(entity).unwrap().translation += by;
}

#[test]
fn quantisation_alone_never_causes_a_rollback() {
    let mut bed = settled(link(150, 0, 0.0));
    wander(&mut bed);
    assert_eq!(predictions(&mut bed).rollbacks, 0);
}

#[test]
fn a_character_far_from_the_origin_is_predicted_and_confirmed_where_it_is() {
    let mut bed = settled(link(150, 0, 0.0));
    push(&mut bed, Vec3::X * 100_000.0);
    wander(&mut bed);
    bed.set_input(0, Controls::default());
    bed.run(ms(1000)).unwrap();
    let (entity, own) = character(&mut bed, 0);
    let (truth, client) = (place(&bed.server, entity), bed.client(0));
    let confirmed = client.get::<Confirmed<Transform>>(own).unwrap().0.translation;
    assert_eq!((place(client, own), confirmed.x), (truth, truth.x));
    assert_eq!(predictions(&mut bed).rollbacks, 1);
}

#[test]
fn loss_and_jitter_cause_few() {
    for seed in 0..6 {
        let mut bed = settled_in(game, link(150, 10, 0.05), seed);
        wander(&mut bed);
        assert!(predictions(&mut bed).corrections <= 2, "seed {seed}");
    }
}

#[test]
fn a_push_from_the_server_causes_one_correction_and_is_explained() {
    let mut bed = settled(link(150, 0, 0.0));
    bed.set_input(0, walking(Vec2::X));
    bed.run(ms(500)).unwrap();
    push(&mut bed, Vec3::new(0.0, 0.0, 1.2345));
    let pushed_in = Tick(tick(&bed.server) + 1);
    wander(&mut bed);
    let stats = predictions(&mut bed);
    assert_eq!((stats.rollbacks, stats.corrections), (1, 1));

    let [why] = &take::<Mispredicted>(bed.client(0))[..] else { panic!("not one explanation") };
    assert_eq!((&*why.component, why.tick), ("Transform", pushed_in));
    assert!(why.confirmed.contains("1.2345") && !why.predicted.contains("1.2345"), "{why}");

    bed.set_input(0, Controls::default());
    bed.run(ms(500)).unwrap();
    let (entity, own) = character(&mut bed, 0);
    assert_eq!(place(&bed.server, entity), place(bed.client(0), own));
}

#[test]
fn a_rollback_that_moves_nothing_is_no_correction() {
    let mut bed = settled(link(150, 0, 0.0));
    let (entity, own) = character(&mut bed, 0);
    bed.server.edit().insert(entity, (Hops(7),)).unwrap();
    bed.run(ms(500)).unwrap();
    let stats = predictions(&mut bed);
    assert_eq!((stats.rollbacks, stats.corrections), (1, 0));
    assert_eq!(bed.client(0).get(own), Some(&Hops(7)));
}

#[test]
fn a_correction_glides_on_screen_and_a_teleport_does_not() {
    let largest_step = |bed: &mut Testbed| {
        let (_, own) = character(bed, 0);
        let step = |_| {
            let before = shown(bed.client(0), own);
            bed.step().unwrap();
            shown(bed.client(0), own).distance(before)
        };
        (0..240).map(step).fold(0.0, f32::max)
    };
    let mut bed = settled(link(150, 0, 0.0));
    let (entity, own) = character(&mut bed, 0);
    push(&mut bed, Vec3::Z);
    assert!(largest_step(&mut bed) < 0.2);
    assert!(shown(bed.client(0), own).distance(Vec3::Z) < 1e-3);

    push(&mut bed, Vec3::Z);
    bed.server.run_once(move |mut commands: Commands| commands.teleport(entity)).unwrap();
    assert!(largest_step(&mut bed) > 0.99);
}

#[test]
fn replayed_ticks_repeat_no_effect_and_touch_nothing_remote() {
    let mut bed = settled(link(300, 0, 0.0));
    let remote = bed.server.spawn((Replicated::NEARBY, Transform::IDENTITY, Stone));
    bed.run(ms(1000)).unwrap();
    let (remote, (_, own)) = (bed.replica(0, remote).unwrap(), character(&mut bed, 0));
    let replayed = predictions(&mut bed).replayed_ticks;
    push(&mut bed, Vec3::Z);
    bed.set_input(0, Controls { hop: true, ..Controls::default() });
    for _ in 0..120 {
        let before = place(bed.client(0), remote);
        bed.step().unwrap();
        assert!(place(bed.client(0), remote).distance(before) < 0.11);
    }
    assert!(predictions(&mut bed).replayed_ticks - replayed >= 9);
    assert_eq!(take::<Hopped>(bed.client(0)).len(), 1);
    assert_eq!(bed.client(0).get(own), Some(&Hops(1)));
}

#[test]
fn a_predicted_component_follows_the_server_out_and_in() {
    let mut bed = settled(link(100, 0, 0.0));
    let (entity, own) = character(&mut bed, 0);
    bed.server.edit().remove::<Stones>(entity);
    bed.run(ms(500)).unwrap();
    assert_eq!(bed.client(0).get::<Stones>(own), None);
    bed.server.edit().insert(entity, (Stones(3),)).unwrap();
    bed.run(ms(500)).unwrap();
    assert_eq!(bed.client(0).get(own), Some(&Stones(3)));
}

#[test]
fn after_any_trouble_the_owner_ends_with_the_servers_exact_state() {
    for seed in 0..16 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bed = settled_in(game, link(80, 0, 0.0), seed);
        for _ in 0..40 {
            let walk = Vec2::from_angle(random.f32() * 7.0);
            let (hop, throw) = (random.bool(), random.u8(..4) == 0);
            bed.set_input(0, Controls { walk, hop, throw, aim: None });
            match random.u8(..8) {
                0 => bed.conditions = link(random.u64(..600), random.u64(..80), random.f64() * 0.4),
                1 => bed.link(0).outage ^= true,
                2 => push(&mut bed, Vec3::Y),
                3 => bed.frame = ms(random.u64(4..60)),
                _ => {}
            }
            bed.run(ms(random.u64(60..300))).unwrap();
        }
        (bed.link(0).outage, bed.conditions) = (false, link(80, 0, 0.0));
        bed.set_input(0, Controls::default());
        bed.run(ms(4000)).unwrap();
        let (entity, own) = character(&mut bed, 0);
        let state = |app: &mut App, player| {
            let stones = app.run_once(|all: Query<&Stone>| all.iter().count()).unwrap();
            (place(app, player), app.get::<Hops>(player).copied(), stones)
        };
        assert_eq!(state(bed.client(0), own), state(&mut bed.server, entity), "seed {seed}");
    }
}
