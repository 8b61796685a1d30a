//! The replicated entities: their ids, who may see them, and when they last changed.

use std::collections::{BTreeSet, VecDeque};

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Changes, Query, ResMut, Transform, With};
use smallvec::SmallVec;

use super::components::Reach;
use super::store::Store;
use super::survey::MAX_SURVEY_ROUNDS;
use super::{Connection, Group, Owner, Replicated};
use crate::ids::EntityMap;
use crate::{Error, IdPools, NetId};

pub const NONE: u32 = u32::MAX;
const OWNER_CLASSES: usize = 512;

/// A reason to see an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Everywhere,
    Nearby,
    Group(Group),
    Owner(Entity),
}

/// The indices of the entities with one source. Most sources are an owner of one entity, which is found
/// without following a pointer.
#[derive(Clone, Default)]
struct Members {
    one: Option<u32>,
    others: BTreeSet<u32>,
}

impl Members {
    fn iter(&self) -> impl Iterator<Item = u32> {
        self.one.into_iter().chain(self.others.iter().copied())
    }

    fn insert(&mut self, index: u32) {
        if *self.one.get_or_insert(index) != index {
            self.others.insert(index);
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, index: u32) -> bool {
        self.others.remove(&index);
        if self.one == Some(index) {
            self.one = self.others.pop_first();
        }
        self.one.is_none()
    }
}

#[derive(Clone)]
pub struct Record {
    pub entity: Entity,
    pub id: NetId,
    pub alive: bool,
    /// A bit for each component that it has.
    pub components: u128,
}

/// The lists are by the index of the network id, and times are rounds.
#[derive(Clone)]
pub struct Entities {
    pub records: Vec<Record>,
    /// When anything changed that every viewer is sent.
    pub changed: Vec<u32>,
    /// When it was made or ended, gained or lost a component, or changed hands.
    pub restructured: Vec<u32>,
    /// When any entity came or went.
    pub population_changed: u32,
    /// When an entity that stayed changed its audience.
    pub audience_changed: u32,
    /// When a group, or what is seen everywhere, last gained or lost an entity.
    pins_changed: u32,
    /// The same for owners, by the remainder of their ids.
    owners_changed: Box<[u32; OWNER_CLASSES]>,
    /// Who may see it.
    audiences: Vec<SmallVec<[Source; 2]>>,
    /// By `Entity::id`: the index, of a live entity or of the last one there.
    indices: Vec<u32>,
    /// By `Entity::id`: the index, if it is seen by distance.
    nearby: Vec<u32>,
    members: AHashMap<Source, Members>,
    ids: IdPools,
    /// Ids rest until every view is up to date, so that none takes a new entity for the old.
    retired: VecDeque<(u32, NetId)>,
    /// The entities that got their ids in this tick.
    pub added: Vec<Entity>,
}

impl Entities {
    pub fn new(ids: IdPools) -> Self {
        Self {
            records: Vec::new(),
            changed: Vec::new(),
            restructured: Vec::new(),
            population_changed: 0,
            audience_changed: 0,
            pins_changed: 0,
            owners_changed: Box::new([0; OWNER_CLASSES]),
            audiences: Vec::new(),
            indices: Vec::new(),
            nearby: Vec::new(),
            members: AHashMap::new(),
            ids,
            retired: VecDeque::new(),
            added: Vec::new(),
        }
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

    /// The index of a live entity that is seen by distance, or else one that no list reaches.
    #[inline(always)]
    pub fn nearby_index(&self, entity: Entity) -> usize {
        self.nearby.get(entity.id() as usize).copied().unwrap_or(NONE) as usize
    }

    pub fn members(&self, source: Source) -> impl Iterator<Item = u32> {
        self.members.get(&source).into_iter().flat_map(Members::iter)
    }

    /// Since this round, nothing but distance has changed what `client` may see.
    pub fn settled_for(&self, client: Entity) -> u32 {
        let owned = self.owners_changed[client.id() as usize % OWNER_CLASSES];
        self.audience_changed.max(self.pins_changed).max(owned)
    }

    pub fn restructure(&mut self, index: usize, round: u32) {
        (self.changed[index], self.restructured[index]) = (round, round);
    }

    fn add(&mut self, entity: Entity, pool: u8, round: u32) -> Option<usize> {
        let (id, at) = (self.ids.take(pool)?, entity.id() as usize);
        let record = Record { entity, id, alive: true, components: 0 };
        if self.records.len() <= id.index() {
            let unused = Record { alive: false, ..record.clone() };
            self.records.resize(id.index() + 1, unused);
            self.audiences.resize(id.index() + 1, SmallVec::new());
            self.changed.resize(id.index() + 1, 0);
            self.restructured.resize(id.index() + 1, 0);
        }
        if self.indices.len() <= at {
            self.indices.resize(at + 1, NONE);
            self.nearby.resize(at + 1, NONE);
        }
        (self.records[id.index()], self.indices[at]) = (record, id.index() as u32);
        self.restructure(id.index(), round);
        self.population_changed = round;
        self.added.push(entity);
        Some(id.index())
    }

    fn remove(&mut self, index: usize, round: u32) {
        self.set_sources(index, SmallVec::new(), round);
        let record = &mut self.records[index];
        (record.alive, record.components) = (false, 0);
        self.retired.push_back((round, record.id));
        self.restructure(index, round);
        self.population_changed = round;
    }

    /// Returns whether they differ from before.
    fn set_sources(&mut self, index: usize, sources: SmallVec<[Source; 2]>, round: u32) -> bool {
        let owner = |sources: &[Source]| {
            sources.iter().copied().find(|source| matches!(source, Source::Owner(_)))
        };
        let old = std::mem::replace(&mut self.audiences[index], sources.clone());
        self.nearby[self.records[index].entity.id() as usize] =
            if sources.contains(&Source::Nearby) { index as u32 } else { NONE };
        for &source in &old {
            if self.members.get_mut(&source).is_some_and(|members| members.remove(index as u32)) {
                self.members.remove(&source);
            }
        }
        for &source in &sources {
            self.members.entry(source).or_default().insert(index as u32);
        }
        for source in old.iter().chain(&sources).filter(|_| old != sources) {
            match source {
                Source::Nearby => {}
                Source::Owner(owner) => {
                    self.owners_changed[owner.id() as usize % OWNER_CLASSES] = round
                }
                Source::Everywhere | Source::Group(_) => self.pins_changed = round,
            }
        }
        if owner(&old) != owner(&sources) {
            self.restructure(index, round);
        }
        old != sources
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

pub fn track_replicated(
    marked: Changes<Replicated>,
    owners: Changes<Owner>,
    transforms: Changes<Transform>,
    connections: Query<(), With<Connection>>,
    mut store: ResMut<Store>,
) -> Result<(), Error> {
    let (round, entities) = (store.round, &mut store.entities);
    entities.added.clear();
    while let Some((_, id)) = entities.retired.pop_front_if(|old| round - old.0 > MAX_SURVEY_ROUNDS)
    {
        let returned = entities.ids.give_back(id);
        debug_assert!(returned);
    }
    for gone in marked.removed() {
        if let Some(index) = entities.index(gone.entity) {
            entities.remove(index, round);
        }
    }
    let touched = (marked.changed().map(|(entity, _)| entity))
        .chain(owners.changed().map(|(entity, _)| entity))
        .chain(owners.removed().iter().map(|gone| gone.entity))
        .chain(transforms.added().map(|(entity, _)| entity))
        .chain(transforms.removed().iter().map(|gone| gone.entity));
    let mut refused = 0;
    for (entity, marked) in touched.filter_map(|entity| Some((entity, marked.get(entity)?))) {
        let known = entities.index(entity);
        let Some(index) = known.or_else(|| entities.add(entity, marked.pool, round)) else {
            refused += 1;
            continue;
        };
        let reach = match marked.reach {
            Reach::Nearby if transforms.get(entity).is_some() => Some(Source::Nearby),
            Reach::Nearby | Reach::Everywhere => Some(Source::Everywhere),
            Reach::Private => None,
        };
        let itself = || connections.contains(entity).then_some(entity);
        let owner = owners.get(entity).map(|owner| owner.0).or_else(itself).map(Source::Owner);
        let groups = marked.groups.iter().copied().map(Source::Group);
        let sources = reach.into_iter().chain(owner).chain(groups).collect();
        if entities.set_sources(index, sources, round) && known.is_some() {
            entities.audience_changed = round;
        }
    }
    if refused > 0 {
        return Err(Error::Invalid(
            "the network ids have run out, so new entities are not replicated: give \
             ServerConfig::ids larger pools"
                .into(),
        ));
    }
    Ok(())
}
