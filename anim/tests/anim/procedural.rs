//! IK and springs.

use hecaton::prelude::*;
use hecaton_anim::{GraphBuilder, Node, Poser, Spring, Transition};

use crate::rigs::*;

#[test]
fn two_bones_reach_any_target_within_their_length() {
    let (model, mut random) = (arm().build().unwrap(), fastrand::Rng::with_seed(1));
    let graph = GraphBuilder::new(Node::looping("wave", 1.0).reach(
        "hand",
        "target",
        Some("pole"),
        "weight",
    ));
    let mut animator = animator(
        &model,
        graph.point("target", Vec3::ZERO).point("pole", Vec3::Z * 9.0).parameter("weight", 1.0),
    );
    for target in (0..200)
        .map(|_| Vec3::from([(); 3].map(|()| random.f32() * 4.0 - 2.0)))
        .chain([Vec3::NEG_Y, Vec3::Y * 2.0])
    {
        step(&mut animator, 0.125);
        animator.set_point("target", target).unwrap();
        assert_near(place(&model, &mut animator, "hand"), target.clamp_length_max(2.0));
        let bend = place(&model, &mut animator, "elbow").reject_from(target);
        assert!(
            bend.cross(Vec3::Z.reject_from(target)).length() < 2e-3 && bend.z > -2e-3,
            "the elbow points at the pole"
        );
    }
    animator.set_point("target", Vec3::ZERO).unwrap();
    assert!(place(&model, &mut animator, "hand").is_finite());
    animator.set("weight", 0.0).unwrap();
    assert_near(place(&model, &mut animator, "elbow"), Vec3::Y);
}

#[test]
fn a_joint_looks_at_its_target_within_its_limit() {
    let model = arm().build().unwrap();
    for (limit, weight, angle) in
        [(3.0, 1.0, std::f32::consts::FRAC_PI_2), (0.5, 1.0, 0.5), (0.5, 0.5, 0.25)]
    {
        let graph = GraphBuilder::new(Node::rest().look_at("elbow", Vec3::Y, "at", limit, weight))
            .point("at", Vec3::new(5.0, 1.0, 0.0));
        assert_near(
            place(&model, &mut animator(&model, graph), "hand"),
            [angle.sin(), 1.0 + angle.cos(), 0.0],
        );
    }
}

fn settle(spring: Spring, hz: u32) -> Vec<[Vec3; 2]> {
    let (model, mut poser) = (arm().build().unwrap(), Poser::default());
    let mut animator = animator(&model, GraphBuilder::new(Node::rest().spring(spring)));
    let frame = |_| {
        step(&mut animator, 1.0 / f64::from(hz));
        let posed = poser.pose(&mut animator);
        ["elbow", "hand"].map(|joint| posed.joint(model.joint(joint).unwrap()).translation.into())
    };
    (0..12 * hz).map(frame).collect()
}

#[test]
fn a_slack_chain_comes_to_hang_along_gravity_at_any_frame_rate() {
    for hz in [10, 60, 144] {
        let frames = settle(
            Spring::new("shoulder", "hand").with_response(0.0, 4.0).with_gravity(Vec3::X * 10.0),
            hz,
        );
        assert!(frames[0][1].y > 1.9, "it takes time");
        assert_near(frames[frames.len() - 1][1], [2.0, 0.0, 0.0]);
    }
}

#[test]
fn a_very_stiff_chain_stays_where_it_is_animated() {
    let frames = settle(
        Spring::new("shoulder", "hand").with_response(1e8, 0.0).with_gravity(Vec3::X * 10.0),
        30,
    );
    frames.iter().for_each(|frame| assert_near(frame[1], [0.0, 2.0, 0.0]));
}

#[test]
fn a_chain_stays_out_of_its_colliders() {
    let (center, spring) = (
        Vec3::new(1.0, 1.0, 0.0),
        Spring::new("elbow", "hand").with_response(0.0, 4.0).with_gravity(Vec3::X * 10.0),
    );
    let distances: Vec<_> = settle(spring.avoiding("shoulder", center, 0.4), 60)
        .iter()
        .map(|frame| frame[1].distance(center))
        .collect();
    assert!(distances.iter().all(|&distance| distance > 0.399));
    assert!(distances[distances.len() - 1] < 0.401, "it rests on the sphere");
}

fn slack() -> Spring {
    Spring::new("shoulder", "hand").with_response(0.0, 4.0).with_gravity(Vec3::X * 10.0)
}

#[test]
fn a_state_that_restarts_keeps_its_swing_on_screen_and_out_of_its_hitboxes() {
    let (model, mut poser) = (arm().build().unwrap(), Poser::default());
    let states = Node::states(
        [("hang", Node::rest().spring(slack()))],
        [Transition::new("hang", "hang", "again", 1.0)],
    );
    let mut animator = animator(&model, GraphBuilder::new(states).trigger("again"));
    let hitboxes = animator.graph().hitboxes(&["hand"]).unwrap();
    for frame in 0..760 {
        animator.set("again", f32::from(frame == 720 || frame == 740)).unwrap();
        step(&mut animator, 1.0 / 60.0);
        let shown = place(&model, &mut animator, "hand");
        if frame >= 719 {
            assert_near(shown, [2.0, 0.0, 0.0]);
            let hitbox = poser.hitboxes(&animator, &hitboxes).unwrap().next().unwrap();
            assert_near(hitbox.translation, [0.0, 2.0, 0.0]);
        }
    }
}

#[test]
fn a_chain_whose_branch_had_no_weight_starts_again_at_rest() {
    let model = arm().build().unwrap();
    let blend = Node::blend(Node::rest(), Node::rest().spring(slack()), "weight");
    let mut animator = animator(&model, GraphBuilder::new(blend).parameter("weight", 1.0));
    let mut hand_after = |weight, frames| {
        animator.set("weight", weight).unwrap();
        let frame = |_| {
            step(&mut animator, 1.0 / 60.0);
            place(&model, &mut animator, "hand")
        };
        Vec::from_iter((0..frames).map(frame)).pop().unwrap()
    };
    assert!(hand_after(1.0, 300).y < 0.5);
    hand_after(0.0, 60);
    assert!(hand_after(1.0, 1).y > 1.9);
}
