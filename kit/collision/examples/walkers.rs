//! Times a tick of 1000 walkers, 3000 other characters and 100 lifts among 100,000 solids, on one thread.

use std::time::Instant;

use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton_collision::{Character, Collider, Controller, Footing, Solids};

/// The level is a square of this many tiles each way, each with a pillar or a boulder on it.
const TILES: u32 = 224;
const TILE_M: f32 = 4.0;
const TICKS: u32 = 100;

struct Heading(Vec3);
struct Lift;

fn main() -> Result {
    let (mut app, mut random) = (App::with_threads(&Threads::new(1)?), fastrand::Rng::with_seed(1));
    app.stop_propagating().insert_resource(Clock::new(30)?).add_plugin(hecaton_collision::plugin);
    let tile = Collider::mesh(&Mesh::cuboid(Vec3::new(TILE_M, 0.2, TILE_M)))?;
    let obstacles =
        [Collider::cuboid(Vec3::new(1.0, 6.0, 1.0)), Collider::mesh(&Mesh::sphere(0.9))?];
    for at in 0..TILES * TILES {
        let center = Vec3::new((at % TILES) as f32, 0.0, (at / TILES) as f32) * TILE_M;
        app.spawn((Transform::from_translation(center - Vec3::Y * 0.1), tile.clone()));
        app.spawn((Transform::from_translation(center), obstacles[at as usize % 2].clone()));
    }
    // All are in a square of 200 m in the middle, between the obstacles.
    for number in 0..4200 {
        let [x, z] = [(); 2].map(|()| random.u32(87..137) as f32 * TILE_M + 1.5 + random.f32());
        let place = Transform::from_xyz(x, 0.0, z);
        let heading = Heading(Quat::from_rotation_y(random.f32() * 6.3) * Vec3::X * 5.0);
        match number {
            0..1000 => app.spawn((place, Character::default(), heading, Footing::default())),
            1000..4000 => app.spawn((place, Character::default(), heading)),
            4000..4100 => app.spawn((place, Collider::cuboid(Vec3::new(2.0, 0.2, 2.0)), Lift)),
            _ => app.spawn((place, Collider::sphere(2.0).trigger())),
        };
    }
    time("indexing the level", 1, &mut app)?;
    time("a tick in which nothing moves", TICKS, &mut app)?;
    time(
        "with the characters and lifts moving",
        TICKS,
        app.add_systems(Stage::Tick, (stroll, lift)),
    )?;
    time("with the walkers too", TICKS, app.add_systems(Stage::Tick, walk))
}

fn time(what: &str, ticks: u32, app: &mut App) -> Result {
    let start = Instant::now();
    (0..ticks).try_for_each(|_| app.tick())?;
    println!("{what}: {:.2?}", start.elapsed() / ticks);
    Ok(())
}

fn stroll(time: Res<Time>, mut all: Query<(&mut Transform, &Heading), Without<Footing>>) {
    all.par_for_each(|(place, heading)| place.translation += heading.0 * time.delta_secs());
}

fn lift(time: Res<Time>, mut all: Query<&mut Transform, With<Lift>>) {
    all.par_for_each(|place| place.translation.y = time.elapsed().as_secs_f32().sin().abs());
}

fn walk(
    (time, solids): (Res<Time>, Res<Solids>),
    mut all: Query<(Entity, &mut Transform, &mut Footing, &Heading)>,
) {
    all.par_for_each(|(entity, place, footing, heading)| {
        let controller = Controller::default().blocked_by_characters(entity);
        controller.advance_transform(&solids, place, footing, heading.0, time.delta_secs());
    });
}
