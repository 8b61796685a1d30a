//! Writes `GlobalTransform` below whatever moved, and nowhere else: the trees below the topmost
//! moves are placed in parallel.

use hecs::Entity;
use parking_lot::Mutex;

use super::listing::{Listing, Tally};
use super::products::Placed;
use super::tops::Tops;
use super::walk::Walk;
use super::{Hierarchy, Interpolated, Parent, Transform, Unpropagated};
use crate::id_set::IdSet;
use crate::identity::Identity;
use crate::{Changes, Local, Parallel, Query, Res, Time};

/// With fewer trees than this, their tops are done first and their children become the trees.
const ENOUGH_TREES: usize = 64;
const MAX_SPLITS: usize = 8;

#[derive(Default)]
pub(super) struct Scratch {
    moved: IdSet,
    /// Shown between two ticks in the last frame, so they move in this one.
    lagging: Vec<u32>,
    tops: Tops,
    trees: Vec<u32>,
    split: Vec<u32>,
    listing: Listing,
    /// The hierarchy by which the world was listed and placed.
    hierarchy: Identity,
    /// Of the last frame in which anything moved.
    tally: Mutex<Tally>,
    parallel: Parallel,
}

pub(super) fn propagate_transforms(
    (time, stop): (Res<Time>, Option<Res<Unpropagated>>),
    hierarchy: Res<Hierarchy>,
    transforms: Changes<Transform>,
    parents: Changes<Parent>,
    interpolated: Query<(Entity, &Transform, &Interpolated)>,
    placed: Query<Placed>,
    mut scratch: Local<Scratch>,
) {
    if stop.is_some() || !scratch.note_moves(&hierarchy, &transforms, &parents, &interpolated) {
        return;
    }
    let Scratch { moved, tops, trees, split, listing, tally, parallel, .. } = &mut *scratch;
    tops.find(&hierarchy, moved, trees);
    let (last, mut listed) = (std::mem::take(tally.get_mut()), None);
    if trees.len().max(last.walked + last.listed) >= placed.len() / 8 {
        // When much moves, the change feed compares whole columns faster than single entities. Then
        // nothing has to be marked one by one, which the listing could not do.
        placed.mark_all();
        // SAFETY: nothing is being placed yet.
        listed = unsafe { listing.refresh(&hierarchy, &placed, last) };
    }
    let walk = Walk { hierarchy: &hierarchy, placed: &placed, listed, overstep: time.overstep() };
    for _ in 0..MAX_SPLITS {
        if (1..ENOUGH_TREES).contains(&trees.len()) {
            // SAFETY: the trees do not overlap, and no other thread is placing anything.
            unsafe { walk.place::<false>(trees) };
            let children = |top| hierarchy.child_ids(hierarchy.node(top).first_child);
            split.extend(trees.drain(..).flat_map(children));
            std::mem::swap(trees, split);
        }
    }
    // Listed trees are placed two at a time.
    parallel.for_each_range(trees.len().div_ceil(2), |pairs| {
        let range = 2 * pairs.start..trees.len().min(2 * pairs.end);
        // SAFETY: the trees do not overlap, and none holds an ancestor of another's top.
        let placed = unsafe { walk.place::<true>(&trees[range]) };
        tally.lock().add(placed);
    });
}

impl Scratch {
    /// Fills `moved`, and returns whether anything may be in it.
    fn note_moves(
        &mut self,
        hierarchy: &Hierarchy,
        transforms: &Changes<Transform>,
        parents: &Changes<Parent>,
        interpolated: &Query<(Entity, &Transform, &Interpolated)>,
    ) -> bool {
        let is_replaced = self.hierarchy != *hierarchy.identity();
        if is_replaced {
            (self.hierarchy, self.listing) = (hierarchy.identity().clone(), Listing::default());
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
