//! The samples of one component of one remote entity. What it shows never is_teleport, except in a teleport.
//!
//! The server sends nothing for a value that has not changed. So an entity with no new sample stands
//! still while snapshots keep arriving, and is extrapolated only while none do. Each sample is *due* to
//! be shown at its own tick, or later if it came too late for that.

use std::collections::VecDeque;

use hecaton::Tick;

/// The most samples that wait to be shown. A further one replaces the last.
const MAX_WAITING: usize = 64;
/// A track that has fallen behind plays at this share of its samples' spacing.
const CATCH_UP: f64 = 0.9;

pub type Blend<T> = fn(&T, &T, f32) -> T;

/// The playhead, in ticks.
#[derive(Clone, Copy)]
pub struct View {
    pub shown: f64,
    pub latest: Tick,
    pub interval: f64,
    /// Samples further apart than this mean that the entity stood still, not that it is sent rarely.
    pub longest_gap: f64,
}

#[derive(Clone)]
struct Sample<T> {
    due: f64,
    value: T,
    is_teleport: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Interpolating,
    /// Extrapolated to this fraction, above 1, of the way from `from` to `to`.
    Extrapolating(f32),
    Resting,
}

pub struct Track<T> {
    motion: Motion,
    from: Sample<T>,
    to: Sample<T>,
    /// The tick of the last sample, and the ticks since the one before, or 0 if it stood still.
    tick: Tick,
    gap: f64,
    waiting: VecDeque<Sample<T>>,
}

impl<T: Clone> Track<T> {
    pub fn new(tick: Tick, value: T) -> Self {
        let to = Sample { due: tick.0 as f64, value, is_teleport: true };
        Self {
            motion: Motion::Resting,
            from: to.clone(),
            to,
            tick,
            gap: 0.0,
            waiting: VecDeque::new(),
        }
    }

    pub fn push(
        &mut self,
        (tick, value, is_teleport): (Tick, T, bool),
        view: &View,
        blend: Blend<T>,
    ) {
        let (at, gap) = (tick.0 as f64, tick.0 as f64 - self.tick.0 as f64);
        let is_moving = (0.0..=view.longest_gap).contains(&gap);
        // An entity that is sent seldom is shown later, so that it keeps its speed.
        let spacing = if is_moving { gap.min(self.gap) } else { 0.0 };
        (self.tick, self.gap) = (tick, if is_moving { gap } else { 0.0 });
        let last = self.waiting.back().unwrap_or(&self.to).due;
        if view.shown < last && gap >= 0.0 {
            self.waiting.truncate(MAX_WAITING - 1);
            self.waiting.push_back(Sample {
                due: at.max(last + CATCH_UP * spacing),
                value,
                is_teleport,
            });
        } else {
            let start = if is_moving { view.shown } else { view.shown.max(at - view.interval) };
            self.restart(start, blend);
            self.to = Sample { due: at.max(start + spacing), value, is_teleport };
        }
        self.motion = Motion::Interpolating;
    }

    /// Starts again from what is shown, at the time `due`.
    fn restart(&mut self, due: f64, blend: Blend<T>) {
        self.waiting.clear();
        let value = match self.motion {
            Motion::Extrapolating(t) => blend(&self.from.value, &self.to.value, t),
            _ => self.to.value.clone(),
        };
        self.from = Sample { due, value, is_teleport: false };
    }

    /// The value to show, unless it is the same as before.
    #[inline(always)]
    pub fn show(&mut self, view: &View, blend: Blend<T>) -> Option<T> {
        if self.motion == Motion::Resting {
            return None;
        }
        while view.shown >= self.to.due
            && let Some(next) = self.waiting.pop_front()
        {
            self.from = std::mem::replace(&mut self.to, next);
        }
        let Self { from, to, .. } = &*self;
        if view.shown >= to.due {
            return Some(self.past_last_sample(view, blend));
        }
        Some(if to.is_teleport || view.shown <= from.due {
            from.value.clone()
        } else {
            blend(&from.value, &to.value, ((view.shown - from.due) / (to.due - from.due)) as f32)
        })
    }

    /// The shown tick has passed the last sample: extrapolates, or comes to rest.
    fn past_last_sample(&mut self, view: &View, blend: Blend<T>) -> T {
        if self.tick == view.latest && self.gap > 0.0 && !self.to.is_teleport {
            let span = (self.to.due - self.from.due).max(self.gap);
            let t = 1.0 + ((view.shown - self.to.due) / span) as f32;
            self.motion = Motion::Extrapolating(t);
            blend(&self.from.value, &self.to.value, t)
        } else if let Motion::Extrapolating(_) = self.motion {
            // It had stopped after all, so it goes back.
            self.restart(view.shown, blend);
            (self.to.due, self.motion) =
                (view.shown + view.longest_gap / 4.0, Motion::Interpolating);
            self.from.value.clone()
        } else {
            self.motion = Motion::Resting;
            self.to.value.clone()
        }
    }
}
