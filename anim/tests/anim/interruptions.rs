//! No interruption of a transition, a cross-fade or a montage makes the pose jump.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_anim::*;

use crate::plain_model::Plain;
use crate::rigs::*;

/// `idle` holds `arm` at y = 0, and `raise` lifts it to 1 in half a second and lasts four.
fn shield() -> Model {
    let mut model = ModelBuilder::new();
    let arm = model.add_joint("arm", None, Transform::IDENTITY);
    model.add_clip("idle").translation(arm, Keys::linear([(0.0, Vec3::ZERO), (1.0, Vec3::ZERO)]));
    model
        .add_clip("raise")
        .translation(arm, Keys::linear([(0.0, Vec3::ZERO), (0.5, Vec3::Y), (4.0, Vec3::Y)]));
    model.build().unwrap()
}

/// The arm's height now, and after each of some frames of 10 ms.
fn heights(model: &Model, animator: &mut Animator, frames: usize) -> Vec<f32> {
    let mut heights = vec![place(model, animator, "arm").y];
    for _ in 0..frames {
        step(animator, 0.01);
        heights.push(place(model, animator, "arm").y);
    }
    heights
}

#[track_caller]
fn assert_smooth(heights: &[f32]) {
    let largest = heights.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max);
    assert!(largest < 0.06, "the arm moved {largest} in one frame");
}

#[test]
fn a_state_that_is_entered_while_it_fades_out_restarts_its_clip_without_a_jump() {
    let (model, once) = (shield(), || Node::once("raise", 1.0));
    for guard in [once(), Node::rest().layer(once(), &[], 1.0), Node::states([("in", once())], [])]
    {
        let states = Node::states(
            [("idle", Node::looping("idle", 1.0)), ("guard", guard)],
            [
                Transition::new("idle", "guard", "held", 0.4),
                Transition::new("guard", "idle", "!held", 0.4),
            ],
        );
        let mut animator = animator(&model, GraphBuilder::new(states).parameter("held", 0.0));
        let mut all = Vec::new();
        for (held, frames) in [(1.0, 100), (0.0, 5), (1.0, 45)] {
            animator.set("held", held).unwrap();
            all.extend(heights(&model, &mut animator, frames));
        }
        assert_smooth(&all[100..]);
        assert_near(place(&model, &mut animator, "arm"), Vec3::Y * 0.9);
    }
}

#[test]
fn a_transition_to_the_same_state_fades() {
    let model = shield();
    let states = Node::states(
        [("guard", Node::looping("raise", 1.0))],
        [Transition::new("guard", "guard", "again", 0.4)],
    );
    let mut animator = animator(&model, GraphBuilder::new(states).trigger("again"));
    step(&mut animator, 1.0);
    animator.set("again", 1.0).unwrap();
    let all = heights(&model, &mut animator, 45);
    assert_smooth(&all);
    assert_near(Vec3::new(all[20], all[45], 0.0), [0.5 + 0.5 * 0.4, 0.9, 0.0]);
}

#[test]
fn a_restarted_state_keeps_all_of_the_root_motion() {
    let states = Node::states(
        [("go", Node::once("ramp", 1.0))],
        [Transition::new("go", "go", "again", 0.4)],
    );
    let graph = GraphBuilder::new(states).trigger("again").root_motion("root", &["ramp"], false);
    let mut animator = animator(&markers(), graph);
    step(&mut animator, 0.5);
    animator.set("again", 1.0).unwrap();
    assert_near(animator.advance(seconds(2.0), drop).translation, Vec3::X);
}

#[test]
fn a_cross_fade_from_the_rest_pose_fades() {
    let model = markers();
    let mut animator = model.animator();
    animator.cross_fade("b", seconds(1.0)).unwrap();
    step(&mut animator, 0.25);
    assert_eq!(marks(&model, &mut animator), [0.5; 4]);
    animator.cross_fade("c", seconds(1.0)).unwrap();
    step(&mut animator, 0.5);
    assert_eq!(marks(&model, &mut animator), [1.75; 4]);
}

#[test]
fn mixing_a_clip_in_does_not_stop_a_cross_fade() {
    let model = markers();
    let mut animator = model.play("a").unwrap();
    animator.cross_fade("b", seconds(1.0)).unwrap();
    step(&mut animator, 0.5);
    animator.mix("c").unwrap();
    step(&mut animator, 0.5);
    assert_eq!(marks(&model, &mut animator), [2.5; 4]);
}

#[test]
fn any_number_of_clips_can_be_mixed() {
    let mut model = ModelBuilder::new();
    model.add_joint("arm", None, Transform::IDENTITY);
    for clip in 0..21 {
        let keys = Keys::linear([(1.0, Vec3::Y * clip as f32)]);
        model.add_clip(&clip.to_string()).translation(0, keys);
    }
    let model = model.build().unwrap();
    let mut animator = model.animator();
    (0..21).for_each(|clip| _ = animator.mix(&clip.to_string()).unwrap());
    assert_near(place(&model, &mut animator, "arm"), Vec3::Y * 10.0);
}

#[test]
fn an_interrupted_montage_holds_its_end_until_it_has_handed_over() {
    let model = shield();
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]))
        .montage("up", Montage::new("raise", "all").with_blends(0.0, 0.0))
        .montage("down", Montage::new("idle", "all").with_blends(0.4, 0.0));
    let mut animator = animator(&model, graph);
    animator.play_montage("up").unwrap();
    step(&mut animator, 3.95);
    animator.play_montage("down").unwrap();
    assert_smooth(&heights(&model, &mut animator, 50));
}

#[test]
fn a_montage_that_is_moved_blends_to_its_new_place_with_no_more_events() {
    let model = shield();
    let montage = Montage::new("raise", "all").with_blends(0.4, 0.4).section("lift", 0.0, None);
    let graph = GraphBuilder::new(Node::rest().slot("all", &[])).montage("up", montage);
    let moves: [fn(&mut Animator) -> Result<(), hecaton_anim::Error>; 2] =
        [|it| it.jump_to_section("up", "lift"), |it| it.follow_montage("up", Some(0.0))];
    for go_back in moves {
        let mut animator = animator(&model, graph.clone());
        animator.play_montage("up").unwrap();
        let mut all = heights(&model, &mut animator, 100);
        go_back(&mut animator).unwrap();
        assert_eq!(kinds(&mut animator.clone(), 1.0), []);
        all.extend(heights(&model, &mut animator, 45));
        assert_smooth(&all);
        assert_near(place(&model, &mut animator, "arm"), Vec3::Y * 0.9);
    }
}

#[test]
fn a_montage_that_is_held_at_one_time_keeps_its_whole_weight() {
    let model = markers();
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]));
    let mut animator = animator(&model, graph.montage("hit", Montage::new("b", "all")));
    for _ in 0..200 {
        animator.follow_montage("hit", Some(1.0)).unwrap();
        step(&mut animator, 0.01);
        assert_eq!(marks(&model, &mut animator), [2.0; 4]);
    }
}

#[test]
fn a_montage_that_is_followed_late_blends_in() {
    let model = shield();
    let montage = Montage::new("raise", "all").with_blends(0.4, 0.4);
    let graph = GraphBuilder::new(Node::rest().slot("all", &[])).montage("up", montage);
    let mut animator = animator(&model, graph);
    let mut all = heights(&model, &mut animator, 1);
    animator.follow_montage("up", Some(1.0)).unwrap();
    all.extend(heights(&model, &mut animator, 45));
    assert_smooth(&all);
    assert_near(place(&model, &mut animator, "arm"), Vec3::Y);
}

#[test]
fn whatever_is_interrupted_the_pose_is_the_same_until_time_passes() {
    let names = ["0", "1", "2"];
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let mut plain = Plain::random(random);
        // Which way round three far-apart rotations blend depends on their order.
        plain.clips.iter_mut().flatten().for_each(|tracks| tracks[1] = None);
        let model = plain.build();
        let machine = |states: [Node; 3], prefix: &str| {
            let ways = names.iter().flat_map(|from| {
                names.map(|to| Transition::new(from, to, &format!("{prefix}{to}"), 0.5))
            });
            Node::states(names.into_iter().zip(states), ways)
        };
        let inner = machine(names.map(|clip| Node::once(clip, -1.0)), "in");
        let layered = Node::once("1", 1.0).layer(Node::looping("2", 1.0), &["j0"], 0.5);
        let outer = machine([Node::played(), inner, layered], "out");
        let mut graph = GraphBuilder::new(outer.slot("top", &["j0"]));
        for name in names {
            let montage = Montage::new(name, "top").section("start", 0.0, None);
            graph = graph.trigger(&format!("in{name}")).trigger(&format!("out{name}"));
            graph = graph.montage(name, montage);
        }
        let (mut animator, mut poser) = (animator(&model, graph), Poser::default());
        for turn in 0..300 {
            let before = poser.pose(&mut animator).palette().to_vec();
            let name = names[random.usize(..3)];
            match random.u8(..8) {
                0 => animator.set(&format!("in{name}"), 1.0),
                1 => animator.set(&format!("out{name}"), 1.0),
                2 => animator.play_montage(name),
                3 => animator.stop_montage(name),
                4 => animator.jump_to_section(name, "start"),
                _ => animator.cross_fade(name, seconds(0.5)).map(drop),
            }
            .unwrap();
            step(&mut animator, 0.0);
            for (&before, &after) in before.iter().zip(poser.pose(&mut animator).palette()) {
                let same = Affine3A::from(before).abs_diff_eq(after.into(), 1e-3);
                assert!(same, "seed {seed}, turn {turn}: {before:?} became {after:?}");
            }
            step(&mut animator, random.f64() * 0.05);
        }
    }
}

#[test]
fn switching_graphs_ends_what_had_begun() {
    let model = markers();
    let graph = GraphBuilder::new(Node::rest().slot("all", &[]))
        .montage("swing", Montage::new("b", "all"))
        .ranged_notify("b", "live", 0.0..1.0);
    let mut animator = animator(&model, graph);
    animator.play_montage("swing").unwrap();
    step(&mut animator, 0.5);
    (0..2).for_each(|_| animator.switch_graph(model.animator().graph()));
    let interrupted = true;
    assert_eq!(
        kinds(&mut animator, 0.1),
        [
            EventKind::End,
            EventKind::MontageBlendingOut { interrupted },
            EventKind::MontageEnded { interrupted }
        ]
    );
    assert_eq!(kinds(&mut animator, 0.1), []);
}
