//! Root motion, IK, springs, sockets and hitboxes under any scale above them.

use std::f32::consts::FRAC_PI_2;

use hecaton::prelude::*;
use hecaton_anim::*;

use crate::app::{FRAME, stage, waving_hand};
use crate::rigs::*;

/// Even, mirrored in each way, uneven, flat, and nothing.
const SCALES: [Vec3; 10] = [
    Vec3::splat(0.01),
    Vec3::splat(-2.0),
    Vec3::new(-1.0, 1.0, 1.0),
    Vec3::new(1.0, -1.0, 1.0),
    Vec3::new(1.0, 1.0, -1.0),
    Vec3::new(-1.0, -1.0, 1.0),
    Vec3::new(2.0, 0.5, 2.0),
    Vec3::new(3.0, 1.0, -0.5),
    Vec3::new(0.0, 1.0, 1.0),
    Vec3::ZERO,
];

fn scaled(scale: Vec3) -> Transform {
    Transform::IDENTITY.with_scale(scale)
}

/// In a second `hips` goes along an arc of one radian, with `nose` ahead of it and to the side.
fn turner() -> ModelBuilder {
    let mut model = ModelBuilder::new();
    let hips = model.add_joint("hips", None, Transform::IDENTITY);
    model.add_joint("nose", Some(hips), Transform::from_xyz(0.3, 0.0, -1.0));
    let times = || (0..=30).map(|key| key as f32 / 30.0);
    let arc = times().map(|t| (t, Vec3::new(t.cos() - 1.0, 1.0 + t, -t.sin())));
    model
        .add_clip("turn")
        .translation(hips, Keys::linear(arc))
        .rotation(hips, Keys::linear(times().map(|t| (t, Quat::from_rotation_y(t)))));
    model
}

fn turning(turns: bool) -> GraphBuilder {
    GraphBuilder::new(Node::once("turn", 1.0)).root_motion("hips", &["turn"], turns)
}

/// The motion and the pose on the spot must add up to the clip as it was made.
fn assert_motion_completes_the_pose(model: &Model, turns: bool, joint: &str) {
    let (mut whole, mut split) = (model.play("turn").unwrap(), animator(model, turning(turns)));
    let (mut moved, spot) = (Affine3A::IDENTITY, place(model, &mut whole, "hips"));
    for _ in 0..4 {
        step(&mut whole, 0.2);
        moved *= split.advance(seconds(0.2), drop).to_affine();
        let found = moved.transform_point3(place(model, &mut split, joint));
        assert_near(found, place(model, &mut whole, joint));
        assert_near(place(model, &mut split, "hips").with_y(spot.y), spot);
    }
}

#[test]
fn root_motion_is_right_under_a_scaled_joint() {
    for (scale, turns) in SCALES.into_iter().flat_map(|scale| [(scale, false), (scale, true)]) {
        println!("{scale}, {turns}");
        let mut model = turner();
        model.add_root("rig", scaled(scale).with_rotation(Quat::from_rotation_y(0.7)));
        // A body that is wider one way keeps that shape as the entity turns.
        let is_round = scale.x.abs() == scale.z.abs();
        let joint = if is_round || !turns { "nose" } else { "hips" };
        assert_motion_completes_the_pose(&model.build().unwrap(), turns, joint);
    }
}

#[test]
fn root_motion_is_right_under_a_joint_that_the_clip_scales() {
    for (from, to) in [(2.0, 2.0), (1.0, 3.0), (-1.0, -0.5), (1.0, 0.0)] {
        let mut model = turner();
        let rig = model.add_root("rig", Transform::IDENTITY);
        let keys = Keys::linear([(0.0, Vec3::splat(from)), (1.0, Vec3::splat(to))]);
        model.clip("turn").unwrap().scale(rig, keys);
        assert_motion_completes_the_pose(&model.build().unwrap(), true, "nose");
    }
}

#[test]
fn root_motion_is_right_on_a_scaled_entity_and_under_a_scaled_parent() {
    let model = turner().build().unwrap();
    for scale in SCALES {
        let own = if scale.x.abs() == scale.z.abs() { scale } else { Vec3::ONE };
        let mut app = stage(1);
        let parent = app.spawn((scaled(scale),));
        let (split, motion) = (animator(&model, turning(true)), RootMotion::applied());
        let entity = app.spawn((scaled(own), split, motion, Parent(parent)));
        (0..120).for_each(|_| app.advance(FRAME).unwrap());
        let mut whole = animator(&model, GraphBuilder::new(Node::once("turn", 1.0)));
        step(&mut whole, 1.0);
        let nose = place(&model, &mut app.get::<Animator>(entity).unwrap().clone(), "nose");
        assert_near(
            app.get::<GlobalTransform>(entity).unwrap().0.transform_point3(nose),
            scale * own * place(&model, &mut whole, "nose"),
        );
    }
}

/// The [`arm`] under a scaled root, with a clip that scales `joint`.
fn scaled_arm(joint: &str, scale: Vec3) -> Model {
    let mut model = arm();
    model.add_root("rig", Transform::from_rotation(Quat::from_rotation_x(0.4)));
    let joint = model.joint(joint).unwrap();
    model.add_clip("scaled").scale(joint, Keys::linear([(0.0, scale)]));
    let bend = Keys::linear([(0.0, Quat::from_rotation_z(1.2))]);
    let swing = Keys::linear([(0.0, Quat::from_rotation_x(0.8))]);
    let clip = model.add_clip("posed").rotation(0, swing).rotation(1, bend);
    clip.scale(joint, Keys::linear([(0.0, scale)]));
    model.build().unwrap()
}

#[test]
fn ik_reaches_and_looks_under_any_scale() {
    for (joint, scale) in ["rig", "shoulder", "elbow"].iter().flat_map(|j| SCALES.map(|s| (j, s))) {
        println!("{joint} at {scale}");
        let (model, is_flat) = (scaled_arm(joint, scale), scale.element_product() == 0.0);
        // Where a pose puts the hand is a place that it can reach.
        let target = place(&model, &mut model.play("posed").unwrap(), "hand");
        let solved = |node: Node| {
            let graph = GraphBuilder::new(node).point("at", target).point("pole", Vec3::Z);
            let mut animator = animator(&model, graph);
            ["elbow", "hand"].map(|joint| place(&model, &mut animator, joint))
        };
        let base = || Node::looping("scaled", 1.0);
        let [_, reaching] = solved(base().reach("hand", "at", Some("pole"), 1.0));
        let [elbow, looking] = solved(base().look_at("elbow", Vec3::Y, "at", 4.0, 1.0));
        assert!(reaching.is_finite() && looking.is_finite());
        if !is_flat {
            assert_near(reaching, target);
            assert_near((looking - elbow).normalize(), (target - elbow).normalize());
        }
    }
}

fn settled(model: &Model, spring: Spring) -> [Vec3; 2] {
    let graph = GraphBuilder::new(Node::looping("scaled", 1.0).spring(spring));
    let (mut animator, mut poser) = (animator(model, graph), Poser::default());
    for _ in 0..900 {
        step(&mut animator, 1.0 / 60.0);
        poser.pose(&mut animator);
    }
    ["elbow", "hand"].map(|joint| place(model, &mut animator, joint))
}

#[test]
fn a_slack_chain_hangs_along_gravity_under_any_scale() {
    for scale in SCALES {
        let spring = Spring::new("shoulder", "hand").with_response(0.0, 3.0);
        let [elbow, hand] = settled(&scaled_arm("rig", scale), spring.with_gravity(Vec3::X * 10.0));
        assert!(hand.is_finite());
        if scale.element_product() != 0.0 {
            assert_near(elbow, Vec3::X * scale.x.abs());
            assert_near(hand, Vec3::X * scale.x.abs() * 2.0);
        }
    }
}

#[test]
fn a_chain_stays_out_of_an_unevenly_scaled_collider() {
    let mut model = arm();
    let place = Transform::from_xyz(1.0, 1.0, 0.0).with_scale(Vec3::new(0.1, 1.0, 1.0));
    model.add_joint("disc", None, place);
    model.add_clip("scaled");
    let spring = Spring::new("elbow", "hand").with_response(0.0, 4.0).with_gravity(Vec3::X * 10.0);
    let [_, hand] = settled(&model.build().unwrap(), spring.avoiding("disc", Vec3::ZERO, 0.4));
    assert!(place.to_affine().inverse().transform_point3(hand).length() > 0.399);
}

#[test]
fn sockets_and_hitboxes_follow_any_scale() {
    for scale in SCALES {
        let mut model = arm();
        let rig = model.add_root("rig", Transform::IDENTITY);
        let growth = Keys::linear([(0.0, Vec3::ONE), (0.1, scale), (1.0, scale)]);
        model.clip("wave").unwrap().scale(rig, growth);
        let (model, mut app) = (model.build().unwrap(), stage(1));
        let parent = app.spawn((scaled(scale),));
        let holder = app.spawn((scaled(scale), model.play("wave").unwrap(), Parent(parent)));
        let hand = model.socket("hand").unwrap();
        let sword = app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Parent(holder), hand));
        (0..50).for_each(|_| app.advance(FRAME).unwrap());
        let tip = waving_hand(0.5) + Quat::from_rotation_z(FRAC_PI_2 / 2.0) * Vec3::Y;
        let found = app.get::<GlobalTransform>(sword).unwrap().translation();
        assert!(found.abs_diff_eq(scale * scale * scale * tip, 1e-2), "{found} at {scale}");
        let animator = app.get::<Animator>(holder).unwrap();
        let hitboxes = animator.graph().hitboxes(&["hand"]).unwrap();
        let found = Poser::default().hitboxes(animator, &hitboxes).unwrap().next().unwrap();
        assert_near(found.translation, scale * waving_hand(0.5));
    }
}

#[test]
fn hitboxes_from_another_graph_follow_a_custom_nodes_scale() {
    struct Double(Joint);
    impl CustomNode for Double {
        fn pose(&self, _: &[f64], pose: &mut Pose) {
            pose.set_local(self.0, &scaled(Vec3::splat(2.0)));
        }
    }
    let model = arm().build().unwrap();
    let hitboxes = model.animator().graph().hitboxes(&["hand"]).unwrap();
    let graph = GraphBuilder::new(Node::rest().custom("double"));
    let giant =
        animator(&model, graph.custom_node("double", Double(model.joint("shoulder").unwrap())));
    let found = Poser::default().hitboxes(&giant, &hitboxes).unwrap().next().unwrap();
    assert_near(found.translation, Vec3::Y * 4.0);
}
