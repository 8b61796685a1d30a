//! Colliders in a tree of bounding boxes, where a change costs the logarithm of their number.

use ahash::AHashMap;
use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};

use crate::{Layers, Solid};

/// A leaf is this much larger than its collider, so that a small move leaves the tree as it is.
const MARGIN_M: f32 = 0.1;

#[derive(Default)]
pub struct Tree {
    /// Both are by `Entity::id`.
    solids: AHashMap<u32, Solid>,
    bvh: Bvh,
    /// The ids whose leaves wait for `refresh`.
    stale: Vec<u32>,
    /// How many have been added since the tree was last built whole.
    added: usize,
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.solids.is_empty()
    }

    pub fn get(&self, entity: Entity) -> Option<&Solid> {
        self.solids.get(&entity.id()).filter(|solid| solid.entity == entity)
    }

    /// Returns what it replaces. Queries need a `refresh` first.
    pub fn insert(&mut self, solid: Solid) -> Option<Solid> {
        self.stale.push(solid.entity.id());
        let old = self.solids.insert(solid.entity.id(), solid);
        self.added += usize::from(old.is_none());
        old
    }

    pub fn remove(&mut self, entity: Entity) -> Option<Solid> {
        self.get(entity)?;
        self.bvh.remove(entity.id());
        self.solids.remove(&entity.id())
    }

    /// Building it whole is faster than adding most of it leaf by leaf, and gives a better tree.
    pub fn refresh(&mut self) {
        let count = self.solids.len();
        if count > 2 && self.added > count / 2 && self.stale.len() > count / 16 {
            let leaf = |(&id, solid): (&u32, &Solid)| {
                (id as usize, solid.placed.bounds.loosened(MARGIN_M))
            };
            let mut leaves = Vec::from_iter(self.solids.iter().map(leaf));
            leaves.sort_unstable_by_key(|leaf| leaf.0);
            (self.bvh, self.added) = (Bvh::from_iter(BvhBuildStrategy::Binned, leaves), 0);
            self.stale.clear();
        }
        for id in self.stale.drain(..) {
            if let Some(Solid { placed, .. }) = self.solids.get(&id) {
                self.bvh.reinsert_or_update_with_change_detection(placed.bounds, id, MARGIN_M);
            }
        }
    }

    /// Those on `layers` whose bounds are `wanted`, in an order that no result may depend on.
    pub fn find(
        &self,
        layers: Layers,
        wanted: impl Fn(&Aabb) -> bool + Copy,
    ) -> impl Iterator<Item = &Solid> {
        let near = self.bvh.leaves(move |node| wanted(&node.aabb()));
        near.filter_map(|id| self.solids.get(&id))
            .filter(move |solid| solid.layers.intersects(layers) && wanted(&solid.placed.bounds))
    }
}
