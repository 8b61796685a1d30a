//! Values of which an app has one each, found by type.

use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

use ahash::AHashMap;

/// Any value that threads can share can be a resource.
pub trait Resource: Any + Send + Sync {}
impl<T: Any + Send + Sync> Resource for T {}

type Slot = UnsafeCell<Option<Box<dyn Any + Send + Sync>>>;

/// An app's resources. A system that takes `&mut Resources` runs with no other user of any.
pub struct Resources {
    /// A type keeps its slot for good, so that systems can hold the index.
    index: AHashMap<TypeId, usize>,
    slots: Vec<Slot>,
}

crate::opaque_debug!(Resources);

// SAFETY: the values are `Sync`, and are written through `&self` only by `slot_mut`, whose caller
// guarantees that nothing else uses that slot.
unsafe impl Sync for Resources {}

impl Resources {
    pub(crate) fn new() -> Self {
        Self { index: AHashMap::new(), slots: Vec::new() }
    }

    /// Adds `value`, and returns the one that it replaces.
    pub fn insert<T: Resource>(&mut self, value: T) -> Option<T> {
        let slot = self.slot_of::<T>();
        let old = self.slots[slot].get_mut().replace(Box::new(value))?;
        old.downcast().ok().map(|old| *old)
    }

    /// Takes the resource out.
    pub fn remove<T: Resource>(&mut self) -> Option<T> {
        let slot = *self.index.get(&TypeId::of::<T>())?;
        self.slots[slot].get_mut().take()?.downcast().ok().map(|old| *old)
    }

    /// The resource, if there is one.
    pub fn get<T: Resource>(&self) -> Option<&T> {
        // SAFETY: a safe `&Resources` exists only while no job holds a slot.
        unsafe { self.slot(*self.index.get(&TypeId::of::<T>())?) }
    }

    /// The resource, if there is one, to change.
    pub fn get_mut<T: Resource>(&mut self) -> Option<&mut T> {
        let slot = *self.index.get(&TypeId::of::<T>())?;
        self.slots[slot].get_mut().as_mut()?.downcast_mut()
    }

    /// The resource, made by `make` if there is none.
    pub fn get_or_insert_with<T: Resource>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        let slot = self.slot_of::<T>();
        let value = self.slots[slot].get_mut().get_or_insert_with(|| Box::new(make()));
        value.downcast_mut().expect("a slot holds the type that indexes it")
    }

    pub(crate) fn slot_of<T: Resource>(&mut self) -> usize {
        *self.index.entry(TypeId::of::<T>()).or_insert_with(|| {
            self.slots.push(Slot::default());
            self.slots.len() - 1
        })
    }

    pub(crate) fn has(&mut self, id: TypeId) -> bool {
        self.index.get(&id).is_some_and(|&slot| self.slots[slot].get_mut().is_some())
    }

    /// # Safety
    /// Nothing writes the slot while the result lives.
    #[inline]
    pub(crate) unsafe fn slot<T: Resource>(&self, slot: usize) -> Option<&T> {
        // SAFETY: the caller rules out a writer.
        unsafe { &*self.slots.get(slot)?.get() }.as_ref()?.downcast_ref()
    }

    /// # Safety
    /// Nothing else reads or writes the slot while the result lives.
    #[inline]
    #[expect(clippy::mut_from_ref)]
    pub(crate) unsafe fn slot_mut<T: Resource>(&self, slot: usize) -> Option<&mut T> {
        // SAFETY: the caller rules out any other user.
        unsafe { &mut *self.slots.get(slot)?.get() }.as_mut()?.downcast_mut()
    }
}
