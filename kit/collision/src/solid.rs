//! One solid as it was indexed, and a change to one.

use hecaton::prelude::*;
use parry3d::bounding_volume::Aabb;

use crate::placed::Placed;
use crate::shape::Shape;
use crate::{Collider, Layers};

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
    /// An entity's collider at a place in the world. It is `None` if that place is not finite, or scales
    /// it to nothing.
    pub fn new(entity: Entity, collider: &Collider, place: Affine3A) -> Option<Self> {
        Some(Self { entity, layers: collider.layers(), placed: collider.at(place)? })
    }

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

    /// Its shape, in its own space.
    pub fn geometry(&self) -> Geometry {
        match self.placed.shape {
            Shape::Cuboid(half) => Geometry::Cuboid { size: half * 2.0 },
            Shape::Capsule { ends, radius } => Geometry::Capsule { ends, radius },
            Shape::Hull(_) | Shape::Mesh(_) => Geometry::Triangles,
        }
    }

    /// The transform from its own space to the world, which includes its collider's offset.
    pub fn place(&self) -> Affine3A {
        self.placed.place
    }

    /// Whether `other` has the same shape in the same place, whichever entity or app it belongs to.
    pub fn coincides_with(&self, other: &Self) -> bool {
        self.placed == other.placed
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

/// The shape of a [`Solid`], before it is scaled, turned and moved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Geometry {
    /// A box round the origin.
    Cuboid {
        /// Its full side lengths.
        size: Vec3,
    },
    /// A capsule, or a ball if its ends are the same.
    Capsule {
        /// The centres of its round ends.
        ends: [Vec3; 2],
        /// The radius of those.
        radius: f32,
    },
    /// A hull or a mesh, which [`Solid::triangles`] gives.
    Triangles,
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
