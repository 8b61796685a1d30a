//! Every node, event and root motion at the edges of speed, length and weight.

use hecaton::prelude::*;
use hecaton_anim::EventKind::{Begin, End, Notify, Tick};
use hecaton_anim::*;

use crate::kernels::matches;
use crate::plain_model::{Local, Plain, add, mix};
use crate::rigs::*;

const SPEEDS: [f32; 9] = [0.0, 1.0, -1.0, -0.375, 4097.5, -4097.5, 1e30, f32::MAX, f32::MIN];

/// Every way to play `clip` at the parameter `speed`, and whether it loops.
fn players(clip: &str) -> Vec<(Node, bool)> {
    let mut players = vec![
        (Node::line("zero", [(0.0, clip)], "speed"), true),
        (Node::plane(["zero", "zero"], [(Vec2::ZERO, clip)], "speed"), true),
    ];
    for looping in [true, false] {
        let node = if looping { Node::looping(clip, "speed") } else { Node::once(clip, "speed") };
        let all = [
            Node::played(),
            Node::states([("only", node.clone())], []),
            Node::rest().blend(node.clone(), 1.0),
            Node::rest().layer(node.clone(), &[], 1.0),
            node.clone().slot("empty", &[]),
            node,
        ];
        players.extend(all.map(|node| (node, looping)));
    }
    players
}

fn start(model: &Model, graph: GraphBuilder, clip: &str, looping: bool, speed: f32) -> Animator {
    let mut animator = animator(model, graph.parameter("speed", speed).parameter("zero", 0.0));
    // Only a graph with the node `Played` takes this.
    if let Ok(playback) = animator.play(clip) {
        if looping { playback } else { playback.once() }.set_speed(speed);
    }
    animator
}

fn set_speed(animator: &mut Animator, clip: &str, speed: f32) {
    animator.set("speed", speed).unwrap();
    _ = animator.mix(clip).map(|playback| playback.set_speed(speed));
}

fn pose(plain: &Plain, local: impl Fn(usize) -> Local) -> Vec<Local> {
    (0..plain.parents.len()).map(local).collect()
}

#[test]
fn every_node_matches_the_plain_model_at_any_speed_and_after_it() {
    let plain = Plain::random(&mut fastrand::Rng::with_seed(5));
    let model = plain.build();
    for ((node, looping), speed) in
        players("0").into_iter().flat_map(|player| SPEEDS.map(|speed| (player.clone(), speed)))
    {
        println!("{node:?} at {speed}");
        let mut animator = start(&model, GraphBuilder::new(node), "0", looping, speed);
        let mut time = if !looping && speed < 0.0 { 1.0 } else { 0.0 };
        for (speed, seconds) in [(speed, 0.0), (speed, 0.25), (0.5, 0.25), (-1.0, 0.5)] {
            set_speed(&mut animator, "0", speed);
            step(&mut animator, seconds);
            let moved = f64::from(speed) * seconds;
            time = match looping {
                true => (time + moved.fract()).rem_euclid(1.0),
                false => (time + moved).clamp(0.0, 1.0),
            };
            let expected = pose(&plain, |joint| plain.sample(0, joint, time as f32));
            matches(&plain, &model, &mut animator, &expected);
        }
    }
}

#[test]
fn root_motion_follows_any_speed() {
    let model = markers();
    for (node, looping) in players("ramp") {
        for speed in SPEEDS {
            let graph = GraphBuilder::new(node.clone()).root_motion("root", &["ramp"], true);
            let motion = start(&model, graph, "ramp", looping, speed).advance(seconds(0.5), drop);
            let expected = if looping { speed * 0.5 } else { (speed * 0.5).clamp(-1.0, 1.0) };
            let error = (motion.translation.x - expected).abs() / expected.abs().max(1.0);
            assert!(error < 1e-3 && motion.rotation.is_normalized(), "{node:?} at {speed}");
        }
    }
}

#[test]
fn a_state_plays_its_clip_backwards_from_the_end_until_it_is_finished() {
    let model = markers();
    for (node, _) in players("ramp").into_iter().filter(|(_, looping)| !looping) {
        for (speed, at_first, a_quarter_in) in [(1.0, 0.0, 0.25), (-1.0, 1.0, 0.75)] {
            // A layer is finished when its base is.
            let ends = !format!("{node:?}").contains("Layer");
            let states = Node::states(
                [("moving", node.clone()), ("done", Node::rest())],
                [Transition::new("moving", "done", "finished", 0.25)],
            );
            let mut animator = start(&model, GraphBuilder::new(states), "ramp", false, speed);
            assert_eq!(marks(&model, &mut animator)[0], at_first);
            (0..25).for_each(|_| _ = step(&mut animator, 0.01));
            assert_eq!(marks(&model, &mut animator)[0], a_quarter_in);
            (0..49).for_each(|_| _ = step(&mut animator, 0.01));
            assert!(animator.is_in_state("moving"));
            (0..3).for_each(|_| _ = step(&mut animator, 0.01));
            assert_eq!(animator.is_in_state("done"), ends, "{node:?} at {speed}");
        }
    }
}

#[test]
fn a_playback_takes_its_settings_in_any_order() {
    let settings: [fn(&mut Playback) -> &mut Playback; 4] = [
        |it| it.once().set_speed(-1.0),
        |it| it.set_speed(-1.0).once(),
        |it| it.seek(1.0).once().set_speed(-1.0),
        |it| it.once().seek(1e30).set_speed(-1.0),
    ];
    for set in settings {
        let mut animator = markers().animator();
        let playback = set(animator.play("ramp").unwrap());
        assert_eq!((playback.seconds(), playback.is_finished()), (1.0, false));
        step(&mut animator, 0.25);
        assert_eq!(animator.mix("ramp").unwrap().seconds(), 0.75);
    }
}

#[test]
fn numbers_that_are_not_finite_are_refused_or_stop_a_playback() {
    let model = markers();
    for odd in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let slotted = GraphBuilder::new(Node::rest().slot("all", &[]));
        let montage = Montage::new("a", "all").with_speed(odd);
        assert_fails(model.graph(&slotted.montage("m", montage)), "its speed must be");
        for node in [Node::once("a", odd), Node::rest().blend(Node::rest(), odd)] {
            assert_fails(model.graph(&GraphBuilder::new(node)), "not a finite number");
        }
        let mut animator = model.animator();
        animator.play("ramp").unwrap().seek(0.5).set_speed(odd).step(odd);
        step(&mut animator, 0.25);
        assert_eq!(marks(&model, &mut animator)[0], 0.5);
        animator.mix("c").unwrap().set_weight(odd);
        assert_eq!(marks(&model, &mut animator)[0], if odd > 0.0 { 3.0 } else { 0.5 });
    }
}

#[test]
fn notifies_backwards_mirror_those_forwards_for_any_step() {
    let model = markers();
    for ((node, looping), steps) in
        players("a").into_iter().flat_map(|player| [1, 5, 20, 37].map(|it| (player.clone(), it)))
    {
        let heard = |speed: f32| {
            let at = |time: f32| if speed < 0.0 { 1.0 - time } else { time };
            let between = |a: f32, b: f32| at(a).min(at(b))..at(a).max(at(b));
            let graph = GraphBuilder::new(node.clone())
                .notify("a", "first", at(0.0))
                .notify("a", "last", at(1.0))
                .ranged_notify("a", "all", between(0.0, 1.0))
                .ranged_notify("a", "late", between(0.75, 1.0));
            let mut animator = start(&model, graph, "a", looping, speed);
            let events: Vec<_> =
                (0..steps).flat_map(|_| step(&mut animator, 2.5 / f64::from(steps))).collect();
            ["first", "last", "all", "late"].map(|name| {
                let own = events.iter().filter(|(its, kind)| its == name && *kind != Tick);
                own.map(|&(_, kind)| kind).collect::<Vec<_>>()
            })
        };
        let expected = match looping {
            true => [
                vec![Notify; 3],
                vec![Notify; 2],
                vec![Begin, End, Begin, End, Begin],
                vec![Begin, End, Begin, End],
            ],
            false => [vec![Notify], vec![Notify], vec![Begin, End], vec![Begin, End]],
        };
        assert_eq!([heard(1.0), heard(-1.0)], [expected.clone(), expected], "{node:?} in {steps}");
    }
}

#[test]
fn a_step_of_hundreds_of_loops_sends_every_notify() {
    for speed in [300.0, -300.0] {
        let graph = GraphBuilder::new(Node::looping("a", speed)).notify("a", "step", 0.5);
        assert_eq!(step(&mut animator(&markers(), graph), 1.0).len(), 300);
    }
}

#[test]
fn beyond_the_limit_of_loops_one_event_counts_the_rest() {
    let count = |mut animator: Animator| {
        let (mut events, mut times) = (0, 0);
        animator.advance(seconds(100.0), |event| {
            events += 1;
            times += if event.kind == Notify { event.times } else { 0 };
        });
        assert!(events < 1100, "{events} events");
        times
    };
    for speed in [500.0, -500.0] {
        let graph = GraphBuilder::new(Node::looping("a", speed)).notify("a", "step", 0.5);
        assert_eq!(count(animator(&markers(), graph)), 50_000);
    }
    let montage = Montage::new("a", "all").with_speed(500.0).section("round", 0.0, Some("round"));
    let graph = GraphBuilder::new(Node::rest().slot("all", &[])).montage("spin", montage);
    let mut spinner = animator(&markers(), graph.notify("a", "step", 0.5));
    spinner.play_montage("spin").unwrap();
    assert_eq!(count(spinner), 50_000);
}

#[test]
fn a_montage_loses_nothing_in_a_step_of_thousands_of_sections() {
    let model = markers();
    let montage = Montage::new("ramp", "all").with_speed(500.0).section("in", 0.0, None);
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]))
        .montage("spin", montage.section("round", 0.5, Some("round")))
        .notify("ramp", "whoosh", 0.625);
    let mut plain = animator(&model, graph.clone());
    plain.play_montage("spin").unwrap();
    assert_eq!(step(&mut plain, 0.5005).len(), 1 + 500);
    assert_eq!(marks(&model, &mut plain)[0], 0.75);
    let moving = model.graph(&graph.root_motion("root", &["ramp"], false)).unwrap();
    let travel = moving.montage_motion("spin", 0.0, 10.0).unwrap().translation.x;
    assert!((travel - 5000.0).abs() < 0.5, "{travel}");
}

#[test]
fn a_range_after_a_looping_section_waits_for_its_own() {
    let montage = Montage::new("a", "all").section("hold", 0.0, Some("hold"));
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]))
        .montage("bow", montage.section("loose", 0.5, None))
        .ranged_notify("a", "flying", 0.5..0.75);
    let mut animator = animator(&markers(), graph);
    animator.play_montage("bow").unwrap();
    assert_eq!(kinds(&mut animator, 1.3), [EventKind::MontageStarted]);
    animator.jump_to_section("bow", "loose").unwrap();
    assert_eq!(kinds(&mut animator, 0.1), [Begin]);
}

/// `still` has one key at 0 s, `late` one at 1 s, `empty` none, and `walk` goes 1 m in a second.
fn short_clips() -> Model {
    let mut model = ModelBuilder::new();
    let root = model.add_joint("root", None, Transform::from_xyz(0.0, 2.0, 0.0));
    model.add_clip("still").translation(root, Keys::linear([(0.0, Vec3::Y)]));
    model.add_clip("late").translation(root, Keys::linear([(1.0, Vec3::Y)]));
    model.add_clip("walk").translation(root, Keys::linear([(0.0, Vec3::ZERO), (1.0, Vec3::X)]));
    model.add_clip("empty");
    model.build().unwrap()
}

#[test]
fn a_clip_of_one_key_or_none_holds_its_pose_at_any_speed() {
    let model = short_clips();
    for (clip, height) in [("still", 1.0), ("late", 1.0), ("empty", 2.0)] {
        for (node, looping) in players(clip) {
            for speed in SPEEDS {
                let graph = GraphBuilder::new(node.clone()).root_motion("root", &[clip], true);
                let mut animator = start(&model, graph, clip, looping, speed);
                assert_eq!(animator.advance(seconds(0.1), drop), Transform::IDENTITY);
                assert_near(place(&model, &mut animator, "root"), Vec3::Y * height);
            }
        }
    }
}

#[test]
fn a_clip_of_no_length_sends_its_notifies_once_and_is_finished() {
    let model = short_clips();
    let count = |animator: &mut Animator| {
        (0..3).flat_map(|_| kinds(animator, 0.1)).filter(|&kind| kind == Notify).count()
    };
    for speed in [1.0, 0.0, -1.0] {
        for node in [Node::once("still", speed), Node::played()] {
            let states = Node::states(
                [("posing", node), ("done", Node::rest())],
                [Transition::new("posing", "done", "finished", 0.0)],
            );
            let graph = GraphBuilder::new(states).notify("still", "click", 0.0);
            let mut animator = start(&model, graph, "still", false, speed);
            assert!(count(&mut animator) == 1 && animator.is_in_state("done"));
        }
    }
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]))
        .montage("snap", Montage::new("still", "all"))
        .notify("still", "click", 0.0);
    let mut animator = animator(&model, graph);
    animator.play_montage("snap").unwrap();
    assert!(count(&mut animator) == 1 && !animator.is_playing_montage("snap"));
}

#[test]
fn a_clip_of_no_length_does_not_hurry_a_blend_space() {
    for share in [0.001, 0.5, 1.0] {
        let graph = GraphBuilder::new(Node::line("x", [(0.0, "still"), (1.0, "walk")], 1.0));
        let graph = graph.parameter("x", share).root_motion("root", &["walk"], false);
        let motion = animator(&short_clips(), graph).advance(seconds(2.0), drop);
        assert_near(motion.translation, Vec3::X * 2.0 * share);
    }
}

#[test]
fn every_weight_matches_the_plain_model_at_its_ends_and_outside_them() {
    let plain = Plain::random(&mut fastrand::Rng::with_seed(6));
    let (model, clip) = (plain.build(), |name| Node::looping(name, 1.0));
    for weight in [0.0, 1.0, -0.0, -3.0, 7.0, 1e-42, f32::MAX, f32::MIN] {
        let share = f64::from(weight.clamp(0.0, 1.0));
        let [a, b] = [0, 1].map(|clip| pose(&plain, |joint| plain.sample(clip, joint, 0.25)));
        let mixed = pose(&plain, |joint| mix(&a[joint], &b[joint], share));
        let added =
            pose(&plain, |joint| add(&a[joint], &b[joint], &plain.sample(2, joint, 0.0), share));
        for (node, expected) in [
            (clip("0").blend(clip("1"), "w"), &mixed),
            (clip("0").layer(clip("1"), &[], "w"), &mixed),
            (Node::line("w", [(0.0, "0"), (1.0, "1")], 1.0), &mixed),
            (Node::plane(["w", "w"], [(Vec2::ZERO, "0"), (Vec2::ONE, "1")], 1.0), &mixed),
            (clip("0").additive(clip("1"), "2", &[], "w"), &added),
        ] {
            println!("{node:?} at {weight}");
            let mut animator = animator(&model, GraphBuilder::new(node).parameter("w", weight));
            step(&mut animator, 0.25);
            matches(&plain, &model, &mut animator, expected);
        }
    }
}

#[test]
fn ik_takes_a_weight_outside_its_range_as_the_nearest_end() {
    let model = arm().build().unwrap();
    for (weight, hand) in [(-5.0, [0.0, 2.0, 0.0]), (5.0, [2.0, 0.0, 0.0])] {
        for node in [
            Node::rest().reach("hand", "at", None, weight),
            Node::rest().look_at("shoulder", Vec3::Y, "at", 3.0, weight),
        ] {
            let graph = GraphBuilder::new(node).point("at", Vec3::X * 9.0);
            assert_near(place(&model, &mut animator(&model, graph), "hand"), hand);
        }
    }
}

#[test]
fn clips_with_no_weight_give_the_rest_pose_and_no_event_or_motion() {
    let model = markers();
    let graph = GraphBuilder::default().notify("ramp", "step", 0.1);
    let mut animator = animator(&model, graph.root_motion("root", &["ramp"], false));
    ["ramp", "b"].into_iter().for_each(|clip| _ = animator.mix(clip).unwrap().set_weight(0.0));
    let motion = animator.advance(seconds(0.5), |event| panic!("{event:?}"));
    assert_eq!((motion, marks(&model, &mut animator)), (Transform::IDENTITY, [0.0; 4]));
    animator.mix("ramp").unwrap().set_weight(1e-40);
    assert_near(animator.advance(seconds(0.25), drop).translation, Vec3::X * 0.25);
}
