//! Presses that wait for a tick, which takes one for each field.

use std::collections::VecDeque;

use hecaton::Tick;

use super::{Input, Timed};

/// Moves one field's press from `from` to `to`, unless `to` has one already.
pub fn take_press<T: Default + PartialEq>(to: &mut T, from: &mut T) {
    if *to == T::default() {
        std::mem::swap(to, from);
    }
}

/// Takes the presses out of `input`, if it has any, and leaves what is held.
pub(super) fn split_off_presses<I: Input>(input: &mut I) -> Option<I> {
    let mut presses = I::default();
    presses.take_presses(input);
    (presses != I::default()).then_some(presses)
}

/// Oldest first, each with the first tick that may take it.
#[derive(Default)]
pub(super) struct Presses<I>(pub VecDeque<(Tick, Timed<I>)>);

impl<I: Input> Presses<I> {
    /// The input of `tick`: what is held, with the oldest press of each field that is due.
    pub fn next(&mut self, tick: Tick, mut held: Timed<I>) -> Timed<I> {
        let oldest = self.0.front().filter(|oldest| oldest.0 <= tick);
        let Some((_, oldest)) = oldest else { return held };
        held.seen = oldest.seen;
        self.0.retain_mut(|(due, waiting)| {
            if *due <= tick {
                held.input.take_presses(&mut waiting.input);
            }
            waiting.input != I::default()
        });
        held
    }
}
