//! Writes `GlobalTransform` below whatever moved, and nowhere else.
//!
//! The moved entities with no moved ancestor are the tops of trees that do not overlap. Each tree
//! is walked depth first, with the parent's matrix in registers, and the trees run in parallel.

use glam::Affine3A;
use hecs::Entity;
use smallvec::SmallVec;

use super::hierarchy::NONE;
use super::{GlobalTransform, Hierarchy, Interpolated, Parent, Transform};
use crate::id_set::{IdSet, bits};
use crate::{Changes, Local, Parallel, Query, Res, Time};

/// With fewer trees than this, their tops are done first and their children become the trees.
const ENOUGH_TREES: usize = 64;
const MAX_SPLITS: usize = 8;

#[derive(Default)]
pub(super) struct Scratch {
    moved: IdSet,
    /// Shown between two ticks in the last frame, so they move in this one.
    lagging: Vec<u32>,
    /// Ancestors that are known to have no moved ancestor, so no path is climbed twice.
    still: IdSet,
    tops: IdSet,
    trees: Vec<u32>,
    split: Vec<u32>,
    find_tops: Parallel,
    walk_trees: Parallel,
}

type Placed<'a> = (&'a Transform, Option<&'a Interpolated>, &'a mut GlobalTransform);

pub(super) fn propagate_transforms(
    time: Res<Time>,
    hierarchy: Res<Hierarchy>,
    transforms: Changes<Transform>,
    parents: Changes<Parent>,
    interpolated: Query<(Entity, &Transform, &Interpolated)>,
    placed: Query<Placed>,
    mut scratch: Local<Scratch>,
) {
    if !scratch.note_moves(&transforms, &parents, &interpolated) {
        return;
    }
    scratch.find_trees(&hierarchy);
    // When much has moved, the change feed compares whole columns faster than single entities.
    if scratch.trees.len() >= placed.len() / 8 {
        placed.mark_all();
    }
    let walk = Walk {
        hierarchy: &hierarchy,
        transforms: &transforms,
        placed: &placed,
        overstep: time.overstep(),
    };
    let Scratch { trees, split, walk_trees, .. } = &mut *scratch;
    for _ in 0..MAX_SPLITS {
        if trees.len() < ENOUGH_TREES {
            for top in trees.drain(..) {
                // SAFETY: no other thread is placing anything.
                unsafe { walk.place(top, &walk.above(top)) };
                split.extend(hierarchy.child_ids(hierarchy.node(top).first_child));
            }
            std::mem::swap(trees, split);
        }
    }
    walk_trees.for_each_range(trees.len(), |range| {
        // SAFETY: the trees do not overlap, and none holds an ancestor of another's top.
        trees[range].iter().for_each(|&top| unsafe { walk.tree(top) });
    });
}

impl Scratch {
    /// Fills `moved`, and returns whether anything may be in it.
    fn note_moves(
        &mut self,
        transforms: &Changes<Transform>,
        parents: &Changes<Parent>,
        interpolated: &Query<(Entity, &Transform, &Interpolated)>,
    ) -> bool {
        let any = transforms.add_ids_to(&mut self.moved)
            | parents.add_ids_to(&mut self.moved)
            | !self.lagging.is_empty();
        self.lagging.drain(..).for_each(|id| self.moved.insert(id));
        for (entity, ..) in interpolated.iter().filter(|(_, current, shown)| shown.lags(current)) {
            self.lagging.push(entity.id());
            self.moved.insert(entity.id());
        }
        any || !self.lagging.is_empty()
    }

    fn find_trees(&mut self, hierarchy: &Hierarchy) {
        let Self { moved, still, tops, trees, .. } = self;
        tops.grow(moved.word_count() * 64);
        still.grow(hierarchy.id_limit());
        still.clear();
        let is_top = |id: u32| {
            let ancestors = || {
                hierarchy.lineage(hierarchy.node(id).parent).take_while(|&id| !still.contains(id))
            };
            let top = !ancestors().any(|ancestor| moved.contains(ancestor));
            if top {
                // A short path is cheaper to climb again than to share between threads.
                ancestors().skip(8).for_each(|ancestor| still.add(ancestor));
            }
            top
        };
        self.find_tops.for_each_range(moved.word_count(), |words| {
            for index in words {
                let found = bits(moved.word(index)).filter(|bit| is_top(index as u32 * 64 + bit));
                tops.set_word(index, found.fold(0, |word, bit| word | 1 << bit));
            }
        });
        moved.clear();
        trees.clear();
        tops.iter().for_each(|id| trees.push(id));
    }
}

struct Walk<'a, 'q> {
    hierarchy: &'a Hierarchy,
    transforms: &'a Changes<'a, Transform>,
    placed: &'a Query<'a, Placed<'q>>,
    overstep: f32,
}

impl Walk<'_, '_> {
    /// The world transform of the nearest ancestor that has one.
    #[inline(always)]
    fn above(&self, id: u32) -> Affine3A {
        let mut ancestors = self.hierarchy.lineage(self.hierarchy.node(id).parent);
        let global = |id| {
            // SAFETY: the query holds `GlobalTransform`, and no thread writes an ancestor of a top.
            unsafe { self.placed.peek::<GlobalTransform>(self.hierarchy.entity(id)) }
        };
        ancestors.find_map(global).map_or(Affine3A::IDENTITY, |global| global.0)
    }

    /// Returns the entity's world transform. One without a `Transform` passes its parent's on.
    ///
    /// # Safety
    /// No other thread places this entity or reads its `GlobalTransform`.
    #[inline(always)]
    unsafe fn place(&self, id: u32, parent: &Affine3A) -> Affine3A {
        // SAFETY: by the caller's promise.
        let found = self
            .transforms
            .by_id(id)
            .and_then(|(entity, _)| unsafe { self.placed.get_unchecked(entity) });
        let Some((local, interpolated, global)) = found else { return *parent };
        let world = match interpolated {
            None => *parent * local.to_affine(),
            Some(interpolated) => *parent * interpolated.shown(local, self.overstep).to_affine(),
        };
        global.0 = world;
        world
    }

    /// # Safety
    /// No other thread works in the tree below `top`, or writes an ancestor of it.
    unsafe fn tree(&self, top: u32) {
        // SAFETY: every id visited is in the tree.
        let place = |id, parent: &Affine3A| unsafe { self.place(id, parent) };
        let (mut id, mut parent) =
            (self.hierarchy.node(top).first_child, place(top, &self.above(top)));
        let mut later = SmallVec::<[(u32, Affine3A); 32]>::new();
        loop {
            while id != NONE {
                let (node, world) = (self.hierarchy.node(id), place(id, &parent));
                id = node.next;
                if node.first_child != NONE {
                    if id != NONE {
                        later.push((id, parent));
                    }
                    (id, parent) = (node.first_child, world);
                }
            }
            let Some(next) = later.pop() else { return };
            (id, parent) = next;
        }
    }
}
