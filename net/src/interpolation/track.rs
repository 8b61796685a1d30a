//! The samples of one component of one remote entity. What it shows never jumps, except in a teleport.
//!
//! The server sends nothing for a value that has not changed. So an entity with no new sample stands
//! still while snapshots keep arriving, and is extrapolated only while none do. Each sample is *due* to
//! be shown at its own tick, or later if it came too late for that.

use std::collections::VecDeque;

use hecaton::Tick;

use crate::timeline::Playhead;

/// The most samples that wait to be shown. A further one replaces the last.
const MAX_WAITING: usize = 64;
/// A track that has fallen behind plays at this share of its samples' spacing.
const CATCH_UP: f64 = 0.9;

pub type Blend<T> = fn(&T, &T, f32) -> T;

/// Samples further apart than these ticks mean that the entity stood still, not that it is sent rarely.
fn longest_gap(playhead: &Playhead) -> f64 {
    playhead.second / 2.0
}

#[derive(Clone)]
struct Sample<T> {
    due: f64,
    value: T,
    is_teleport: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    /// Nothing has been shown yet, so no sample has come too late.
    Starting,
    Interpolating,
    /// Extrapolated to this fraction, above 1, of the way from `from` to `to`.
    Extrapolating(f32),
    Resting,
}

pub struct Track<T> {
    motion: Motion,
    from: Sample<T>,
    to: Sample<T>,
    /// The tick of the last sample, and the ticks since the one before, or 0 if it stood still or was teleported.
    tick: Tick,
    gap: f64,
    waiting: VecDeque<Sample<T>>,
}

impl<T: Clone> Track<T> {
    pub fn new(tick: Tick, value: T) -> Self {
        let to = Sample { due: tick.0 as f64, value, is_teleport: true };
        Self {
            motion: Motion::Starting,
            from: to.clone(),
            to,
            tick,
            gap: 0.0,
            waiting: VecDeque::new(),
        }
    }

    /// Jumps to the last sample, and starts again from it in `tick`.
    pub fn cut(&mut self, tick: Tick) {
        *self = Self::new(tick, self.waiting.back().unwrap_or(&self.to).value.clone());
    }

    /// Jumps to the last sample, and returns it.
    pub fn skip_to_end(&mut self) -> &T {
        self.cut(self.tick);
        &self.to.value
    }

    /// The last sample that it has come to.
    pub fn reached(&self) -> &T {
        self.at_rest().unwrap_or(&self.from.value)
    }

    /// Its value, unless it is moving.
    pub fn at_rest(&self) -> Option<&T> {
        (self.motion == Motion::Resting).then_some(&self.to.value)
    }

    pub fn push(
        &mut self,
        (tick, value, is_teleport): (Tick, T, bool),
        playhead: &Playhead,
        blend: Blend<T>,
    ) {
        let (at, gap) = (tick.0 as f64, tick.0 as f64 - self.tick.0 as f64);
        let is_moving = (0.0..=longest_gap(playhead)).contains(&gap);
        // The time until a teleport says nothing of how often the entity is sent.
        let pace = if is_moving && !is_teleport { gap } else { 0.0 };
        // An entity that is sent seldom is shown later, so that it keeps its speed.
        let spacing = pace.min(self.gap);
        (self.tick, self.gap) = (tick, pace);
        // A teleport is never put off, as its parent's, its children's and its prediction's are not.
        for sample in self.waiting.iter_mut().chain([&mut self.to]).filter(|_| is_teleport) {
            sample.due = sample.due.min(at);
        }
        let last = self.waiting.back().unwrap_or(&self.to).due;
        if (playhead.before < last || self.motion == Motion::Starting) && gap >= 0.0 {
            self.waiting.truncate(MAX_WAITING - 1);
            self.waiting.push_back(Sample {
                due: at.max(last + CATCH_UP * spacing),
                value,
                is_teleport,
            });
        } else {
            let start = if is_moving {
                playhead.before
            } else {
                playhead.before.max(at - playhead.interval)
            };
            self.restart(start, blend);
            self.to = Sample { due: at.max(start + spacing), value, is_teleport };
        }
        if self.motion != Motion::Starting {
            self.motion = Motion::Interpolating;
        }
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
    pub fn show(&mut self, playhead: &Playhead, blend: Blend<T>) -> Option<T> {
        match self.motion {
            Motion::Resting => return None,
            Motion::Starting => self.motion = Motion::Interpolating,
            _ => {}
        }
        while playhead.shown >= self.to.due
            && let Some(next) = self.waiting.pop_front()
        {
            self.from = std::mem::replace(&mut self.to, next);
        }
        let Self { from, to, .. } = &*self;
        if playhead.shown >= to.due {
            return Some(self.past_last_sample(playhead, blend));
        }
        Some(if to.is_teleport || playhead.shown <= from.due {
            from.value.clone()
        } else {
            blend(
                &from.value,
                &to.value,
                ((playhead.shown - from.due) / (to.due - from.due)) as f32,
            )
        })
    }

    /// The shown tick has passed the last sample: extrapolates, or comes to rest.
    fn past_last_sample(&mut self, playhead: &Playhead, blend: Blend<T>) -> T {
        if self.tick == playhead.latest && self.gap > 0.0 && !self.to.is_teleport {
            let span = (self.to.due - self.from.due).max(self.gap);
            let t = 1.0 + ((playhead.shown - self.to.due) / span) as f32;
            self.motion = Motion::Extrapolating(t);
            blend(&self.from.value, &self.to.value, t)
        } else if let Motion::Extrapolating(_) = self.motion {
            // It had stopped after all, so it goes back.
            self.restart(playhead.shown, blend);
            (self.to.due, self.motion) =
                (playhead.shown + longest_gap(playhead) / 4.0, Motion::Interpolating);
            self.from.value.clone()
        } else {
            self.motion = Motion::Resting;
            self.to.value.clone()
        }
    }
}
