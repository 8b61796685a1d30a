//! Root motion adds up to the same, whatever the step.

use hecaton::prelude::*;
use hecaton_anim::{Animator, GraphBuilder, Keys, Model, ModelBuilder, Montage, Node, RootMotion};

use crate::rigs::*;

/// In a second, `walk` goes 2 m forwards at an uneven pace, `run` 6 m, and `turn` along an arc of one
/// radian. `dash` has keys that no even rate follows. All bob by 10 cm.
fn walker() -> Model {
    unbuilt_walker().build().unwrap()
}

fn unbuilt_walker() -> ModelBuilder {
    let mut model = ModelBuilder::new();
    // As exporters leave a rig: turned, and in centimetres.
    let rig =
        Transform::IDENTITY.with_rotation(Quat::from_rotation_x(1.2)).with_scale(Vec3::splat(0.01));
    model.add_joint("rig", None, rig);
    let hips = model.add_joint("hips", Some(0), Transform::IDENTITY);
    let local = |position: Vec3| rig.to_affine().inverse().transform_point3(position);
    let times = || (0..=30).map(|key| key as f32 / 30.0);
    let bob = |t: f32| Vec3::Y * (1.0 + 0.4 * t * (1.0 - t));
    model.add_clip("walk").translation(
        hips,
        Keys::linear(times().map(|t| (t, local(bob(t) - Vec3::Z * (t + t * t))))),
    );
    model
        .add_clip("run")
        .translation(hips, Keys::linear(times().map(|t| (t, local(bob(t) - Vec3::Z * 6.0 * t)))));
    model.add_clip("dash").translation(
        hips,
        Keys::linear(
            [(0.0, 0.0), (0.1234, 2.5), (1.0, 3.0)]
                .map(|(t, far)| (t, local(Vec3::Y - Vec3::Z * far))),
        ),
    );
    model
        .add_clip("turn")
        .translation(
            hips,
            Keys::linear(
                times().map(|t| (t, local(bob(t) + Vec3::new(t.cos() - 1.0, 0.0, -t.sin())))),
            ),
        )
        .rotation(
            hips,
            Keys::linear(
                times()
                    .map(|t| (t, rig.rotation.inverse() * Quat::from_rotation_y(t) * rig.rotation)),
            ),
        );
    model
}

fn graph(root: Node) -> GraphBuilder {
    GraphBuilder::new(root).root_motion("hips", &["walk", "run", "turn", "dash"], true)
}

fn travel(animator: &mut Animator, total: f64, steps: u32) -> Affine3A {
    (0..steps).fold(Affine3A::IDENTITY, |so_far, _| {
        so_far * animator.advance(seconds(total / f64::from(steps)), drop).to_affine()
    })
}

const STEPS: [u32; 5] = [1, 7, 30, 144, 1000];

#[test]
fn a_looping_clip_covers_the_same_ground_for_any_step() {
    let model = walker();
    for steps in STEPS {
        let travelled =
            |clip| travel(&mut animator(&model, graph(Node::looping(clip, 1.0))), 3.5, steps);
        assert_near(travelled("walk").translation, [0.0, 0.0, -6.75]);
        assert_near(
            travelled("dash").translation,
            [0.0, 0.0, -9.0 - 2.5 - 0.5 * (0.5 - 0.1234) / (1.0 - 0.1234)],
        );
        assert_near(travelled("turn").translation, [3.5_f32.cos() - 1.0, 0.0, -3.5_f32.sin()]);
        assert_near(
            travelled("turn").transform_vector3(Vec3::X),
            Quat::from_rotation_y(3.5) * Vec3::X,
        );
    }
}

#[test]
fn playing_back_and_forth_returns_to_the_start() {
    for steps in STEPS {
        let mut animator =
            animator(&walker(), graph(Node::looping("turn", "speed")).parameter("speed", 1.0));
        let there = travel(&mut animator, 2.3, steps);
        animator.set("speed", -1.0).unwrap();
        assert!((there * travel(&mut animator, 2.3, 11)).abs_diff_eq(Affine3A::IDENTITY, 1e-3));
    }
}

#[test]
fn a_clip_played_once_stops_at_its_end() {
    for steps in STEPS {
        assert_near(
            travel(&mut animator(&walker(), graph(Node::once("walk", 1.0))), 1.7, steps)
                .translation,
            [0.0, 0.0, -2.0],
        );
    }
}

#[test]
fn blends_and_fades_cover_the_same_ground_for_any_step() {
    let model = walker();
    let fading = |steps| {
        let mut animator = animator(&model, graph(Node::played()));
        animator.play("turn").unwrap();
        animator.cross_fade("run", seconds(0.77)).unwrap();
        travel(&mut animator, 2.0, steps).translation
    };
    for steps in STEPS {
        let line = graph(Node::line("x", [(0.0, "walk"), (1.0, "run")], 1.0)).parameter("x", 0.25);
        assert_near(travel(&mut animator(&model, line), 2.0, steps).translation, [0.0, 0.0, -6.0]);
        assert!(
            fading(steps).distance(fading(1000)) < 2e-3,
            "{} is not {}",
            fading(steps),
            fading(1000)
        );
    }
}

#[test]
fn the_pose_stays_on_the_spot_and_keeps_its_height() {
    let model = walker();
    for clip in ["walk", "turn", "dash"] {
        let mut animator = animator(&model, graph(Node::looping(clip, 1.0)));
        step(&mut animator, 0.5);
        assert_near(
            place(&model, &mut animator, "hips"),
            [0.0, if clip == "dash" { 1.0 } else { 1.1 }, 0.0],
        );
    }
}

#[test]
fn a_montage_takes_over_the_motion_while_it_plays() {
    for steps in STEPS {
        let mut animator = animator(
            &walker(),
            graph(Node::looping("run", 1.0).slot("all", &[]))
                .montage("lunge", Montage::new("walk", "all")),
        );
        animator.play_montage("lunge").unwrap();
        assert_near(travel(&mut animator, 1.5, steps).translation, [0.0, 0.0, -2.0 - 3.0]);
    }
}

#[test]
fn root_motion_moves_the_entity_in_ticks_whatever_the_frame_rate() {
    let model = walker();
    let run = |frames: u32, motion: RootMotion| {
        let mut app = App::with_threads(&Threads::new(1).unwrap());
        app.add_plugin(hecaton_anim::headless_plugin);
        let facing_x = Transform::IDENTITY.looking_at(Vec3::X, Vec3::Y);
        let entity =
            app.spawn((facing_x, animator(&model, graph(Node::looping("run", 1.0))), motion));
        let frame = app.resource::<Clock>().step() * 60 / frames;
        (0..frames).for_each(|_| app.advance(frame + seconds(1e-8)).unwrap());
        (
            app.get::<Transform>(entity).unwrap().translation,
            app.get::<RootMotion>(entity).unwrap().last().translation,
        )
    };
    assert_near(run(20, RootMotion::applied()).0, [6.0, 0.0, 0.0]);
    assert_eq!(run(20, RootMotion::applied()), run(144, RootMotion::applied()));
    let (position, last) = run(60, RootMotion::manual());
    assert_eq!(position, Vec3::ZERO);
    assert_near(last, [0.0, 0.0, -0.1]);
}

#[test]
fn motion_by_time_is_what_an_animator_would_cover() {
    let lunge = Montage::new("turn", "body").with_speed(2.0).section("in", 0.0, None).section(
        "spin",
        0.5,
        Some("spin"),
    );
    let built = graph(Node::rest().slot("body", &[])).montage("lunge", lunge);
    let mut animator = animator(&walker(), built.montage("dash", Montage::new("dash", "body")));
    animator.play_montage("lunge").unwrap();
    let graph = animator.graph().clone();
    let by_time = (0..45).fold(Affine3A::IDENTITY, |so_far, tick| {
        so_far * graph.montage_motion("lunge", tick as f32 / 30.0, 1.0 / 30.0).unwrap().to_affine()
    });
    assert!(by_time.abs_diff_eq(travel(&mut animator, 1.5, 100), 1e-3));
    assert_near(graph.montage_motion("dash", 0.0, 9.0).unwrap().translation, [0.0, 0.0, -3.0]);
    assert_near(graph.clip_motion("walk", 0.5, 3.0).unwrap().translation, [0.0, 0.0, -6.0]);
    assert_eq!(["dash", "lunge"].map(|it| graph.montage_length(it).unwrap()), [1.0, f32::INFINITY]);
    assert_fails(graph.clip_motion("walk", f32::NAN, 1.0), "0 or more");
}

#[test]
fn an_added_root_turns_and_scales_the_pose_and_the_motion() {
    let mut model = unbuilt_walker();
    let half_turn = Transform::from_rotation(Quat::from_rotation_y(std::f32::consts::PI));
    model.add_root("placing", half_turn.with_scale(Vec3::splat(0.5)));
    let model = model.build().unwrap();
    let mut animator = animator(&model, graph(Node::looping("run", 1.0)));
    assert_near(place(&model, &mut animator, "hips"), Vec3::Y * 0.5);
    assert_near(travel(&mut animator, 1.0, 4).translation, Vec3::Z * 3.0);
}
