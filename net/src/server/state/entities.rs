//! The replicated entities: their network ids, and when each last changed.

use std::collections::VecDeque;

use hecaton::hecs::Entity;

use super::ComponentSet;
use super::audience::{Audience, Audiences};
use crate::ids::EntityMap;
use crate::{IdPools, NetId};

/// A view follows any spawn, despawn or move within this many rounds. A despawned entity's id is not
/// reused for as long, so no view takes a new entity for the old one.
pub const MAX_STALE_ROUNDS: u32 = 8;
const NO_INDEX: u32 = u32::MAX;

#[derive(Clone)]
pub struct Record {
    pub entity: Entity,
    pub id: NetId,
    pub alive: bool,
    /// Whether its `Transform` is sent in world space, because its parent is not sent.
    pub is_in_world_space: bool,
    /// The round in which it got its id.
    pub spawned: u32,
    pub components: ComponentSet,
}

/// Lists are by index unless they say otherwise, and times are rounds.
#[derive(Clone, Default)]
pub struct Entities {
    pub records: Vec<Record>,
    /// When anything changed that every viewer is sent.
    pub changed: Vec<u32>,
    /// When it was spawned or despawned, gained or lost a component, or changed owner. A client whose
    /// baseline is older cannot take a delta, and is sent the whole entity.
    pub restructured: Vec<u32>,
    /// When any entity came or went, or gained or lost its priority and send rate.
    pub population_changed: u32,
    /// When an entity that stayed changed its audiences, or what decides its viewers' roles.
    pub audience_changed: u32,
    pub audiences: Audiences,
    /// The entities that got their ids in this tick.
    pub added: Vec<Entity>,
    /// By `Entity::id`: the index of the live entity, or of the last one there.
    indices: Vec<u32>,
    /// By `Entity::id`: the index, if it is relevant by distance.
    nearby: Vec<u32>,
    ids: IdPools,
    /// The ids of despawned entities, with the round, until they may be reused.
    retired: VecDeque<(u32, NetId)>,
}

impl Entities {
    pub fn new(ids: IdPools) -> Self {
        Self { ids, ..Self::default() }
    }

    /// The index of a live entity, or of one that has only just gone.
    #[inline]
    pub fn last_index(&self, entity: Entity) -> Option<usize> {
        let index = *self.indices.get(entity.id() as usize)? as usize;
        (self.records.get(index)?.entity == entity).then_some(index)
    }

    #[inline]
    pub fn index(&self, entity: Entity) -> Option<usize> {
        self.last_index(entity).filter(|&index| self.records[index].alive)
    }

    /// The index of a live entity that is relevant by distance, or else one past the end of any list.
    #[inline(always)]
    pub fn nearby_index(&self, entity: Entity) -> usize {
        self.nearby.get(entity.id() as usize).copied().unwrap_or(NO_INDEX) as usize
    }

    pub(super) fn restructure(&mut self, index: usize, round: u32) {
        (self.changed[index], self.restructured[index]) = (round, round);
    }

    /// Has every view updated in this round, unless the entity is too new to be in any.
    pub(super) fn note_audience_change(&mut self, index: usize, round: u32) {
        if self.records[index].spawned < round {
            self.audience_changed = round;
        }
    }

    pub(super) fn begin_tick(&mut self, round: u32) {
        self.added.clear();
        let has_rested = |(retired, _): &mut (u32, NetId)| round - *retired > MAX_STALE_ROUNDS;
        while let Some((_, id)) = self.retired.pop_front_if(has_rested) {
            let returned = self.ids.give_back(id);
            debug_assert!(returned);
        }
    }

    /// Gives an entity an id and returns its index, unless the pool has run out.
    pub(super) fn add(&mut self, entity: Entity, pool: u8, round: u32) -> Option<usize> {
        let id = self.ids.take(pool)?;
        let (index, at) = (id.index(), entity.id() as usize);
        let record = Record {
            entity,
            id,
            alive: true,
            is_in_world_space: false,
            spawned: round,
            components: 0,
        };
        if self.records.len() <= index {
            self.records.resize(index + 1, Record { alive: false, ..record.clone() });
            self.changed.resize(index + 1, 0);
            self.restructured.resize(index + 1, 0);
        }
        if self.indices.len() <= at {
            self.indices.resize(at + 1, NO_INDEX);
            self.nearby.resize(at + 1, NO_INDEX);
        }
        (self.records[index], self.indices[at]) = (record, index as u32);
        self.restructure(index, round);
        self.population_changed = round;
        self.added.push(entity);
        Some(index)
    }

    pub(super) fn remove(&mut self, index: usize, round: u32) {
        self.set_audiences(index, &[], round);
        let record = &mut self.records[index];
        (record.alive, record.components) = (false, 0);
        self.retired.push_back((round, record.id));
        self.restructure(index, round);
        self.population_changed = round;
    }

    /// Returns whether they differ from before.
    pub(super) fn set_audiences(&mut self, index: usize, new: &[Audience], round: u32) -> bool {
        if self.audiences.of(index) == new {
            return false;
        }
        let old = self.audiences.replace(index, new);
        self.nearby[self.records[index].entity.id() as usize] =
            if new.contains(&Audience::Nearby) { index as u32 } else { NO_INDEX };
        let owner =
            |all: &[Audience]| all.iter().copied().find(|it| matches!(it, Audience::Owner(_)));
        if owner(&old) != owner(new) {
            self.restructure(index, round);
        }
        true
    }
}

impl EntityMap for Entities {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        self.index(entity).map(|index| self.records[index].id)
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        let record = self.records.get(id.index())?;
        (record.alive && record.id == id).then_some(record.entity)
    }
}
