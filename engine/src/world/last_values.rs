//! Copies of tracked components as they were removed, which the change feed then reports.

use std::any::Any;

use ahash::AHashMap;
use hecs::{Component, Entity, World};
use parking_lot::Mutex;

pub(crate) struct LastValue<T> {
    pub entity: Entity,
    pub value: T,
    pub despawned: bool,
}

/// By entity id, so it is bounded by the world even if no scan empties it.
pub(crate) type LastValues<T> = Mutex<AHashMap<u32, LastValue<T>>>;

pub(crate) trait KeepLast: Any + Send + Sync {
    /// Copies the entity's component, if it has one, just before it goes.
    fn keep(&mut self, world: &mut World, entity: Entity, despawned: bool);
}

impl<T: Component + Clone> KeepLast for LastValues<T> {
    fn keep(&mut self, world: &mut World, entity: Entity, despawned: bool) {
        let Ok(value) = world.query_one_mut::<&T>(entity) else { return };
        let values = self.get_mut();
        // Of the entities that had this id since the last scan, the feed knows only the first.
        if values.get(&entity.id()).is_none_or(|first| first.entity == entity) {
            values.insert(entity.id(), LastValue { entity, value: value.clone(), despawned });
        }
    }
}
