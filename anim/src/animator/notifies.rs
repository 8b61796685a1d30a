//! Finds the notifies that a clip passes in a step.
//!
//! A step covers its start and not its end, and the next starts from the same number, so each
//! crossing is found exactly once. Only the end of a clip that does not loop is covered too.

use super::advance::Step;
use crate::EventKind;
use crate::data::whole_loops;
use crate::graph::Openness;

/// A step that passes more loops than this sends the notifies of its last ones.
const MAX_LOOPS: f64 = 64.0;

impl Step<'_> {
    /// `from` and `to` count loops of the clip.
    pub(super) fn pass_notifies(&mut self, clip: usize, from: f64, to: f64, looping: bool) {
        let graph = self.graph;
        let (ids, forwards) = (graph.clips[clip].notifies.clone(), to >= from);
        let passes = |at: f64| {
            let arrives = !looping && at == to && from != to && to == f64::from(forwards);
            arrives || if forwards { from <= at && at < to } else { to < at && at <= from }
        };
        // A notify at the very end of one loop is at the very start of the next, but not of the first.
        let fresh = forwards && from == 0.0;
        let (low, high) = if looping {
            (-whole_loops(-from.min(to)) - f64::from(!fresh), whole_loops(from.max(to)))
        } else {
            (0.0, 0.0)
        };
        let loops = (high - low).min(MAX_LOOPS) as i32;
        for count in 0..=loops {
            let lap = if forwards {
                high - f64::from(loops - count)
            } else {
                low + f64::from(loops - count)
            };
            for place in 0..ids.len() {
                let id = if forwards { ids.start + place } else { ids.end - 1 - place };
                let notify = &graph.notifies[id];
                match notify.until {
                    None if passes(lap + notify.at) => self.send(&notify.name, EventKind::Notify),
                    Some(until) if passes(lap + if forwards { notify.at } else { until }) => {
                        self.enter_range(id, lap + notify.at == from || lap + until == from)
                    }
                    _ => {}
                }
            }
        }
        let now = if looping { to - whole_loops(to) } else { to };
        for id in ids.filter(|&id| graph.notifies[id].until.is_some()) {
            let notify = &graph.notifies[id];
            if notify.until.is_some_and(|until| notify.at <= now && now < until) {
                self.stay_in_range(id);
            } else if let Some(at) = self.open_range(id) {
                self.instance.ranges.remove(at);
                self.send(&notify.name, EventKind::End);
            }
        }
    }

    fn open_range(&self, id: usize) -> Option<usize> {
        self.instance.ranges.iter().position(|&(open, _)| usize::from(open) == id)
    }

    /// With `at_edge`, the step starts on the range's edge, so the last one may have opened it.
    fn enter_range(&mut self, id: usize, at_edge: bool) {
        let name = &self.graph.notifies[id].name;
        if let Some(at) = self.open_range(id) {
            if at_edge {
                return;
            }
            self.instance.ranges.remove(at);
            self.send(name, EventKind::End);
        }
        self.instance.ranges.push((id as u16, Openness::Begun));
        self.send(name, EventKind::Begin);
    }

    fn stay_in_range(&mut self, id: usize) {
        match self.open_range(id).map(|at| &mut self.instance.ranges[at].1) {
            Some(Openness::Begun) => {}
            Some(openness) => *openness = Openness::Continued,
            None => self.enter_range(id, false),
        }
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
