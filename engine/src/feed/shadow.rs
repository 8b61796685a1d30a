//! The shadow copy: the last seen value of one component for each entity, and its comparison.
#![expect(unsafe_code, reason = "threads update disjoint slots, of which some are uninitialised")]

use std::cell::UnsafeCell;
use std::hint::cold_path;
use std::mem::MaybeUninit;
use std::ops::Range;

use hecs::{Component, Entity};

use crate::Parallel;
use crate::cpu::prefetch;
use crate::id_set::IdSet;
use crate::world::Storage;
use crate::world::columns::Reader;

/// How far ahead a comparison of scattered entities starts loading.
const SCATTERED_AHEAD: usize = 12;

/// A component that the change feed can follow, by keeping a copy and comparing with it.
#[diagnostic::on_unimplemented(
    message = "changes to `{Self}` cannot be tracked",
    note = "add `#[derive(Clone, PartialEq)]` to it"
)]
pub trait Tracked: Component + Clone + PartialEq {}
impl<T: Component + Clone + PartialEq> Tracked for T {}

/// Indexed by entity id. Slots that were never filled are never touched, so a rare component costs little real memory.
pub(super) struct Shadow<T> {
    /// Who has a value at each id. A value is initialised exactly where this is `Some`.
    owners: Vec<Option<Entity>>,
    values: Box<[MaybeUninit<UnsafeCell<T>>]>,
    count: usize,
    /// Archetypes to compare, each with its place among the rows of them all.
    columns: Vec<(usize, Range<usize>)>,
    by_row: Parallel,
    by_id: Parallel,
}

// SAFETY: values are written through `&self` only in a comparison, which holds `&mut self`.
unsafe impl<T: Send + Sync> Sync for Shadow<T> {}

impl<T> Shadow<T> {
    pub fn new() -> Self {
        let (owners, columns, [by_row, by_id]) = Default::default();
        Self { owners, values: Box::new([]), count: 0, columns, by_row, by_id }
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
        // SAFETY: an id with an owner has a value, which nothing writes while this is shared.
        self.owner(id).map(|owner| (owner, unsafe { &*self.pointer(id) }))
    }

    #[inline]
    pub fn get_mut(&mut self, owner: Entity) -> Option<&mut T> {
        // SAFETY: an id with an owner has a value.
        (self.owner(owner.id()) == Some(owner)).then(|| unsafe { &mut *self.pointer(owner.id()) })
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

impl<T: Tracked> Shadow<T> {
    /// Updates the copies of all that is in the `archetypes`, and adds those that differed to `changed`.
    ///
    /// # Safety
    /// Every entity with a `T` has a copy. Checking that would add to the loop's memory traffic.
    pub unsafe fn compare_columns(
        &mut self,
        values: &Reader<T>,
        archetypes: &IdSet,
        changed: &IdSet,
    ) {
        let (mut by_row, mut end) = (std::mem::take(&mut self.by_row), 0);
        self.columns.clear();
        for index in archetypes.iter().map(|index| index as usize) {
            let len = values.column(index).map_or(0, |(ids, _)| ids.len());
            self.columns.push((index, end..end + len));
            end += len;
        }
        by_row.for_each_range(end, |range| {
            let first = self.columns.partition_point(|(_, rows)| rows.end <= range.start);
            for (index, rows) in
                self.columns[first..].iter().take_while(|(_, rows)| rows.start < range.end)
            {
                let (ids, column) = values.column(*index).unwrap_or_default();
                let part =
                    range.start.max(rows.start) - rows.start..range.end.min(rows.end) - rows.start;
                // SAFETY: by the caller's promise. Each id is in one row, and each row in one range.
                unsafe {
                    self.compare(ids[part.clone()].iter().copied().zip(&column[part]), changed)
                };
            }
        });
        self.by_row = by_row;
    }

    /// Like [`compare_columns`](Self::compare_columns), for the entities with these `ids`.
    ///
    /// # Safety
    /// Every entity with a `T` has a copy.
    pub unsafe fn compare_entities(
        &mut self,
        storage: &Storage,
        values: &Reader<T>,
        ids: &IdSet,
        changed: &IdSet,
    ) {
        let mut by_id = std::mem::take(&mut self.by_id);
        by_id.for_each_range(ids.word_count(), |words| {
            let mut ahead = ids.iter_words(words.clone()).map(|id| {
                let copy = self.values.as_ptr().wrapping_add(id as usize);
                storage.meta().prefetch(id);
                prefetch(copy);
                prefetch(copy.wrapping_add(1).wrapping_byte_sub(1));
            });
            ahead.by_ref().take(SCATTERED_AHEAD).for_each(drop);
            let value = |id| {
                ahead.next();
                Some((id, values.get(storage.entity_at(id)?)?))
            };
            // SAFETY: by the caller's promise. Each id is in one word, and each word in one range.
            unsafe { self.compare(ids.iter_words(words).filter_map(value), changed) };
        });
        self.by_id = by_id;
    }

    /// # Safety
    /// Each id has a copy, which no other thread uses meanwhile.
    #[inline(always)]
    unsafe fn compare<'a>(&self, rows: impl Iterator<Item = (u32, &'a T)>, changed: &IdSet) {
        // Neighbouring rows mostly have neighbouring ids, so one atomic write covers many.
        let (copies, mut index, mut word) = (&*self.values, 0, 0);
        rows.for_each(|(id, value)| {
            // SAFETY: by the caller's promise.
            let copy =
                unsafe { &mut *UnsafeCell::raw_get(copies.get_unchecked(id as usize).as_ptr()) };
            if update(copy, value) {
                if id / 64 != index {
                    cold_path();
                    changed.add_word(index as usize, word);
                    (index, word) = (id / 64, 0);
                }
                word |= 1 << (id % 64);
            }
        });
        changed.add_word(index as usize, word);
    }
}

/// Makes `copy` equal to `value`, and returns whether it differed.
#[inline(always)]
pub(super) fn update<T: Tracked>(copy: &mut T, value: &T) -> bool {
    let differs = copy != value;
    if differs {
        copy.clone_from(value);
    }
    differs
}

impl<T> Drop for Shadow<T> {
    fn drop(&mut self) {
        if std::mem::needs_drop::<T>() {
            (0..self.owners.len() as u32).for_each(|id| drop(self.remove(id)));
        }
    }
}
