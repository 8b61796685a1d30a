//! Plays the game with no window.

use hecaton::prelude::*;
use hecaton_anim::Animator;
use hecaton_viewer::{Key, UserInput};

use crate::rules::{Fighter, Knight};

fn play(app: &mut App, ticks: u32) -> Knight {
    (0..ticks).for_each(|_| app.tick().unwrap());
    app.run_once(|knights: Query<&Knight>| knights.single().cloned()).unwrap().unwrap()
}

#[test]
fn orcs_wound_a_knight_who_stands_still_and_fall_when_he_strikes() {
    let mut app = crate::game(200).unwrap();
    let knight = play(&mut app, 240);
    assert!(knight.wounds > 0.05 && knight.kills == 0, "{knight:?}");
    app.resource_mut::<UserInput>().press(Key::Space);
    let kills = play(&mut app, 20).kills as usize;
    let dead = |all: Query<&Animator, With<Fighter>>| {
        all.iter().filter(|one| one.is_in_state("dead")).count()
    };
    assert!(kills > 3 && app.run_once(dead).unwrap() == kills, "{kills}");
    app.resource_mut::<UserInput>().release(Key::Space);
    play(&mut app, 130);
    assert_eq!(app.run_once(dead).unwrap(), 0, "they come back");
}
