//! Finds the notifies that a clip passes in a step.
//!
//! A step covers its start and not its end, and the next starts from the same number, so each
//! crossing is found exactly once. Only the end of a clip that does not loop is covered too.
//! A range is open as soon as a step gets to its near edge, and closed at its far one. Playing
//! backwards is the mirror image of playing forwards.

use super::advance::Step;
use crate::EventKind;
use crate::data::whole_loops;
use crate::graph::{Notify, Openness, Pass};

impl Pass {
    /// Whether it stays inside one loop and touches no notify, as most steps do.
    #[inline]
    fn misses(self, notifies: &[Notify]) -> bool {
        let (low, high) =
            if self.from < self.to { (self.from, self.to) } else { (self.to, self.from) };
        let lap = whole_loops(low);
        let is_clear = |it: &Notify| high < lap + it.at || lap + it.until.unwrap_or(it.at) < low;
        lap < low && high < lap + 1.0 && notifies.iter().all(is_clear)
    }

    /// The first and the last of the loops that it touches.
    fn laps(self) -> (f64, f64) {
        let Self { from, to, .. } = self;
        // The end of one loop is the start of the next, but no loop ends where the first starts.
        match (self.looping, from == 0.0) {
            (false, _) => (0.0, 0.0),
            (true, true) if to > from => (0.0, whole_loops(to)),
            (true, true) => (-whole_loops(-to) - 1.0, -1.0),
            (true, false) => (-whole_loops(-from.min(to)) - 1.0, whole_loops(from.max(to))),
        }
    }

    /// Whether the range holds the moment just after its end, or else the one just before.
    fn ends_within(self, [at, until]: [f64; 2], after: bool) -> bool {
        let to = self.to;
        if after {
            let lap = if self.looping { whole_loops(to) } else { 0.0 };
            lap + at <= to && to < lap + until
        } else {
            let lap = if self.looping { -whole_loops(-to) - 1.0 } else { 0.0 };
            lap + at < to && to <= lap + until
        }
    }
}

impl Step<'_> {
    #[inline]
    pub(super) fn pass_notifies(&mut self, clip: usize, pass: Pass) {
        let notifies = &self.graph.notifies[self.graph.clips[clip].notifies.clone()];
        if !(self.instance.ranges.is_empty() && pass.misses(notifies)) {
            self.send_notifies(clip, pass);
        }
    }

    #[inline(never)]
    fn send_notifies(&mut self, clip: usize, pass: Pass) {
        let (graph, moves) = (self.graph, pass.from != pass.to);
        if moves {
            self.cross_notifies(clip, pass);
        }
        for id in graph.clips[clip].notifies.clone() {
            let notify = &graph.notifies[id];
            let Some(until) = notify.until else { continue };
            let (is_within, open) =
                (|after| pass.ends_within([notify.at, until], after), self.open_range(id));
            let stays = match (moves, open) {
                (true, _) => is_within(pass.to > pass.from && pass.arrives),
                // A clip that is paused on a range's edge keeps that range open or closed.
                (false, Some(_)) => is_within(true) || is_within(false),
                (false, None) => pass.to != 0.0 && is_within(true) && is_within(false),
            };
            match (stays, open) {
                (true, None) => self.enter_range(id, pass.times),
                (true, Some(at)) if self.instance.ranges[at].1 == Openness::Unseen => {
                    self.instance.ranges[at].1 = Openness::Continued;
                }
                (false, Some(at)) => {
                    self.instance.ranges.remove(at);
                    self.send(&notify.name, EventKind::End);
                }
                _ => {}
            }
        }
    }

    /// Sends the instant notifies, and enters the ranges, in the order in which they are passed.
    fn cross_notifies(&mut self, clip: usize, pass: Pass) {
        let (graph, Pass { from, to, looping, arrives, times }) = (self.graph, pass);
        let (ids, forwards) = (graph.clips[clip].notifies.clone(), to > from);
        let is_between = |at: f64| from.min(to) < at && at < from.max(to);
        let finishes = !looping && to == f64::from(forwards);
        let starts = from == 0.0 || (!looping && from == 1.0);
        let (low, high) = pass.laps();
        for count in 0..=(high - low) as i32 {
            let lap = if forwards { low + f64::from(count) } else { high - f64::from(count) };
            for place in 0..ids.len() {
                let id = if forwards { ids.start + place } else { ids.end - 1 - place };
                let notify = &graph.notifies[id];
                let at = lap + notify.until.filter(|_| !forwards).unwrap_or(notify.at);
                if notify.until.is_none() {
                    if is_between(at) || at == from || (at == to && finishes) {
                        self.send_times(&notify.name, EventKind::Notify, times);
                    }
                } else if is_between(at)
                    || (at == to && arrives)
                    // The step before may have got to this edge, and opened it then.
                    || (at == from && (starts || self.open_range(id).is_none()))
                {
                    self.enter_range(id, times);
                }
            }
        }
    }

    fn open_range(&self, id: usize) -> Option<usize> {
        self.instance.ranges.iter().position(|&(open, _)| usize::from(open) == id)
    }

    fn enter_range(&mut self, id: usize, times: u64) {
        let name = &self.graph.notifies[id].name;
        if let Some(at) = self.open_range(id) {
            self.instance.ranges.remove(at);
            self.send(name, EventKind::End);
        }
        self.instance.ranges.push((id as u16, Openness::Begun));
        self.send_times(name, EventKind::Begin, times);
    }

    /// Ticks the ranges that are still open, and ends those whose clips no longer play.
    pub(super) fn close_ranges(&mut self) {
        let graph = self.graph;
        let mut at = 0;
        while let Some((id, openness)) = self.instance.ranges.get_mut(at) {
            let name = &graph.notifies[usize::from(*id)].name;
            match std::mem::replace(openness, Openness::Unseen) {
                Openness::Unseen => {
                    self.instance.ranges.remove(at);
                    self.send(name, EventKind::End);
                    continue;
                }
                Openness::Continued => self.send(name, EventKind::Tick),
                Openness::Begun => {}
            }
            at += 1;
        }
    }
}
