//! A client's three times: the server's tick, the predicted tick ahead of it, and the shown tick behind.
//!
//! `lead` works out how far ahead to run, and `playhead` how far behind to show. Both change speed a
//! little to reach their target, and jump only when they are far from it.

mod delay;
mod lead;
mod playhead;
mod recent;

use std::time::Duration;

use delay::Delay;
use hecaton::prelude::*;
use hecaton::profiling::plot;
pub use lead::Lead;
use playhead::JitterBuffer;
pub use playhead::Playhead;

use crate::InputDelay;

/// The most ticks that a client runs ahead, replays, or remembers.
pub const MAX_TICKS: u64 = 256;
/// A clock that is this far behind or ahead is set anew: a *resync*. Otherwise it changes speed.
const JUMP_S: (f64, f64) = (0.25, 0.5);
const SPEEDS: (f64, f64) = (0.95, 1.1);
/// The time in which a small error would be made up.
const CATCH_UP_S: f64 = 0.5;

/// The resource that places a client in the server's time. Ticks here have fractions.
///
/// In a game with [input](crate::NetApp::input), the client's `Clock` belongs to it: ticks get the
/// server's numbers, and run just far enough ahead for their input to arrive.
#[derive(Default)]
pub struct Timeline {
    step: Duration,
    /// Real time since the connection began, and in this frame.
    pub(crate) age: Duration,
    delta: Duration,
    /// The time that the `Clock` had dropped by the last frame.
    dropped: Duration,
    half_round_trip: f64,
    /// The predicted tick.
    position: f64,
    /// How often the clock has been set, over all connections.
    resyncs: u64,
    is_set: bool,
    pub(crate) lead: Lead,
    input_delay: Delay,
    buffer: JitterBuffer,
    /// The last tick before this frame.
    pub(crate) began: Tick,
    /// The tick of the snapshot that is being applied.
    pub(crate) applying: Tick,
}

hecaton::opaque_debug!(Timeline);

impl Timeline {
    /// Whether the client's ticks follow the server's. Nothing is predicted before they do.
    pub fn is_synced(&self) -> bool {
        self.is_set
    }

    /// The tick that the server is estimated to be at.
    pub fn server(&self) -> f64 {
        self.buffer.arriving(self.now()) + self.half_round_trip
    }

    /// The server's tick at which interpolated components are shown in this frame.
    pub fn shown(&self) -> f64 {
        self.buffer.playhead.shown
    }

    /// How far the client's ticks run ahead of the server's.
    pub fn lead(&self) -> Duration {
        self.ticks(self.position - self.server()).filter(|_| self.is_set).unwrap_or_default()
    }

    /// How long a snapshot waits before it is shown. It follows the link's jitter and loss.
    pub fn delay(&self) -> Duration {
        self.ticks(self.buffer.arriving(self.now()) - self.shown()).unwrap_or_default()
    }

    /// How long input is held back, by [`ClientConfig::input_delay`](crate::ClientConfig::input_delay).
    pub fn input_delay(&self) -> Duration {
        self.step * self.input_delay.ticks as u32
    }

    pub(crate) fn input_delay_ticks(&self) -> u64 {
        self.input_delay.ticks
    }

    pub(crate) fn playhead(&self) -> &Playhead {
        &self.buffer.playhead
    }

    pub(crate) fn ticks(&self, count: f64) -> Option<Duration> {
        Duration::try_from_secs_f64(count * self.step.as_secs_f64()).ok()
    }

    pub(crate) fn in_ticks(&self, time: Duration) -> f64 {
        time.div_duration_f64(self.step.max(Duration::from_nanos(1)))
    }

    /// The age in ticks.
    pub(crate) fn now(&self) -> f64 {
        self.in_ticks(self.age)
    }

    /// Changes whenever the clock is set, and is `None` until this connection has set it.
    pub(crate) fn resyncs(&self) -> Option<u64> {
        self.is_set.then_some(self.resyncs)
    }

    /// Moves the clock towards the lead that the server asks for, at the end of a frame's ticks.
    pub(crate) fn steer(&mut self, clock: &mut Clock, overstep: f64, delay: InputDelay) {
        let Some(sending) = self.lead.target(self.now()) else { return };
        let delay = match delay {
            InputDelay::Fixed(time) => (self.in_ticks(time), false),
            InputDelay::UpTo(time) => (self.in_ticks(time), true),
        };
        let (link, position) =
            ((sending, self.buffer.arriving(self.now())), clock.tick().0 as f64 + overstep);
        let target = self.input_delay.target(delay, link, self.is_set.then_some(position));
        let behind = target - position;
        let seconds = behind * self.step.as_secs_f64();
        let is_near =
            (-JUMP_S.1..JUMP_S.0).contains(&seconds) && behind.abs() < (MAX_TICKS / 2) as f64;
        if self.is_set && is_near {
            let speed = (1.0 + seconds / CATCH_UP_S).clamp(SPEEDS.0, SPEEDS.1);
            // Its target is never more than two ticks on, which alone would call for little haste.
            let hurries = self.input_delay.is_shrinking() && behind > 0.0;
            clock.set_speed(if hurries { SPEEDS.1 } else { speed });
        } else {
            clock.set_tick(Tick((target - overstep).ceil() as u64));
            clock.set_speed(1.0);
            (self.resyncs, self.is_set) = (self.resyncs + 1, true);
        }
        self.position = clock.tick().0 as f64 + overstep;
    }

    /// Starts a frame by measuring its real time. A new connection starts from nothing.
    pub(crate) fn begin_frame(&mut self, time: &Time, clock: &mut Clock, is_new_connection: bool) {
        let dropped = clock.dropped().saturating_sub(self.dropped);
        let real = (time.delta() + dropped).as_secs_f64() / clock.speed();
        if is_new_connection {
            if self.is_set {
                clock.set_speed(1.0);
            }
            *self = Self { resyncs: self.resyncs, ..Self::default() };
        }
        (self.step, self.began, self.dropped) = (time.step(), time.tick(), clock.dropped());
        self.delta = Duration::try_from_secs_f64(real).unwrap_or_default();
        self.age += self.delta;
        self.buffer.playhead.second = self.in_ticks(Duration::from_secs(1));
    }

    /// Moves the shown tick, once this frame's snapshots up to `latest` have been applied.
    pub(crate) fn follow(&mut self, latest: Tick, round_trip: Duration, extrapolation: Duration) {
        let (now, passed) = (self.now(), self.in_ticks(self.delta));
        self.buffer.measure(latest, now, passed);
        self.buffer.advance(now, passed, self.in_ticks(extrapolation));
        self.half_round_trip = self.in_ticks(round_trip) / 2.0;
        plot!("net: lead ms", self.lead().as_secs_f64() * 1e3);
        plot!("net: interpolation delay ms", self.delay().as_secs_f64() * 1e3);
    }
}
