//! The `Query` parameter: loops, and lookup by entity.

use std::marker::PhantomData;

use hecs::{Entity, QueryShared};

use super::data::access_of;
use super::tables::Tables;
use super::{QueryData, QueryFilter, QueryIter};
use crate::SystemParam;
use crate::system::access::{Access, Reason};
use crate::system::context::{Context, Setup};
use crate::system::param::Missing;
use crate::world::Storage;
use crate::world::columns::locate;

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
    pub(super) storage: &'a Storage,
    pub(super) state: &'a mut Tables<Q>,
    filter: PhantomData<fn() -> F>,
}

impl<Q: QueryData, F: QueryFilter> Query<'_, Q, F> {
    /// The number of matching entities.
    pub fn len(&self) -> usize {
        self.state.len()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.state.tables.is_empty()
    }

    /// Whether `entity` is alive and matches.
    pub fn contains(&self, entity: Entity) -> bool {
        locate(self.storage.world(), entity)
            .is_some_and(|(archetype, _)| self.state.by_archetype[archetype].is_some())
    }

    /// Every item of a read-only query. `for_each` is faster than a `for` loop on simple bodies.
    #[inline]
    pub fn iter(&self) -> QueryIter<'_, Q>
    where
        Q: QueryShared,
    {
        // SAFETY: the system holds the columns, and the items only read.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables, 0..self.len()) }
    }

    /// Every item.
    #[inline]
    pub fn iter_mut(&mut self) -> QueryIter<'_, Q> {
        self.mark_all();
        // SAFETY: the system holds the columns, and this borrows the query mutably.
        unsafe { QueryIter::new(self.storage.meta(), &self.state.tables, 0..self.len()) }
    }

    /// One entity's item in a read-only query, in constant time.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        // SAFETY: the items only read.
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

    /// One entity's item through a shared borrow.
    ///
    /// # Safety
    /// If `Q` writes, no other item of this entity is live while the result is.
    #[inline(always)]
    pub(super) unsafe fn get_unchecked(&self, entity: Entity) -> Option<Q::Item<'_>> {
        let (archetype, row) = locate(self.storage.world(), entity)?;
        let columns = self.state.by_archetype[archetype].as_ref()?;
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
        if !self.contains(entity) {
            return None;
        }
        // SAFETY: by the caller's promise.
        unsafe { self.storage.world().get_unchecked::<&T>(entity) }.ok()
    }

    /// Starts loading what a lookup of this id needs first.
    #[inline]
    pub(crate) fn prefetch_lookup(&self, id: u32) {
        self.storage.meta().prefetch(id);
    }

    /// It goes up whenever rows may have moved.
    pub(crate) fn storage_version(&self) -> u64 {
        self.storage.version()
    }

    /// Whether `entity` is alive, or was spawned by commands that have yet to be applied.
    pub(crate) fn is_alive_or_reserved(&self, entity: Entity) -> bool {
        self.storage.world().contains(entity)
    }

    /// Marks one entity as written, and returns whether its archetype's marks did not cover that.
    #[inline(always)]
    pub(super) fn mark(&self, archetype: usize, entity: Entity) -> bool {
        let mut needed = false;
        for marks in self.state.marks.iter().map(|&marks| &self.storage.marks()[marks]) {
            if !marks.archetypes.contains(archetype as u32) {
                marks.written.add(entity.id());
                needed = true;
            }
        }
        needed
    }

    #[inline]
    pub(crate) fn mark_all(&self) {
        for &marks in &self.state.marks {
            let archetypes = &self.storage.marks()[marks].archetypes;
            self.state.tables.iter().for_each(|table| archetypes.add(table.archetype));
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

pub struct QueryState<Q: QueryData> {
    tables: Tables<Q>,
    ignores_marker: bool,
}

impl<Q: QueryData + 'static, F: QueryFilter> SystemParam for Query<'_, Q, F> {
    type State = QueryState<Q>;
    type Item<'a> = Query<'a, Q, F>;

    fn init(setup: &mut Setup) -> QueryState<Q> {
        let mut access = access_of::<Q>();
        F::narrow(&mut access);
        setup.self_conflict = setup.self_conflict.or(access.aliased().map(Reason::Data));
        let ignores_marker = F::EVERYONE && !access.borrows.iter().any(|borrow| borrow.writes);
        setup.declare(Access::query(access));
        QueryState { tables: Tables::new(), ignores_marker }
    }

    #[inline]
    unsafe fn fetch<'a>(
        state: &'a mut QueryState<Q>,
        context: &Context<'a>,
    ) -> Result<Query<'a, Q, F>, Missing> {
        // SAFETY: `init` declared the world shared.
        let storage = unsafe { context.storage() };
        state.tables.refresh(storage, context.only.filter(|_| !state.ignores_marker), F::matches);
        Ok(Query { storage, state: &mut state.tables, filter: PhantomData })
    }
}
