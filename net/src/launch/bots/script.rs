//! What a bot does in each tick.

use std::any::Any;
use std::time::{Duration, Instant};

use hecaton::{Result, Tick};

use super::RandomSteering;
use crate::{Bot, Input, Pilot};

/// How a game's bots play. A function of a [`Turn`] is one.
///
/// ```no_run
/// # use hecaton::prelude::*;
/// # use hecaton_net::{launch::Turn, *};
/// # #[derive(Clone, Default, PartialEq, Input)]
/// # struct Controls { walk: Vec3 }
/// # fn game(_: &mut App) {}
/// fn walk_to_the_middle(turn: &mut Turn) -> Result {
///     let own = turn.bot.owned().find_map(|own| own.get::<Transform>()).unwrap_or_default();
///     turn.steer(&Controls { walk: -own.translation.normalize_or_zero() })
/// }
///
/// Launcher::new(game).bots(walk_to_the_middle).launch();
/// ```
pub trait Script {
    /// One bot's turn. Each that is connected has one in every tick.
    fn act(&mut self, turn: &mut Turn) -> Result;

    /// Sees all bots every few milliseconds, just after they have received, for measurements of its own.
    fn observe(&mut self, _bots: &mut [Bot]) {}
}

impl<F: FnMut(&mut Turn) -> Result> Script for F {
    fn act(&mut self, turn: &mut Turn) -> Result {
        self(turn)
    }
}

/// One bot in one tick.
#[non_exhaustive]
pub struct Turn<'a> {
    /// What it sees, and how it sends messages.
    pub bot: &'a mut Bot,
    /// Its number, from 0. Its name is `bot-1` for 0, and so on.
    pub number: usize,
    /// The time since the test began.
    pub time: Duration,
    /// Whether this is its first turn on this connection, as after a hand-off.
    pub is_first: bool,
    pub(super) memory: &'a mut Memory,
    pub(super) random_steering: Option<RandomSteering>,
}

impl std::fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Turn").field("number", &self.number).finish_non_exhaustive()
    }
}

/// What is kept for one connection of a bot.
#[derive(Default)]
pub(super) struct Memory {
    values: Vec<Box<dyn Any + Send>>,
    /// A change of input that no snapshot has shown yet: the tick that it is for, and when it was made.
    pub awaited: Option<(Tick, Instant)>,
}

impl Memory {
    fn get<T: Any + Default + Send>(&mut self) -> &mut T {
        let at = self.values.iter().position(|value| value.is::<T>()).unwrap_or_else(|| {
            self.values.push(Box::<T>::default());
            self.values.len() - 1
        });
        self.values[at].downcast_mut().expect("it has this type")
    }
}

#[derive(Default)]
struct Steering<I> {
    pilot: Pilot<I>,
    last: I,
    /// When the input changed, until a tick has been given it.
    changed: Option<Instant>,
}

impl Turn<'_> {
    /// This bot's own `T`, which starts as the default on each connection.
    pub fn state<T: Any + Default + Send>(&mut self) -> &mut T {
        self.memory.get()
    }

    /// Sends the game's input. Call it in every turn.
    pub fn steer<I: Input>(&mut self, input: &I) -> Result {
        let Steering::<I> { pilot, last, changed } = self.memory.get();
        let before = pilot.tick();
        pilot.steer(self.bot, self.time, input)?;
        if last != input {
            last.clone_from(input);
            // The first ticks only set the pilot's clock.
            *changed = changed.or(before.map(|_| Instant::now()));
        }
        if let Some(before) = before.filter(|&before| pilot.tick() > Some(before)) {
            let awaited = changed.take().map(|at| (Tick(before.0 + 1), at));
            self.memory.awaited = self.memory.awaited.or(awaited);
        }
        Ok(())
    }
}
