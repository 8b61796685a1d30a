//! Copies of tracked components as they were removed, which the change feed then reports.

use std::any::Any;
use std::collections::hash_map::Entry;

use ahash::AHashMap;
use hecs::{Component, Entity, EntityBuilder};
use parking_lot::Mutex;

use super::columns::Row;

/// What every entity is. `Changes<Alive>` reports all spawns and despawns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alive;

pub(crate) struct LastValue<T> {
    pub entity: Entity,
    pub value: T,
    pub despawned: bool,
}

/// By entity id, so it is bounded by the world even if no scan empties it.
pub(crate) type LastValues<T> = Mutex<AHashMap<u32, LastValue<T>>>;

pub(crate) trait KeepLast: Any + Send + Sync {
    /// Copies the entity's component, if it has one, just before it goes.
    fn keep(&mut self, row: Row, despawned: bool);

    /// Adds a copy of the entity's component, if it has one, to `copies`.
    fn copy(&self, row: Row, copies: &mut EntityBuilder);
}

impl<T: Component + Clone> KeepLast for LastValues<T> {
    fn keep(&mut self, row: Row, despawned: bool) {
        // `Alive` has no column, and goes only with its entity.
        let value = match (&Alive as &dyn Any).downcast_ref::<T>() {
            Some(alive) => despawned.then_some(alive),
            None => row.get(),
        };
        let Some(value) = value else { return };
        let entity = row.entity;
        let last = || LastValue { entity, value: value.clone(), despawned };
        match self.get_mut().entry(entity.id()) {
            Entry::Vacant(slot) => _ = slot.insert(last()),
            Entry::Occupied(mut slot) if slot.get().entity == entity => _ = slot.insert(last()),
            // Of the entities that had this id since the last scan, the feed knows only the first.
            Entry::Occupied(_) => {}
        }
    }

    fn copy(&self, row: Row, copies: &mut EntityBuilder) {
        if let Some(value) = row.get::<T>() {
            copies.add(value.clone());
        }
    }
}
