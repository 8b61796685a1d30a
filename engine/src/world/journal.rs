//! The journal: what commands have changed in each tick, so that a rollback can undo it.
//!
//! Nothing is copied. What a command replaces or removes is moved here, and an undo moves it back, so it
//! works for any component. A despawned entity is *buried*: its components wait here, and an empty entity
//! holds its id, so that it can return as the same `Entity`.

use std::any::TypeId;
use std::collections::VecDeque;

use ahash::AHashMap;
use hecs::{Entity, EntityBuilder, NoSuchEntity};
use smallvec::SmallVec;

use crate::rollback::{Registered, Watch};
use crate::{Resources, Tick};

/// What takes one command back.
pub(crate) enum Undo {
    Spawn(Entity),
    /// The entity loses the types that were `added`, and gets its `old` components.
    Change {
        entity: Entity,
        added: SmallVec<[TypeId; 4]>,
        old: EntityBuilder,
    },
    Despawn(Entity),
    Resource(Box<dyn FnOnce(&mut Resources) + Send + Sync>),
}

impl Undo {
    pub fn entity(&self) -> Option<Entity> {
        match *self {
            Self::Spawn(entity) | Self::Change { entity, .. } | Self::Despawn(entity) => {
                Some(entity)
            }
            Self::Resource(_) => None,
        }
    }
}

pub(crate) struct Grave {
    pub tick: Tick,
    /// The parent whose despawn took it along.
    pub parent: Option<Entity>,
    pub(super) holder: Entity,
    pub(super) components: EntityBuilder,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// The tick of the commands that are being applied, if they are to be journalled.
    pub tick: Option<Tick>,
    /// Adds the mark that a journalled spawn gets.
    pub mark: Option<fn(&mut super::World, Entity)>,
    pub registered: Registered,
    /// It is there while a queued command is being journalled.
    pub watch: Option<Watch>,
    /// Oldest first.
    pub entries: VecDeque<(Tick, Undo)>,
    pub graves: AHashMap<Entity, Grave>,
}

impl super::Storage {
    /// Journals `undo`, if commands are being journalled.
    pub fn note(&mut self, undo: impl FnOnce() -> Undo) {
        self.journal.entries.extend(self.journal.tick.map(|tick| (tick, undo())));
    }

    /// Journals the spawn of `entity`, and marks it.
    pub fn note_spawn(&mut self, entity: Entity) {
        self.note(|| Undo::Spawn(entity));
        if let (Some(mark), Ok(world)) = (self.journal.mark, self.restructure_one(entity)) {
            mark(world, entity);
        }
    }

    /// Goes before `types` are inserted or removed. If that is journalled, it moves the old values here.
    #[inline]
    pub fn note_change(&mut self, entity: Entity, types: &[TypeId]) {
        if self.journal.tick.is_some()
            && let Ok(old) = self.take_some(entity, types)
        {
            self.note(|| Undo::Change { entity, added: types.into(), old });
        }
    }

    /// Takes those of `types` that an entity has off it.
    pub fn take_some(
        &mut self,
        entity: Entity,
        types: &[TypeId],
    ) -> Result<EntityBuilder, NoSuchEntity> {
        self.restructure_one(entity)?.take_some(entity, types)
    }

    /// Despawns an entity so that it can be [revived](Self::revive).
    pub fn bury(
        &mut self,
        entity: Entity,
        tick: Tick,
        parent: Option<Entity>,
    ) -> Result<(), NoSuchEntity> {
        let (world, mut components) = (self.restructure_one(entity)?, EntityBuilder::new());
        components.add_bundle(world.take(entity)?);
        // hecs hands out the id that was freed last.
        let holder = world.spawn(());
        assert_eq!(holder.id(), entity.id());
        self.journal.graves.insert(entity, Grave { tick, parent, holder, components });
        self.journal.entries.push_back((tick, Undo::Despawn(entity)));
        Ok(())
    }

    /// Brings a buried entity back, unless the game has despawned what held its id.
    pub fn revive(&mut self, entity: Entity) {
        if let Some(Grave { holder, mut components, .. }) = self.journal.graves.remove(&entity)
            && let Ok(world) = self.restructure_one(holder)
        {
            world.spawn_at(entity, components.build());
        }
    }

    /// Makes the despawn of a buried entity final.
    pub fn drop_grave(&mut self, entity: Entity) {
        if let Some(grave) = self.journal.graves.remove(&entity) {
            let _ = self.despawn(grave.holder, false);
        }
    }
}
