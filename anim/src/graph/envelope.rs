//! The bounds of a graph's poses. Additive layers can leave the model's, which hold the blends of
//! its clips, and so can IK, springs and custom nodes on joints that no clip or skin moves.

use hecaton::render::Bounds;

use super::Op;
use super::montage::CompiledMontage;
use crate::Joint;
use crate::bake::{Ranges, Reach};
use crate::data::{Entry, LANES, ModelData};
use crate::error::{Result, ensure};

pub(super) struct Envelope {
    pub bounds: Bounds,
    /// The model's, with radii for this graph.
    pub palette: Vec<Entry>,
    /// The most by which a joint is scaled beyond what any clip does.
    pub growth: f32,
}

impl Envelope {
    pub fn of(model: &ModelData, ops: &[Op], montages: &[CompiledMontage]) -> Result<Self> {
        let can_leave = |op: &Op| match op {
            Op::Layer { reference, .. } => reference.is_some(),
            Op::Reach { .. } | Op::LookAt { .. } | Op::Spring { .. } | Op::Custom { .. } => true,
            _ => false,
        };
        if !ops.iter().any(can_leave) {
            let palette = model.palette.clone();
            return Ok(Self { bounds: model.bounds(), palette, growth: 1.0 });
        }
        let reach = Reach::of(RangeFinder { model, ops, montages }.ranges(ops.len() - 1));
        let (palette, bounds) = reach.measure(model);
        let bounds = bounds.union(&model.bounds());
        ensure!(
            bounds.center.is_finite() && bounds.half_extents.is_finite(),
            "its additive layers scale a joint without bound: check their reference clips"
        );
        let stretches = reach.stretches().zip(&model.joints);
        let growth = stretches.map(|(now, joint)| now / joint.stretch.max(1.0)).fold(1.0, f32::max);
        Ok(Self { bounds, palette, growth })
    }
}

struct RangeFinder<'a> {
    model: &'a ModelData,
    ops: &'a [Op],
    montages: &'a [CompiledMontage],
}

impl<'a> RangeFinder<'a> {
    fn ranges(&self, node: usize) -> Ranges<'a> {
        let mut ranges = Ranges::empty(self.model);
        self.include(node, &mut ranges);
        ranges
    }

    /// Widens `ranges` to hold every pose of `node`.
    fn include(&self, node: usize, ranges: &mut Ranges<'a>) {
        let model = self.model;
        let mut turning = |base: usize, joints: &[Joint]| {
            self.include(base, ranges);
            joints.iter().for_each(|joint| ranges.joints[joint.index_in(model)].moves = true);
        };
        match self.ops[node] {
            Op::Reach { base, limb, .. } => turning(base, &limb),
            Op::LookAt { base, joint, .. } => turning(base, &[joint]),
            Op::Spring { base, ref chain } => turning(base, &chain.joints),
            Op::Custom { base, .. } => {
                self.include(base, ranges);
                ranges.joints.iter_mut().for_each(|joint| joint.moves = true);
            }
            Op::Rest => ranges.include_pose(&model.rest),
            Op::Played => {
                ranges.include_pose(&model.rest);
                model.clips.iter().for_each(|clip| ranges.include_clip(clip));
            }
            Op::Clip { clip, .. } => ranges.include_clip(&model.clips[clip]),
            Op::Space { ref space, .. } => {
                space.clips().for_each(|clip| ranges.include_clip(&model.clips[clip]));
            }
            Op::States(ref machine) => {
                machine.branches.iter().for_each(|branch| self.include(branch.node, ranges));
            }
            Op::Blend { from: base, to: over, .. }
            | Op::Layer { base, over, reference: None, .. } => {
                self.include(base, ranges);
                self.include(over, ranges);
            }
            Op::Layer { base, over, ref mask, reference: Some(ref pose), .. } => {
                let (mut sum, mut reference) = (self.ranges(base), Ranges::empty(model));
                reference.include_pose(pose);
                let masked = |joint: usize| mask.rows[joint / LANES].0[joint % LANES] > 0.0;
                sum.add_difference(&self.ranges(over), &reference, masked);
                ranges.include_ranges(&sum);
            }
            Op::Slot { base, slot, .. } => {
                self.include(base, ranges);
                for montage in self.montages.iter().filter(|montage| montage.slot == slot) {
                    ranges.include_clip(&model.clips[montage.clip]);
                }
            }
        }
    }
}
