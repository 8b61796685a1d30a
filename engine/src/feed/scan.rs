//! The job that brings the shadow copy of a component up to date, and publishes the differences.
//!
//! It has two steps. The first *reconciles* the entities that were spawned or despawned, or gained or
//! lost a component, after which exactly those that have a `T` have a copy. The second compares the
//! values that were handed out mutably with their copies, in parallel.

use std::any::Any;
use std::sync::Arc;

use hecs::Entity;
use parking_lot::Mutex;

use super::pending::{Pending, Removed};
use super::shadow::{Shadow, Tracked, update};
use crate::system::context::{Context, Grant, ReadComponent};
use crate::system::erased::{Missing, Setup};
use crate::world::columns::{Reader, locate};
use crate::world::{Alive, LastValue, Marks, Storage};
use crate::{ResMut, SystemParam};

const RECENT_COLUMNS: usize = 8;

/// The resource behind `Changes<T>`.
pub(super) struct Feed<T> {
    pub shadow: Shadow<T>,
    readers: Vec<Arc<Mutex<Pending<T>>>>,
    /// What the scan that is running has found.
    found: Pending<T>,
    /// The index of the component's marks in the storage.
    marks: usize,
    /// Still set if a component's `clone` or `eq` panicked in the last scan, which lost its marks.
    scanning: bool,
}

pub(super) fn scan<T: Tracked>(feed: Option<ResMut<Feed<T>>>, source: Source<T>) {
    if let Some(mut feed) = feed {
        feed.scan(source);
    }
}

/// The parameter through which a scan reads every `T` in the world.
pub(super) struct Source<'a, T> {
    storage: &'a Storage,
    values: Reader<'a, T>,
    /// The archetypes of recent lookups, with their columns. A burst of spawns has only a few.
    recent: [(usize, &'a [T]); RECENT_COLUMNS],
}

impl<T: Tracked> SystemParam for Source<'_, T> {
    type State = Grant<ReadComponent<T>>;
    type Item<'a> = Source<'a, T>;

    fn init(setup: &mut Setup) -> Self::State {
        setup.declaration.read_component()
    }

    fn fetch<'a>(
        grant: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Source<'a, T>, Missing> {
        let (storage, values) = context.component(grant);
        Ok(Source { storage, values, recent: [(usize::MAX, &[]); RECENT_COLUMNS] })
    }
}

impl<'a, T: Tracked> Source<'a, T> {
    /// The live entity with this id, and its `T`.
    #[inline]
    fn get(&mut self, id: u32) -> Option<(Entity, &'a T)> {
        let entity = self.storage.entity_at(id)?;
        let (archetype, row) = locate(self.storage.world(), entity)?;
        if let Some(alive) = alive() {
            return Some((entity, alive));
        }
        let recent = &mut self.recent[archetype % RECENT_COLUMNS];
        if recent.0 != archetype {
            *recent = (archetype, self.values.column(archetype).unwrap_or_default().1);
        }
        Some((entity, recent.1.get(row)?))
    }
}

/// `Some` if `T` is `Alive`, which has no column: every entity counts as having it.
fn alive<T: 'static>() -> Option<&'static T> {
    (&Alive as &dyn Any).downcast_ref()
}

impl<T: Tracked> Feed<T> {
    pub fn new(marks: usize) -> Self {
        let (shadow, found) = (Shadow::new(), Pending::default());
        Self { shadow, readers: Vec::new(), found, marks, scanning: false }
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

    #[expect(unsafe_code, reason = "the comparisons do not check that each value has a copy")]
    fn scan(&mut self, mut source: Source<T>) {
        let (storage, marks) = (source.storage, &source.storage.marks()[self.marks]);
        let Marks { archetypes, written, restructured, .. } = marks;
        let interrupted = std::mem::replace(&mut self.scanning, true);
        let everything = marks.everything.take() | interrupted;
        self.found.changed.grow(storage.meta().len());
        if marks.replaced.take() {
            self.remove_all();
        }
        if everything {
            self.reconcile_all(&mut source);
            (0..storage.world().archetypes().len() as u32).for_each(|index| archetypes.add(index));
        }
        let reconciled =
            restructured.drain(|ids| ids.iter().for_each(|id| self.reconcile(&mut source, id)));
        if everything || reconciled {
            storage.last_values::<T>(self.marks).lock().clear();
        }
        let Self { shadow, found, .. } = self;
        // SAFETY: every structural change left a mark and was reconciled, so each `T` has a copy.
        let compared = unsafe {
            archetypes
                .drain(|marked| shadow.compare_columns(&source.values, marked, &found.changed))
                | written.drain(|ids| {
                    shadow.compare_entities(storage, &source.values, ids, &found.changed)
                })
        };
        if interrupted {
            // A copy may have been updated without that being noted, so all count as changed.
            shadow.ids().for_each(|id| found.changed.insert(id));
        }
        found.any = found.any || (compared || interrupted) && found.changed.iter().next().is_some();
        self.publish();
        self.scanning = false;
    }

    /// Reports every entity of a replaced world as despawned. The new one may have an equal handle.
    #[cold]
    fn remove_all(&mut self) {
        let owners = (0..self.shadow.id_limit() as u32).filter_map(|id| self.shadow.remove(id));
        let gone = |(entity, value)| Removed { entity, value, despawned: true, stale: true };
        self.found.removed.extend(owners.map(gone));
        self.found.any = true;
    }

    /// Finds who gained or lost a `T`, when anyone may have.
    fn reconcile_all(&mut self, source: &mut Source<T>) {
        let (storage, mut present) = (source.storage, 0);
        for archetype in storage.world().archetypes() {
            if alive::<T>().is_some() || archetype.has::<T>() {
                present += archetype.ids().len();
                for &id in archetype.ids() {
                    if self.shadow.owner(id) != storage.entity_at(id) {
                        self.reconcile(source, id);
                    }
                }
            }
        }
        if present != self.shadow.count() {
            (0..self.shadow.id_limit() as u32).for_each(|id| self.reconcile(source, id));
        }
    }

    /// Brings one id up to date, whatever happened to it.
    fn reconcile(&mut self, source: &mut Source<T>, id: u32) {
        let (now, storage) = (source.get(id), source.storage);
        if let Some((entity, value)) = now
            && let Some(copy) = self.shadow.get_mut(entity)
        {
            if update(copy, value) {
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

    fn publish(&mut self) {
        if self.found.any {
            self.readers.retain(|reader| Arc::strong_count(reader) > 1);
            self.readers.iter().for_each(|reader| reader.lock().append(&self.found));
            self.found.clear();
        }
    }
}
