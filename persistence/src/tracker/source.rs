//! Reading an entity's components, whether it is alive or was despawned in this round.

use ahash::AHashMap;
use hecaton::hecs::{Component, Entity};
use hecaton::{Edit, Tombstone};

/// The saved entities that were despawned in this round.
pub(crate) type Dead = AHashMap<Entity, Tombstone>;

/// Where an entity's components are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Alive(&'a Edit<'a>, Entity),
    Dead(&'a Tombstone),
}

impl<'a> Source<'a> {
    pub fn of(entity: Entity, edit: &'a Edit, dead: &'a Dead) -> Option<Self> {
        match edit.contains(entity) {
            true => Some(Self::Alive(edit, entity)),
            false => dead.get(&entity).map(Self::Dead),
        }
    }

    pub fn get<T: Component>(self) -> Option<&'a T> {
        match self {
            Self::Alive(edit, entity) => edit.get(entity),
            Self::Dead(tombstone) => tombstone.get(),
        }
    }

    pub fn has<T: Component>(self) -> bool {
        self.get::<T>().is_some()
    }
}
