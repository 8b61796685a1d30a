//! How far ahead a client must run for its input to arrive in time.

use super::recent::Recent;

/// Added to what the link has been seen to need, to cover one more lost packet.
const MARGIN_TICKS: f64 = 1.0;
/// Keeps the target within what an `f64` counts exactly, whatever the server says.
const MAX_TICK: f64 = (1_u64 << 48) as f64;

#[derive(Default)]
pub struct Lead(Recent<16>);

impl Lead {
    /// Takes the lead that the server says recent packets needed.
    pub fn measure(&mut self, ticks: f64) {
        self.0.push(ticks);
    }

    /// The tick to be running at the real time `now`, once the server has said.
    pub fn target(&self, now: f64) -> Option<f64> {
        Some((now + self.0.high()? + MARGIN_TICKS).clamp(1.0, MAX_TICK))
    }
}
