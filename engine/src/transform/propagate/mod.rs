//! Writes `GlobalTransform` below whatever moved, and nowhere else.
//!
//! [`dirty_roots`] finds the moved entities that have no moved ancestor. The subtrees below them do not
//! overlap, so [`walk`] updates them in parallel. It turns each entity into a *product*, the three
//! addresses of `world = parent * local`, and [`products`] carries those out with SIMD. While much of the
//! world keeps moving, [`cache`] keeps the products from frame to frame, and the walk is skipped.

mod cache;
mod dirty_roots;
mod matrices;
mod products;
mod walk;

use dirty_roots::DirtyRoots;
use hecs::Entity;
use products::Row;
use walk::Updater;

use super::{Hierarchy, Interpolated, Parent, Transform};
use crate::id_set::IdSet;
use crate::identity::Identity;
use crate::{Changes, Local, Query, Res, Time};

/// The resource of an app whose `GlobalTransform`s are left as they are.
pub(crate) struct PropagationStopped;

#[derive(Default)]
pub(crate) struct Propagation {
    moved: IdSet,
    /// Shown between two ticks in the last frame, so they move in this one.
    lagging: Vec<u32>,
    /// The hierarchy of the last frame. With another, everything counts as moved.
    hierarchy: Identity,
    roots: DirtyRoots,
    updater: Updater,
}

pub(crate) fn propagate_transforms(
    (time, stop): (Res<Time>, Option<Res<PropagationStopped>>),
    hierarchy: Res<Hierarchy>,
    transforms: Changes<Transform>,
    parents: Changes<Parent>,
    interpolated: Query<(Entity, &Transform, &Interpolated)>,
    mut all: Query<Row>,
    mut state: Local<Propagation>,
) {
    if stop.is_none() && state.note_moves(&hierarchy, &transforms, &parents, &interpolated) {
        let Propagation { moved, roots, updater, .. } = &mut *state;
        updater.update(roots.find(&hierarchy, moved), &mut all, time.overstep());
    }
}

impl Propagation {
    /// Fills `moved`, and returns whether anything may be in it.
    fn note_moves(
        &mut self,
        hierarchy: &Hierarchy,
        transforms: &Changes<Transform>,
        parents: &Changes<Parent>,
        interpolated: &Query<(Entity, &Transform, &Interpolated)>,
    ) -> bool {
        let is_replaced = self.hierarchy != hierarchy.identity;
        if is_replaced {
            self.hierarchy = hierarchy.identity.clone();
            transforms.all().for_each(|(entity, _)| self.moved.insert(entity.id()));
        }
        let any = is_replaced
            | transforms.add_ids_to(&mut self.moved)
            | parents.add_ids_to(&mut self.moved)
            | !self.lagging.is_empty();
        self.lagging.drain(..).for_each(|id| self.moved.insert(id));
        for (entity, ..) in interpolated.iter().filter(|(_, current, shown)| shown.lags(current)) {
            self.lagging.push(entity.id());
            self.moved.insert(entity.id());
        }
        any || !self.lagging.is_empty()
    }
}
