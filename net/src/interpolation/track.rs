//! One component of one remote entity over time. What it shows never jumps, unless it is told to.
//!
//! The server says nothing about what has not changed. So an entity with no news stands still while
//! others' news arrives, and is extrapolated only while the whole stream is silent.

use std::collections::VecDeque;

use hecaton::Tick;

/// Further samples replace the last.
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
    /// Samples further apart than this have a rest between them, and not just few updates.
    pub longest_gap: f64,
}

#[derive(Clone)]
struct Sample<T> {
    due: f64,
    value: T,
    jumps: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Between,
    /// It has been shown this far beyond `to`, as a fraction from `from`.
    Beyond(f32),
    Resting,
}

pub struct Track<T> {
    motion: Motion,
    from: Sample<T>,
    to: Sample<T>,
    /// The tick of the last sample, and the ticks before it with none.
    tick: Tick,
    gap: f64,
    waiting: VecDeque<Sample<T>>,
}

impl<T: Clone> Track<T> {
    pub fn new(tick: Tick, value: T) -> Self {
        let to = Sample { due: tick.0 as f64, value, jumps: true };
        Self {
            motion: Motion::Resting,
            from: to.clone(),
            to,
            tick,
            gap: 0.0,
            waiting: VecDeque::new(),
        }
    }

    pub fn push(&mut self, (tick, value, jumps): (Tick, T, bool), view: &View, blend: Blend<T>) {
        let (at, gap) = (tick.0 as f64, tick.0 as f64 - self.tick.0 as f64);
        let is_moving = (0.0..=view.longest_gap).contains(&gap);
        // An entity that is sent seldom is shown later, so that it keeps its speed.
        let spacing = if is_moving { gap.min(self.gap) } else { 0.0 };
        (self.tick, self.gap) = (tick, if is_moving { gap } else { 0.0 });
        let last = self.waiting.back().unwrap_or(&self.to).due;
        if view.shown < last && gap >= 0.0 {
            self.waiting.truncate(MAX_WAITING - 1);
            self.waiting.push_back(Sample { due: at.max(last + CATCH_UP * spacing), value, jumps });
        } else {
            let start = if is_moving { view.shown } else { view.shown.max(at - view.interval) };
            self.set_out(start, blend);
            self.to = Sample { due: at.max(start + spacing), value, jumps };
        }
        self.motion = Motion::Between;
    }

    /// Starts again from what is shown, at the time `due`.
    fn set_out(&mut self, due: f64, blend: Blend<T>) {
        self.waiting.clear();
        let value = match self.motion {
            Motion::Beyond(t) => blend(&self.from.value, &self.to.value, t),
            _ => self.to.value.clone(),
        };
        self.from = Sample { due, value, jumps: false };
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
            return Some(self.run_out(view, blend));
        }
        Some(if to.jumps || view.shown <= from.due {
            from.value.clone()
        } else {
            blend(&from.value, &to.value, ((view.shown - from.due) / (to.due - from.due)) as f32)
        })
    }

    fn run_out(&mut self, view: &View, blend: Blend<T>) -> T {
        if self.tick == view.latest && self.gap > 0.0 && !self.to.jumps {
            let span = (self.to.due - self.from.due).max(self.gap);
            let t = 1.0 + ((view.shown - self.to.due) / span) as f32;
            self.motion = Motion::Beyond(t);
            blend(&self.from.value, &self.to.value, t)
        } else if let Motion::Beyond(_) = self.motion {
            // It had stopped after all, so it goes back.
            self.set_out(view.shown, blend);
            (self.to.due, self.motion) = (view.shown + view.longest_gap / 4.0, Motion::Between);
            self.from.value.clone()
        } else {
            self.motion = Motion::Resting;
            self.to.value.clone()
        }
    }
}
