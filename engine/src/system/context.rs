//! Lends the world and the resources to systems that run at the same time.
//!
//! When a system is added, each parameter adds its access to the system's [`Declaration`], and gets a
//! [`Grant`] for it. When the system runs it gets a [`Context`], which is proof that nothing else uses
//! what it declared. A context turns the system's own grants into references, and refuses any other.
//! So a parameter needs no `unsafe`: it can reach only what it declared, and only while that is its own.
//!
//! A context comes either from `&mut Shared`, which is safe, or from [`Concurrent`], for which the
//! job graph answers.
#![expect(unsafe_code, reason = "jobs borrow disjoint parts of one value")]

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ptr::NonNull;

use hecs::{Component, Entity};

use super::access::{Access, Borrow, Declaration, Use};
use crate::identity::Identity;
use crate::type_key::TypeKey;
use crate::world::columns::Reader;
use crate::world::{IdStream, Storage};
use crate::{Edit, Error, Resource, Resources, Time};

/// All that systems work on. While jobs run side by side, nobody has a reference to it.
pub(crate) struct Shared {
    pub storage: Storage,
    pub resources: Box<Resources>,
}

impl Shared {
    pub fn new() -> Self {
        Self { storage: Storage::new(), resources: Resources::boxed() }
    }

    /// Both parts, for changes that take effect at once.
    pub fn edit(&mut self) -> (Edit<'_>, &mut Resources) {
        self.storage.begin_exclusive();
        (Edit(&mut self.storage), &mut self.resources)
    }

    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        // SAFETY: while `self` is borrowed, no job runs.
        unsafe { Reader::new(self.storage.world()) }.get(entity)
    }

    /// A context for a system that runs alone.
    pub fn lend<'a>(&'a mut self, to: &'a Declaration, job: JobInfo<'a>) -> Context<'a> {
        // SAFETY: this is the only context of a `Concurrent` that nobody else sees.
        unsafe { self.concurrent().lend(to, job) }
    }

    pub fn concurrent(&mut self) -> Concurrent<'_> {
        self.storage.sync();
        Concurrent(self.into(), PhantomData)
    }
}

/// [`Shared`], while the jobs of a frame run.
#[derive(Clone, Copy)]
pub(crate) struct Concurrent<'a>(NonNull<Shared>, PhantomData<&'a mut Shared>);

// SAFETY: the callers of these methods keep conflicting users apart.
unsafe impl Sync for Concurrent<'_> where Shared: Send + Sync {}

impl<'a> Concurrent<'a> {
    /// # Safety
    /// While the result lives, nothing else has an access that conflicts with that of `to`.
    #[inline]
    pub unsafe fn lend(self, to: &'a Declaration, job: JobInfo<'a>) -> Context<'a> {
        assert!(to.self_conflict.is_none(), "a system that conflicts with itself never runs");
        Context { shared: self, declaration: to, job }
    }

    /// # Safety
    /// While the result lives, nothing else has any access.
    pub unsafe fn exclusive(mut self) -> &'a mut Shared {
        // SAFETY: by the caller's promise.
        unsafe { self.0.as_mut() }
    }
}

/// Proof that a system has declared the access `Kind`. It cannot be copied, and lasts in the state of
/// the parameter that asked for it.
pub struct Grant<Kind> {
    owner: Identity,
    kind: Kind,
}

/// The world's entities and archetypes, and the components of the queries declared with it.
pub struct SharedWorld;
pub struct ExclusiveWorld;
pub struct AllResources;
pub struct Everything;
/// The component `T` of every entity, to read.
pub struct ReadComponent<T>(PhantomData<fn() -> T>);
/// The resource `T`, by its slot.
pub struct ResourceSlot<T, const WRITES: bool>(usize, PhantomData<fn() -> T>);

impl Declaration {
    fn grant<Kind>(&mut self, access: Access, kind: Kind) -> Grant<Kind> {
        self.declare(access);
        Grant { owner: self.identity.clone(), kind }
    }

    pub fn shared_world(&mut self, mut query: Access) -> Grant<SharedWorld> {
        let written = query.borrows.iter().filter(|borrow| borrow.writes);
        self.uses.extend(written.map(|borrow| (Use::WritesComponent, borrow.data)));
        query.borrows.push(Borrow::world(false));
        self.grant(query, SharedWorld)
    }

    pub fn exclusive_world(&mut self) -> Grant<ExclusiveWorld> {
        self.uses.push((Use::WritesAll, Borrow::world(true).data));
        self.grant(Access::of(&[Borrow::world(true)]), ExclusiveWorld)
    }

    pub fn all_resources(&mut self) -> Grant<AllResources> {
        self.uses.push((Use::WritesAll, Borrow::resource_table(true).data));
        self.grant(Access::of(&[Borrow::resource_table(true)]), AllResources)
    }

    pub fn everything(&mut self) -> Grant<Everything> {
        self.replays = true;
        self.uses.push((Use::WritesAll, Borrow::world(true).data));
        self.grant(Access::of(&[Borrow::world(true), Borrow::resource_table(true)]), Everything)
    }

    pub fn read_component<T: Component>(&mut self) -> Grant<ReadComponent<T>> {
        let component = Borrow { data: TypeKey::of::<T>(), writes: false };
        self.grant(Access::of(&[Borrow::world(false), component]), ReadComponent(PhantomData))
    }

    pub fn resource<T: Resource, const WRITES: bool>(
        &mut self,
        resources: &mut Resources,
    ) -> Grant<ResourceSlot<T, WRITES>> {
        let access = Access::of(&[Borrow::resource_table(false), Borrow::resource::<T>(WRITES)]);
        self.grant(access, ResourceSlot(resources.slot_of::<T>(), PhantomData))
    }
}

/// Runs a set of systems again, on the entities with the component `only`.
pub(crate) trait Replayer: Sync {
    fn replay(
        &self,
        shared: &mut Shared,
        set: TypeId,
        only: TypeId,
        time: &Time,
    ) -> Result<(), Error>;

    /// Visits what the undoable systems keep from run to run, always in the same order.
    fn visit_state(&self, visit: &mut dyn FnMut(&mut dyn Any));
}

/// What a system is told about the job in which it runs.
#[derive(Clone, Copy)]
pub(crate) struct JobInfo<'a> {
    pub time: &'a Time,
    pub ids: IdStream,
    /// Queries match only archetypes with this component.
    pub only: Option<TypeId>,
    /// Whether a rollback may take this run back.
    pub is_undoable: bool,
    pub replayer: &'a dyn Replayer,
}

/// Proof that one system may use what it has declared.
///
/// No two grants of a function conflict, and a reference that writes borrows its grant mutably. Every
/// reference borrows the context, so none outlives the [`call`](Self::call) of its function.
pub struct Context<'a> {
    shared: Concurrent<'a>,
    declaration: &'a Declaration,
    pub(crate) job: JobInfo<'a>,
}

impl Context<'_> {
    /// Calls one function of the system. If that may change the world's structure, the storage is
    /// brought up to date before and after it.
    #[inline]
    pub(crate) fn call<T>(&mut self, function: impl FnOnce(&Self) -> T) -> T {
        if let Some(storage) = self.storage_if_exclusive() {
            storage.begin_exclusive();
            storage.sync();
        }
        let result = function(self);
        if let Some(storage) = self.storage_if_exclusive() {
            storage.sync();
        }
        result
    }

    #[inline]
    fn storage_if_exclusive(&mut self) -> Option<&mut Storage> {
        // SAFETY: the world is declared exclusive, and `&mut self` rules out what was given before.
        self.declaration.is_exclusive.then(|| unsafe { &mut (*self.shared.0.as_ptr()).storage })
    }

    #[inline]
    fn check<Kind>(&self, grant: &Grant<Kind>) -> *mut Shared {
        assert!(grant.owner == self.declaration.identity, "this grant is another system's");
        self.shared.0.as_ptr()
    }

    /// Others may be writing components, so it does not allow touching any.
    #[inline]
    pub(crate) fn storage(&self, grant: &Grant<SharedWorld>) -> &Storage {
        // SAFETY: the world is declared shared.
        unsafe { &(*self.check(grant)).storage }.synced()
    }

    #[inline]
    pub(crate) fn storage_mut<'g>(
        &'g self,
        grant: &'g mut Grant<ExclusiveWorld>,
    ) -> &'g mut Storage {
        // SAFETY: the world is declared exclusive.
        unsafe { &mut (*self.check(grant)).storage }
    }

    pub(crate) fn component<T: Component>(
        &self,
        grant: &Grant<ReadComponent<T>>,
    ) -> (&Storage, Reader<'_, T>) {
        // SAFETY: the world is declared shared, and every `T` as read.
        unsafe {
            let storage = (*self.check(grant)).storage.synced();
            (storage, Reader::new(storage.world()))
        }
    }

    #[inline]
    pub(crate) fn resource<T: Resource>(
        &self,
        grant: &Grant<ResourceSlot<T, false>>,
    ) -> Option<&T> {
        // SAFETY: the table is declared shared, and this slot as read.
        unsafe { (*self.check(grant)).resources.slot(grant.kind.0) }
    }

    #[inline]
    pub(crate) fn resource_mut<'g, T: Resource>(
        &'g self,
        grant: &'g mut Grant<ResourceSlot<T, true>>,
    ) -> Option<&'g mut T> {
        // SAFETY: the table is declared shared, and this slot as written.
        unsafe { (*self.check(grant)).resources.slot_mut(grant.kind.0) }
    }

    pub(crate) fn resources_mut<'g>(
        &'g self,
        grant: &'g mut Grant<AllResources>,
    ) -> &'g mut Resources {
        // SAFETY: the table is declared exclusive.
        unsafe { &mut (*self.check(grant)).resources }
    }

    pub(crate) fn everything<'g>(&'g self, grant: &'g mut Grant<Everything>) -> &'g mut Shared {
        // SAFETY: both parts are declared exclusive.
        unsafe { &mut *self.check(grant) }
    }
}
