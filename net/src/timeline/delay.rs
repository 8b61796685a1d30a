//! How many ticks a client holds its input back.

/// More is a mistake in any game.
const MAX_TICKS: f64 = 64.0;
/// A client stays this far ahead of the states that arrive, so that it has predicted each one's tick.
const MARGIN_TICKS: f64 = 2.0;

/// Every time here is in ticks.
#[derive(Default)]
pub struct Delay {
    goal: f64,
    /// What the clock is being steered to. It goes to the goal by single ticks, so the clock never jumps.
    wanted: f64,
    /// What input is held back by now.
    pub ticks: u64,
}

impl Delay {
    /// Whether input is held back by more than is asked for.
    pub fn is_shrinking(&self) -> bool {
        self.ticks as f64 > self.goal
    }

    /// The tick to be running, if input must be on its way for `sending`, and `arriving` is what the server's
    /// packets have. A delay that `follows` the link is at most `most`, and any other is just that. `position`
    /// is that of the clock, once it has been set.
    pub fn target(
        &mut self,
        (most, follows): (f64, bool),
        (sending, arriving): (f64, f64),
        position: Option<f64>,
    ) -> f64 {
        let most = most.round().min(MAX_TICKS);
        let room = (sending - arriving - MARGIN_TICKS).max(0.0);
        // It moves only once the link has changed by a tick, so that it does not flicker.
        if !follows {
            self.goal = most;
        } else if self.goal > most || (room - 0.5 - self.goal).abs() > 1.0 {
            self.goal = room.floor().min(most);
        }
        let behind = |wanted: f64| position.map_or(0.0, |at| sending - wanted.min(room) - at);
        match position {
            None => self.wanted = self.goal,
            Some(_) if behind(self.wanted).abs() < 1.0 => {
                self.wanted += (self.goal - self.wanted).clamp(-1.0, 1.0)
            }
            Some(_) => {}
        }
        // A shorter delay holds only once the clock has run ahead to make up for it.
        let needed = self.wanted + behind(self.wanted).max(0.0).round();
        self.ticks = self.ticks.clamp(self.wanted as u64, needed as u64);
        sending - self.wanted.min(room)
    }
}
