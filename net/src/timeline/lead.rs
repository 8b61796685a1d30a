//! How far ahead a client must run for its input to arrive in time.

use super::recent::Recent;
use crate::input::{PARTS, Pace};

/// Beyond what the link has been seen to need, which covers one more lost packet.
const MARGIN_TICKS: f64 = 1.0;
/// No tick is so high that a float cannot count it.
const MAX_TICK: f64 = (1_u64 << 48) as f64;

#[derive(Default)]
pub struct Lead(Recent<16>);

impl Lead {
    pub fn hear(&mut self, pace: &Pace) {
        self.0.push(pace.lead as f64 / PARTS);
    }

    /// The tick to be running at the real time `now`, once the server has said.
    pub fn target(&self, now: f64) -> Option<f64> {
        Some((now + self.0.high()? + MARGIN_TICKS).clamp(1.0, MAX_TICK))
    }
}
