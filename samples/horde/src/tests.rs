//! Plays the game with no window.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_anim::Animator;
use hecaton_viewer::{Key, UserInput};

use crate::rules::{Fighter, Knight};
use crate::saving::Slot;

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

#[test]
fn a_loaded_game_goes_on_from_the_save_and_a_missing_one_changes_nothing() {
    let (mut app, folder) = (crate::game(200).unwrap(), tempfile::tempdir().unwrap());
    app.resource_mut::<Slot>().file = folder.path().join("my game.save");
    let tap = |app: &mut App, key| {
        app.resource_mut::<UserInput>().press(key);
        app.resource_mut::<UserInput>().release(key);
        app.advance(Duration::ZERO).unwrap();
        app.resource::<Slot>().outcome.clone()
    };
    let saved = play(&mut app, 240);
    let refusal = tap(&mut app, Key::F9);
    assert!(refusal.contains("my game.save") && !refusal.starts_with("Loaded"), "{refusal}");
    assert!(tap(&mut app, Key::F5).starts_with("Saved"));
    let strike = |app: &mut App| {
        tap(app, Key::Space);
        play(app, 20).kills
    };
    let kills = strike(&mut app);
    assert!(tap(&mut app, Key::F9).starts_with("Loaded"));
    assert_eq!(play(&mut app, 0), saved);
    assert_eq!(app.run_once(|dressed: Query<&Animator>| dressed.len()).unwrap(), 201);
    // Not exactly as many: the spatial index learns of the loaded orcs at the end of a tick.
    let again = strike(&mut app);
    assert!(kills > 5 && again.abs_diff(kills) <= 3, "{kills}, then {again}");
}
