//! Colliders on joints.

use hecaton::prelude::*;
use hecaton_anim::{Animator, Graph, GraphBuilder, Keys, ModelBuilder, Node, OnTick};
use hecaton_collision::{Collider, Limbs};

use crate::{assert_near, level};

/// Its hand rises from 1 m to 2 m in a second.
fn waver() -> Graph {
    let mut model = ModelBuilder::new();
    let root = model.add_joint("root", None, Transform::IDENTITY);
    let hand = model.add_joint("hand", Some(root), Transform::IDENTITY);
    model.add_clip("up").translation(hand, Keys::linear([(0.0, Vec3::Y), (1.0, Vec3::Y * 2.0)]));
    model.build().unwrap().graph(&GraphBuilder::new(Node::once("up", 1.0))).unwrap()
}

#[test]
fn limbs_do_not_depend_on_the_frame_rate() {
    let hand_height = |frames: u32| {
        let (mut app, graph) = (level(&[]), waver());
        let limbs = Limbs::new(&graph, &[("hand", Collider::sphere(0.1))]).unwrap();
        let character = app.spawn((Transform::IDENTITY, Animator::new(&graph), limbs));
        let time =
            app.add_plugin(hecaton_anim::headless_plugin).resource::<Clock>().step() * 21 / 2;
        (0..frames).for_each(|_| app.advance(time / frames).unwrap());
        let limbs = app.get::<Limbs>(character).unwrap();
        limbs.cast_ray(Vec3::Y * 5.0, Vec3::NEG_Y * 5.0).unwrap().1.point.y
    };
    assert_eq!(hand_height(3), hand_height(40));
}

#[test]
fn limbs_are_where_their_joints_are_after_each_tick() {
    let (mut app, graph) = (level(&[]), waver());
    let fist = Collider::sphere(0.1).with_offset(Vec3::X);
    let limbs = Limbs::new(&graph, &[("root", Collider::sphere(0.2)), ("hand", fist)]).unwrap();
    let place = |z| Transform::from_xyz(0.0, 0.0, z);
    let crowd = (0..300).map(|z| (place(z as f32), Animator::new(&graph), OnTick, limbs.clone()));
    let crowd = Vec::from_iter(crowd.map(|character| app.spawn(character)));
    app.add_plugin(hecaton_anim::headless_plugin);
    for tick in 1..20 {
        app.tick().unwrap();
        let y = 1.0 + tick as f32 * app.resource::<Clock>().step().as_secs_f32();
        for (z, &character) in crowd.iter().enumerate() {
            let (limbs, z) = (app.get::<Limbs>(character).unwrap(), z as f32);
            let (limb, hit) = limbs.cast_ray(Vec3::new(5.0, y, z), Vec3::X * -9.0).unwrap();
            assert_eq!(limb, 1);
            assert_near(hit.point, [1.1, y, z]);
            assert_eq!(limbs.cast_ray(Vec3::new(5.0, y + 0.15, z), Vec3::X * -9.0), None);
        }
    }
}

#[test]
fn limbs_follow_a_parent() {
    let (mut app, graph) = (level(&[]), waver());
    let limbs = Limbs::new(&graph, &[("root", Collider::sphere(0.5))]).unwrap();
    let horse = app.spawn((Transform::from_xyz(7.0, 0.0, 0.0),));
    let rider = app.spawn((Transform::IDENTITY, Animator::new(&graph), limbs, Parent(horse)));
    app.tick().unwrap();
    let (_, hit) = app.get::<Limbs>(rider).unwrap().cast_ray(Vec3::ZERO, Vec3::X * 9.0).unwrap();
    assert_near(hit.point, [6.5, 0.0, 0.0]);
}

#[test]
fn a_wrong_joint_or_another_models_limbs_are_named() {
    let (mut app, graph, ball) = (level(&[]), waver(), Collider::sphere(1.0));
    let error = Limbs::new(&graph, &[("hnad", ball.clone())]).err().unwrap();
    assert!(error.to_string().contains("hand"), "{error}");
    let limbs = Limbs::new(&waver(), &[("hand", ball)]).unwrap();
    app.spawn((Transform::IDENTITY, Animator::new(&graph), limbs));
    assert!(app.tick().unwrap_err().to_string().contains("another model"));
}
