//! Places trees: from the listing where that has them, and otherwise by walking them depth first.
//!
//! The walk follows links and finds rows, and leaves the arithmetic to a batch at a time. Apart, both
//! loops fit in the registers, and a row that is not in cache does not hold up the walk.

use std::cell::Cell;
use std::hint::cold_path;
use std::ptr::{null, null_mut};

use glam::Affine3A;
use smallvec::SmallVec;

use super::hierarchy::NONE;
use super::listing::{Listed, Tally};
use super::products::{Multiplier, Placed, Product};
use super::{GlobalTransform, Hierarchy, Interpolated, Transform};
use crate::Query;
use crate::prefetch::{prefetch, prefetch_ahead};
use crate::query::Nearby;

const BATCH: usize = 32;
const TOPS_AHEAD: usize = 6;

pub(super) struct Walk<'a, 'q> {
    pub hierarchy: &'a Hierarchy,
    pub placed: &'a Query<'a, Placed<'q>>,
    pub listed: Option<Listed<'a>>,
    pub overstep: f32,
}

impl<'a, 'q> Walk<'a, 'q> {
    /// Places `tops`, and with `DESCEND` everything below them.
    ///
    /// # Safety
    /// The trees below `tops` do not overlap. No other thread works in them, or writes an ancestor.
    pub unsafe fn place<const DESCEND: bool>(&self, tops: &[u32]) -> Tally {
        let shown = [const { Cell::new(Transform::IDENTITY) }; BATCH];
        let (multiplier, overstep) = (&mut Multiplier::new(), self.overstep);
        let unused = Product { local: null(), parent: null(), world: null_mut() };
        let products = &mut [unused; BATCH];
        let mut batch = Batch { multiplier, products, shown: &shown, overstep, len: 0, done: 0 };
        // Roots and children are in different tables.
        let (mut top_rows, mut rows) = (Nearby::new(self.placed), Nearby::new(self.placed));
        let (nodes, mut later) = (self.hierarchy.nodes(), SmallVec::<[_; 64]>::new());
        let listed = self.listed.filter(|_| DESCEND);
        for (at, &top) in tops.iter().enumerate() {
            if let Some(&later) = tops.get(at + TOPS_AHEAD) {
                self.prefetch_top(later);
            }
            // SAFETY: the top is in its tree, and nobody writes what is above it.
            let mut parent = unsafe { batch.add(top_rows.get(top), self.above(top)) };
            if !DESCEND || listed.is_some_and(|listed| listed.below(top).is_some()) {
                continue;
            }
            let mut id = self.hierarchy.node(top).first_child;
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
        let walked = (batch.done + batch.len).saturating_sub(tops.len());
        // SAFETY: by the caller's promise, and the tops are placed.
        let listed = listed.map_or(0, |listed| unsafe { listed.place_below(tops, multiplier) });
        Tally { walked, listed }
    }

    /// Tops lie far apart, so all that is looked up for one would miss the cache.
    #[inline(always)]
    fn prefetch_top(&self, id: u32) {
        self.placed.prefetch_lookup(id);
        prefetch(self.hierarchy.parent_ids().as_ptr().wrapping_add(id as usize));
        match self.listed {
            Some(listed) => listed.prefetch(id),
            None => prefetch(self.hierarchy.nodes().as_ptr().wrapping_add(id as usize)),
        }
    }

    /// The world transform of the nearest ancestor that has one.
    #[inline(always)]
    fn above(&self, id: u32) -> &'a Affine3A {
        let global = |id| {
            // SAFETY: the query holds `GlobalTransform`, and no thread writes an ancestor of a top.
            unsafe { self.placed.peek::<GlobalTransform>(self.hierarchy.entity(id)) }
        };
        match self.hierarchy.parent_id(id) {
            NONE => None,
            parent => self.hierarchy.lineage(parent).find_map(global),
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
    unsafe fn add(&mut self, item: Option<Placed>, parent: *const Affine3A) -> *const Affine3A {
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
