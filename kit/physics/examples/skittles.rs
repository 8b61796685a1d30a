//! An animated arm swings round, and knocks over a ring of skittles.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton_anim::{Animator, GraphBuilder, Keys, ModelBuilder, Node};
use hecaton_collision::{Collider, Limbs};
use hecaton_physics::Body;
use hecaton_viewer::CameraRig;

const SKITTLES: u32 = 12;
const SKITTLE: Vec3 = Vec3::new(0.25, 1.2, 0.25);
const FOREARM: Vec3 = Vec3::new(2.0, 0.2, 0.2);

/// Limbs are not solids, so this is the entity that stands in for each.
struct LimbSolids(Vec<Entity>);

fn main() -> Result {
    let mut app = App::new();
    app.add_plugin(hecaton_viewer::plugin).spawn((CameraRig::orbit(Vec3::ZERO, 9.0),));
    scene(&mut app, 1.0)?;
    app.play()
}

fn block(app: &mut App, at: Vec3, size: Vec3, color: color::Color) -> Entity {
    let (solid, look) = (Collider::cuboid(size), Primitive::cuboid(size, color));
    app.spawn((Transform::from_translation(at), Interpolated::default(), solid, look))
}

fn scene(app: &mut App, swing_speed: f32) -> Result {
    app.add_plugin(hecaton_anim::headless_plugin)
        .add_plugin(hecaton_physics::plugin)
        .add_systems(Stage::PostTick, follow_limbs);

    block(app, Vec3::Y * -0.49, Vec3::new(12.0, 1.0, 12.0), color::GREEN);
    for number in 0..SKITTLES {
        let turn = Quat::from_rotation_y((number as f32 + 0.5) / SKITTLES as f32 * TAU);
        let skittle = block(app, turn * Vec3::new(2.0, 0.62, 0.0), SKITTLE, color::RED);
        app.edit().insert(skittle, (Body::dynamic(1.5),))?;
    }

    let (mut arm, elbow) = (ModelBuilder::new(), Vec3::new(1.5, 1.0, 0.0));
    let shoulder = arm.add_joint("shoulder", None, Transform::IDENTITY);
    arm.add_joint("forearm", Some(shoulder), Transform::from_translation(elbow));
    let turns =
        (0..=8).map(|key| (key as f32 / 2.0, Quat::from_rotation_y(key as f32 / 8.0 * TAU)));
    arm.add_clip("swing").rotation(shoulder, Keys::linear(turns));
    let graph = arm.build()?.graph(&GraphBuilder::new(Node::looping("swing", swing_speed)))?;
    let limbs = Limbs::new(&graph, &[("forearm", Collider::cuboid(FOREARM))])?;
    let forearm = block(app, elbow, FOREARM, color::BLUE);
    app.spawn((Transform::IDENTITY, Animator::new(&graph), limbs, LimbSolids(vec![forearm])));
    Ok(())
}

fn follow_limbs(characters: Query<(&Limbs, &LimbSolids)>, mut places: Query<&mut Transform>) {
    for (limbs, solids) in &characters {
        for (limb, &solid) in limbs.places().iter().zip(&solids.0) {
            if let Some(place) = places.get_mut(solid) {
                (place.translation, place.rotation) = (limb.translation, limb.rotation);
            }
        }
    }
}

#[test]
fn the_swinging_arm_knocks_the_skittles_over_and_a_still_one_does_not() {
    let fallen = |swing_speed| {
        let mut app = App::new();
        scene(&mut app, swing_speed).unwrap();
        let ticks = 6.0 / app.resource::<Clock>().step().as_secs_f32();
        (0..ticks as u32).for_each(|_| app.tick().unwrap());
        let is_down = |place: &&Transform| (place.rotation * Vec3::Y).y < 0.5;
        app.run_once(move |all: Query<&Transform>| all.iter().filter(is_down).count()).unwrap()
    };
    assert_eq!([fallen(0.0), fallen(1.0)], [0, SKITTLES as usize]);
}
