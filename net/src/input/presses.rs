//! Presses that wait for a tick, so that none is lost or doubled.

use std::collections::VecDeque;

use super::{Input, Timed};

/// More inputs with a press than this cannot wait: a tick takes at least one.
const MAX_WAITING: usize = 16;

/// Moves one field's press over, unless it has one already.
pub fn take_press<T: Default + PartialEq>(to: &mut T, from: &mut T) {
    if *to == T::default() {
        std::mem::swap(to, from);
    }
}

/// Leaves only what is held, and returns the presses if there are any.
pub(super) fn release<I: Input>(input: &mut I) -> Option<I> {
    let mut presses = I::default();
    presses.take_presses(input);
    (presses != I::default()).then_some(presses)
}

#[derive(Default)]
pub(super) struct Presses<I>(VecDeque<Timed<I>>);

impl<I: Input> Presses<I> {
    /// Takes the presses out of `input`, to wait.
    pub fn take_from(&mut self, input: &mut I, seen: f64) {
        if let Some(input) = release(input).filter(|_| self.0.len() < MAX_WAITING) {
            self.0.push_back(Timed { input, seen });
        }
    }

    /// The input of the next tick: what is held, with the oldest press of each field.
    pub fn next(&mut self, mut held: I, seen: f64) -> Timed<I> {
        let seen = self.0.front().map_or(seen, |oldest| oldest.seen);
        self.0.retain_mut(|waiting| {
            held.take_presses(&mut waiting.input);
            waiting.input != I::default()
        });
        Timed { input: held, seen }
    }
}
