//! An animator's state in words and in lines, for logs and inspectors.

use std::fmt::{Debug, Formatter, Result};

use hecaton::glam::{Affine3A, Vec3};
use hecaton::render::Matrix3x4;

use crate::Animator;
use crate::graph::{Machine, Op, Stage};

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
        for run in instance.montages.iter().filter(|run| run.stage != Stage::Trail) {
            out.field("montage", &graph.montages[usize::from(run.montage)].name);
        }
        out.finish()
    }
}

impl Animator {
    /// The ends of each bone in the model's space, parent first, in the pose of `palette`. That is
    /// the render frame's list, from the character's [`Deformed`](hecaton::render::Deformed) on.
    pub fn bones<'a>(&'a self, palette: &'a [Matrix3x4]) -> impl Iterator<Item = [Vec3; 2]> + 'a {
        let model = &*self.graph.0.model;
        let place = move |joint: usize| {
            let (entry, bind) = model.bind_of(joint);
            Some((Affine3A::from(*palette.get(entry)?) * bind).translation.into())
        };
        (0..model.joints.len())
            .filter_map(move |joint| Some([place(model.parent(joint)?)?, place(joint)?]))
    }
}
