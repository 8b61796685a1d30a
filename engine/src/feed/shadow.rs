//! The last seen value of one component, indexed by entity id.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use hecs::Entity;

/// Slots that were never filled are never touched, so a rare component costs little real memory.
pub(super) struct Shadow<T> {
    /// Who has a value at each id. A value is initialised exactly where this is `Some`.
    owners: Vec<Option<Entity>>,
    values: Box<[MaybeUninit<UnsafeCell<T>>]>,
    count: usize,
}

// SAFETY: values are written through `&self` only by `Slots`, whose user rules out other users.
unsafe impl<T: Send + Sync> Sync for Shadow<T> {}

impl<T> Shadow<T> {
    pub fn new() -> Self {
        Self { owners: Vec::new(), values: Box::new([]), count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// One more than the highest id that has had a value.
    pub fn id_limit(&self) -> usize {
        self.owners.len()
    }

    /// The ids that have a value.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.owners).filter_map(|(id, owner)| owner.map(|_| id))
    }

    #[inline]
    pub fn owner(&self, id: u32) -> Option<Entity> {
        *self.owners.get(id as usize)?
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<(Entity, &T)> {
        // SAFETY: an id with an owner has a value, and no `Slots` is in use while this is shared.
        self.owner(id).map(|owner| (owner, unsafe { &*self.pointer(id) }))
    }

    #[inline(always)]
    pub fn slots(&self) -> Slots<'_, T> {
        Slots(&self.values)
    }

    /// Where the value of `id` would be, for prefetching.
    #[inline(always)]
    pub fn address(&self, id: u32) -> *const T {
        self.values.as_ptr().wrapping_add(id as usize).cast()
    }

    #[inline(always)]
    fn pointer(&self, id: u32) -> *mut T {
        UnsafeCell::raw_get(self.values[id as usize].as_ptr())
    }

    pub fn insert(&mut self, owner: Entity, value: T) {
        let id = owner.id() as usize;
        self.remove(owner.id());
        if id >= self.values.len() {
            let mut larger = Box::new_uninit_slice((id + 1).next_power_of_two());
            for (id, _) in self.owners.iter().enumerate().filter(|(_, owner)| owner.is_some()) {
                larger[id] = std::mem::replace(&mut self.values[id], MaybeUninit::uninit());
            }
            self.values = larger;
        }
        if id >= self.owners.len() {
            self.owners.resize(id + 1, None);
        }
        self.values[id].write(UnsafeCell::new(value));
        self.owners[id] = Some(owner);
        self.count += 1;
    }

    pub fn remove(&mut self, id: u32) -> Option<(Entity, T)> {
        let owner = self.owners.get_mut(id as usize)?.take()?;
        self.count -= 1;
        // SAFETY: the id had an owner, so it has a value, which no one reads again.
        Some((owner, unsafe { self.pointer(id).read() }))
    }
}

/// The values, for writing. A loop keeps it in a register, where it would reload the `Shadow`.
pub(super) struct Slots<'a, T>(&'a [MaybeUninit<UnsafeCell<T>>]);

impl<'a, T> Slots<'a, T> {
    /// # Safety
    /// `id` has an owner, and nothing else uses its value while the result lives.
    #[inline(always)]
    pub unsafe fn get(&self, id: u32) -> &'a mut T {
        // SAFETY: by the caller's promise, and every owner's id is within the values.
        unsafe { &mut *UnsafeCell::raw_get(self.0.get_unchecked(id as usize).as_ptr()) }
    }
}

impl<T> Drop for Shadow<T> {
    fn drop(&mut self) {
        if std::mem::needs_drop::<T>() {
            (0..self.owners.len() as u32).for_each(|id| drop(self.remove(id)));
        }
    }
}
