//! One-shot clips in slots.

use hecaton_anim::EventKind::{MontageBlendingOut, MontageEnded, MontageStarted, Notify};
use hecaton_anim::{Animator, GraphBuilder, Model, Montage, Node};

use crate::rigs::*;

fn fighter(model: &Model) -> Animator {
    let sections = Montage::new("ramp", "upper")
        .section("raise", 0.0, None)
        .section("hold", 0.25, Some("hold"))
        .section("drop", 0.5, None);
    let graph = GraphBuilder::new(Node::looping("a", 1.0).slot("upper", &["spine"]))
        .montage("punch", Montage::new("b", "upper").with_blends(0.5, 0.5))
        .montage("block", Montage::new("c", "upper").with_blends(0.5, 0.25))
        .montage("aim", sections.with_blends(0.0, 0.0))
        .notify("ramp", "sway", 0.375);
    animator(model, graph)
}

#[test]
fn a_montage_blends_in_and_out_over_its_slot() {
    let model = markers();
    let mut animator = fighter(&model);
    animator.play_montage("punch").unwrap();
    for (time, events, spine) in [
        (0.25, vec![MontageStarted], 1.5),
        (1.0, vec![], 2.0),
        (0.5, vec![MontageBlendingOut { interrupted: false }], 1.5),
        (0.5, vec![MontageEnded { interrupted: false }], 1.0),
    ] {
        assert_eq!(kinds(&mut animator, time), events);
        assert_eq!(marks(&model, &mut animator), [1.0, spine, 1.0, spine]);
    }
    assert!(!animator.is_playing_montage("punch"));
}

#[test]
fn a_montage_hands_over_to_the_one_that_interrupts_it() {
    let model = markers();
    let mut animator = fighter(&model);
    animator.play_montage("punch").unwrap();
    step(&mut animator, 0.5);
    animator.play_montage("block").unwrap();
    assert_eq!(
        step(&mut animator, 0.25),
        [
            ("punch".into(), MontageBlendingOut { interrupted: true }),
            ("block".into(), MontageStarted)
        ]
    );
    assert_eq!(marks(&model, &mut animator)[1], 2.5, "the pose below does not show through");
    assert_eq!(kinds(&mut animator, 0.25), [MontageEnded { interrupted: true }]);
    animator.stop_montage("block").unwrap();
    assert_eq!(
        kinds(&mut animator, 0.25),
        [MontageBlendingOut { interrupted: true }, MontageEnded { interrupted: true }]
    );
}

#[test]
fn one_long_step_still_sends_all_three_events() {
    let mut animator = fighter(&markers());
    animator.play_montage("punch").unwrap();
    assert_eq!(
        kinds(&mut animator, 60.0),
        [
            MontageStarted,
            MontageBlendingOut { interrupted: false },
            MontageEnded { interrupted: false }
        ]
    );
}

#[test]
fn a_section_loops_until_the_game_jumps_out() {
    let model = markers();
    let mut animator = fighter(&model);
    animator.play_montage("aim").unwrap();
    assert_eq!(kinds(&mut animator, 1.0625), [MontageStarted, Notify, Notify, Notify]);
    assert_eq!(marks(&model, &mut animator)[1], 0.313);
    assert_fails(animator.jump_to_section("aim", "dorp"), "the nearest are [\"drop\"");
    animator.jump_to_section("aim", "drop").unwrap();
    step(&mut animator, 0.25);
    assert_eq!(marks(&model, &mut animator)[1], 0.75);
    assert_eq!(kinds(&mut animator, 0.25).last(), Some(&MontageEnded { interrupted: false }));
}

#[test]
fn a_followed_montage_is_joined_at_its_time_however_many_loops_have_passed() {
    let model = markers();
    for (played, spine) in [(0.125, 0.125), (1.0625, 0.313), (1000.0625, 0.313)] {
        let mut animator = fighter(&model);
        animator.follow_montage("aim", Some(played)).unwrap();
        assert_eq!(kinds(&mut animator, 0.0), [MontageStarted]);
        assert_eq!(marks(&model, &mut animator)[1], spine);
    }
}

#[test]
fn following_a_montage_sends_the_events_of_playing_it_once() {
    for (drift, stop) in [(0.0, 2.0), (0.03, 2.0), (-0.03, 2.0), (0.0, 1.0)] {
        let (mut animator, mut events) = (fighter(&markers()), Vec::new());
        for frame in 0..300 {
            let time = frame as f32 / 100.0;
            let played = time + drift * time.min(1.0);
            animator.follow_montage("punch", (played < stop).then_some(played)).unwrap();
            events.extend(kinds(&mut animator, 0.01));
        }
        let interrupted = stop < 2.0;
        assert_eq!(
            events,
            [MontageStarted, MontageBlendingOut { interrupted }, MontageEnded { interrupted }]
        );
    }
}

#[test]
fn a_followed_montage_that_goes_back_to_its_start_begins_again() {
    let mut animator = fighter(&markers());
    animator.follow_montage("punch", Some(1.75)).unwrap();
    step(&mut animator, 0.01);
    animator.follow_montage("punch", Some(0.0)).unwrap();
    assert_eq!(kinds(&mut animator, 0.01), [MontageStarted]);
    assert_fails(animator.follow_montage("pinch", None), "punch");
}
