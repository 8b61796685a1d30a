//! A graph with every name looked up, which many characters share.

use std::ops::Range;
use std::sync::Arc;

use hecaton::glam::Vec3;
use hecaton::render::{Bounds, Matrix3x4};
use parking_lot::Mutex;

use super::condition::Condition;
use super::hooks::Hooks;
use super::montage::CompiledMontage;
use super::parameters::{Names, Operand};
use super::root_track::RootTrack;
use super::{CustomNode, Instance, Space};
use crate::Joint;
use crate::data::{Clip, Entry, Lanes, ModelData};
use crate::error::Result;
use crate::kernel::Rig;
use crate::procedural::Chain;

const MAX_POOLED: usize = 4096;

pub(crate) struct Mask {
    /// A row for each block of joints, and then for each row of curves.
    pub rows: Vec<Lanes>,
    /// Whether it holds the joint that carries root motion.
    pub has_root: bool,
}

pub(crate) struct Branch {
    pub name: String,
    pub node: usize,
    /// The state of the nodes in it, which is reset when it is entered.
    pub state: Range<usize>,
    /// Whether a clip in it plays once, so that it restarts even if it is still fading out.
    pub plays_once: bool,
    /// The target, condition and fade of each way out.
    pub exits: Vec<(usize, Condition, f32)>,
}

/// Its state is the numbers at these offsets, and then a weight for each branch.
pub(crate) struct Machine {
    pub state: usize,
    pub branches: Vec<Branch>,
}

impl Machine {
    pub const CURRENT: usize = 0;
    pub const FADE_RATE: usize = 1;
    pub const ELAPSED: usize = 2;
    /// The seconds until the current branch's clip ends.
    pub const REMAINING: usize = 3;
    /// The weight of the pose that it holds for branches that restarted.
    pub const HELD: usize = 4;
    pub const WEIGHTS: usize = 5;

    pub fn weights(&self) -> Range<usize> {
        self.state + Self::WEIGHTS..self.state + Self::WEIGHTS + self.branches.len()
    }
}

/// A compiled node. `base`, `over`, `from` and `to` are indices of other nodes, and `phase` and
/// `state` are offsets in an instance's state. A clip that plays once has a phase of NaN until its
/// first step, whose direction decides where it starts.
pub(crate) enum Op {
    Played,
    Rest,
    Clip { clip: usize, speed: Operand, looping: bool, phase: usize },
    Space { space: Space, phase: usize },
    Blend { from: usize, to: usize, weight: Operand },
    States(Machine),
    Layer { base: usize, over: usize, mask: Mask, weight: Operand, reference: Option<Vec<Lanes>> },
    Slot { base: usize, slot: usize, mask: Mask },
    Reach { base: usize, limb: [Joint; 3], target: usize, pole: Option<usize>, weight: Operand },
    LookAt { base: usize, joint: Joint, axis: Vec3, target: usize, max_angle: f32, weight: Operand },
    Spring { base: usize, chain: Chain },
    Custom { base: usize, node: Arc<dyn CustomNode>, state: Range<usize> },
}

/// Its times are shares of its clip.
pub(crate) struct Notify {
    pub name: Arc<str>,
    pub at: f64,
    pub until: Option<f64>,
}

/// What a graph adds to one of the model's clips.
#[derive(Default)]
pub(crate) struct ClipUse {
    /// Its part of the graph's notifies, sorted by time.
    pub notifies: Range<usize>,
    /// Its travel, and the clip without it.
    pub root_motion: Option<Box<(RootTrack, Clip)>>,
}

pub(crate) struct Level {
    pub below: f32,
    pub every: u8,
    pub rig: Rig,
}

pub(crate) struct Compiled {
    pub model: Arc<ModelData>,
    /// Each comes after those that it uses, so the root is last.
    pub ops: Vec<Op>,
    pub names: Names,
    pub triggers: Vec<usize>,
    pub clips: Vec<ClipUse>,
    pub notifies: Vec<Notify>,
    pub montages: Vec<CompiledMontage>,
    /// From the finest, which has every joint.
    pub levels: Vec<Level>,
    pub has_root_motion: bool,
    pub has_custom_node: bool,
    pub has_reach: bool,
    /// A box that holds every pose of the graph.
    pub bounds: Bounds,
    /// The most by which additive layers scale a joint beyond what any clip does.
    pub growth: f32,
    pub hooks: Hooks,
    pub fresh: Instance,
    pub pool: Mutex<Vec<Instance>>,
}

impl Compiled {
    /// A clip as it is posed, which is without its root motion.
    #[inline]
    pub fn clip(&self, index: usize) -> &Clip {
        let extracted = self.clips[index].root_motion.as_ref();
        extracted.map_or(&self.model.clips[index], |extracted| &extracted.1)
    }

    #[inline]
    pub fn root_track(&self, clip: usize) -> Option<&RootTrack> {
        self.clips[clip].root_motion.as_ref().map(|extracted| &extracted.0)
    }

    #[inline]
    pub fn level(&self, screen_size: f32) -> &Level {
        &self.levels[self.levels[1..].iter().take_while(|level| screen_size < level.below).count()]
    }

    pub fn take_instance(&self) -> Instance {
        // With the pool busy it is quicker to allocate than to wait.
        let mut instance = self.pool.try_lock().and_then(|mut pool| pool.pop()).unwrap_or_default();
        instance.reset(&self.fresh);
        instance
    }

    pub fn return_instance(&self, instance: Instance) {
        if let Some(mut pool) = self.pool.try_lock().filter(|pool| pool.len() < MAX_POOLED) {
            pool.push(instance);
        }
    }
}

/// A checked graph for one model, from [`Model::graph`](crate::Model::graph). Clones share it.
#[derive(Clone)]
pub struct Graph(pub(crate) Arc<Compiled>);

hecaton::opaque_debug!(Graph);

/// A graph equals only its clones.
impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Graph {
    /// Chooses joints for [`Poser::hitboxes`](crate::Poser::hitboxes).
    pub fn hitboxes(&self, joints: &[&str]) -> Result<Hitboxes> {
        let model = &self.0.model;
        let (mut needed, mut entries) = (vec![false; model.joints.len()], Vec::new());
        for name in joints {
            let joint = model.joint(name)?;
            needed[joint] = true;
            let inverse_bind = Matrix3x4::IDENTITY.0;
            entries.push(Entry { inverse_bind, joint: joint as u16, radius: 0.0 });
        }
        for op in &self.0.ops {
            // A limb's upper joints depend on where its tip is.
            if let Op::Reach { limb, .. } = op {
                needed[limb[2].index_in(model)] = true;
            }
        }
        let narrow = Rig::new(model, needed, &entries, &self.0.levels[0].rig.scaled);
        let mut wide = narrow.clone();
        wide.scaled = vec![true; model.layout().blocks];
        Ok(Hitboxes { graph: self.clone(), rigs: Arc::new([narrow, wide]) })
    }
}

/// Some joints of a graph's model, which can be evaluated without the others.
#[derive(Clone)]
pub struct Hitboxes {
    pub(crate) graph: Graph,
    /// One that samples only what they need in that graph, and one that samples everything.
    rigs: Arc<[Rig; 2]>,
}

hecaton::opaque_debug!(Hitboxes);

impl Hitboxes {
    /// A game's node may read or scale any joint, and another graph's IK may need any.
    pub(crate) fn rig(&self, graph: &Graph) -> &Rig {
        let needs_all = graph.0.has_custom_node || (graph.0.has_reach && *graph != self.graph);
        &self.rigs[usize::from(needs_all)]
    }
}
