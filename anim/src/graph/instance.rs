//! One character's state in its graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use hecaton::render::{Bounds, Matrix3x4};
use smallvec::SmallVec;

use super::{Fade, Place, Playback};
use crate::EventKind;
use crate::data::Lanes;
use crate::procedural::Particle;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Requested,
    Playing,
    BlendingOut,
    /// A copy of a montage from before a jump, which fades out and sends no event.
    Trail,
}

#[derive(Clone, Copy)]
pub(crate) struct MontageRun {
    pub place: Place,
    /// Seconds since its start.
    pub played: f64,
    pub weight: f32,
    /// If it was interrupted, the seconds in which it fades from full weight.
    pub interruption: Option<f32>,
    pub montage: u16,
    /// The last that was announced.
    pub stage: Stage,
}

/// The poses between which a character is interpolated when it is not evaluated in every frame.
#[derive(Clone, Default)]
pub(crate) struct Smoothing {
    pub shown: Vec<Matrix3x4>,
    pub target: Vec<Matrix3x4>,
    pub target_curves: Vec<f32>,
    pub target_bounds: Bounds,
    pub frames_left: u8,
}

/// A pose that fades out in place of a state or a clip that could not play on.
#[derive(Clone, Default)]
pub(crate) struct HeldPose {
    /// A weighted sum, whose weights add up to `total`: without springs, for hitboxes, and with
    /// them, if the graph has any.
    pub rows: [Vec<Lanes>; 2],
    pub total: f32,
}

/// State that only interruptions create. It is boxed, since most characters have none.
#[derive(Clone, Default)]
pub(crate) struct Interrupted {
    /// By the index of the node that shows it.
    pub held: BTreeMap<usize, HeldPose>,
    /// The events that end what an earlier graph began.
    pub events: Vec<(Arc<str>, EventKind)>,
}

#[derive(Clone, Default)]
pub(crate) struct Instance {
    pub values: SmallVec<[f32; 4]>,
    /// Each node's numbers, at the offset that it was compiled with.
    pub state: SmallVec<[f64; 9]>,
    pub playbacks: SmallVec<[Playback; 2]>,
    pub montages: SmallVec<[MontageRun; 1]>,
    /// The ranged notifies that have begun, each with whether this step has kept it open.
    pub ranges: SmallVec<[(u16, Openness); 4]>,
    pub fade: Fade,
    pub has_advanced: bool,
    /// Seconds advanced since it was last evaluated.
    pub unposed: f32,
    /// Whether `smoothing` holds the pose of the last frame.
    pub smoothed: bool,
    pub bounds: Bounds,
    pub curves: Vec<f32>,
    pub particles: Vec<Particle>,
    pub smoothing: Option<Box<Smoothing>>,
    pub interrupted: Option<Box<Interrupted>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Openness {
    /// Open from an earlier step, and not yet seen in this one.
    Unseen,
    Continued,
    Begun,
}

impl Instance {
    /// Becomes a copy of `fresh`, in the memory that it already has.
    pub fn reset(&mut self, fresh: &Self) {
        self.values.clone_from(&fresh.values);
        self.state.clone_from(&fresh.state);
        self.curves.clone_from(&fresh.curves);
        self.particles.clone_from(&fresh.particles);
        self.playbacks.clear();
        self.montages.clear();
        self.ranges.clear();
        self.interrupted.iter_mut().for_each(|interrupted| interrupted.events.clear());
        (self.fade, self.has_advanced) = Default::default();
        (self.unposed, self.smoothed, self.bounds) = (fresh.unposed, false, fresh.bounds);
    }

    /// The pose that `node` holds.
    pub fn held(&self, node: usize) -> Option<&HeldPose> {
        self.interrupted.as_ref()?.held.get(&node)
    }

    pub fn held_mut(&mut self, node: usize) -> &mut HeldPose {
        self.interrupted.get_or_insert_default().held.entry(node).or_default()
    }
}
