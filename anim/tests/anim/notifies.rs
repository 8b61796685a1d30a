//! Each crossing of a notify is reported once.

use hecaton_anim::EventKind::{Begin, End, Notify, Tick};
use hecaton_anim::{Animator, GraphBuilder, Node};

use crate::rigs::*;

fn playing(graph: GraphBuilder) -> Animator {
    let mut animator = animator(&markers(), graph);
    animator.play("a").unwrap();
    animator
}

fn marked() -> Animator {
    playing(
        GraphBuilder::default()
            .notify("a", "end", 1.0)
            .notify("a", "start", 0.0)
            .notify("a", "middle", 0.5),
    )
}

fn names(animator: &mut Animator, steps: impl IntoIterator<Item = f64>) -> Vec<String> {
    steps.into_iter().flat_map(|time| step(animator, time)).map(|(name, _)| name).collect()
}

#[test]
fn notifies_at_both_ends_fire_once_a_loop_whatever_the_steps() {
    let expected = ["start", "middle", "end"].repeat(3);
    let random: Vec<_> = (0..200).map(|seed| fastrand::Rng::with_seed(seed).f64()).collect();
    let scaled = random.iter().map(|share| share * 3.25 / random.iter().sum::<f64>()).collect();
    for steps in
        [vec![3.25], vec![0.25; 13], vec![1.0, 0.0, 1.0, 1.0, 0.25], vec![3.25 / 97.0; 97], scaled]
    {
        let found = names(&mut marked(), steps);
        assert_eq!(found[..9], expected);
        assert_eq!(found[9..], ["start"]);
    }
}

#[test]
fn notifies_fire_backwards_too() {
    let mut animator = marked();
    animator.mix("a").unwrap().seek(0.75).set_speed(-1.0);
    assert_eq!(names(&mut animator, [0.25; 6]), ["middle", "start", "end", "middle"]);
}

#[test]
fn a_clip_played_once_fires_its_last_notify_once() {
    let mut animator = marked();
    animator.mix("a").unwrap().once();
    assert_eq!(names(&mut animator, [0.25; 12]), ["start", "middle", "end"]);
}

#[test]
fn stepping_by_hand_fires_the_same_events_as_playing() {
    let mut stepped = marked();
    stepped.mix("a").unwrap().set_speed(0.0).step(2.6);
    assert_eq!(names(&mut stepped, [0.0, 1.0]), names(&mut marked(), [2.6]));
    stepped.mix("a").unwrap().seek(0.9);
    assert!(step(&mut stepped, 1.0).is_empty(), "a seek is a jump");
}

#[test]
fn a_range_begins_ticks_and_ends() {
    let ranged = || playing(GraphBuilder::default().ranged_notify("a", "swing", 0.25..0.625));
    let mut animator = ranged();
    let found: Vec<_> = (0..8).map(|_| kinds(&mut animator, 0.125)).collect();
    assert_eq!(
        found,
        [vec![], vec![Begin], vec![Tick], vec![Tick], vec![End], vec![], vec![], vec![]]
    );
    assert_eq!(kinds(&mut ranged(), 2.0), [Begin, End, Begin, End], "steps that jump over it");
}

#[test]
fn a_range_ends_when_its_clip_is_left() {
    let mut animator = playing(GraphBuilder::default().ranged_notify("a", "swing", 0.0..1.0));
    assert_eq!(kinds(&mut animator, 0.5), [Begin]);
    animator.cross_fade("b", seconds(1.0)).unwrap();
    assert_eq!(kinds(&mut animator, 0.1), [End]);
}

#[test]
fn only_the_heaviest_clip_of_a_blend_space_sends_notifies() {
    let graph =
        GraphBuilder::new(Node::line("x", [(0.0, "a"), (1.0, "ramp")], 1.0)).parameter("x", 0.6);
    let mut animator =
        animator(&markers(), graph.notify("a", "walk step", 0.5).notify("ramp", "run step", 0.5));
    assert_eq!(step(&mut animator, 1.0), [("run step".into(), Notify)]);
}
