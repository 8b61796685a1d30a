//! The things that a save holds, as they are read and exported.

use std::collections::BTreeMap;

use hecaton::Tick;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::value::erased::check_name;
use crate::value::{decode, to_json};
use crate::{Error, Persist, StableId};

/// One thing in a save, and one line of an export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entry {
    /// A zone.
    Zone(ZoneEntry),
    /// A character's name. Its components are in the entity with its id.
    Character(CharacterEntry),
    /// An entity, or a zone's resources.
    Entity(EntityEntry),
    /// A record of the log.
    Record(Record),
}

/// How far a zone has been saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ZoneEntry {
    /// Its number, which is part of each id that it gives out.
    pub id: u32,
    /// Its name.
    pub name: String,
    /// The tick of its last save.
    #[serde(with = "TickNumber")]
    pub tick: Tick,
    /// How many ids it has given out.
    pub last_id: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Tick")]
struct TickNumber(u64);

impl ZoneEntry {
    pub(crate) fn stored((id, name, tick, last_id): (u32, String, i64, i64)) -> Self {
        Self { id, name, tick: Tick(tick as u64), last_id: last_id as u64 }
    }

    /// The [`root`](EntityEntry::root) of its own entities, and the entity that has its resources.
    pub fn root(&self) -> StableId {
        StableId::new(self.id, 0)
    }
}

/// Who a character is, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CharacterEntry {
    /// The name that it logs in with.
    pub name: String,
    /// Its entity.
    pub id: StableId,
    /// The zone that saved it last.
    pub zone: String,
    /// The zone that it was handed off to, until it arrives.
    pub bound_for: Option<String>,
}

/// A saved entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EntityEntry {
    /// Its id.
    pub id: StableId,
    /// The character or zone that it is loaded with.
    pub root: StableId,
    /// Its components, by their saved names.
    pub components: BTreeMap<String, Value>,
}

impl EntityEntry {
    /// Its `T`, if it has one. Entities in it are [stand-ins](StableId::behind).
    pub fn get<T: Persist>(&self) -> Result<Option<T>, Error> {
        let found = names::<T>().find_map(|name| self.components.get(name));
        let owner = || format!("entity {}", self.id.0);
        found.map(decode).transpose().map_err(|cause| Error::unreadable(&owner(), T::NAME, cause))
    }
}

/// What [`Saves::record`](crate::Saves::record) appended to the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Record {
    /// The zone that it happened in.
    pub zone: String,
    /// That zone's tick.
    #[serde(with = "TickNumber")]
    pub tick: Tick,
    /// The server's time, in milliseconds since 1970.
    pub unix_ms: u64,
    /// The saved name of its type.
    pub name: String,
    /// The entities that it is indexed under.
    pub about: Vec<StableId>,
    /// Its fields.
    pub value: Value,
}

impl Record {
    pub(crate) fn stored(head: (String, i64, i64, String), about: &[u8], value: Value) -> Self {
        let (zone, tick, unix_ms, name) = head;
        let about = serde_json::from_slice(about).unwrap_or_default();
        Self { zone, tick: Tick(tick as u64), unix_ms: unix_ms as u64, name, about, value }
    }

    /// A record of `value` with this one's zone and times, and about no entity, for a
    /// [`Summary`](crate::archive::Summary). Entities in it are [stand-ins](StableId::behind).
    pub fn with_value<T: Persist>(&self, value: &T) -> Result<Self, Error> {
        check_name::<T>()?;
        let value = to_json(value).map_err(|cause| Error::unsavable("the log", T::NAME, cause))?;
        Ok(Self {
            zone: self.zone.clone(),
            name: T::NAME.into(),
            about: Vec::new(),
            value,
            ..*self
        })
    }

    /// Its value, if it is a `T`. Entities in it are [stand-ins](StableId::behind).
    pub fn get<T: Persist>(&self) -> Result<Option<T>, Error> {
        let found = names::<T>().any(|name| name == self.name).then_some(&self.value);
        found.map(decode).transpose().map_err(|cause| Error::unreadable("the log", T::NAME, cause))
    }
}

fn names<T: Persist>() -> impl Iterator<Item = &'static str> {
    [T::NAME].into_iter().chain(T::FORMER_NAMES.iter().copied())
}
