//! What a parameter is given: once when its system is added, and each time that it runs.

use std::any::TypeId;
use std::cell::UnsafeCell;

use super::access::{Access, Reason};
use super::function::System;
use crate::resources::Table;
use crate::schedule::Registry;
use crate::type_key::TypeKey;
use crate::world::{Lane, Storage};
use crate::{Resources, Time};

/// The state that jobs share. Each reaches only what its access declares.
pub(crate) struct Shared {
    pub storage: UnsafeCell<Storage>,
    resources: UnsafeCell<Table>,
}

impl Shared {
    pub fn new() -> Self {
        Self { storage: UnsafeCell::new(Storage::new()), resources: UnsafeCell::default() }
    }

    pub fn parts(&mut self) -> (&mut Storage, &mut Resources) {
        (self.storage.get_mut(), self.resources.get_mut().resources_mut())
    }

    #[inline]
    pub fn resources_mut(&mut self) -> &mut Resources {
        self.resources.get_mut().resources_mut()
    }

    /// # Safety
    /// No `&mut Resources` is live while the result is.
    #[inline]
    pub unsafe fn resources(&self) -> &Resources {
        // SAFETY: by the caller's promise.
        unsafe { &*self.resources.get() }.resources()
    }
}

// SAFETY: both parts are `Send + Sync`, and the job graph keeps conflicting users apart.
unsafe impl Sync for Shared {}

pub(crate) type NewScans = Vec<(TypeKey, Access, Box<dyn System>)>;

pub struct Setup<'a> {
    pub(crate) storage: &'a mut Storage,
    pub(crate) resources: &'a mut Resources,
    /// The scans of components that became tracked.
    pub(crate) scans: &'a mut NewScans,
    pub(crate) access: Access,
    pub(crate) self_conflict: Option<Reason>,
}

impl Setup<'_> {
    /// Adds one parameter's access to the system's.
    pub(crate) fn declare(&mut self, access: Access) {
        self.self_conflict = self.self_conflict.or_else(|| self.access.conflict(&access));
        self.access.merge(access);
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) shared: &'a Shared,
    pub(crate) registry: &'a Registry,
    pub(crate) time: &'a Time,
    pub(crate) lane: Lane,
    /// Queries match only archetypes with this component.
    pub(crate) only: Option<TypeId>,
}

impl<'a> Context<'a> {
    /// # Safety
    /// The job holds the world, and no `&mut Storage` is live.
    #[inline]
    pub(crate) unsafe fn storage(&self) -> &'a Storage {
        // SAFETY: by the caller's hold.
        unsafe { &*self.shared.storage.get() }
    }

    /// # Safety
    /// The job holds the world exclusively, and no other reference to the storage is live.
    #[inline]
    pub(crate) unsafe fn storage_mut(&self) -> &'a mut Storage {
        // SAFETY: by the caller's hold.
        unsafe { &mut *self.shared.storage.get() }
    }

    /// # Safety
    /// The job holds the table of resources, and no `&mut Resources` is live.
    #[inline]
    pub(crate) unsafe fn resources(&self) -> &'a Resources {
        // SAFETY: by the caller's hold.
        unsafe { self.shared.resources() }
    }

    /// # Safety
    /// The job holds the table exclusively, and no other reference into it is live.
    #[inline]
    pub(crate) unsafe fn resources_mut(&self) -> &'a mut Resources {
        // SAFETY: by the caller's hold.
        unsafe { &mut *self.shared.resources.get() }.resources_mut()
    }
}
