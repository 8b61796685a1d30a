//! rapier as a system: an animated arm swings round, and knocks over a ring of skittles.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton_anim::{Animator, GraphBuilder, Keys, ModelBuilder, Node, OnTick};
use hecaton_collision::{Collider, Limbs};
use hecaton_viewer::CameraRig;
use parking_lot::Mutex;
use rapier3d::math::Pose;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};

const SKITTLES: u32 = 12;
const SKITTLE: Vec3 = Vec3::new(0.25, 1.2, 0.25);
const FOREARM: Vec3 = Vec3::new(2.0, 0.2, 0.2);

struct Physics(Mutex<PhysicsWorld>);

/// The rigid body that an entity shows.
struct Body(RigidBodyHandle);

/// A kinematic body for each of a character's limbs.
struct LimbBodies(Vec<RigidBodyHandle>);

fn main() -> Result {
    let mut app = App::new();
    app.add_plugin(hecaton_viewer::plugin).spawn((CameraRig::orbit(Vec3::ZERO, 9.0),));
    scene(&mut app, 1.0)?;
    app.play()
}

fn scene(app: &mut App, swing_speed: f32) -> Result {
    let mut physics = PhysicsWorld::new();
    let mut add = |app: &mut App, body: RigidBodyBuilder, at: Vec3, size: Vec3, color| {
        let shape = ColliderBuilder::cuboid(size.x / 2.0, size.y / 2.0, size.z / 2.0);
        let (handle, _) = physics.insert(body.translation(at), shape);
        let look = (Primitive::cuboid(size, color), Interpolated::default());
        app.spawn((Transform::from_translation(at), Body(handle), look.0, look.1));
        handle
    };
    add(app, RigidBodyBuilder::fixed(), Vec3::Y * -0.49, Vec3::new(12.0, 1.0, 12.0), color::GREEN);
    for number in 0..SKITTLES {
        let turn = Quat::from_rotation_y((number as f32 + 0.5) / SKITTLES as f32 * TAU);
        add(
            app,
            RigidBodyBuilder::dynamic(),
            turn * Vec3::new(2.0, 0.62, 0.0),
            SKITTLE,
            color::RED,
        );
    }

    let (mut arm, elbow) = (ModelBuilder::new(), Vec3::new(1.5, 1.0, 0.0));
    let shoulder = arm.add_joint("shoulder", None, Transform::IDENTITY);
    arm.add_joint("forearm", Some(shoulder), Transform::from_translation(elbow));
    let turns =
        (0..=8).map(|key| (key as f32 / 2.0, Quat::from_rotation_y(key as f32 / 8.0 * TAU)));
    arm.add_clip("swing").rotation(shoulder, Keys::linear(turns));
    let graph = arm.build()?.graph(&GraphBuilder::new(Node::looping("swing", swing_speed)))?;
    let limbs = Limbs::new(&graph, &[("forearm", Collider::cuboid(FOREARM))])?;
    let body = add(app, RigidBodyBuilder::kinematic_position_based(), elbow, FOREARM, color::BLUE);
    app.spawn((Transform::IDENTITY, Animator::new(&graph), OnTick, limbs, LimbBodies(vec![body])));

    app.insert_resource(Physics(Mutex::new(physics)))
        .add_plugin(hecaton_anim::headless_plugin)
        .add_plugin(hecaton_collision::plugin)
        .add_systems(Stage::PostTick, step_physics);
    Ok(())
}

/// Hands rapier all the limbs, steps it, and takes back all the bodies.
fn step_physics(
    time: Res<Time>,
    mut physics: ResMut<Physics>,
    characters: Query<(&Limbs, &LimbBodies)>,
    mut shown: Query<(&Body, &mut Transform)>,
) {
    let physics = physics.0.get_mut();
    for (limbs, bodies) in &characters {
        for (place, &body) in limbs.places().iter().zip(&bodies.0) {
            let pose = Pose::from_parts(place.translation, place.rotation);
            physics.bodies[body].set_next_kinematic_position(pose);
        }
    }
    physics.integration_parameters.dt = time.delta_secs();
    physics.step();
    for (body, place) in &mut shown {
        let pose = physics.bodies[body.0].position();
        (place.translation, place.rotation) = (pose.translation, pose.rotation);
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
