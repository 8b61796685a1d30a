//! Poses as a game sees them: one that a node may change, and one that is final.

use hecaton::Transform;
use hecaton::glam::{Affine3A, Vec3, Vec4};
use hecaton::render::{Bounds, Matrix3x4};

use crate::data::{LANES, Lanes, ModelData, Target};
use crate::kernel::Matrices;
use crate::{Curve, Joint};

/// A pose in the making, which a [`CustomNode`](crate::CustomNode) changes. A joint that the level
/// of detail leaves out may read as at rest, and changing it has no effect.
pub struct Pose<'a> {
    pub(crate) model: &'a ModelData,
    pub(crate) rows: &'a mut [Lanes],
    /// For each block that is evaluated, whether its scales are.
    pub(crate) scaled: &'a [bool],
}

impl Pose<'_> {
    /// A joint relative to its parent.
    pub fn local(&self, joint: Joint) -> Transform {
        self.local_at(joint.index_in(self.model))
    }

    fn local_at(&self, joint: usize) -> Transform {
        let layout = self.model.layout();
        match self.scaled.get(joint / LANES) {
            Some(true) => layout.transform(self.rows, joint),
            Some(false) => layout.transform(self.rows, joint).with_scale(Vec3::ONE),
            None => self.model.rest_of(joint),
        }
    }

    /// Places a joint relative to its parent.
    pub fn set_local(&mut self, joint: Joint, transform: &Transform) {
        self.model.layout().set_transform(self.rows, joint.index_in(self.model), transform);
    }

    /// A joint in the model's space, at a cost linear in its depth.
    pub fn in_model(&self, joint: Joint) -> Affine3A {
        self.product(self.model.self_and_ancestors(joint.index_in(self.model)))
    }

    fn product(&self, upwards: impl Iterator<Item = usize>) -> Affine3A {
        upwards.fold(Affine3A::IDENTITY, |below, joint| self.local_at(joint).to_affine() * below)
    }

    /// A curve's value.
    pub fn curve(&self, curve: Curve) -> f32 {
        self.model.layout().get(self.rows, Target::Curve(curve.index_in(self.model) as u32)).x
    }

    /// Sets a curve's value.
    pub fn set_curve(&mut self, curve: Curve, value: f32) {
        let target = Target::Curve(curve.index_in(self.model) as u32);
        self.model.layout().set(self.rows, target, Vec4::splat(value));
    }

    pub(crate) fn parent_in_model(&self, joint: Joint) -> Affine3A {
        self.product(self.model.self_and_ancestors(joint.index_in(self.model)).skip(1))
    }
}

/// A finished pose.
pub struct Posed<'a> {
    pub(crate) model: &'a ModelData,
    /// Present if every joint was evaluated.
    pub(crate) matrices: Option<&'a Matrices>,
    pub(crate) palette: &'a [Matrix3x4],
    pub(crate) curves: &'a [f32],
    pub(crate) bounds: Bounds,
}

impl Posed<'_> {
    /// A joint in the model's space.
    pub fn joint(&self, joint: Joint) -> Affine3A {
        let joint = joint.index_in(self.model);
        let from_palette = || {
            let (entry, bind) = self.model.bind_of(joint);
            Affine3A::from(self.palette[entry]) * bind
        };
        self.matrices.map_or_else(from_palette, |matrices| matrices.joint(joint))
    }

    /// The skinning matrices: each skin's joints in the skin's order, and then the other joints.
    pub fn palette(&self) -> &[Matrix3x4] {
        self.palette
    }

    /// A curve's value.
    pub fn curve(&self, curve: Curve) -> f32 {
        self.curves[curve.index_in(self.model)]
    }

    /// A box in the model's space that holds every vertex in this pose.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }
}
