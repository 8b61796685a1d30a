//! The `Query` parameter: the components that a system touches, with loops and lookup by entity.
//!
//! Three things make it safe. The system has declared the query's components, so no other job and no
//! other parameter uses these rows in a conflicting way. The cached column pointers are found again
//! whenever the storage's version has changed. And an item that can write borrows the [`Query`] mutably.
#![expect(unsafe_code, reason = "items are made from cached column pointers")]

mod data;
mod filter;
mod iter;
mod nearby;
mod parallel;
mod tables;

use std::marker::PhantomData;

pub use data::QueryData;
pub use filter::{Either, Everyone, QueryFilter, With, Without};
use hecs::{Entity, QueryShared};
pub use iter::QueryIter;
pub(crate) use nearby::Nearby;
use tables::Tables;

use crate::system::context::{Context, Grant, SharedWorld};
use crate::system::erased::{Missing, Setup};
use crate::world::Storage;
use crate::world::columns::{Reader, locate};
use crate::{Parallel, SystemParam};

/// The components `Q` of every entity that has them and passes the filter `F`.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Player;
/// struct Target(Entity);
/// struct Speed(f32);
///
/// fn chase(
///     time: Res<Time>,
///     players: Query<&Transform, With<Player>>,
///     mut mobs: Query<(&mut Transform, &Target, Option<&Speed>), Without<Player>>,
/// ) {
///     for (transform, target, speed) in &mut mobs {
///         if let Some(player) = players.get(target.0) {
///             let reach = speed.map_or(1.0, |speed| speed.0) * time.delta_secs();
///             transform.translation = transform.translation.move_towards(player.translation, reach);
///         }
///     }
/// }
/// # App::new().run_once(chase).unwrap();
/// ```
pub struct Query<'a, Q: QueryData, F: QueryFilter = ()> {
    storage: &'a Storage,
    state: &'a mut QueryState<Q>,
    filter: PhantomData<fn() -> F>,
}

/// What a query keeps from one run of its system to the next.
pub struct QueryState<Q: QueryData> {
    grant: Grant<SharedWorld>,
    /// Whether it matches all entities even when its system is limited to those with a marker.
    ignores_marker: bool,
    tables: Tables<Q>,
    parallel: Parallel,
}

impl<Q: QueryData, F: QueryFilter> Query<'_, Q, F> {
    /// The number of matching entities.
    #[inline]
    pub fn len(&self) -> usize {
        self.state.tables.len()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `entity` is alive and matches.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        locate(self.storage.world(), entity)
            .is_some_and(|(archetype, _)| self.state.tables.by_archetype[archetype].is_some())
    }

    /// Every item of a read-only query. `for_each` is faster than a `for` loop on simple bodies.
    #[inline]
    pub fn iter(&self) -> QueryIter<'_, Q>
    where
        Q: QueryShared,
    {
        // SAFETY: the items only read.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables.list, 0..self.len()) }
    }

    /// Every item.
    #[inline]
    pub fn iter_mut(&mut self) -> QueryIter<'_, Q> {
        self.mark_all();
        // SAFETY: this borrows the query mutably.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables.list, 0..self.len()) }
    }

    /// One entity's item in a read-only query, in constant time.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        // SAFETY: the item only reads.
        unsafe { self.get_unchecked(entity) }
    }

    /// One entity's item, in constant time. The change feed then compares only that entity.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<Q::Item<'_>> {
        // SAFETY: this borrows the query mutably.
        unsafe { self.get_unchecked(entity) }
    }

    /// The items of several entities at once, if all match and no two are the same.
    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Option<[Q::Item<'_>; N]> {
        let usable =
            |at: usize| self.contains(entities[at]) && !entities[..at].contains(&entities[at]);
        (0..N).all(usable).then(|| {
            // SAFETY: this borrows the query mutably, and the entities differ.
            entities.map(|entity| unsafe { self.get_unchecked(entity) }.expect("it matches"))
        })
    }

    /// The item of a read-only query that matches exactly one entity.
    pub fn single(&self) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        self.iter().next().filter(|_| self.len() == 1)
    }

    /// The item of a query that matches exactly one entity.
    pub fn single_mut(&mut self) -> Option<Q::Item<'_>> {
        if self.len() == 1 { self.iter_mut().next() } else { None }
    }

    #[inline]
    pub(crate) fn storage(&self) -> &Storage {
        self.storage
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
    pub(crate) unsafe fn peek<T: hecs::Component>(&self, entity: Entity) -> Option<&T> {
        // SAFETY: by the caller's promise, and the reader is used for no other entity.
        self.contains(entity).then(|| unsafe { Reader::new(self.storage.world()) }.get(entity))?
    }

    /// For each archetype of the world, its ids and its first item, unless it is empty or does not match.
    pub(crate) fn first_rows(&mut self) -> impl Iterator<Item = Option<(&[u32], Q::Item<'_>)>> {
        self.mark_all();
        let tables = self.state.tables.by_archetype.iter().zip(self.storage.world().archetypes());
        tables.map(|(columns, archetype)| {
            // SAFETY: this borrows the query mutably, and an archetype with columns has a row.
            Some((archetype.ids(), unsafe { columns.as_ref()?.row(self.storage.meta(), 0) }))
        })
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
    pub(crate) fn mark_all(&self) {
        for &marks in &self.state.tables.marks {
            let archetypes = &self.storage.marks()[marks].archetypes;
            self.state.tables.list.iter().for_each(|table| archetypes.add(table.archetype));
        }
    }
}

impl<'q, Q: QueryData + QueryShared, F: QueryFilter> IntoIterator for &'q Query<'_, Q, F> {
    type Item = Q::Item<'q>;
    type IntoIter = QueryIter<'q, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, Q: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, Q, F> {
    type Item = Q::Item<'q>;
    type IntoIter = QueryIter<'q, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<Q: QueryData + 'static, F: QueryFilter> SystemParam for Query<'_, Q, F> {
    type State = QueryState<Q>;
    type Item<'a> = Query<'a, Q, F>;

    fn init(setup: &mut Setup) -> QueryState<Q> {
        let mut access = data::access_of::<Q>();
        F::narrow(&mut access);
        let ignores_marker = F::EVERYONE && !access.borrows.iter().any(|borrow| borrow.writes);
        let grant = setup.declaration.shared_world(access);
        QueryState { grant, ignores_marker, tables: Tables::new(), parallel: Parallel::default() }
    }

    #[inline]
    fn fetch<'a>(
        state: &'a mut QueryState<Q>,
        context: &'a Context,
    ) -> Result<Query<'a, Q, F>, Missing> {
        let storage = context.storage(&state.grant);
        let only = context.job.only.filter(|_| !state.ignores_marker);
        state.tables.refresh(storage, only, F::matches);
        Ok(Query { storage, state, filter: PhantomData })
    }
}
