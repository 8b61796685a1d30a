//! The events of one type as the systems that are rolled back see them.
//!
//! Those systems must read in a replay what they would have read in that tick. What they send each other
//! is dropped by a rollback, as the replay sends it anew. What came from outside is set aside, and is
//! put back in its turn. The ordinary queue knows nothing of this, so its readers see each event once.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::Tick;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Source {
    /// From outside, before anything was read in its tick.
    Before,
    Inside,
    /// From outside, and too late for its tick.
    After,
}

/// The number of the next event in the log that a reader will see. A rollback restores it.
#[derive(Clone, Default)]
pub struct LogPosition(u64);

pub(crate) struct EventLog<E> {
    pub copy: fn(&E) -> E,
    events: Vec<E>,
    /// For each of those.
    origins: Vec<(Tick, Source)>,
    /// The number of the first.
    first: u64,
    /// The tick that is running, or is next.
    tick: Tick,
    was_read: AtomicBool,
    /// Events from outside, for the ticks that have yet to be replayed.
    set_aside: VecDeque<(E, (Tick, Source))>,
}

impl<E> EventLog<E> {
    pub fn new(copy: fn(&E) -> E) -> Self {
        let (events, origins, first, tick, was_read, set_aside) = Default::default();
        Self { copy, events, origins, first, tick, was_read, set_aside }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn push(&mut self, event: E, is_inside: bool) {
        let outside = if *self.was_read.get_mut() { Source::After } else { Source::Before };
        self.events.push(event);
        self.origins.push((self.tick, if is_inside { Source::Inside } else { outside }));
    }

    pub fn read(&self, LogPosition(next): &mut LogPosition) -> &[E] {
        self.was_read.store(true, Relaxed);
        let next = std::mem::replace(next, self.first + self.events.len() as u64);
        self.events.get(next.saturating_sub(self.first) as usize..).unwrap_or_default()
    }

    /// Goes on to the tick after `tick`.
    pub fn end_tick(&mut self, tick: Tick) {
        (self.tick, *self.was_read.get_mut()) = (Tick(tick.0 + 1), false);
        let due = (self.tick, Source::Before);
        while let Some((event, origin)) = self.set_aside.pop_front_if(|next| next.1 <= due) {
            self.events.push(event);
            self.origins.push(origin);
        }
    }

    /// Goes back to the end of `tick`.
    pub fn rewind(&mut self, tick: Tick) {
        let kept = self.origins.partition_point(|origin| origin.0 <= tick);
        let later = self.events.drain(kept..).zip(self.origins.drain(kept..));
        self.set_aside.extend(later.filter(|(_, origin)| origin.1 != Source::Inside));
        self.end_tick(tick);
    }

    /// Drops what every reader had seen by the end of `tick`.
    pub fn forget_before(&mut self, tick: Tick) {
        let count = self.origins.partition_point(|origin| origin.0 < tick);
        self.events.drain(..count);
        self.origins.drain(..count);
        self.first += count as u64;
    }

    /// Counts all that it holds as sent in `tick`, after the clock has been set.
    pub fn renumber(&mut self, tick: Tick) {
        self.origins.iter_mut().for_each(|origin| origin.0 = tick);
        self.end_tick(tick);
    }
}
