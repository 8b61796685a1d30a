//! The ranges within which joints move and scale, and curves change.

use hecaton::glam::{Vec3, Vec4};

use crate::data::{Clip, Lanes, ModelData, Target};

#[derive(Clone, Copy)]
pub(crate) struct JointRange {
    /// The corners of a box around its translations, and the longest of them.
    pub min: Vec3,
    pub max: Vec3,
    pub length: f32,
    /// The greatest size of its scale on each axis.
    pub scale: Vec3,
    /// Whether it is ever not at rest.
    pub moves: bool,
}

/// What some poses stay within, as does any blend of them.
pub(crate) struct Ranges<'a> {
    pub model: &'a ModelData,
    pub joints: Vec<JointRange>,
    /// The greatest size of each curve.
    pub curves: Vec<f32>,
}

impl<'a> Ranges<'a> {
    pub fn empty(model: &'a ModelData) -> Self {
        let (min, max) = (Vec3::MAX, Vec3::MIN);
        let joint = JointRange { min, max, length: 0.0, scale: Vec3::ZERO, moves: false };
        let joints = vec![joint; model.joints.len()];
        Self { model, joints, curves: vec![0.0; model.curves.len()] }
    }

    pub fn include(&mut self, target: Target, value: Vec4) {
        let (at, vector) = (target.index(), value.truncate());
        if target.joint().is_none() {
            self.curves[at] = self.curves[at].max(value.x.abs());
            return;
        }
        let joint = &mut self.joints[at];
        joint.moves |= !value.abs_diff_eq(self.model.layout().get(&self.model.rest, target), 1e-6);
        match target {
            Target::Translation(_) => {
                (joint.min, joint.max) = (joint.min.min(vector), joint.max.max(vector));
                joint.length = joint.length.max(vector.length());
            }
            Target::Scale(_) => joint.scale = joint.scale.max(vector.abs()),
            _ => {}
        }
    }

    pub fn include_pose(&mut self, pose: &[Lanes]) {
        let layout = self.model.layout();
        self.model.targets().for_each(|target| self.include(target, layout.get(pose, target)));
    }

    pub fn include_clip(&mut self, clip: &Clip) {
        let layout = self.model.layout();
        for target in self.model.targets() {
            let last = match (clip.animates(layout, target), target) {
                (true, Target::Rotation(joint)) => {
                    self.joints[joint as usize].moves = true;
                    continue;
                }
                (true, _) => clip.intervals as usize,
                (false, _) => 0,
            };
            (0..=last).for_each(|key| self.include(target, clip.key(layout, target, key)));
        }
        for track in &clip.exact {
            track.hull().for_each(|value| self.include(track.target, value));
        }
    }

    pub fn include_ranges(&mut self, other: &Self) {
        for (ours, theirs) in self.joints.iter_mut().zip(&other.joints) {
            *ours = JointRange {
                min: ours.min.min(theirs.min),
                max: ours.max.max(theirs.max),
                length: ours.length.max(theirs.length),
                scale: ours.scale.max(theirs.scale),
                moves: ours.moves || theirs.moves,
            };
        }
        for (ours, theirs) in self.curves.iter_mut().zip(&other.curves) {
            *ours = ours.max(*theirs);
        }
    }

    /// Widens them by any share of the difference from the one pose `reference` to `over`, for the
    /// joints that are `masked` and for all curves.
    pub fn add_difference(
        &mut self,
        over: &Self,
        reference: &Self,
        masked: impl Fn(usize) -> bool,
    ) {
        for (at, joint) in self.joints.iter_mut().enumerate().filter(|(at, _)| masked(*at)) {
            let (over, from) = (over.joints[at], reference.joints[at]);
            let (low, high) = (over.min - from.min, over.max - from.min);
            joint.min += low.min(Vec3::ZERO);
            joint.max += high.max(Vec3::ZERO);
            joint.length += low.abs().max(high.abs()).length();
            let has_size = from.scale.cmpgt(Vec3::splat(1e-12));
            let ratio = Vec3::select(has_size, over.scale / from.scale, Vec3::ONE);
            joint.scale *= ratio.max(Vec3::ONE);
            joint.moves |= over.moves || from.moves;
        }
        for (at, curve) in self.curves.iter_mut().enumerate() {
            *curve += over.curves[at] + reference.curves[at];
        }
    }
}
