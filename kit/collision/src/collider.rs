//! The shapes that things collide with.

use std::sync::Arc;

use hecaton::Error;
use hecaton::prelude::*;
use hecaton::render::Mesh;
use parry3d::math::Pose;
use parry3d::shape::SharedShape;

/// Sizes are kept within these, and NaN counts as the least.
const SIZES_M: (f32, f32) = (1e-4, 1e6);

/// A shape. On an entity with a `Transform` and no parent, it makes that entity one of the
/// [`Solids`](crate::Solids). The transform's scale is not used. Clones share the shape.
#[derive(Clone)]
pub struct Collider {
    pub(crate) shape: SharedShape,
    offset: Vec3,
}

hecaton::opaque_debug!(Collider);

/// A collider equals only its clones.
impl PartialEq for Collider {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape.0, &other.shape.0) && self.offset == other.offset
    }
}

fn usable(size: f32) -> f32 {
    if size >= SIZES_M.0 { size.min(SIZES_M.1) } else { SIZES_M.0 }
}

impl Collider {
    fn of(shape: SharedShape) -> Self {
        Self { shape, offset: Vec3::ZERO }
    }

    /// A box, with the same size as a `Primitive::cuboid`.
    pub fn cuboid(size: Vec3) -> Self {
        let half = size.map(usable) / 2.0;
        Self::of(SharedShape::cuboid(half.x, half.y, half.z))
    }

    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Self::of(SharedShape::ball(usable(radius)))
    }

    /// An upright capsule, whose `height` includes its round ends.
    pub fn capsule(radius: f32, height: f32) -> Self {
        Self::of(SharedShape::capsule_y(usable(height / 2.0 - radius), usable(radius)))
    }

    /// A capsule between the centres of its round ends, as for a limb.
    pub fn capsule_between(from: Vec3, to: Vec3, radius: f32) -> Self {
        let [from, to] = [from, to].map(|end| if end.is_finite() { end } else { Vec3::ZERO });
        Self::of(SharedShape::capsule(from, to, usable(radius)))
    }

    /// A mesh's triangles, for terrain and buildings. It has a surface and no inside.
    pub fn mesh(mesh: &Mesh) -> Result<Self, Error> {
        let refuse = |cause| Error::Invalid(format!("the mesh cannot be a collider: {cause}"));
        let (triangles, count) = (mesh.indices.as_chunks().0, mesh.positions.len());
        if let Some(index) = mesh.indices.iter().find(|&&index| index as usize >= count) {
            return Err(refuse(format!("it uses vertex {index}, and has only {count}")));
        }
        if let Some(at) = mesh.positions.iter().position(|position| !position.is_finite()) {
            return Err(refuse(format!("vertex {at} is not finite")));
        }
        let shape = SharedShape::trimesh(mesh.positions.clone(), triangles.to_vec());
        shape.map(Self::of).map_err(|cause| refuse(cause.to_string()))
    }

    /// With its centre at `offset` from its entity or joint.
    #[must_use]
    pub fn with_offset(self, offset: Vec3) -> Self {
        Self { offset, ..self }
    }

    pub(crate) fn pose(&self, place: &Transform) -> Pose {
        Pose::from_parts(place.translation + place.rotation * self.offset, place.rotation)
    }
}
