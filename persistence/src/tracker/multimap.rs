//! A map from an entity to an ordered set.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use ahash::AHashMap;
use hecaton::hecs::Entity;

pub(super) struct Multimap<V>(AHashMap<Entity, BTreeSet<V>>);

impl<V> Default for Multimap<V> {
    fn default() -> Self {
        Self(AHashMap::new())
    }
}

impl<V: Ord + Copy> Multimap<V> {
    pub fn insert(&mut self, key: Entity, value: V) {
        self.0.entry(key).or_default().insert(value);
    }

    pub fn remove(&mut self, key: Entity, value: V) {
        if let Entry::Occupied(mut values) = self.0.entry(key) {
            values.get_mut().remove(&value);
            if values.get().is_empty() {
                values.remove();
            }
        }
    }

    pub fn get(&self, key: Entity) -> impl Iterator<Item = V> {
        self.0.get(&key).into_iter().flatten().copied()
    }
}
