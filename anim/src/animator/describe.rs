//! An animator's state in words, for logs and inspectors.

use std::fmt::{Debug, Formatter, Result};

use crate::Animator;
use crate::graph::{Machine, Op};

/// The parameters, then the current states, and the clips and montages that are playing.
impl Debug for Animator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (graph, instance, mut out) =
            (&*self.graph.0, &self.instance, f.debug_struct("Animator"));
        for (name, value) in graph.names.numbers.iter().zip(&instance.values) {
            out.field(name, value);
        }
        for op in &graph.ops {
            if let Op::States(machine) = op {
                let current = instance.state[machine.state + Machine::CURRENT] as usize;
                out.field("state", &machine.branches[current].name);
            }
        }
        for playback in &instance.playbacks {
            out.field("clip", &graph.model.clips[usize::from(playback.clip)].name);
        }
        for run in &instance.montages {
            out.field("montage", &graph.montages[usize::from(run.montage)].name);
        }
        out.finish()
    }
}
