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

/// A ball of 0.5 m, 1 m up, on a turned joint of a model in centimetres, under a scaled parent.
fn scaled_heads<const N: usize>(scales: [(Vec3, f32); N]) -> [Limbs; N] {
    let mut model = ModelBuilder::new();
    let root = model.add_joint("root", None, Transform::from_scale(Vec3::splat(0.01)));
    let turned = Transform::from_rotation(Quat::from_rotation_z(0.7));
    model.add_joint("head", Some(root), turned.with_translation(Vec3::Y * 100.0));
    let graph = model.build().unwrap().graph(&GraphBuilder::new(Node::rest())).unwrap();
    let limbs = Limbs::new(&graph, &[("head", Collider::sphere(0.5))]).unwrap();
    let mut app = level(&[]);
    scales.map(|(own, above)| {
        let parent = Parent(app.spawn((Transform::from_scale(Vec3::splat(above)),)));
        let boss =
            app.spawn((Transform::from_scale(own), Animator::new(&graph), limbs.clone(), parent));
        app.tick().unwrap();
        app.get::<Limbs>(boss).unwrap().clone()
    })
}

#[track_caller]
fn assert_head_has_scale(limbs: &Limbs, scale: Vec3) {
    for axis in Vec3::AXES {
        let centre = Vec3::Y * scale;
        let (_, hit) = limbs.cast_ray(centre + axis * 9.0, axis * -9.0).unwrap();
        assert_near(hit.point, (centre + axis * scale * 0.5).into());
    }
}

#[test]
fn limbs_are_scaled_with_their_entity_and_not_by_their_models_units() {
    let uneven = Vec3::new(-1.0, 2.0, 1.5);
    let scales = [(Vec3::ONE, 1.0), (Vec3::splat(3.0), 1.0), (uneven, 2.0)];
    for (limbs, (own, above)) in scaled_heads(scales).iter().zip(scales) {
        assert_head_has_scale(limbs, own.abs() * above);
    }
}

#[cfg(feature = "net")]
#[test]
fn past_limbs_have_the_scale_of_their_moment() {
    let [small, large] = scaled_heads([(Vec3::ONE, 1.0), (Vec3::ONE, 3.0)]);
    let between = hecaton_net::Interpolate::interpolate(&small, &large, 0.5);
    assert_head_has_scale(&between, Vec3::splat(2.0));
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
