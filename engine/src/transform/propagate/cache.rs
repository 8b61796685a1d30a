//! Keeps the products of every tree in one flat list, so that a tree can be updated without a walk.
//!
//! When most of the world moves in every frame, following links and finding rows is a third of the
//! work, and gives the same addresses each time. This list holds them depth first, so what lies below
//! any entity is one range of it. A spawn, a despawn or a new parent can outdate addresses. After such a
//! change, the rows and the parents are compared with those that were cached, and the ancestors of each
//! difference are marked. Their subtrees are walked instead, until the walks have cost enough to pay
//! for building the list again. Walked or cached, the arithmetic is the same, bit for bit.

use std::ops::Range;

use glam::Affine3A;
use smallvec::SmallVec;

use super::products::{Product, Row};
use crate::cpu::prefetch;
use crate::id_set::IdSet;
use crate::identity::Identity;
use crate::transform::hierarchy::NONE;
use crate::{Hierarchy, Query};

/// How many walks of the whole world pay for building the list, which one thread does alone.
const WALKS_FOR_A_BUILD: usize = 8;
/// That number doubles after each list that was of little use, up to this many times.
const MAX_DOUBLINGS: u32 = 7;

#[derive(Default)]
pub(super) struct Cache {
    products: Vec<Product>,
    /// By id. It is empty for an entity with no `Transform`, or above an `Interpolated` one.
    below: Vec<Range<u32>>,
    /// The ids whose range is out of date.
    outdated: IdSet,
    /// When the list was built: each archetype's first addresses and its ids, and each id's parent.
    tables: Vec<([usize; 2], Vec<u32>)>,
    parents: Vec<u32>,
    /// The storage's epoch and the hierarchy that the list is for.
    built_for: (u64, Identity),
    /// The versions of those two that `outdated` is for.
    checked: (u64, u64),
    since_build: Counts,
    doublings: u32,
}

/// How many entities were updated below dirty roots, in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub walked: usize,
    pub cached: usize,
}

impl Counts {
    pub fn add(&mut self, more: Self) {
        self.walked = self.walked.saturating_add(more.walked);
        self.cached = self.cached.saturating_add(more.cached);
    }
}

/// A cache that has been checked against the world in this run of the system.
#[derive(Clone, Copy)]
pub(super) struct Checked<'a>(&'a Cache);

impl<'a> Checked<'a> {
    /// Where the products of everything below `id` are, if they are cached.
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

    /// The cached products below `roots`. Neighbouring trees lie end to end, and come as one slice.
    pub fn products(self, roots: &[u32]) -> impl Iterator<Item = &'a [Product]> {
        let mut ranges = roots.iter().filter_map(move |&root| self.below(root)).peekable();
        std::iter::from_fn(move || {
            let mut run = ranges.next()?;
            while let Some(range) = ranges.next_if(|range| range.start == run.end) {
                run.end = range.end;
            }
            Some(&self.0.products[run.start as usize..run.end as usize])
        })
    }
}

impl Cache {
    /// Takes note of the `last` frame's work, and finds what is out of date or builds the list again.
    pub fn check(
        &mut self,
        hierarchy: &Hierarchy,
        rows: &mut Query<Row>,
        last: Counts,
    ) -> Option<Checked<'_>> {
        let (epoch, versions) =
            (rows.storage().epoch(), (rows.storage().version(), hierarchy.version));
        if self.built_for.0 != epoch || self.built_for.1 != hierarchy.identity {
            *self = Self { built_for: (epoch, hierarchy.identity.clone()), ..Self::default() };
        }
        self.since_build.add(last);
        let world = hierarchy.nodes.len().max(rows.len());
        if self.since_build.walked > world.saturating_mul(WALKS_FOR_A_BUILD << self.doublings) {
            let Counts { walked, cached } = std::mem::take(&mut self.since_build);
            let wasted = !self.below.is_empty() && cached < walked;
            self.doublings = if wasted { MAX_DOUBLINGS.min(self.doublings + 1) } else { 0 };
            self.build(hierarchy, rows);
        } else if self.products.is_empty() {
            return None;
        } else if self.checked != versions {
            self.find_outdated(hierarchy, rows);
        }
        self.checked = versions;
        Some(Checked(self))
    }

    /// A range is good if every entity in it, and its root, has the row and the children that it had.
    fn find_outdated(&mut self, hierarchy: &Hierarchy, rows: &mut Query<Row>) {
        self.outdated.clear();
        let mut outdate = |id| {
            for id in hierarchy.self_and_ancestors(id) {
                if self.outdated.contains(id) {
                    break;
                }
                self.outdated.insert(id);
            }
        };
        // Within an epoch, archetypes are only ever added.
        for (index, (addresses, ids)) in tables(rows).enumerate() {
            match self.tables.get(index) {
                Some((same, old)) if *same == addresses => {
                    for_each_difference(old, ids, &mut outdate)
                }
                old => old.iter().flat_map(|old| &old.1).chain(ids).copied().for_each(&mut outdate),
            }
        }
        for_each_difference(&self.parents, &hierarchy.parents, &mut outdate);
    }

    fn build(&mut self, hierarchy: &Hierarchy, rows: &mut Query<Row>) {
        self.tables.resize_with(rows.storage().world().archetypes().len(), Default::default);
        for (old, (addresses, ids)) in self.tables.iter_mut().zip(tables(rows)) {
            old.0 = addresses;
            ids.clone_into(&mut old.1);
        }
        hierarchy.parents.clone_into(&mut self.parents);
        self.outdated.clear();
        self.products.clear();
        self.below.clear();
        self.below.resize(self.parents.len(), 0..0);
        for root in (0..self.parents.len() as u32).filter(|&id| hierarchy.parent_id(id) == NONE) {
            if hierarchy.node(root).first_child != NONE {
                self.add_tree(hierarchy, rows, root);
            }
        }
    }

    fn add_tree(&mut self, hierarchy: &Hierarchy, rows: &mut Query<Row>, mut id: u32) {
        // The ancestors of `id`, each with the world transform that its children start from, and
        // whether that is its own.
        let mut path = SmallVec::<[(u32, *const Affine3A, bool); 64]>::new();
        // What an `Interpolated` entity shows is in no column, so no range may hold its product.
        let mut interpolated_end = 0;
        loop {
            let parent = path.last().map_or(&Affine3A::IDENTITY as *const _, |above| above.1);
            let (world, own) =
                match rows.storage().entity_at(id).and_then(|entity| rows.get_mut(entity)) {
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
                let Some((finished, _, own)) = path.pop() else { return };
                let range = &mut self.below[finished as usize];
                if own && interpolated_end <= range.start {
                    range.end = end;
                }
                id = hierarchy.node(finished).next;
            }
        }
    }
}

/// For each archetype, where its `Transform`s and `GlobalTransform`s begin, and its ids.
fn tables<'a>(rows: &'a mut Query<Row>) -> impl Iterator<Item = ([usize; 2], &'a [u32])> {
    rows.first_rows().map(|table| {
        let Some((ids, (local, _, global))) = table else { return Default::default() };
        ([std::ptr::from_ref(local).addr(), std::ptr::from_ref(global).addr()], ids)
    })
}

/// Calls `each` with the values on both sides wherever two lists differ, which is in few places.
fn for_each_difference(old: &[u32], new: &[u32], mut each: impl FnMut(u32)) {
    let shared = old.len().min(new.len());
    let blocks = old[..shared].chunks(256).zip(new[..shared].chunks(256));
    for (old, new) in blocks.filter(|(old, new)| old != new) {
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            each(old);
            each(new);
        }
    }
    old[shared..].iter().chain(&new[shared..]).copied().for_each(each);
}
