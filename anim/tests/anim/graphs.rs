//! What each kind of node does, and how a graph is checked.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hecaton::prelude::*;
use hecaton_anim::*;

use crate::rigs::*;

fn clip(name: &str) -> Node {
    Node::looping(name, 1.0)
}

#[test]
fn a_cross_fade_can_be_interrupted_without_a_jump() {
    let model = markers();
    let mut animator = model.play("a").unwrap();
    animator.cross_fade("b", seconds(1.0)).unwrap();
    step(&mut animator, 0.5);
    assert_eq!(marks(&model, &mut animator), [1.5; 4]);
    animator.cross_fade("c", seconds(1.0)).unwrap();
    assert_eq!(marks(&model, &mut animator), [1.5; 4]);
    step(&mut animator, 0.5);
    assert_eq!(marks(&model, &mut animator), [2.25; 4]);
    step(&mut animator, 0.6);
    assert_eq!(marks(&model, &mut animator), [3.0; 4]);
}

#[test]
fn a_clip_played_once_holds_its_end_and_can_turn_back() {
    let model = markers();
    let mut animator = model.animator();
    animator.play("ramp").unwrap().once();
    step(&mut animator, 5.0);
    assert!(animator.mix("ramp").unwrap().is_finished());
    assert_eq!(marks(&model, &mut animator)[0], 1.0);
    animator.mix("ramp").unwrap().set_speed(-1.0);
    step(&mut animator, 0.25);
    assert_eq!(marks(&model, &mut animator)[0], 0.75);
}

#[test]
fn a_line_keeps_its_clips_in_phase() {
    let model = markers();
    let mut animator = animator(
        &model,
        GraphBuilder::new(Node::line("x", [(10.0, "c"), (0.0, "ramp")], 1.0)).parameter("x", 5.0),
    );
    // Half way between clips of 1 s and 3 s, a cycle takes 2 s.
    step(&mut animator, 0.5);
    for (x, expected) in [(5.0, (0.25 + 3.0) / 2.0), (-9.0, 0.25), (99.0, 3.0)] {
        animator.set("x", x).unwrap();
        assert_eq!(marks(&model, &mut animator)[0], expected);
    }
}

#[test]
fn a_plane_plays_each_clip_alone_at_its_point() {
    let (model, points) = (markers(), [(Vec2::ZERO, "a"), (Vec2::X, "b"), (Vec2::Y, "c")]);
    let mut animator = animator(
        &model,
        GraphBuilder::new(Node::plane(["x", "y"], points, 1.0))
            .parameter("x", 0.0)
            .parameter("y", 0.0),
    );
    for ([x, y], expected) in [
        ([0.0, 0.0], 1.0),
        ([1.0, 0.0], 2.0),
        ([0.0, 1.0], 3.0),
        ([0.5, 0.0], 1.5),
        ([0.5, 0.5], 2.0),
        ([1e30, 0.0], 2.0),
    ] {
        animator.set("x", x).and(animator.set("y", y)).unwrap();
        assert_eq!(marks(&model, &mut animator)[0], expected, "at {x}, {y}");
    }
}

const MACHINE: &str = r#"(
    parameters: {"speed": 0},
    triggers: ["jump"],
    root: States(
        states: [("idle", Clip(name: "a")), ("walk", Clip(name: "b")), ("jump", Clip(name: "ramp", looping: false))],
        transitions: [
            (to: "jump", when: "jump"),
            (from: "idle", to: "walk", when: "speed >= 0.5 && !jump", fade: 0.5),
            (from: "walk", to: "idle", when: "speed < 0.5 && elapsed > 1"),
            (from: "jump", to: "idle", when: "finished"),
        ],
    ),
)"#;

#[test]
fn a_state_machine_follows_parameters_triggers_and_clip_ends() {
    let model = markers();
    let mut animator = animator(&model, GraphBuilder::parse(MACHINE).unwrap());
    for (set, time, state, mark) in [
        (None, 0.25, "idle", 1.0),
        (Some(("speed", 0.5)), 0.25, "walk", 1.5),
        (Some(("speed", 0.0)), 1.0, "walk", 2.0),
        (None, 0.0, "idle", 1.0),
        (Some(("jump", 1.0)), 0.75, "jump", 0.75),
        (None, 0.5, "jump", 1.0),
        (None, 0.25, "idle", 1.0),
        (None, 0.25, "idle", 1.0),
        (Some(("jump", 1.0)), 0.25, "jump", 0.25),
    ] {
        set.into_iter().for_each(|(name, value)| animator.set(name, value).unwrap());
        step(&mut animator, time);
        assert_eq!(
            (animator.is_in_state(state), marks(&model, &mut animator)[0]),
            (true, mark),
            "{set:?} to {state}"
        );
    }
}

#[test]
fn a_graph_file_loads_as_editors_save_it() {
    let (folder, windows) =
        (tempfile::tempdir().unwrap(), format!("\u{feff}{}", MACHINE.replace('\n', "\r\n")));
    let path = folder.path().join("héros 1.RON");
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        std::fs::write(&path, bytes).unwrap();
        assert!(animator(&markers(), GraphBuilder::load(&path).unwrap()).is_in_state("idle"));
    }
    std::fs::write(&path, MACHINE.replace("\"ramp\"", "\"rump\"")).unwrap();
    assert_fails(
        markers().graph(&GraphBuilder::load(&path).unwrap()),
        "héros 1.RON: there is no clip \"rump\": the nearest are [\"ramp\"",
    );
    assert_fails(GraphBuilder::parse(&MACHINE.replace("fade", "fades")), "line 8");
    assert_fails(GraphBuilder::parse("(version: 2, novelty: 1)"), "version 2");
    assert!(GraphBuilder::parse(&format!("(root: {}", "Custom(base: ".repeat(100_000))).is_err());
}

#[test]
fn a_graph_file_of_version_1_opens() {
    struct Nothing;
    impl CustomNode for Nothing {
        fn pose(&self, _: &[f64], _: &mut Pose) {}
    }
    let (model, graph) =
        (markers(), GraphBuilder::parse(include_str!("fixtures/graph-v1.ron")).unwrap());
    let mut animator = animator(&model, graph.custom_node("mine", Nothing));
    animator.play_montage("swing").unwrap();
    assert_eq!(step(&mut animator, 0.03).len(), 3);
    assert_eq!(marks(&model, &mut animator)[2], 2.0);
}

#[test]
fn a_mask_can_leave_out_a_branch() {
    let model = markers();
    for (mask, expected) in [
        (&["spine"][..], [1.0, 2.0, 1.0, 2.0]),
        (&["spine", "!hand"], [1.0, 2.0, 1.0, 1.0]),
        (&["!spine"], [2.0, 1.0, 2.0, 1.0]),
    ] {
        assert_eq!(
            marks(
                &model,
                &mut animator(&model, GraphBuilder::new(clip("a").layer(clip("b"), mask, 1.0)))
            ),
            expected
        );
    }
}

#[test]
fn linked_graphs_share_parameters_and_the_post_process_comes_last() {
    let (model, legs) = (
        markers(),
        GraphBuilder::new(Node::input().layer(clip("b"), &["leg"], "limp")).parameter("limp", 0.0),
    );
    let graph = GraphBuilder::new(Node::linked("body").through("legs"))
        .link("body", GraphBuilder::new(clip("a")))
        .link("legs", legs)
        .post_process(Node::input().layer(clip("c"), &["hand"], 1.0));
    let mut animator = animator(&model, graph);
    animator.set("limp", 0.5).unwrap();
    assert_eq!(marks(&model, &mut animator), [1.0, 1.0, 1.5, 3.0]);
}

#[test]
fn a_games_own_node_and_hooks_run() {
    struct Grow(Joint);
    impl CustomNode for Grow {
        fn state_len(&self) -> usize {
            1
        }
        fn advance(&self, size: &mut [f64], parameters: &Parameters, seconds: f32) {
            size[0] += f64::from(parameters.get("rate").unwrap() * seconds);
        }
        fn pose(&self, size: &[f64], pose: &mut Pose) {
            pose.set_local(self.0, &pose.local(self.0).with_scale(Vec3::splat(size[0] as f32)));
        }
    }
    let (model, calls) = (markers(), Arc::new(AtomicU32::new(0)));
    let (events, poses, hand) = (calls.clone(), calls.clone(), model.joint("hand").unwrap());
    let graph = GraphBuilder::new(clip("a").custom("grow"))
        .parameter("rate", 0.0)
        .notify("a", "start", 0.0)
        .custom_node("grow", Grow(model.joint("spine").unwrap()))
        .on_update(|_, parameters, _| parameters.set("rate", 10.0).unwrap())
        .on_event(move |_| _ = events.fetch_add(100, Relaxed))
        .on_pose(move |_, posed| {
            _ = poses.fetch_add(posed.joint(hand).translation.x as u32, Relaxed)
        });
    let mut animator = animator(&model, graph);
    step(&mut animator, 0.5);
    assert_eq!(place(&model, &mut animator, "hand").x, 7.0);
    assert_eq!(calls.load(Relaxed), 107);
}

#[test]
fn mistakes_are_named_when_a_graph_is_built() {
    let (model, new) = (markers(), GraphBuilder::new);
    let machine = |to, when| {
        new(Node::states([("one", clip("a"))], [Transition::from_any(to, when, 0.1)]))
            .parameter("speed", 0.0)
    };
    for (graph, cause) in [
        (new(clip("Ramp")), "no clip \"Ramp\": the nearest are [\"ramp\""),
        (new(clip("a").slot("s", &["spin"])), "no joint \"spin\": the nearest are [\"spine\""),
        (new(Node::looping("a", "pace")), "no parameter \"pace\""),
        (new(Node::looping("a", f32::NAN)), "not a finite number"),
        (machine("two", "speed"), "no state \"two\""),
        (machine("one", "sped > 1"), "the nearest are [\"speed\"]"),
        (machine("one", "speed > fast"), "\"fast\" is not a number"),
        (new(Node::linked("me")).link("me", new(Node::linked("me"))), "link itself"),
        (new(Node::input()), "Input is only for"),
        (
            new(clip("a")).montage("m", Montage::new("a", "upper")),
            "montage \"m\": there is no slot",
        ),
        (new(clip("a")).notify("a", "late", 1.5), "within the 1 s"),
        (new(clip("a").reach("spine", "p", None, 1.0)).point("p", Vec3::ZERO), "two joints above"),
        (new(clip("a").spring(Spring::new("leg", "hand"))), "below its root"),
        (
            new(Node::line("x", [(1.0, "a"), (1.0, "b")], 1.0)).parameter("x", 0.0),
            "a finite place of its own",
        ),
        (new(clip("a")).detail(Detail::below(0.1).every(0)), "from 1 to 16"),
    ] {
        assert_fails(model.graph(&graph), cause);
    }
    let mut animator = animator(&model, machine("one", "speed"));
    assert_fails(animator.set("speed", f32::NAN), "cannot be NaN");
    assert_fails(animator.play("a"), "Node::played()");
}

#[test]
fn animators_made_in_parallel_from_the_pool_start_fresh() {
    use hecaton::rayon::prelude::*;
    let model = markers();
    let graph = model.graph(&GraphBuilder::parse(MACHINE).unwrap()).unwrap();
    (0..2000).into_par_iter().for_each(|_| {
        let mut animator = Animator::new(&graph);
        assert!(animator.is_in_state("idle") && animator.parameters().get("speed").unwrap() == 0.0);
        animator.set("speed", 1.0).unwrap();
        step(&mut animator, 0.1);
    });
}
