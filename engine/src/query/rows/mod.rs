//! A query's rows, behind a safe interface.
//!
//! Three things make it safe. The system has declared the query's components, so no other job and no
//! other parameter uses these rows in a conflicting way. The cached column pointers are found again
//! whenever the storage's version has changed. And an item that can write borrows the [`Rows`] mutably.
#![expect(unsafe_code, reason = "items are made from cached column pointers")]

mod iter;
mod nearby;
mod tables;

use hecs::{Archetype, Entity, QueryShared};
pub use iter::QueryIter;
pub(crate) use nearby::Nearby;
use tables::Tables;

use super::data::access_of;
use super::{QueryData, QueryFilter};
use crate::system::context::{Context, Declaration, Grant, SharedWorld};
use crate::world::Storage;
use crate::world::columns::{Reader, locate};
use crate::{Gather, Parallel};

/// What a query keeps from one run of its system to the next.
pub struct RowsState<Q: QueryData> {
    grant: Grant<SharedWorld>,
    filter: fn(&Archetype) -> bool,
    /// Whether it matches all entities even when its system is limited to those with a marker.
    ignores_marker: bool,
    tables: Tables<Q>,
    parallel: Parallel,
}

impl<Q: QueryData> RowsState<Q> {
    pub(super) fn declare<F: QueryFilter>(declaration: &mut Declaration) -> Self {
        let mut access = access_of::<Q>();
        F::narrow(&mut access);
        let ignores_marker = F::EVERYONE && !access.borrows.iter().any(|borrow| borrow.writes);
        let (grant, parallel) = (declaration.shared_world(access), Parallel::default());
        Self { grant, filter: F::matches, ignores_marker, tables: Tables::new(), parallel }
    }

    #[inline]
    pub(super) fn borrow<'a>(&'a mut self, context: &'a Context) -> Rows<'a, Q> {
        let storage = context.storage(&self.grant);
        self.tables.refresh(
            storage,
            context.job.only.filter(|_| !self.ignores_marker),
            self.filter,
        );
        Rows { storage, state: self }
    }
}

/// The rows that a query matches, for one run of its system.
pub(crate) struct Rows<'a, Q: QueryData> {
    storage: &'a Storage,
    state: &'a mut RowsState<Q>,
}

impl<Q: QueryData> Rows<'_, Q> {
    #[inline]
    pub fn storage(&self) -> &Storage {
        self.storage
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.state.tables.len()
    }

    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        locate(self.storage.world(), entity)
            .is_some_and(|(archetype, _)| self.state.tables.by_archetype[archetype].is_some())
    }

    #[inline]
    pub fn iter(&self) -> QueryIter<'_, Q>
    where
        Q: QueryShared,
    {
        // SAFETY: the items only read.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables.list, 0..self.len()) }
    }

    #[inline]
    pub fn iter_mut(&mut self) -> QueryIter<'_, Q> {
        self.mark_all();
        // SAFETY: this borrows the rows mutably.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables.list, 0..self.len()) }
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        // SAFETY: the item only reads.
        unsafe { self.get_unchecked(entity) }
    }

    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<Q::Item<'_>> {
        // SAFETY: this borrows the rows mutably.
        unsafe { self.get_unchecked(entity) }
    }

    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Option<[Q::Item<'_>; N]> {
        let usable =
            |at: usize| self.contains(entities[at]) && !entities[..at].contains(&entities[at]);
        (0..N).all(usable).then(|| {
            // SAFETY: this borrows the rows mutably, and the entities differ.
            entities.map(|entity| unsafe { self.get_unchecked(entity) }.expect("it matches"))
        })
    }

    /// # Safety
    /// If `Q` writes, no other item of this entity is live while the result is.
    #[inline(always)]
    unsafe fn get_unchecked(&self, entity: Entity) -> Option<Q::Item<'_>> {
        let (archetype, row) = locate(self.storage.world(), entity)?;
        let columns = self.state.tables.by_archetype[archetype].as_ref()?;
        self.mark(archetype, entity);
        // SAFETY: the columns are current, hecs gave the row, and the caller rules out aliases.
        Some(unsafe { columns.row(self.storage.meta(), row) })
    }

    /// Reads one component of a matching entity, without marking or borrowing the rest of its item.
    ///
    /// # Safety
    /// `Q` borrows `T`, and nothing writes this entity's `T` while the result lives.
    #[inline]
    pub unsafe fn peek<T: hecs::Component>(&self, entity: Entity) -> Option<&T> {
        // SAFETY: by the caller's promise, and the reader is used for no other entity.
        self.contains(entity).then(|| unsafe { Reader::new(self.storage.world()) }.get(entity))?
    }

    /// For each archetype of the world, its ids and its first item, unless it is empty or does not match.
    pub fn first_rows(&mut self) -> impl Iterator<Item = Option<(&[u32], Q::Item<'_>)>> {
        self.mark_all();
        let tables = self.state.tables.by_archetype.iter().zip(self.storage.world().archetypes());
        tables.map(|(columns, archetype)| {
            // SAFETY: this borrows the rows mutably, and an archetype with columns has a row.
            Some((archetype.ids(), unsafe { columns.as_ref()?.row(self.storage.meta(), 0) }))
        })
    }

    pub fn par_batches(&mut self, batch: impl Fn(QueryIter<'_, Q>) + Sync) {
        self.mark_all();
        let (meta, RowsState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        parallel.for_each_range(tables.len(), |range| {
            // SAFETY: this borrows the rows mutably, and `Parallel`'s ranges do not overlap.
            batch(unsafe { QueryIter::new(meta, list, range) })
        });
    }

    pub fn par_gather<T: Send>(
        &mut self,
        gather: &mut Gather<T>,
        batch: impl Fn(QueryIter<'_, Q>, &mut Vec<T>) + Sync,
    ) {
        self.mark_all();
        let (meta, RowsState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        parallel.gather(tables.len(), gather, |range, out| {
            // SAFETY: as in `par_batches`.
            batch(unsafe { QueryIter::new(meta, list, range) }, out);
        });
    }

    pub fn par_reduce<T: Send>(
        &mut self,
        batch: impl Fn(QueryIter<'_, Q>) -> Option<T> + Sync,
        combine: impl Fn(T, T) -> T,
    ) -> Option<T> {
        self.mark_all();
        let (meta, RowsState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        // SAFETY: as in `par_batches`.
        parallel.reduce(
            tables.len(),
            |range| batch(unsafe { QueryIter::new(meta, list, range) }),
            combine,
        )
    }

    /// Marks one entity as written, and returns whether its archetype's marks did not cover that.
    #[inline(always)]
    fn mark(&self, archetype: usize, entity: Entity) -> bool {
        let mut needed = false;
        for marks in self.state.tables.marks.iter().map(|&marks| &self.storage.marks()[marks]) {
            if !marks.archetypes.contains(archetype as u32) {
                marks.written.add(entity.id());
                needed = true;
            }
        }
        needed
    }

    /// Marks every row as written.
    #[inline]
    pub fn mark_all(&self) {
        for &marks in &self.state.tables.marks {
            let archetypes = &self.storage.marks()[marks].archetypes;
            self.state.tables.list.iter().for_each(|table| archetypes.add(table.archetype));
        }
    }
}
