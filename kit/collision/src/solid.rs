//! One solid as it was indexed, and a change to one.

use hecaton::prelude::*;
use parry3d::bounding_volume::Aabb;

use crate::Layers;
use crate::placed::Placed;
use crate::shape::Shape;

/// A snapshot of an entity's collider in the world. It shares the collider's triangles, so it is cheap
/// to clone and to hand to a background task.
#[derive(Clone, PartialEq)]
pub struct Solid {
    pub(crate) entity: Entity,
    pub(crate) layers: Layers,
    pub(crate) placed: Placed,
}

hecaton::opaque_debug!(Solid);

impl Solid {
    /// The entity with the collider.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The layers that it is on.
    pub fn layers(&self) -> Layers {
        self.layers
    }

    /// The least and the greatest corner of a box around it, in the world.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        (self.placed.bounds.mins, self.placed.bounds.maxs)
    }

    /// Whether it has an inside, as every shape but a mesh has.
    pub fn is_convex(&self) -> bool {
        !matches!(self.placed.shape, Shape::Mesh(_))
    }

    /// Gives at least those of its triangles that are in, over or under a box. They are in the world,
    /// and counter-clockwise from outside, also if it is mirrored. Round shapes have eight sides.
    pub fn triangles(&self, min: Vec3, max: Vec3, each: impl FnMut([Vec3; 3])) {
        self.placed.triangles_in(&Aabb::new(min.with_y(f32::MIN), max.with_y(f32::MAX)), each);
    }

    pub(crate) fn as_change(&self) -> SolidChange {
        let (min, max) = self.bounds();
        SolidChange { entity: self.entity, layers: self.layers, min, max }
    }
}

/// A box in the world that a solid has left or entered.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolidChange {
    /// The solid's entity, which may have been despawned.
    pub entity: Entity,
    /// The layers that it had there.
    pub layers: Layers,
    /// The box's least corner.
    pub min: Vec3,
    /// The box's greatest corner.
    pub max: Vec3,
}
