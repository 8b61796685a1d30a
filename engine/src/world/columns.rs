//! Unchecked access to hecs's columns. Every use of an item that hecs hides is in this file.
//!
//! hecs checks borrows at run time, for each column. The job graph has already proved that jobs do
//! not conflict, so this path skips those checks and their atomic operations.

use std::any::TypeId;
use std::ptr::NonNull;

use hecs::{
    Access, Archetype, Component, DynamicBundle, Entity, EntityMeta, Fetch, Query, TypeIdMap, World,
};

/// hecs's table of entity generations and locations.
#[derive(Clone, Copy)]
pub(crate) struct Meta(NonNull<[EntityMeta]>);

// SAFETY: it is only read, and only while the world is shared.
unsafe impl Send for Meta {}
// SAFETY: as for `Send`.
unsafe impl Sync for Meta {}

impl Meta {
    /// For a query that does not ask for its `Entity`.
    pub const UNUSED: Self = Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0));

    /// Valid until the next structural change. Empty for a world with no entity.
    pub fn of(world: &World) -> Self {
        let found = world.iter().next().and_then(|any| probe(world, any.entity()));
        found.map_or(Self::UNUSED, |found| found.meta)
    }

    /// One more than the highest id of a live entity, at least.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Starts loading what a lookup of this id needs first.
    #[inline]
    pub fn prefetch(self, id: u32) {
        crate::prefetch::prefetch(self.0.cast::<EntityMeta>().as_ptr().wrapping_add(id as usize));
    }
}

/// Which columns of one archetype `Q` uses. It stays true for as long as the archetype exists.
pub(crate) struct Selection<Q: Query>(<Q::Fetch as Fetch>::State);

impl<Q: Query> Selection<Q> {
    pub fn of(archetype: &Archetype) -> Option<Self> {
        Q::Fetch::prepare(archetype).map(Self)
    }

    /// # Safety
    /// `archetype` has the same components as the one that this was made from.
    pub unsafe fn columns(&self, archetype: &Archetype) -> Columns<Q> {
        Columns(Q::Fetch::execute(archetype, self.0))
    }
}

/// Pointers to the columns that `Q` uses in one archetype, valid until the next structural change.
pub(crate) struct Columns<Q: Query>(Q::Fetch);

// SAFETY: components are `Send + Sync`, and callers of `row` answer for aliasing.
unsafe impl<Q: Query> Send for Columns<Q> {}
// SAFETY: as for `Send`.
unsafe impl<Q: Query> Sync for Columns<Q> {}

impl<Q: Query> Clone for Columns<Q> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Q: Query> Columns<Q> {
    pub fn dangling() -> Self {
        Self(Q::Fetch::dangling())
    }

    /// # Safety
    /// These columns and `meta` are current, `row` is in the archetype, and nothing else uses the
    /// row in a way that conflicts with `Q` during `'a`.
    #[inline(always)]
    pub unsafe fn row<'a>(&self, meta: Meta, row: usize) -> Q::Item<'a> {
        // SAFETY: the caller's promises are hecs's requirements.
        unsafe { Q::get(meta.0.as_ref(), &self.0, row) }
    }
}

/// The archetype's `T` column.
///
/// # Safety
/// Nothing writes the column while the result lives.
pub(crate) unsafe fn column<T: Component>(archetype: &Archetype) -> Option<&[T]> {
    // hecs's own check passes, because jobs take no hecs borrows, and it is released at once.
    let borrowed = archetype.get::<&T>()?;
    // SAFETY: the column lives as long as the archetype, and the caller rules out writers.
    Some(unsafe { std::slice::from_raw_parts(borrowed.as_ptr(), borrowed.len()) })
}

/// Calls `each` with every component that `Q` borrows, and whether it writes it.
pub(crate) fn for_each_borrow<Q: Query>(each: impl FnMut(TypeId, bool)) {
    Q::Fetch::for_each_borrow(each);
}

/// The types of bundle that are known to have no component twice.
#[derive(Default)]
pub(crate) struct DistinctBundles(TypeIdMap<()>);

impl DistinctBundles {
    /// hecs panics at such a bundle too, unless the entity has that component: then it drops it twice.
    #[inline]
    pub fn assert<B: DynamicBundle>(&mut self, bundle: &B) {
        // A bundle with no key comes from a builder, which keeps one of each.
        let Some(key) = bundle.key().filter(|key| !self.0.contains_key(key)) else { return };
        let is_distinct = bundle.with_ids(|ids| ids.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(is_distinct, "{} has a component twice: remove one", std::any::type_name::<B>());
        self.0.insert(key, ());
    }
}

/// The index of a live entity's archetype, and its row there.
#[inline(always)]
pub(crate) fn locate(world: &World, entity: Entity) -> Option<(usize, usize)> {
    let found = probe(world, entity)?;
    // Archetypes lie in one slice, and the first always exists.
    let first = std::ptr::from_ref(world.archetypes().next()?).addr();
    Some(((found.archetype - first) / size_of::<Archetype>(), found.row))
}

#[inline(always)]
fn probe(world: &World, entity: Entity) -> Option<Probe> {
    // An entity that is only reserved has no row yet.
    world.query_one::<Probe>(entity).get().ok().filter(|found| found.row != u32::MAX as usize)
}

/// A query that borrows nothing and returns what hecs passes to it.
struct Probe {
    archetype: usize,
    row: usize,
    meta: Meta,
}

impl Query for Probe {
    type Item<'a> = Self;
    type Fetch = ArchetypeAddress;

    #[inline(always)]
    unsafe fn get<'a>(meta: &[EntityMeta], fetch: &ArchetypeAddress, row: usize) -> Self::Item<'a> {
        Self { archetype: fetch.0, row, meta: Meta(meta.into()) }
    }
}

#[derive(Clone)]
struct ArchetypeAddress(usize);

// SAFETY: it borrows no column, and says so.
unsafe impl Fetch for ArchetypeAddress {
    type State = ();

    fn dangling() -> Self {
        Self(0)
    }

    fn access(_: &Archetype) -> Option<Access> {
        Some(Access::Iterate)
    }

    #[inline(always)]
    fn borrow(_: &Archetype, (): ()) {}

    #[inline(always)]
    fn prepare(_: &Archetype) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn execute(archetype: &Archetype, (): ()) -> Self {
        Self(std::ptr::from_ref(archetype).addr())
    }

    #[inline(always)]
    fn release(_: &Archetype, (): ()) {}

    fn for_each_borrow(_: impl FnMut(TypeId, bool)) {}
}
