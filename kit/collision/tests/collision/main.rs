//! Casts, the controller and limbs, through the public API.

mod casts;
mod characters;
mod controller;
mod hierarchy;
mod index;
mod levels;
mod limbs;
mod moving;
mod portable;
#[cfg(feature = "net")]
mod prediction;
#[cfg(feature = "net")]
mod riding;
mod shapes;
mod triggers;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Layers, Solid, Solids};

fn empty() -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    app.add_plugin(hecaton_collision::plugin);
    app
}

/// An app with a floor at y = 0, and these boxes.
fn level(boxes: &[(Transform, Vec3)]) -> App {
    let mut app = empty();
    app.spawn((
        Transform::from_xyz(0.0, -0.5, 0.0),
        Collider::cuboid(Vec3::new(200.0, 1.0, 200.0)),
    ));
    boxes.iter().for_each(|&(place, size)| _ = app.spawn((place, Collider::cuboid(size))));
    app.tick().unwrap();
    app
}

#[track_caller]
fn assert_near(found: Vec3, expected: [f32; 3]) {
    assert!(found.abs_diff_eq(expected.into(), 0.02), "{found} is not {expected:?}");
}

fn all_solids(app: &App) -> Vec<Solid> {
    app.resource::<Solids>().near(Vec3::NEG_INFINITY, Vec3::INFINITY, Layers::ALL)
}

/// Each part is from -1 to 1.
fn vector(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| random.f32() * 2.0 - 1.0))
}
