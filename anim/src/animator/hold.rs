//! Keeps the pose of something that is still shown but cannot play on, so that it can fade out.
//!
//! A state has one set of phases, and a character a few playbacks, while interruptions can come
//! without end. Blending is a weighted sum, so whatever has to go is added to one held sum for its
//! node, and the pose at that instant is the same. This is the only time that advancing makes a pose.

use std::cell::Cell;

use super::evaluate::{Evaluation, Sum};
use crate::InstructionSet;
use crate::data::Lanes;
use crate::graph::{Compiled, Instance, Playback};
use crate::kernel::Extent;

/// A lighter pose cannot be seen, and is dropped.
const LEAST_WEIGHT: f32 = 1e-6;

thread_local! {
    static SPARES: Cell<Vec<Vec<Lanes>>> = const { Cell::new(Vec::new()) };
}

pub(super) enum Leaving {
    Node(usize),
    Clip(Playback),
}

/// Adds `leaving` at `weight` to the pose that `node` holds at the weight `held`. Returns whether
/// it was heavy enough to keep.
#[cold]
pub(super) fn hold(
    graph: &Compiled,
    instance: &mut Instance,
    node: usize,
    held: f32,
    leaving: Leaving,
    weight: f32,
) -> bool {
    if weight < LEAST_WEIGHT {
        return false;
    }
    let mut spares = SPARES.take();
    let mut rows = spares.pop().unwrap_or_default();
    rows.clone_from(&graph.model.rest);
    let (layout, scaled) = (graph.model.layout(), &graph.levels[0].rig.scaled);
    let extent = Extent { simd: InstructionSet::default(), layout, scaled };
    let mut evaluation =
        Evaluation { graph, instance, extent, lead: 0.0, springs: None, spares: &mut spares };
    let sum = &mut Sum::new(&mut rows);
    evaluation.add_held(node, held, sum);
    match leaving {
        Leaving::Node(node) => evaluation.add(node, weight, sum),
        Leaving::Clip(playback) => evaluation.add_playback(&playback, weight, sum),
    }
    let pose = instance.held_mut(node);
    pose.rows.clone_from(&rows);
    pose.total = held + weight;
    spares.push(rows);
    SPARES.set(spares);
    true
}
