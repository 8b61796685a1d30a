//! Plays generated games over bad links, and checks what each client shows in every frame.
//!
//! A seed gives a `plan`, which varies the `game` and its links, and a `script` of what the players and the
//! server do. The server's own `history` is the model. After each frame, each client's `screen` is held
//! against it: what it has `predicted`, what is `shown`, the `places` of both, and the `messages` that it has
//! heard. The `ending` checks that all converges. `GAME_SEEDS=0..100000` picks other seeds.

mod ending;
mod game;
mod history;
mod ledger;
mod messages;
mod places;
mod plan;
mod predicted;
mod screen;
mod script;
mod session;
mod shown;

use std::panic::{AssertUnwindSafe, catch_unwind};

use hecaton::Threads;
use session::Session;

use crate::simulator::for_seeds;

const QUICK_SEEDS: u64 = 120;
/// Seeds that reach a rare case, which the quick ones may not. A change to the script gives them other games.
const RARE_SEEDS: &[u64] = &[
    751,   // Another player's press is in the last tick of a replay.
    1389,  // A command is undone on an entity whose departure is yet to be shown.
    1995,  // A predicted parent's departure is due before its child's steps are.
    2170,  // The first inputs have a delay.
    2300,  // One row brings a new parent and a jump that has to wait.
    4637,  // A predicted child's parent leaves before its own row arrives.
    5331,  // An entity rests, is teleported, rests again and then moves.
    5838,  // A predicted child leaves a parent whose teleport is late.
    5991,  // A replay has another player's press, which spawns an entity.
    7756,  // A predicted entity is corrected just after a teleport.
    11076, // The clock is set back while a predicted message waits for its verdict.
    12346, // A late joiner is teleported before it predicts.
    14739, // An entity that was once teleported arrives, and is predicted a tick later.
    16106, // A predicted entity gets a parent in the frame in which that is teleported.
    19843, // For one tick, an entity has a parent whose tree has a predicted member.
];

/// Returns an error with this text unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($text:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($text)+).into());
        }
    };
}
use ensure;

/// Plays a seed if it is in this half of them, and returns 1 if it fails.
fn failures<const HALF: u64>(_: &Threads, seed: u64) -> usize {
    usize::from(seed % 2 == HALF && fails(seed))
}

fn fails(seed: u64) -> bool {
    let mut session = Session::new(seed);
    // On the job thread, a frame wakes no other.
    let jobs = session.bed.server.resource::<Threads>().jobs().clone();
    let played = catch_unwind(AssertUnwindSafe(|| jobs.run(|| session.play())));
    let Err(failure) = played.unwrap_or_else(|_| Err("a panic".into())) else { return false };
    let log = session.script.log.join("\n    ");
    eprintln!("seed {seed}: {failure}\n  {:?}\n    {log}", session.plan);
    true
}

#[test]
fn generated_games_show_what_the_server_had_in_every_frame() {
    let play = |half| for_seeds("GAME_SEEDS", 0..QUICK_SEEDS, half);
    let failed = std::thread::scope(|scope| {
        let odd = scope.spawn(|| play(failures::<1>));
        play(failures::<0>) + odd.join().unwrap()
    });
    assert_eq!(failed, 0, "seeds have failed");
}

#[test]
fn games_with_rare_cases_do_too() {
    assert_eq!(RARE_SEEDS.iter().filter(|&&seed| fails(seed)).count(), 0, "seeds have failed");
}
