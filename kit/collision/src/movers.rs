//! The solids that have moved since the tick before.

#![warn(clippy::disallowed_methods)]

use hecaton::math::mat3a;
use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};

use crate::placed::Placed;
use crate::{Layers, Solid};

/// Whatever moves faster has been teleported: it carries, pushes and crosses nothing on its way.
pub const TELEPORT_M_PER_S: f32 = 100.0;

pub struct Mover {
    pub before: Solid,
    pub after: Placed,
}

impl Mover {
    /// How far a point that was fixed to it has moved.
    pub fn shift(&self, point: Vec3) -> Vec3 {
        let (before, after) = (&self.before.placed.place, &self.after.place);
        let local = mat3a::inverse(&before.matrix3) * (point - Vec3::from(before.translation));
        (after.matrix3 - before.matrix3) * local
            + Vec3::from(after.translation - before.translation)
    }

    /// How far it has turned about the vertical.
    pub fn turn(&self) -> Quat {
        let change = self.after.place.matrix3 * mat3a::inverse(&self.before.placed.place.matrix3);
        let (x, z) = (change.x_axis, change.z_axis);
        let heading = Vec2::new(x.x + z.z, z.x - x.z).normalize_or(Vec2::X);
        // By the half angle's tangent, since platforms do not all round a sine alike.
        let half = Vec2::new(1.0 + heading.x, heading.y).normalize_or(Vec2::Y);
        Quat::from_xyzw(0.0, half.y, 0.0, half.x)
    }
}

#[derive(Default)]
pub struct Movers {
    /// In the order of their entities' ids.
    all: Vec<Mover>,
    /// Around both places of each.
    bvh: Bvh,
}

impl Movers {
    pub fn clear(&mut self) {
        self.all.clear();
    }

    /// Queries need a `refresh` first.
    pub fn push(&mut self, mover: Mover) {
        self.all.push(mover);
    }

    #[cfg(feature = "net")]
    pub fn retain(&mut self, keep: impl Fn(Entity) -> bool) {
        self.all.retain(|mover| keep(mover.before.entity));
    }

    pub fn refresh(&mut self) {
        self.all.sort_unstable_by_key(|mover| mover.before.entity.id());
        let swept = |it: &Mover| it.before.placed.bounds.merged(&it.after.bounds).loosened(0.01);
        self.bvh = Bvh::from_iter(BvhBuildStrategy::Binned, self.all.iter().map(swept).enumerate());
    }

    pub fn all(&self) -> &[Mover] {
        &self.all
    }

    pub fn get(&self, entity: Entity) -> Option<&Mover> {
        let at = self.all.binary_search_by_key(&entity.id(), |mover| mover.before.entity.id());
        Some(&self.all[at.ok()?])
    }

    /// Those on `layers` for which the bounds of both places together are `wanted`.
    pub fn find(
        &self,
        layers: Layers,
        wanted: impl Fn(&Aabb) -> bool,
    ) -> impl Iterator<Item = &Mover> {
        let near = self.bvh.leaves(move |node| wanted(&node.aabb()));
        near.map(|at| &self.all[at as usize]).filter(move |it| it.before.layers.intersects(layers))
    }
}
