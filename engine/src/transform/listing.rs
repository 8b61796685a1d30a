//! Keeps the matrix products of every tree in one flat list, so that placing a tree follows no link
//! and looks up no row.
//!
//! The list is depth first, so what lies below any entity is one range of it. It holds addresses,
//! which a spawn, a despawn or a new parent can outdate. Only the trees that hold such a change are
//! walked instead, until walking has cost enough to pay for listing everything again.

use std::ops::Range;

use glam::Affine3A;
use smallvec::SmallVec;

use super::Hierarchy;
use super::hierarchy::NONE;
use super::products::{Multiplier, Placed, Product};
use crate::Query;
use crate::id_set::IdSet;
use crate::prefetch::prefetch;
use crate::query::{Nearby, Placement, for_each_difference};

/// How many walks of the whole world pay for listing it, which one thread does alone.
const WALKS_FOR_A_LISTING: usize = 8;
/// That number doubles after each listing that was of little use, up to this many times.
const MAX_DOUBLINGS: u32 = 7;

#[derive(Default)]
pub(super) struct Listing {
    products: Vec<Product>,
    /// By id. It is empty for an entity with no `Transform`, or above an `Interpolated` one.
    below: Vec<Range<u32>>,
    /// The ids whose range is out of date.
    outdated: IdSet,
    /// The rows and the parents, as they were when the list was made.
    placement: Placement,
    parents: Vec<u32>,
    /// The versions of the storage and the hierarchy that `outdated` is for.
    checked: (u64, u64),
    /// Since the list was made.
    tally: Tally,
    doublings: u32,
}

/// How many entities were placed below the tops of their trees, in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub walked: usize,
    pub listed: usize,
}

impl Tally {
    pub fn add(&mut self, more: Self) {
        self.walked = self.walked.saturating_add(more.walked);
        self.listed = self.listed.saturating_add(more.listed);
    }
}

/// A listing that is true of the world while that is borrowed.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a>(&'a Listing);

impl<'a> Listed<'a> {
    /// Where the products that place everything below `id` are, if they are listed.
    #[inline]
    pub fn below(self, id: u32) -> Option<Range<u32>> {
        let range = self.0.below.get(id as usize)?;
        (!range.is_empty() && !self.0.outdated.contains(id)).then(|| range.clone())
    }

    /// Starts loading what [`below`](Self::below) reads.
    #[inline]
    pub fn prefetch(self, id: u32) {
        prefetch(self.0.below.as_ptr().wrapping_add(id as usize));
    }

    /// Places what is listed below `tops`, and returns how many entities that is.
    ///
    /// # Safety
    /// The trees do not overlap, their tops are placed, and no other thread works in them.
    pub unsafe fn place_below(self, tops: &[u32], multiplier: &mut Multiplier) -> usize {
        // Half of the trees run beside the other half.
        let (first, second) = tops.split_at(tops.len() / 2);
        let (mut first, mut second, mut count) = (self.runs(first), self.runs(second), 0);
        let (mut a, mut b) = (first.next(), second.next());
        while let (Some(a_run), Some(b_run)) = (a, b) {
            let shared = a_run.len().min(b_run.len());
            // SAFETY: the addresses are current, and within the caller's trees.
            unsafe { multiplier.multiply_both(&a_run[..shared], &b_run[..shared]) };
            count += 2 * shared;
            a = Some(&a_run[shared..]).filter(|rest| !rest.is_empty()).or_else(|| first.next());
            b = Some(&b_run[shared..]).filter(|rest| !rest.is_empty()).or_else(|| second.next());
        }
        for run in a.into_iter().chain(first).chain(b).chain(second) {
            // SAFETY: as above.
            unsafe { multiplier.multiply(run) };
            count += run.len();
        }
        count
    }

    /// The trees of neighbouring roots lie end to end, so even small ones make long runs.
    fn runs(self, tops: &[u32]) -> impl Iterator<Item = &'a [Product]> {
        let mut ranges = tops.iter().filter_map(move |&top| self.below(top)).peekable();
        std::iter::from_fn(move || {
            let mut run = ranges.next()?;
            while let Some(range) = ranges.next_if(|range| range.start == run.end) {
                run.end = range.end;
            }
            Some(&self.0.products[run.start as usize..run.end as usize])
        })
    }
}

impl Listing {
    /// Takes note of the `last` frame's work, and finds what is out of date or lists everything again.
    ///
    /// # Safety
    /// No item of `placed` is live.
    pub unsafe fn refresh<'a>(
        &'a mut self,
        hierarchy: &'a Hierarchy,
        placed: &'a Query<Placed>,
        last: Tally,
    ) -> Option<Listed<'a>> {
        self.tally.add(last);
        let versions = (placed.storage_version(), hierarchy.version());
        let world = hierarchy.nodes().len().max(placed.len());
        if self.tally.walked > world.saturating_mul(WALKS_FOR_A_LISTING << self.doublings) {
            let Tally { walked, listed } = std::mem::take(&mut self.tally);
            let wasted = !self.below.is_empty() && listed < walked;
            self.doublings = if wasted { MAX_DOUBLINGS.min(self.doublings + 1) } else { 0 };
            // SAFETY: by the caller's promise.
            unsafe { self.list(hierarchy, placed) };
        } else if self.products.is_empty() {
            return None;
        } else if self.checked != versions {
            // SAFETY: by the caller's promise.
            unsafe { self.find_outdated(hierarchy, placed) };
        }
        self.checked = versions;
        Some(Listed(self))
    }

    /// A range is good if every entity in it, and its top, has the row and the children that it had.
    unsafe fn find_outdated(&mut self, hierarchy: &Hierarchy, placed: &Query<Placed>) {
        self.outdated.clear();
        let mut outdate = |id| {
            for id in hierarchy.lineage(id) {
                if self.outdated.contains(id) {
                    break;
                }
                self.outdated.insert(id);
            }
        };
        // SAFETY: by the caller's promise.
        unsafe { self.placement.for_each_moved(placed, addresses, &mut outdate) };
        for_each_difference(&self.parents, hierarchy.parent_ids(), &mut outdate);
    }

    unsafe fn list(&mut self, hierarchy: &Hierarchy, placed: &Query<Placed>) {
        // SAFETY: by the caller's promise.
        unsafe { self.placement.record(placed, addresses) };
        hierarchy.parent_ids().clone_into(&mut self.parents);
        self.outdated.clear();
        self.products.clear();
        self.below.clear();
        self.below.resize(self.parents.len(), 0..0);
        let (mut rows, mut path) = (Nearby::new(placed), SmallVec::new());
        for root in (0..self.parents.len() as u32).filter(|&id| hierarchy.parent_id(id) == NONE) {
            if hierarchy.node(root).first_child != NONE {
                // SAFETY: by the caller's promise.
                unsafe { self.list_tree(hierarchy, &mut rows, &mut path, root) };
            }
        }
    }

    /// `path` holds the open entities, each with the world transform that its children start from,
    /// and whether that is its own.
    unsafe fn list_tree(
        &mut self,
        hierarchy: &Hierarchy,
        rows: &mut Nearby<Placed>,
        path: &mut SmallVec<[(u32, *const Affine3A, bool); 64]>,
        mut id: u32,
    ) {
        // What an `Interpolated` entity shows is in no column, so no range may hold its product.
        let mut interpolated_end = 0;
        loop {
            let parent = path.last().map_or(&Affine3A::IDENTITY as *const _, |open| open.1);
            // SAFETY: only this item is live.
            let (world, own) = match unsafe { rows.get(id) } {
                None => (parent, false),
                Some((local, interpolated, global)) => {
                    let world = &raw mut global.0;
                    if !path.is_empty() {
                        self.products.push(Product { local, parent, world });
                        if interpolated.is_some() {
                            interpolated_end = self.products.len() as u32;
                        }
                    }
                    (world.cast_const(), true)
                }
            };
            let end = self.products.len() as u32;
            self.below[id as usize] = end..end;
            path.push((id, world, own));
            id = hierarchy.node(id).first_child;
            while id == NONE {
                let Some((closed, _, own)) = path.pop() else { return };
                let range = &mut self.below[closed as usize];
                if own && interpolated_end <= range.start {
                    range.end = end;
                }
                id = hierarchy.node(closed).next;
            }
        }
    }
}

fn addresses((local, _, global): Placed) -> [usize; 2] {
    [std::ptr::from_ref(local).addr(), std::ptr::from_ref(global).addr()]
}
