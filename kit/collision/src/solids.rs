//! The index of the entities that have a collider.

use ahash::AHashMap;
use hecaton::prelude::*;
use parry3d::math::Pose;
use parry3d::partitioning::{Bvh, BvhWorkspace};

use crate::cast::{Cast, first};
use crate::{Collider, Hit};

struct Solid {
    entity: Entity,
    collider: Collider,
    pose: Pose,
}

/// The resource with every entity that has a [`Collider`], as of the start of this tick. A cast costs
/// the logarithm of their number, plus those that are near its path.
#[derive(Default)]
pub struct Solids {
    /// Both are by `Entity::id`.
    solids: AHashMap<u32, Solid>,
    tree: Bvh,
    workspace: BvhWorkspace,
}

impl Solids {
    /// The first solid that a ray touches, from `origin` to `origin + motion`.
    pub fn cast_ray(&self, origin: Vec3, motion: Vec3) -> Option<(Entity, Hit)> {
        self.cast(&Cast::ray(origin, motion)?)
    }

    /// The first solid that a collider touches as it moves from `place` by `motion`, which may be zero.
    pub fn cast_shape(
        &self,
        collider: &Collider,
        place: &Transform,
        motion: Vec3,
    ) -> Option<(Entity, Hit)> {
        self.cast(&Cast::shape(&*collider.shape, collider.pose(place), motion)?)
    }

    pub(crate) fn cast(&self, cast: &Cast) -> Option<(Entity, Hit)> {
        let near = self.tree.leaves(|node| cast.may_touch(&node.aabb()));
        first(near.filter_map(|id| {
            let solid = self.solids.get(&id)?;
            Some((solid.entity, cast.against(&*solid.collider.shape, &solid.pose)?))
        }))
    }

    fn remove(&mut self, entity: Entity) {
        if self.solids.remove(&entity.id()).is_some() {
            self.tree.remove(entity.id());
        }
    }
}

pub fn index_solids(
    (colliders, places): (Changes<Collider>, Changes<Transform>),
    all: Query<(&Collider, &Transform)>,
    solids: ResMut<Solids>,
) {
    let (solids, mut moved) = (solids.into_inner(), false);
    colliders.removed().iter().for_each(|gone| solids.remove(gone.entity));
    places.removed().iter().for_each(|gone| solids.remove(gone.entity));
    let reshaped = colliders.changed().map(|found| found.0);
    for entity in reshaped.chain(places.changed().map(|found| found.0)) {
        let Some((collider, place)) = all.get(entity) else { continue };
        let pose = collider.pose(place);
        if !pose.is_finite() {
            solids.remove(entity);
            continue;
        }
        solids.tree.insert(collider.shape.compute_aabb(&pose), entity.id());
        solids.solids.insert(entity.id(), Solid { entity, collider: collider.clone(), pose });
        moved = true;
    }
    if moved {
        solids.tree.refit(&mut solids.workspace);
        solids.tree.optimize_incremental(&mut solids.workspace);
    }
}
