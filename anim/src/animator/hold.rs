//! Freezes the pose of an interrupted state or clip, so that it can fade out.
//!
//! A state that restarts while it is still visible cannot keep playing, since it has one set of
//! phases. Nor can any number of clips. Blending is a weighted sum, so each such pose is added to one
//! frozen sum for its node, which leaves the blended pose unchanged at that instant. Apart from this,
//! advancing never evaluates a pose.

use std::cell::Cell;

use super::evaluate::{Evaluation, Sum};
use crate::InstructionSet;
use crate::data::Lanes;
use crate::graph::{Compiled, Instance, Playback};
use crate::kernel::Extent;
use crate::procedural::Springs;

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
    let (layout, scaled) = (graph.model.layout(), &graph.levels[0].rig.scaled);
    let extent = Extent { simd: InstructionSet::default(), layout, scaled };
    for with_springs in 0..=usize::from(!instance.particles.is_empty()) {
        let springs = match with_springs {
            0 => Springs::Off,
            _ => Springs::Frozen(&instance.particles, instance.unposed),
        };
        let mut evaluation =
            Evaluation { graph, instance, extent, lead: 0.0, springs, spares: &mut spares };
        rows.clone_from(&graph.model.rest);
        let sum = &mut Sum::new(&mut rows);
        evaluation.add_held(node, held, sum);
        match &leaving {
            Leaving::Node(node) => evaluation.add(*node, weight, sum),
            Leaving::Clip(playback) => evaluation.add_playback(playback, weight, sum),
        }
        instance.held_mut(node).rows[with_springs].clone_from(&rows);
    }
    instance.held_mut(node).total = held + weight;
    spares.push(rows);
    SPARES.set(spares);
    true
}
