//! Updates subtrees in parallel: from the cache where it has them, and otherwise depth first.
//!
//! The walk follows links and finds rows, and leaves the arithmetic to a batch at a time. Apart, both
//! loops fit in the registers, and a row that is not in the processor's cache does not hold up the walk.
#![expect(unsafe_code, reason = "threads write disjoint subtrees of the same columns")]

use std::cell::Cell;
use std::hint::cold_path;
use std::ptr::{null, null_mut};

use glam::Affine3A;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::cache::{Cache, Checked, Counts};
use super::dirty_roots::Subtrees;
use super::products::{Multiplier, Product, Row};
use crate::cpu::{prefetch, prefetch_ahead};
use crate::query::Nearby;
use crate::transform::hierarchy::NONE;
use crate::{GlobalTransform, Hierarchy, Interpolated, Parallel, Query, Transform};

/// With fewer subtrees than this, their roots are updated first and their children become the roots.
const ENOUGH_SUBTREES: usize = 64;
const MAX_SPLITS: usize = 8;
const BATCH: usize = 32;
const ROOTS_AHEAD: usize = 6;

#[derive(Default)]
pub(super) struct Updater {
    cache: Cache,
    /// Of the last frame in which anything moved.
    counts: Mutex<Counts>,
    parallel: Parallel,
}

impl Updater {
    /// Writes the `GlobalTransform` of everything in `subtrees`.
    pub fn update(&mut self, mut subtrees: Subtrees, rows: &mut Query<Row>, overstep: f32) {
        let (hierarchy, last, mut cache) =
            (subtrees.hierarchy(), std::mem::take(self.counts.get_mut()), None);
        if subtrees.roots().len().max(last.walked + last.cached) >= rows.len() / 8 {
            // When much moves, the change feed compares whole columns faster than single entities.
            // The cache relies on that, since it marks nothing.
            rows.mark_all();
            cache = self.cache.check(hierarchy, rows, last);
        }
        let walk = Walk { hierarchy, rows, cache, overstep };
        for _ in 0..MAX_SPLITS {
            if (1..ENOUGH_SUBTREES).contains(&subtrees.roots().len()) {
                // SAFETY: the subtrees do not overlap, and this borrows the rows mutably.
                unsafe { walk.update::<false>(subtrees.roots()) };
                subtrees.descend();
            }
        }
        // Cached subtrees are updated two at a time.
        let roots = subtrees.roots();
        self.parallel.for_each_range(roots.len().div_ceil(2), |pairs| {
            let roots = &roots[2 * pairs.start..roots.len().min(2 * pairs.end)];
            // SAFETY: as above, and each subtree is in one range.
            let counts = unsafe { walk.update::<true>(roots) };
            self.counts.lock().add(counts);
        });
    }
}

struct Walk<'a, 'q> {
    hierarchy: &'a Hierarchy,
    rows: &'a Query<'a, Row<'q>>,
    cache: Option<Checked<'a>>,
    overstep: f32,
}

impl<'a> Walk<'a, '_> {
    /// Updates `roots`, and with `DESCEND` everything below them.
    ///
    /// # Safety
    /// The subtrees do not overlap. No other thread works in them, or writes an ancestor.
    unsafe fn update<const DESCEND: bool>(&self, roots: &[u32]) -> Counts {
        let shown = [const { Cell::new(Transform::IDENTITY) }; BATCH];
        let (multiplier, overstep) = (&mut Multiplier::new(), self.overstep);
        let unused = Product { local: null(), parent: null(), world: null_mut() };
        let products = &mut [unused; BATCH];
        let mut batch = Batch { multiplier, products, shown: &shown, overstep, len: 0, done: 0 };
        // Roots and children are in different tables.
        let (mut root_rows, mut rows) = (Nearby::new(self.rows), Nearby::new(self.rows));
        let (nodes, mut later) = (&self.hierarchy.nodes[..], SmallVec::<[_; 64]>::new());
        let cache = self.cache.filter(|_| DESCEND);
        for (at, &root) in roots.iter().enumerate() {
            if let Some(&later) = roots.get(at + ROOTS_AHEAD) {
                self.prefetch_root(later);
            }
            // SAFETY: the root is in its tree, and nobody writes what is above it.
            let mut parent = unsafe { batch.add(root_rows.get(root), self.above(root)) };
            if !DESCEND || cache.is_some_and(|cache| cache.below(root).is_some()) {
                continue;
            }
            let mut id = self.hierarchy.node(root).first_child;
            loop {
                // `NONE` is past the end.
                while let Some(links) = nodes.get(id as usize) {
                    prefetch_ahead(links);
                    let node = *links;
                    // SAFETY: each entity of the tree is visited once, and after its parent.
                    let world = unsafe { batch.add(rows.get(id), parent) };
                    id = node.next;
                    if node.first_child != NONE {
                        if id != NONE {
                            later.push((parent, id));
                        }
                        (parent, id) = (world, node.first_child);
                    }
                }
                let Some(next) = later.pop() else { break };
                (parent, id) = next;
            }
        }
        // SAFETY: by the promises made to `add`.
        unsafe { batch.multiplier.multiply(&batch.products[..batch.len]) };
        let walked = (batch.done + batch.len).saturating_sub(roots.len());
        let Some(cache) = cache else { return Counts { walked, cached: 0 } };

        // Half of the cached subtrees run beside the other half, in the two halves of each vector.
        let (first, second) = roots.split_at(roots.len() / 2);
        let (mut first, mut second, mut cached) =
            (cache.products(first), cache.products(second), 0);
        let (mut a, mut b) = (first.next(), second.next());
        while let (Some(a_run), Some(b_run)) = (a, b) {
            let shared = a_run.len().min(b_run.len());
            // SAFETY: the addresses are checked, and within the caller's subtrees.
            unsafe { multiplier.multiply_both(&a_run[..shared], &b_run[..shared]) };
            cached += 2 * shared;
            a = Some(&a_run[shared..]).filter(|rest| !rest.is_empty()).or_else(|| first.next());
            b = Some(&b_run[shared..]).filter(|rest| !rest.is_empty()).or_else(|| second.next());
        }
        for run in a.into_iter().chain(first).chain(b).chain(second) {
            // SAFETY: as above.
            unsafe { multiplier.multiply(run) };
            cached += run.len();
        }
        Counts { walked, cached }
    }

    /// Roots lie far apart, so all that is looked up for one would miss the cache.
    #[inline(always)]
    fn prefetch_root(&self, id: u32) {
        self.rows.storage().meta().prefetch(id);
        prefetch(self.hierarchy.parents.as_ptr().wrapping_add(id as usize));
        match self.cache {
            Some(cache) => cache.prefetch(id),
            None => prefetch(self.hierarchy.nodes.as_ptr().wrapping_add(id as usize)),
        }
    }

    /// The world transform of the nearest ancestor that has one.
    #[inline(always)]
    fn above(&self, id: u32) -> &'a Affine3A {
        let global = |id| {
            // SAFETY: the query holds `GlobalTransform`, and no thread writes an ancestor of a root.
            unsafe { self.rows.peek::<GlobalTransform>(self.hierarchy.entities[id as usize]) }
        };
        match self.hierarchy.parent_id(id) {
            NONE => None,
            parent => self.hierarchy.self_and_ancestors(parent).find_map(global),
        }
        .map_or(&Affine3A::IDENTITY, |global| &global.0)
    }
}

struct Batch<'a> {
    multiplier: &'a mut Multiplier,
    products: &'a mut [Product; BATCH],
    /// The local transforms of those that are shown between two ticks.
    shown: &'a [Cell<Transform>; BATCH],
    overstep: f32,
    len: usize,
    /// The products of earlier batches.
    done: usize,
}

impl Batch<'_> {
    /// Returns where the entity's world transform will be. One with no `Transform` passes its
    /// parent's on.
    ///
    /// # Safety
    /// The item and `parent` outlive the walk, and nothing but these products writes them.
    #[inline(always)]
    unsafe fn add(&mut self, item: Option<Row>, parent: *const Affine3A) -> *const Affine3A {
        let Some((local, interpolated, global)) = item else { return parent };
        let (at, world) = (self.len % BATCH, &raw mut global.0);
        let mut product = Product { local, parent, world };
        // Neither branch is rare, but marking them so leaves the registers to the walk.
        if let Some(interpolated) = interpolated {
            cold_path();
            show(&self.shown[at], interpolated, local, self.overstep);
            product.local = self.shown[at].as_ptr();
        }
        self.products[at] = product;
        self.len += 1;
        if self.len == BATCH {
            cold_path();
            // SAFETY: by the caller's promise.
            unsafe { self.multiplier.multiply(self.products) };
            self.done += std::mem::take(&mut self.len);
        }
        world
    }
}

#[inline(never)]
fn show(shown: &Cell<Transform>, interpolated: &Interpolated, local: &Transform, overstep: f32) {
    shown.set(interpolated.shown(local, overstep));
}
