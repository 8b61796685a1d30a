//! The fixed step, and the time that each system sees.

use std::time::Duration;

use crate::Error;

/// The number of a fixed step. The first is 1, and the count does not wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

/// The time of the running system, as `Res<Time>`: the fixed step in the tick stages, and the
/// frame's own time in the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Time {
    delta: Duration,
    elapsed: Duration,
    /// `elapsed` at the last tick.
    ticked: Duration,
    step: Duration,
    tick: Tick,
    overstep: f32,
    replay: bool,
    in_tick: bool,
}

impl Time {
    /// The time that this run of the system covers.
    pub fn delta(&self) -> Duration {
        self.delta
    }

    /// [`delta`](Self::delta) in seconds.
    pub fn delta_secs(&self) -> f32 {
        self.delta.as_secs_f32()
    }

    /// Game time since the app began, without the time that was dropped or paused. In a system that is
    /// [rolled back](crate::Rollback) it is the tick's number times its length, so all apps agree on it.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The length of a tick.
    pub fn step(&self) -> Duration {
        self.step
    }

    /// The tick that is running, or outside the tick stages the last one that ran.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// How far the frame is past the last tick, from 0 to 1. It is 0 in the tick stages.
    pub fn overstep(&self) -> f32 {
        self.overstep
    }

    /// Whether the system is in one of the tick stages.
    pub fn is_in_tick(&self) -> bool {
        self.in_tick
    }

    /// Whether this tick has run before and is being [replayed](crate::Replay).
    pub fn is_replay(&self) -> bool {
        self.replay
    }

    /// How early a deadline counts as met. A step such as 1/30 s is rounded down to nanoseconds,
    /// and 30 of them must count as a second.
    pub(crate) fn rounding(&self) -> Duration {
        self.step / 16
    }

    /// With the elapsed time that follows from the tick's number alone.
    pub(crate) fn by_tick(&self) -> Self {
        let nanos = (self.step.as_nanos() as u64).saturating_mul(self.tick.0);
        Self { elapsed: Duration::from_nanos(nanos), ..*self }
    }

    pub(crate) fn replaying(&self, tick: Tick) -> Self {
        let ahead = i128::from(tick.0) - i128::from(self.tick.0);
        let nanos = self.ticked.as_nanos() as i128 + ahead * self.step.as_nanos() as i128;
        let elapsed = Duration::from_nanos(nanos.clamp(0, u64::MAX.into()) as u64);
        Self {
            delta: self.step,
            elapsed,
            ticked: elapsed,
            tick,
            overstep: 0.0,
            replay: true,
            in_tick: true,
            ..*self
        }
    }
}

/// The resource that turns passing time into ticks. Changes take effect in the next frame.
///
/// ```
/// # use hecaton::prelude::*;
/// # use std::time::Duration;
/// let mut app = App::new();
/// app.insert_resource(Clock::new(10)?.with_max_steps(3)?);
/// app.advance(Duration::from_secs(1))?;
/// assert_eq!(app.resource::<Clock>().tick(), Tick(3));
/// assert_eq!(app.resource::<Clock>().dropped(), Duration::from_millis(700));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    step: Duration,
    max_steps: u32,
    speed: f64,
    /// A speed that `set_speed` refused, until a frame reports it.
    refused_speed: Option<f64>,
    tick: Tick,
    /// Game time at the last tick.
    pub(crate) ticked: Duration,
    pending: Duration,
    dropped: Duration,
    unscaled_delta: Duration,
    pub(crate) last_frame: Duration,
}

/// 60 ticks a second, and at most 5 a frame.
impl Default for Clock {
    fn default() -> Self {
        Self {
            step: Duration::from_secs(1) / 60,
            max_steps: 5,
            speed: 1.0,
            refused_speed: None,
            tick: Tick(0),
            ticked: Duration::ZERO,
            pending: Duration::ZERO,
            dropped: Duration::ZERO,
            unscaled_delta: Duration::ZERO,
            last_frame: Duration::ZERO,
        }
    }
}

impl Clock {
    /// A clock of `hz` ticks a second, from 1 to 10,000.
    pub fn new(hz: u32) -> Result<Self, Error> {
        if !(1..=10_000).contains(&hz) {
            return Err(Error::Invalid(format!("a tick rate of {hz} Hz: use 1 to 10000")));
        }
        Ok(Self { step: Duration::from_secs(1) / hz, ..Self::default() })
    }

    /// Caps the ticks in one frame, from 1 to 32. Time beyond them is [dropped](Self::dropped).
    pub fn with_max_steps(self, max_steps: u32) -> Result<Self, Error> {
        if !(1..=32).contains(&max_steps) {
            return Err(Error::Invalid(format!("at most {max_steps} ticks a frame: use 1 to 32")));
        }
        Ok(Self { max_steps, ..self })
    }

    /// Scales game time, by 0 (paused) to 1000. Any other speed is refused: the clock keeps the one
    /// that it has, and the frame returns an error.
    pub fn set_speed(&mut self, speed: f64) {
        if (0.0..=1000.0).contains(&speed) {
            // `abs` turns -0 into 0.
            self.speed = speed.abs();
        } else {
            self.refused_speed = Some(speed);
        }
    }

    pub(crate) fn report_refused_speed(&mut self) -> Result<(), Error> {
        let Some(speed) = self.refused_speed.take() else { return Ok(()) };
        Err(Error::Invalid(format!("a clock speed of {speed} was refused: use 0 to 1000")))
    }

    /// Game seconds for each real second.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// The length of a tick.
    pub fn step(&self) -> Duration {
        self.step
    }

    /// The last tick of the frame that is running or has run.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Numbers the next tick `tick + 1`, to resume a saved world or to follow a server.
    pub fn set_tick(&mut self, tick: Tick) {
        self.tick = tick;
    }

    /// All the game time that was skipped because frames were too slow to catch up.
    pub fn dropped(&self) -> Duration {
        self.dropped
    }

    /// The time that passes in the frame that is running or has run, before the speed scales it or any
    /// is dropped. It is what [`App::advance`](crate::App::advance) was given, so it goes on in a pause.
    pub fn unscaled_delta(&self) -> Duration {
        self.unscaled_delta
    }

    /// The real time that the last whole frame took. It differs from run to run, so keep it out of
    /// gameplay.
    pub fn last_frame(&self) -> Duration {
        self.last_frame
    }

    /// Game time from the start of the last frame until a tick is due.
    pub fn until_next_tick(&self) -> Duration {
        self.step - self.pending
    }

    /// Real time from the start of the last frame until a loop with no window should run the next. That is
    /// when a tick is due, and at most a step, because a slow or paused clock may never reach one.
    pub fn until_next_frame(&self) -> Duration {
        let due = self.until_next_tick().as_secs_f64() / self.speed();
        Duration::try_from_secs_f64(due).unwrap_or(Duration::MAX).min(self.step)
    }

    pub(crate) fn now(&self, delta: Duration) -> Time {
        Time {
            delta,
            elapsed: self.ticked + self.pending,
            ticked: self.ticked,
            step: self.step,
            tick: self.tick,
            overstep: self.pending.as_secs_f32() / self.step.as_secs_f32(),
            replay: false,
            in_tick: false,
        }
    }

    /// Lets `real` time pass, and writes the times of `Receive`, each tick, and the frame.
    pub(crate) fn advance(&mut self, real: Duration, times: &mut Vec<Time>) {
        self.unscaled_delta = real;
        // What lies beyond a day is dropped first, which keeps the arithmetic from overflowing.
        let beyond = real.saturating_sub(Duration::from_secs(86_400));
        let dropped = Duration::try_from_secs_f64(beyond.as_secs_f64() * self.speed);
        self.dropped = self.dropped.saturating_add(dropped.unwrap_or(Duration::MAX));
        let real = real - beyond;
        let mut delta = if self.speed == 1.0 { real } else { real.mul_f64(self.speed) };
        let due = (self.pending + delta).as_nanos() / self.step.as_nanos();
        if let Some(excess @ 1..) = due.checked_sub(self.max_steps.into()) {
            let dropped = Duration::from_nanos((excess * self.step.as_nanos()) as u64);
            self.dropped = self.dropped.saturating_add(dropped);
            delta -= dropped;
        }
        times.clear();
        times.push(self.now(delta));
        self.pending += delta;
        while self.pending >= self.step {
            self.pending -= self.step;
            self.ticked += self.step;
            self.tick.0 += 1;
            times.push(Time {
                elapsed: self.ticked,
                overstep: 0.0,
                in_tick: true,
                ..self.now(self.step)
            });
        }
        times.push(self.now(delta));
    }
}

/// How many periods had passed when [`every`](crate::conditions::every) was last asked.
#[derive(Default)]
pub struct Periods(pub(crate) u128);
