//! Writes `GlobalTransform` below whatever moved, and nowhere else.
//!
//! The moved entities with no moved ancestor are the tops of trees that do not overlap. Each tree
//! is walked depth first, with the parent's matrix in registers, and the trees run in parallel.

use fearless_simd::{Level, dispatch};
use glam::Affine3A;
use hecs::Entity;
use smallvec::SmallVec;

use super::hierarchy::NONE;
use super::{GlobalTransform, Hierarchy, Interpolated, Parent, Transform};
use crate::id_set::{IdSet, bits};
use crate::query::Nearby;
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
                unsafe { walk.place(&mut Nearby::new(&placed), top, walk.above(top)) };
                split.extend(hierarchy.child_ids(hierarchy.node(top).first_child));
            }
            std::mem::swap(trees, split);
        }
    }
    // Newer instruction sets need fewer instructions for the same arithmetic, and give the same bits.
    let level = Level::new();
    walk_trees.for_each_range(trees.len(), |range| {
        // SAFETY: the trees do not overlap, and none holds an ancestor of another's top.
        dispatch!(level, _ => unsafe { walk.trees(&trees[range]) });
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
        still.grow(hierarchy.nodes().len());
        still.clear();
        let is_top = |id: u32| {
            let parent = hierarchy.node(id).parent;
            if parent == NONE || moved.contains(parent) {
                return parent == NONE;
            }
            let ancestors = || hierarchy.lineage(parent).take_while(|&id| !still.contains(id));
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

impl<'a, 'q> Walk<'a, 'q> {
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
    unsafe fn place(
        &self,
        rows: &mut Nearby<'a, Placed<'q>>,
        id: u32,
        parent: Affine3A,
    ) -> Affine3A {
        // SAFETY: by the caller's promise.
        let found = unsafe { rows.get(id, || self.transforms.by_id(id).map(|(entity, _)| entity)) };
        let Some((local, interpolated, global)) = found else { return parent };
        let shown;
        let world = parent
            * match interpolated {
                None => local,
                Some(interpolated) => {
                    shown = interpolated.shown(local, self.overstep);
                    &shown
                }
            }
            .to_affine();
        prefetch_later_row(local);
        prefetch_later_row(global);
        global.0 = world;
        world
    }

    /// # Safety
    /// No other thread works in the trees below `tops`, or writes an ancestor of them.
    #[inline(always)]
    unsafe fn trees(&self, tops: &[u32]) {
        let mut later = SmallVec::<[(u32, Affine3A); 32]>::new();
        // Roots and children are in different tables.
        let (mut top_rows, mut rows) = (Nearby::new(self.placed), Nearby::new(self.placed));
        for &top in tops {
            // SAFETY: the top is in its tree.
            let mut parent = unsafe { self.place(&mut top_rows, top, self.above(top)) };
            let mut id = self.hierarchy.node(top).first_child;
            loop {
                while id != NONE {
                    self.hierarchy
                        .nodes()
                        .get(id as usize)
                        .inspect(|node| prefetch_later_row(*node));
                    // SAFETY: every id visited is in the tree.
                    let (node, world) =
                        (self.hierarchy.node(id), unsafe { self.place(&mut rows, id, parent) });
                    id = node.next;
                    if node.first_child != NONE {
                        if id != NONE {
                            later.push((id, parent));
                        }
                        (id, parent) = (node.first_child, world);
                    }
                }
                let Some(next) = later.pop() else { break };
                (id, parent) = next;
            }
        }
    }
}

/// Trees are mostly spawned one after another, so a walk moves through a column roughly in order,
/// but not regularly enough for the processor to see that.
#[inline(always)]
fn prefetch_later_row<T>(_row: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_row).wrapping_add(64).cast());
    }
}
