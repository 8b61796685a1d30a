//! The server tick that a client shows: late enough for the next snapshot to have arrived already.
//!
//! This is a jitter buffer. Each time a new tick arrives, it measures how stale the one before had
//! become. It then stays behind real time by nearly the worst of those. Every time here is in ticks.

use hecaton::Tick;

use super::recent::Recent;

/// It plays this much faster or slower to change its delay.
const MAX_RATE_CHANGE: f64 = 0.1;
/// Past the last snapshot it may slow down to this.
const STARVED_RATE: f64 = 0.5;

/// Where a client stands in what has arrived.
#[derive(Clone, Copy, Default)]
pub struct Playhead {
    pub shown: f64,
    /// What was shown in the frame before.
    pub before: f64,
    /// The latest tick that has arrived.
    pub latest: Tick,
    /// The ticks between two of the server's sends.
    pub interval: f64,
    /// The ticks in a second.
    pub second: f64,
}

impl Playhead {
    /// A tick past the latest counts too, as it is from before the server set its clock back.
    #[inline]
    pub fn has_reached(&self, tick: Tick) -> bool {
        tick.0 as f64 <= self.shown || tick > self.latest
    }
}

#[derive(Default)]
pub struct JitterBuffer {
    pub playhead: Playhead,
    /// Real time minus the latest tick, just before each new one arrived.
    staleness: Recent<96>,
    /// The mean of real time minus the tick, as each arrives.
    transit: Option<f64>,
}

impl JitterBuffer {
    /// The tick that is arriving at the real time `now`.
    pub fn arriving(&self, now: f64) -> f64 {
        self.transit.map_or(0.0, |transit| now - transit)
    }

    /// Notes the latest tick, in a frame that took `passed`.
    pub fn measure(&mut self, latest: Tick, now: f64, passed: f64) {
        let (before, transit) =
            (std::mem::replace(&mut self.playhead.latest, latest), now - latest.0 as f64);
        match &mut self.transit {
            Some(_) if latest == before => {}
            Some(mean) if latest > before => {
                *mean += (transit - *mean) / 8.0;
                // Loss and slow frames lengthen a gap, so the shortest is the true one.
                let gap = (latest.0 - before.0) as f64;
                self.playhead.interval = if self.staleness.high().is_some() {
                    self.playhead.interval.min(gap)
                } else {
                    gap
                };
                self.staleness.push(now - passed - before.0 as f64);
            }
            // This is the first tick, or the server has set its clock back.
            _ => {
                let playhead =
                    Playhead { shown: latest.0 as f64 - 2.0, interval: 1.0, ..self.playhead };
                *self = Self { playhead, transit: Some(transit), ..Self::default() };
            }
        }
    }

    /// Lets `passed` go by, but shows no more than `reach` past the latest tick.
    pub fn advance(&mut self, now: f64, passed: f64, reach: f64) {
        let (latest, free) = (self.playhead.latest.0 as f64, self.playhead.shown + passed);
        // One more interval covers a lost packet with some of a tick's entities in it.
        let target = self.staleness.high().map_or(free, |high| now - high - self.playhead.interval);
        let behind = target - free;
        let slowest =
            if self.playhead.shown > latest { STARVED_RATE - 1.0 } else { -MAX_RATE_CHANGE };
        let change = (4.0 * behind / self.playhead.second).clamp(slowest, MAX_RATE_CHANGE);
        let next =
            if behind > self.playhead.second / 2.0 { target } else { free + passed * change };
        self.playhead.before =
            std::mem::replace(&mut self.playhead.shown, next.min(latest + reach));
    }
}
