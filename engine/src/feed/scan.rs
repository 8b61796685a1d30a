//! The job that compares marked components with their shadow copies.

use std::any::Any;
use std::hint::cold_path;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use hecs::{Archetype, Entity, World};
use parking_lot::Mutex;

use super::shadow::Shadow;
use super::{Alive, Removed, Tracked};
use crate::Parallel;
use crate::id_set::IdSet;
use crate::prefetch::prefetch;
use crate::system::context::Context;
use crate::system::function::{Failure, System};
use crate::world::columns::{Columns, Meta, Selection, column, locate};
use crate::world::{LastValue, Marks, Storage};

/// How far ahead a comparison of scattered entities starts loading.
const SCATTERED_AHEAD: usize = 12;

/// What one reader has not seen. Changes to one entity coalesce, so it is bounded by the world.
pub(super) struct Pending<T> {
    pub any: bool,
    pub added: IdSet,
    /// Includes `added`.
    pub changed: IdSet,
    pub removed: Vec<Removed<T>>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { any: false, added: IdSet::default(), changed: IdSet::default(), removed: Vec::new() }
    }
}

impl<T> Pending<T> {
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.any) {
            self.added.clear();
            self.changed.clear();
            self.removed.clear();
        }
    }
}

/// The resource behind `Changes<T>`.
pub(super) struct Feed<T> {
    pub shadow: Shadow<T>,
    readers: Vec<Arc<Mutex<Pending<T>>>>,
    /// What the scan that is running has found.
    found: Pending<T>,
    marks: usize,
    /// Still set if a component's `clone` or `eq` panicked in the last scan, which lost its marks.
    scanning: bool,
    /// Archetypes to compare, each with its place among the rows of them all.
    runs: Vec<(usize, Range<usize>)>,
    by_row: Parallel,
    by_id: Parallel,
}

/// `Alive` has no column: every entity counts as having it.
///
/// # Safety
/// Nothing writes `T` while the result lives.
unsafe fn values<T: Tracked>(archetype: &Archetype) -> Option<&[T]> {
    match (&Alive as &dyn Any).downcast_ref::<T>() {
        // SAFETY: the type has no size, so any aligned pointer is good for any length.
        Some(alive) => Some(unsafe { std::slice::from_raw_parts(alive, archetype.len() as usize) }),
        // SAFETY: the caller's promise is the same.
        None => unsafe { column(archetype) },
    }
}

/// The live entity with this id, and its `T`.
///
/// # Safety
/// As for [`values`].
#[inline]
unsafe fn value_at<T: Tracked>(storage: &Storage, id: u32) -> Option<(Entity, &T)> {
    let (world, entity) = (storage.world(), storage.entity_at(id)?);
    let value = match (&Alive as &dyn Any).downcast_ref::<T>() {
        Some(alive) => locate(world, entity).map(|_| alive),
        // SAFETY: the caller rules out writers.
        None => unsafe { world.get_unchecked::<&T>(entity) }.ok(),
    };
    value.map(|value| (entity, value))
}

/// [`value_at`] for a run of ids. Entities that are spawned together share an archetype, so it
/// remembers the last one's column.
struct Lookup<'a, T: Tracked> {
    storage: &'a Storage,
    archetype: usize,
    column: Option<Columns<&'static T>>,
}

impl<'a, T: Tracked> Lookup<'a, T> {
    fn new(storage: &'a Storage) -> Self {
        Self { storage, archetype: usize::MAX, column: None }
    }

    /// # Safety
    /// As for [`values`].
    #[inline]
    unsafe fn get(&mut self, id: u32) -> Option<(Entity, &'a T)> {
        let (world, entity) = (self.storage.world(), self.storage.entity_at(id)?);
        let (index, row) = locate(world, entity)?;
        if let Some(alive) = (&Alive as &dyn Any).downcast_ref::<T>() {
            return Some((entity, alive));
        }
        if self.archetype != index {
            let archetype = world.archetypes().nth(index)?;
            // SAFETY: the selection is made from this archetype.
            self.column = Selection::of(archetype).map(|found| unsafe { found.columns(archetype) });
            self.archetype = index;
        }
        // SAFETY: the storage is borrowed, hecs gave the row, and the caller rules out writers.
        Some((entity, unsafe { self.column.as_ref()?.row(Meta::UNUSED, row) }))
    }
}

impl<T: Tracked> Feed<T> {
    pub fn new(marks: usize) -> Self {
        Self {
            shadow: Shadow::new(),
            readers: Vec::new(),
            found: Pending::default(),
            marks,
            scanning: false,
            runs: Vec::new(),
            by_row: Parallel::default(),
            by_id: Parallel::default(),
        }
    }

    /// A new reader, to which everything that exists is new.
    pub fn subscribe(&mut self) -> Arc<Mutex<Pending<T>>> {
        let mut pending = Pending { any: true, ..Pending::default() };
        for id in self.shadow.ids() {
            pending.added.insert(id);
            pending.changed.insert(id);
        }
        self.readers.retain(|reader| Arc::strong_count(reader) > 1);
        self.readers.push(Arc::new(Mutex::new(pending)));
        self.readers[self.readers.len() - 1].clone()
    }

    /// # Safety
    /// Nothing writes `T` meanwhile.
    unsafe fn scan(&mut self, storage: &Storage) {
        let (marks, world) = (&storage.marks()[self.marks], storage.world());
        let Marks { archetypes, written, restructured, .. } = marks;
        let interrupted = std::mem::replace(&mut self.scanning, true);
        let everything = marks.everything.take() | interrupted;
        self.found.changed.grow(storage.meta().len());
        if marks.replaced.take() {
            self.forget_owners();
        }
        let mut reconciled = everything;
        // SAFETY: the caller's promise covers every call here. Presence is settled first, so the
        // comparisons that follow find a shadow for each value.
        unsafe {
            if everything {
                self.reconcile_owners(storage);
                (0..world.archetypes().len() as u32).for_each(|index| archetypes.add(index));
            }
            restructured.drain(|ids| {
                let mut lookup = Lookup::new(storage);
                ids.iter().for_each(|id| self.reconcile(&mut lookup, id));
                reconciled = true;
            });
            if reconciled {
                storage.last_values::<T>(self.marks).lock().clear();
            }
            archetypes.drain(|marked| self.compare_columns(world, marked));
            written.drain(|ids| self.compare_entities(storage, ids));
        }
        if interrupted {
            // A copy may have been updated without that being noted, so all count as changed.
            self.shadow.ids().for_each(|id| self.found.changed.insert(id));
            self.note_changes();
        }
        self.publish();
        self.scanning = false;
    }

    /// Reports every owner as despawned, although the new world may have an equal handle.
    #[cold]
    fn forget_owners(&mut self) {
        let owners = (0..self.shadow.id_limit() as u32).filter_map(|id| self.shadow.remove(id));
        let gone = |(entity, value)| Removed { entity, value, despawned: true, stale: true };
        self.found.removed.extend(owners.map(gone));
        self.found.any = true;
    }

    /// Finds who gained or lost a `T`, when anyone may have.
    unsafe fn reconcile_owners(&mut self, storage: &Storage) {
        let (world, mut lookup, mut present) = (storage.world(), Lookup::new(storage), 0);
        // SAFETY: the caller rules out writers, and ids in archetypes are alive.
        unsafe {
            for archetype in world.archetypes().filter(|archetype| values::<T>(archetype).is_some())
            {
                present += archetype.ids().len();
                for &id in archetype.ids() {
                    if self.shadow.owner(id) != Some(world.find_entity_from_id(id)) {
                        self.reconcile(&mut lookup, id);
                    }
                }
            }
            if present != self.shadow.count() {
                (0..self.shadow.id_limit() as u32).for_each(|id| self.reconcile(&mut lookup, id));
            }
        }
    }

    /// Brings one id up to date, whatever happened to it.
    unsafe fn reconcile(&mut self, lookup: &mut Lookup<T>, id: u32) {
        // SAFETY: the caller rules out writers.
        let (now, storage) = (unsafe { lookup.get(id) }, lookup.storage);
        if let Some((entity, value)) = now
            && self.shadow.owner(id) == Some(entity)
        {
            // SAFETY: the id has an owner, and this holds the shadow mutably.
            if update(unsafe { self.shadow.slots().get(id) }, value) {
                self.found.any = true;
                self.found.changed.insert(id);
            }
            return;
        }
        if let Some((entity, value)) = self.shadow.remove(id) {
            let last = storage.last_values::<T>(self.marks).lock().remove(&id);
            let (value, despawned, stale) = match last.filter(|last| last.entity == entity) {
                Some(LastValue { value, despawned, .. }) => (value, despawned, false),
                None => (value, locate(storage.world(), entity).is_none(), true),
            };
            self.found.any = true;
            self.found.removed.push(Removed { entity, value, despawned, stale });
        }
        if let Some((entity, value)) = now {
            self.shadow.insert(entity, value.clone());
            self.found.any = true;
            self.found.added.insert(id);
            self.found.changed.insert(id);
        }
    }

    unsafe fn compare_columns(&mut self, world: &World, marked: &IdSet) {
        let archetype =
            |index: usize| world.archetypes().nth(index).filter(|found| found.has::<T>());
        self.runs.clear();
        let mut end = 0;
        for index in marked.iter().map(|index| index as usize) {
            let len = archetype(index).map_or(0, |found| found.len() as usize);
            self.runs.push((index, end..end + len));
            end += len;
        }
        let Self { runs, shadow, found, .. } = self;
        self.by_row.for_each_range(end, |range| {
            let first = runs.partition_point(|(_, rows)| rows.end <= range.start);
            for (index, rows) in runs[first..].iter().take_while(|(_, rows)| rows.start < range.end)
            {
                let Some(archetype) = archetype(*index) else { continue };
                let part =
                    range.start.max(rows.start) - rows.start..range.end.min(rows.end) - rows.start;
                // SAFETY: the caller rules out writers.
                let values = unsafe { values::<T>(archetype) }.unwrap_or_default();
                let rows = archetype.ids()[part.clone()].iter().copied().zip(&values[part]);
                // SAFETY: each id is in one row, and each row is in one range.
                unsafe { compare(shadow, &found.changed, rows) };
            }
        });
        self.note_changes();
    }

    unsafe fn compare_entities(&mut self, storage: &Storage, ids: &IdSet) {
        let Self { shadow, found, .. } = self;
        self.by_id.for_each_range(ids.word_count(), |words| {
            let mut ahead = ids.iter_words(words.clone()).map(|id| {
                storage.meta().prefetch(id);
                prefetch(shadow.address(id));
                prefetch(shadow.address(id).wrapping_add(1).wrapping_byte_sub(1));
            });
            ahead.by_ref().take(SCATTERED_AHEAD).for_each(drop);
            let value = |id| {
                ahead.next();
                // SAFETY: the caller rules out writers.
                Some((id, unsafe { value_at::<T>(storage, id) }?.1))
            };
            // SAFETY: each id is in one word, and each word is in one range.
            unsafe { compare(shadow, &found.changed, ids.iter_words(words).filter_map(value)) };
        });
        self.note_changes();
    }

    fn note_changes(&mut self) {
        self.found.any = self.found.any || self.found.changed.iter().next().is_some();
    }

    fn publish(&mut self) {
        if !self.found.any {
            return;
        }
        self.readers.retain(|reader| Arc::strong_count(reader) > 1);
        for reader in &self.readers {
            let pending = &mut *reader.lock();
            pending.any = true;
            for removed in &self.found.removed {
                // A reader hears of the end only of what it saw begin.
                if !pending.added.contains(removed.entity.id()) {
                    pending.removed.push(removed.clone());
                }
                pending.added.remove(removed.entity.id());
                pending.changed.remove(removed.entity.id());
            }
            pending.added.union_with(&self.found.added);
            pending.changed.union_with(&self.found.changed);
        }
        self.found.clear();
    }
}

#[inline(always)]
fn update<T: Tracked>(shadow: &mut T, value: &T) -> bool {
    let differs = shadow != value;
    if differs {
        shadow.clone_from(value);
    }
    differs
}

/// # Safety
/// Each id has a shadow, which no other thread uses meanwhile.
#[inline(always)]
unsafe fn compare<'a, T: Tracked>(
    shadow: &Shadow<T>,
    changed: &IdSet,
    rows: impl Iterator<Item = (u32, &'a T)>,
) {
    // Neighbouring rows mostly have neighbouring ids, so one atomic write covers many.
    let (slots, mut index, mut word) = (shadow.slots(), 0, 0);
    rows.for_each(|(id, value)| {
        // SAFETY: by the caller's promise.
        if update(unsafe { slots.get(id) }, value) {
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

pub(super) struct Scan<T> {
    pub slot: usize,
    pub component: PhantomData<fn() -> T>,
}

impl<T: Tracked> System for Scan<T> {
    unsafe fn run(&mut self, context: &Context) -> Result<bool, Failure> {
        // SAFETY: a scan's access is to read `T` everywhere and to write its feed.
        unsafe {
            if let Some(feed) = context.resources().slot_mut::<Feed<T>>(self.slot) {
                feed.scan(context.storage());
            }
        }
        Ok(true)
    }
}
