//! Advances a state machine: its transitions and their fades.

use super::advance::{Influence, Step, fade};
use super::hold::{Leaving, hold};
use crate::graph::{Instance, Machine};

impl Step<'_> {
    /// Advances the machine at `node`, and returns the seconds until its current state's clip ends.
    #[inline]
    pub(super) fn machine(&mut self, node: usize, machine: &Machine, influence: Influence) -> f64 {
        let (at, weights) = (machine.state, machine.weights());
        let Instance { state, values, .. } = &*self.instance;
        let state = &state[..];
        let mut current = state[at + Machine::CURRENT] as usize;
        let (elapsed, remaining) =
            (state[at + Machine::ELAPSED] as f32, state[at + Machine::REMAINING]);
        let mut exits = machine.branches[current].exits.iter();
        if let Some(&(next, _, fade)) =
            exits.find(|(_, when, fade)| when.holds(values, elapsed, remaining <= f64::from(*fade)))
        {
            self.enter(node, machine, next, fade);
            current = next;
        }
        let state = &mut self.instance.state[..];
        state[at + Machine::ELAPSED] += self.seconds;
        let remaining = if state[weights.start + current] >= 1.0 {
            self.node(machine.branches[current].node, influence)
        } else {
            // A fade of no length is over even in a step of none.
            let amount = state[at + Machine::FADE_RATE] * self.seconds.max(2e-9);
            let [end, mean] = fade(state[weights.start + current], amount);
            let held = state[at + Machine::HELD];
            state[at + Machine::HELD] = held * end.1;
            let mut remaining = f64::INFINITY;
            for (index, branch) in machine.branches.iter().enumerate() {
                let weight = &mut self.instance.state[weights.start + index];
                if index == current {
                    *weight = end.0;
                    // A held pose stands still, so this state takes its share of the motion.
                    remaining = self
                        .node(branch.node, influence.part((mean.0 + held * mean.1) as f32, true));
                } else if *weight > 0.0 {
                    let share = std::mem::replace(weight, *weight * end.1) * mean.1;
                    self.node(branch.node, influence.part(share as f32, false));
                }
            }
            remaining
        };
        self.instance.state[at + Machine::REMAINING] = remaining;
        remaining
    }

    /// A state of loops that is still fading out carries on. Any other restarts, and the pose that it
    /// was showing is held, to fade out in its place.
    #[inline(never)]
    fn enter(&mut self, node: usize, machine: &Machine, next: usize, fade: f32) {
        let (at, branch, state) = (machine.state, &machine.branches[next], &self.instance.state);
        let own = machine.weights().start + next;
        let (weight, held) = (state[own], state[at + Machine::HELD]);
        if weight == 0.0 || branch.plays_once || state[at + Machine::CURRENT] as usize == next {
            let leaving = Leaving::Node(branch.node);
            if fade > 0.0
                && hold(self.graph, self.instance, node, held as f32, leaving, weight as f32)
            {
                self.instance.state[at + Machine::HELD] += weight;
            }
            let inner = branch.state.clone();
            self.instance.state[inner.clone()].copy_from_slice(&self.graph.fresh.state[inner]);
            self.instance.state[own] = 0.0;
        }
        let state = &mut self.instance.state[at..];
        state[Machine::CURRENT] = next as f64;
        state[Machine::FADE_RATE] = 1.0 / f64::from(fade).max(1e-9);
        state[Machine::ELAPSED] = 0.0;
    }
}
