//! The whole game, played in memory.

use std::path::Path;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_anim::{Animator, Poser};
use hecaton_collision::Footing;
use hecaton_net::*;

use crate::fighter::*;
use crate::referee::BLADE_LANDS_S;

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn arena(data: &Path, lag_ms: u64, max_rewind: Duration) -> Testbed {
    let data = DataFolder(data.into());
    let game = move |app: &mut App| {
        let mut config = ServerConfig::in_memory();
        config.max_rewind = max_rewind;
        crate::game(app.insert_resource(data.clone()).insert_resource(config));
    };
    let mut bed = Testbed::new(game).unwrap();
    bed.conditions = Conditions::new(ms(lag_ms), Duration::ZERO, 0.0);
    bed
}

/// Joins, stands at `place`, and returns the fighter on the server.
fn enter(bed: &mut Testbed, name: &str, place: Transform) -> Entity {
    let client = bed.join(name).unwrap();
    bed.run_until(|bed| {
        bed.connection(client).is_some_and(|it| bed.server.get::<Health>(it).is_some())
    })
    .unwrap();
    let fighter = bed.connection(client).unwrap();
    *bed.server.edit().get_mut(fighter).unwrap() = place;
    bed.run(ms(3000)).unwrap();
    fighter
}

fn play(bed: &mut Testbed, client: usize, millis: u64, set: impl FnOnce(&mut Controls)) {
    let mut controls = Controls::default();
    set(&mut controls);
    bed.set_input(client, controls);
    bed.run(ms(millis)).unwrap();
}

fn place(app: &App, entity: Entity) -> Vec3 {
    app.get::<Transform>(entity).unwrap().translation
}

#[test]
fn ramps_stairs_jumps_and_lunges_are_predicted_with_no_rollback_and_no_drift() {
    let data = tempfile::tempdir().unwrap();
    let mut bed = arena(data.path(), 150, ms(500));
    let ada = enter(&mut bed, "Ada", Transform::from_xyz(2.0, 0.01, -12.0));
    let rollbacks = |bed: &mut Testbed| bed.client(0).resource::<PredictionStats>().rollbacks;
    let before = rollbacks(&mut bed);
    play(&mut bed, 0, 2000, |keys| keys.walk = Vec3::X);
    play(&mut bed, 0, 500, |_| {});
    assert!((place(&bed.server, ada).y - 1.2).abs() < 0.01, "up the ramp");
    play(&mut bed, 0, 2000, |keys| keys.walk = Vec3::Z);
    play(&mut bed, 0, 400, |keys| (keys.walk, keys.jump) = (Vec3::NEG_X, true));
    assert!(!bed.server.get::<Footing>(ada).unwrap().is_grounded());
    play(&mut bed, 0, 1000, |_| {});

    let start = place(&bed.server, ada);
    (0..10).for_each(|_| play(&mut bed, 0, 1100, |keys| keys.slash = true));
    let (end, own) = (place(&bed.server, ada), bed.replica(0, ada).unwrap());
    assert!((start.distance(end) - 10.0 * hecaton_humanoid::LUNGE).abs() < 0.01, "{start} {end}");
    assert_eq!((place(bed.client(0), own), rollbacks(&mut bed)), (end, before));
}

#[test]
fn a_late_joiner_sees_a_slash_at_its_time() {
    let data = tempfile::tempdir().unwrap();
    let mut bed = arena(data.path(), 0, ms(500));
    let ada = enter(&mut bed, "Ada", Transform::IDENTITY);
    play(&mut bed, 0, 280, |keys| keys.slash = true);
    let bob = bed.join("Bob").unwrap();
    bed.run(ms(100)).unwrap();

    let seen = bed.replica(bob, ada).unwrap();
    let (client, joint) = (bed.client(bob), hecaton_humanoid::model().joint("grip_r").unwrap());
    let grip = |mut it: Animator| Poser::default().pose(&mut it).joint(joint).translation;
    let grip_after = |seconds: f32| {
        let mut animator = Animator::new(&client.resource::<Rig>().0);
        animator.play_montage("attack").unwrap();
        (0..100).for_each(|_| _ = animator.advance(Duration::from_secs_f32(seconds / 100.0), drop));
        grip(animator)
    };
    let played = client.get::<Swing>(seen).unwrap().0.unwrap();
    let shown = grip(client.get::<Animator>(seen).unwrap().clone());
    let nearest = (0..80)
        .map(|step| step as f32 / 100.0)
        .min_by(|&a, &b| shown.distance(grip_after(a)).total_cmp(&shown.distance(grip_after(b))));
    assert!(played > 0.2 && (nearest.unwrap() - played).abs() < 0.07, "{played} {nearest:?}");
}

#[test]
fn at_200_ms_a_slash_hits_a_runner_where_he_was_seen_and_without_compensation_misses() {
    let health = |max_rewind| {
        let data = tempfile::tempdir().unwrap();
        let mut bed = arena(data.path(), 200, max_rewind);
        enter(&mut bed, "Ada", Transform::IDENTITY);
        let bob = enter(&mut bed, "Bob", Transform::from_xyz(-8.0, 0.01, -1.8));
        let seen = bed.replica(0, bob).unwrap();
        play(&mut bed, 1, 0, |keys| keys.walk = Vec3::X);
        while place(bed.client(0), seen).x < -hecaton_humanoid::RUN_SPEED * BLADE_LANDS_S {
            bed.step().unwrap();
        }
        play(&mut bed, 0, 1000, |keys| keys.slash = true);
        bed.server.get::<Health>(bob).unwrap().0
    };
    assert_eq!([health(ms(500)), health(ms(0))], [FULL_HEALTH - 50, FULL_HEALTH]);
}

#[test]
fn five_bolts_score_a_point_that_outlasts_the_server() {
    let data = tempfile::tempdir().unwrap();
    let mut bed = arena(data.path(), 100, ms(500));
    enter(&mut bed, "Ada", Transform::IDENTITY);
    enter(&mut bed, "Bob", Transform::from_xyz(0.0, 0.01, -8.0));
    (0..5).for_each(|_| play(&mut bed, 0, 1000, |keys| keys.throw = true));
    let bolts = |app: &mut App| app.run_once(|all: Query<&Bolt>| all.iter().count()).unwrap();
    assert_eq!([bolts(&mut bed.server), bolts(bed.client(0)), bolts(bed.client(1))], [0; 3]);
    drop(bed);

    let mut bed = arena(data.path(), 0, ms(500));
    let ada = enter(&mut bed, "Ada", Transform::IDENTITY);
    assert_eq!(bed.server.get::<Score>(ada).unwrap().0, 1);
}
