//! The resource that answers queries about the colliders in the world.

#![warn(clippy::disallowed_methods)]

use std::fmt;

use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use crate::cast::{Cast, cast_pieces, keep_first};
use crate::characters::Characters;
use crate::movers::Movers;
use crate::tree::Tree;
use crate::triggers::Visits;
use crate::{Collider, Hit, Layers, Solid, SolidChange};

/// The resource with every entity that has a [`Collider`], as of the start of this tick. A cast costs
/// the logarithm of their number, plus those that are near its path.
#[derive(Default)]
pub struct Solids {
    pub(crate) tree: Tree,
    pub(crate) movers: Movers,
    pub(crate) changes: Vec<SolidChange>,
    pub(crate) triggers: Tree,
    /// The triggers that this tick has indexed anew, as they were before.
    pub(crate) replaced_triggers: Vec<Solid>,
    pub(crate) characters: Characters,
    pub(crate) visits: Visits,
}

hecaton::opaque_debug!(Solids);

impl Solids {
    /// The first solid that a ray touches, from `origin` to `origin + motion`.
    pub fn cast_ray(&self, origin: Vec3, motion: Vec3) -> Option<(Entity, Hit)> {
        self.on(Layers::ALL).cast_ray(origin, motion)
    }

    /// The first solid that a collider touches as it moves from `place` by `motion`, which may be zero.
    pub fn cast_shape(
        &self,
        collider: &Collider,
        place: &Transform,
        motion: Vec3,
    ) -> Option<(Entity, Hit)> {
        self.on(Layers::ALL).cast_shape(collider, place, motion)
    }

    /// Only the solids that are on one of `layers`, to cast against.
    pub fn on(&self, layers: Layers) -> SolidsOn<'_> {
        SolidsOn { solids: self, layers, is_wanted: |_| true }
    }

    /// The solids on one of `layers` whose bounds touch a box, in the order of their entities' ids.
    pub fn near(&self, min: Vec3, max: Vec3, layers: Layers) -> Vec<Solid> {
        let region = Aabb::new(min, max);
        let mut near = Vec::from_iter(self.tree.find(layers, |it| it.intersects(&region)).cloned());
        near.sort_unstable_by_key(|solid| solid.entity.id());
        near
    }

    /// One entity's solid, if it has one.
    pub fn get(&self, entity: Entity) -> Option<&Solid> {
        self.tree.get(entity)
    }

    /// The [place](Solid::place) that a solid had in the tick before, if it has moved since.
    pub fn moved_from(&self, solid: Entity) -> Option<Affine3A> {
        let before = &self.movers.get(solid)?.before;
        (before.entity == solid).then(|| before.place())
    }

    /// Gives at least each [`Character`](crate::Character) on one of `layers` that was within `reach` of
    /// `center`, over the ground. Their order differs between a server and a client.
    pub fn characters_near(
        &self,
        center: Vec3,
        reach: f32,
        layers: Layers,
        mut each: impl FnMut(Entity),
    ) {
        self.characters.near(center, reach, |character| {
            if character.layers.intersects(layers) {
                each(character.entity);
            }
        });
    }

    /// The boxes that solids left or entered when this tick [indexed](crate::Indexing) them. One that
    /// has moved or changed has two: the old, and then the new.
    pub fn changes(&self) -> &[SolidChange] {
        &self.changes
    }

    /// Those that have [entered](crate::TriggerEvent) a trigger and not left it, sorted.
    pub fn inside(&self, trigger: Entity) -> impl Iterator<Item = Entity> {
        let from = &self.visits[self.visits.partition_point(|visit| visit.0 < trigger)..];
        from.iter().take_while(move |visit| visit.0 == trigger).map(|visit| visit.1)
    }
}

/// The [`Solids`] that are on some layers.
#[derive(Clone, Copy)]
pub struct SolidsOn<'a, F = fn(Entity) -> bool> {
    solids: &'a Solids,
    layers: Layers,
    is_wanted: F,
}

impl<F> fmt::Debug for SolidsOn<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SolidsOn").field("layers", &self.layers).finish_non_exhaustive()
    }
}

impl<'a, F: Fn(Entity) -> bool> SolidsOn<'a, F> {
    /// Without the entities that are `ignored`, such as the vehicle that a shot comes from.
    pub fn except(self, ignored: impl Fn(Entity) -> bool) -> SolidsOn<'a, impl Fn(Entity) -> bool> {
        let Self { solids, layers, is_wanted } = self;
        SolidsOn { solids, layers, is_wanted: move |entity| is_wanted(entity) && !ignored(entity) }
    }

    /// As [`Solids::cast_ray`].
    pub fn cast_ray(&self, origin: Vec3, motion: Vec3) -> Option<(Entity, Hit)> {
        self.cast(&Cast::ray(origin, motion)?)
    }

    /// As [`Solids::cast_shape`].
    pub fn cast_shape(
        &self,
        collider: &Collider,
        place: &Transform,
        motion: Vec3,
    ) -> Option<(Entity, Hit)> {
        cast_pieces(&collider.at(place.to_affine())?, motion, |cast| self.cast(cast))
    }

    fn cast(&self, cast: &Cast) -> Option<(Entity, Hit)> {
        let near = self.solids.tree.find(self.layers, |bounds| cast.may_touch(bounds));
        let mut first = None;
        for solid in near.filter(|solid| (self.is_wanted)(solid.entity)) {
            if let Some(hit) = cast.against(&solid.placed) {
                keep_first(&mut first, (solid.entity, hit));
            }
        }
        first
    }
}
