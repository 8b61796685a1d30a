//! How many ticks a client holds its input back.

/// More is a mistake in any game.
const MAX_TICKS: f64 = 64.0;
/// A client stays this far ahead of the states that arrive, so that it has predicted each one's tick.
const MARGIN_TICKS: f64 = 2.0;

/// Every time here is in ticks.
#[derive(Default)]
pub struct Delay {
    /// What the clock is being steered to.
    wanted: f64,
    /// What input is held back by now.
    pub ticks: u64,
}

impl Delay {
    /// The tick to be running, if input must be on its way for `sending`, and `arriving` is what the server's
    /// packets have. A delay that `follows` the link is at most `most`, and any other is just that.
    pub fn target(&mut self, (most, follows): (f64, bool), sending: f64, arriving: f64) -> f64 {
        let (most, room) =
            (most.round().min(MAX_TICKS), (sending - arriving - MARGIN_TICKS).max(0.0));
        // It moves only once the link has changed by a tick, so that it does not flicker.
        if !follows {
            self.wanted = most;
        } else if self.wanted > most || (room - 0.5 - self.wanted).abs() > 1.0 {
            self.wanted = room.floor().min(most);
        }
        sending - self.wanted.min(room)
    }

    /// Takes the delay that is wanted. A shorter one waits until the clock has run ahead to make up for it.
    pub fn follow(&mut self, clock_behind: f64) {
        if self.wanted as u64 > self.ticks || clock_behind < 0.5 {
            self.ticks = self.wanted as u64;
        }
    }
}
