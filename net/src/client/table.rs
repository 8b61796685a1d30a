//! Which of a client's entities stands for which of the server's.

use ahash::AHashMap;
use hecaton::hecs::Entity;

use crate::NetId;
use crate::ids::EntityMap;

/// The entities of the replica, by slot and by id.
#[derive(Clone, Default)]
pub struct EntityTable {
    /// `Entity::DANGLING` for an empty slot.
    pub by_slot: Vec<Entity>,
    entities: AHashMap<NetId, Entity>,
    slots: AHashMap<Entity, (NetId, usize)>,
}

impl EntityTable {
    pub fn insert(&mut self, slot: usize, id: NetId, entity: Entity) {
        self.by_slot[slot] = entity;
        self.entities.insert(id, entity);
        self.slots.insert(entity, (id, slot));
    }

    pub fn remove(&mut self, slot: usize) -> Option<(NetId, Entity)> {
        let entity = std::mem::replace(self.by_slot.get_mut(slot)?, Entity::DANGLING);
        let (id, _) = self.slots.remove(&entity)?;
        self.entities.remove(&id);
        Some((id, entity))
    }

    pub fn slot(&self, entity: Entity) -> Option<usize> {
        Some(self.slots.get(&entity)?.1)
    }
}

impl EntityMap for EntityTable {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        Some(self.slots.get(&entity)?.0)
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }
}
