//! Unchecked access to hecs's columns, through items that hecs hides.
//!
//! hecs checks borrows at run time, for each column. The job graph has already proved that jobs do
//! not conflict, so this path skips those checks and their atomic operations.
#![expect(unsafe_code, reason = "hecs's checks are skipped")]

use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr::NonNull;

use hecs::{
    Access, Archetype, Component, DynamicBundle, Entity, EntityBuilder, EntityMeta, Fetch, Query,
    TakenEntity, TypeInfo, World,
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

    /// The entity with this id in `world`, whose table this is. A dead id gives a handle that lookups
    /// reject.
    #[inline]
    pub fn entity_at(self, world: &World, id: u32) -> Option<Entity> {
        // SAFETY: the id is in hecs's table, and hecs checks that too.
        ((id as usize) < self.len()).then(|| unsafe { world.find_entity_from_id(id) })
    }

    /// Starts loading what a lookup of this id needs first.
    #[inline]
    pub fn prefetch(self, id: u32) {
        crate::cpu::prefetch(self.0.cast::<EntityMeta>().as_ptr().wrapping_add(id as usize));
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

/// Reads the component `T` of any entity, while others may be writing other components.
pub(crate) struct Reader<'a, T>(&'a World, PhantomData<&'a T>);

impl<'a, T: Component> Reader<'a, T> {
    /// # Safety
    /// Nothing writes a `T` of `world` during `'a`.
    #[inline]
    pub unsafe fn new(world: &'a World) -> Self {
        Self(world, PhantomData)
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&'a T> {
        // SAFETY: by the promise made to `new`.
        unsafe { self.0.get_unchecked::<&T>(entity) }.ok()
    }

    /// The ids and the values of an archetype, if it has any `T`.
    pub fn column(&self, archetype: usize) -> Option<(&'a [u32], &'a [T])> {
        let archetype = self.0.archetypes().nth(archetype).filter(|it| !it.is_empty())?;
        // hecs's own check passes, because jobs take no hecs borrows, and it is released at once.
        let values = archetype.get::<&T>()?;
        // SAFETY: the column lives as long as the archetype, and `new` was promised no writer.
        Some((archetype.ids(), unsafe {
            std::slice::from_raw_parts(values.as_ptr(), values.len())
        }))
    }
}

/// Calls `each` with every component that `Q` borrows, and whether it writes it.
pub(crate) fn for_each_borrow<Q: Query>(each: impl FnMut(TypeId, bool)) {
    Q::Fetch::for_each_borrow(each);
}

/// Ends a despawn. If a `drop` panics in hecs's own, the entity that takes the row keeps the index of
/// its old one. This way the components that were not reached leak, and the world stays whole.
pub(super) fn drop_components(entity: TakenEntity) {
    // SAFETY: `put` gives each component away once, with its type.
    unsafe { entity.put(|component, info| info.drop(component)) }
}

/// A live entity's components, for reading several at the cost of one lookup.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub entity: Entity,
    archetype: &'a Archetype,
    index: usize,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn of(world: &'a mut World, entity: Entity) -> Option<Self> {
        let (archetype, index) = locate(world, entity)?;
        Some(Self { entity, archetype: world.archetypes().nth(archetype)?, index })
    }

    #[inline]
    pub fn has(self, component: TypeId) -> bool {
        self.archetype.has_dynamic(component)
    }

    #[inline]
    pub fn get<T: Component>(self) -> Option<&'a T> {
        let column = self.archetype.component_types().position(|id| id == TypeId::of::<T>())?;
        // SAFETY: hecs selects a column by its place among the types, it gave the row, and the world
        // is borrowed mutably.
        Some(unsafe {
            Selection::<&T>(column).columns(self.archetype).row(Meta::UNUSED, self.index)
        })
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

/// One component that is being moved out of an entity.
struct Moved(*mut u8, TypeInfo);

// SAFETY: only `split` makes one, from a value that hecs has given up, and it is put once.
unsafe impl DynamicBundle for Moved {
    fn with_ids<T>(&self, with: impl FnOnce(&[TypeId]) -> T) -> T {
        with(&[self.1.id()])
    }

    fn type_info(&self) -> Vec<TypeInfo> {
        vec![self.1]
    }

    unsafe fn put(self, mut take: impl FnMut(*mut u8, TypeInfo)) {
        take(self.0, self.1);
    }
}

/// An entity's components, in two builders. The second has those of `types`.
pub(super) fn split(entity: TakenEntity, types: &[TypeId]) -> [EntityBuilder; 2] {
    let mut halves = [EntityBuilder::new(), EntityBuilder::new()];
    let take = |value, info: TypeInfo| {
        halves[usize::from(types.contains(&info.id()))].add_bundle(Moved(value, info));
    };
    // SAFETY: each value is moved into one of the builders.
    unsafe { entity.put(take) };
    halves
}
