//! Values of which an app has one each, found by type.
#![expect(unsafe_code, reason = "jobs borrow single slots of a shared table")]

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

use ahash::AHashMap;

use crate::rollback::Watch;
use crate::system::access::Use;

/// Any value that threads can share can be a resource.
pub trait Resource: Any + Send + Sync {}
impl<T: Any + Send + Sync> Resource for T {}

type Slot = UnsafeCell<Option<Box<dyn Any + Send + Sync>>>;

/// All that is in [`Resources`].
#[derive(Default)]
struct Table {
    /// A type keeps its slot for good, so that systems can hold the index.
    index: AHashMap<TypeId, usize>,
    slots: Vec<Slot>,
    /// It is there while a queued command is being journalled.
    watch: Option<Watch>,
}

// SAFETY: the values are `Sync`, and are written through `&self` only by `slot_mut`, whose caller
// guarantees that nothing else uses that slot.
unsafe impl Sync for Table {}

/// An app's resources. A system that takes `&mut Resources` runs with no other user of any.
///
/// A single resource can move to another app:
///
/// ```
/// # use hecaton::prelude::*;
/// # let (mut town, mut dungeon) = (App::new(), App::new());
/// std::mem::swap(town.resource_mut::<Clock>(), dungeon.resource_mut());
/// ```
///
/// All of them together cannot, because they include what the engine knows of this app's world and
/// systems. So the type has no size:
///
/// ```compile_fail,E0277
/// # use hecaton::prelude::*;
/// # let (mut town, mut dungeon) = (App::new(), App::new());
/// std::mem::swap(town.resources(), dungeon.resources());
/// ```
#[repr(C)]
pub struct Resources {
    table: Table,
    /// Safe code cannot move an unsized value. Systems' slots and the change feed rely on that.
    _unsized: [()],
}

crate::opaque_debug!(Resources);

impl Resources {
    pub(crate) fn boxed() -> Box<Self> {
        let table = Box::into_raw(Box::<Table>::default());
        // SAFETY: `Resources` is `repr(C)`, and with an empty tail it is a table and nothing else.
        unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(table, 0) as *mut Self) }
    }

    /// Adds `value`, and returns the one that it replaces.
    pub fn insert<T: Resource>(&mut self, value: T) -> Option<T> {
        self.note_write::<T>(true);
        let slot = self.slot_of::<T>();
        let old = self.table.slots[slot].get_mut().replace(Box::new(value))?;
        old.downcast().ok().map(|old| *old)
    }

    /// Takes the resource out.
    pub fn remove<T: Resource>(&mut self) -> Option<T> {
        self.note_write::<T>(false);
        let slot = *self.table.index.get(&TypeId::of::<T>())?;
        self.table.slots[slot].get_mut().take()?.downcast().ok().map(|old| *old)
    }

    /// Inserts or removes it.
    pub(crate) fn set<T: Resource>(&mut self, value: Option<T>) {
        match value {
            Some(value) => self.insert(value),
            None => self.remove(),
        };
    }

    /// The resource, if there is one.
    pub fn get<T: Resource>(&self) -> Option<&T> {
        // SAFETY: a safe `&Resources` exists only while no job holds a slot.
        unsafe { self.slot(*self.table.index.get(&TypeId::of::<T>())?) }
    }

    /// The resource, if there is one, to change.
    pub fn get_mut<T: Resource>(&mut self) -> Option<&mut T> {
        self.note_write::<T>(false);
        let slot = *self.table.index.get(&TypeId::of::<T>())?;
        self.table.slots[slot].get_mut().as_mut()?.downcast_mut()
    }

    /// The resource, made by `make` if there is none.
    pub fn get_or_insert_with<T: Resource>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        self.note_write::<T>(true);
        let slot = self.slot_of::<T>();
        let value = self.table.slots[slot].get_mut().get_or_insert_with(|| Box::new(make()));
        value.downcast_mut().expect("a slot holds the type that indexes it")
    }

    pub(crate) fn watch(&mut self) -> &mut Option<Watch> {
        &mut self.table.watch
    }

    /// Goes before `T` is written, if it is there or the caller `inserts` it.
    #[inline]
    fn note_write<T: Resource>(&mut self, inserts: bool) {
        if self.table.watch.is_some()
            && (inserts || self.get::<T>().is_some())
            && let Some(part) =
                self.watch().as_mut().and_then(|it| it.check::<T>(Use::WritesResource))
        {
            let undo = (part.copy_resource)(self);
            if let Some(watch) = self.watch() {
                watch.undos.push(undo);
            }
        }
    }

    /// # Safety
    /// Nothing writes the slot while the result lives.
    #[inline]
    pub(crate) unsafe fn slot<T: Resource>(&self, slot: usize) -> Option<&T> {
        // SAFETY: the caller rules out a writer.
        unsafe { &*self.table.slots.get(slot)?.get() }.as_ref()?.downcast_ref()
    }

    /// # Safety
    /// Nothing else reads or writes the slot while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref)]
    pub(crate) unsafe fn slot_mut<T: Resource>(&self, slot: usize) -> Option<&mut T> {
        // SAFETY: the caller rules out any other user.
        unsafe { &mut *self.table.slots.get(slot)?.get() }.as_mut()?.downcast_mut()
    }

    pub(crate) fn slot_of<T: Resource>(&mut self) -> usize {
        *self.table.index.entry(TypeId::of::<T>()).or_insert_with(|| {
            self.table.slots.push(Slot::default());
            self.table.slots.len() - 1
        })
    }

    pub(crate) fn has(&mut self, id: TypeId) -> bool {
        self.table.index.get(&id).is_some_and(|&slot| self.table.slots[slot].get_mut().is_some())
    }
}
