//! Who is loading, who is playing, and who has left with changes that are not yet durable.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use hecaton::hecs::Entity;

use crate::messages::Loaded;
use crate::{Character, Error, StableId};

const MAX_NAME_BYTES: usize = 256;
/// Characters that are loading, playing or unsaved. It bounds the backlog while saving fails.
const MAX_CHARACTERS: usize = 1 << 16;
/// So that a save never waits long behind a load, and a tick never admits more.
const MAX_LOADED_AT_ONCE: usize = 256;

enum Step {
    Waiting,
    Asked,
    Answered(Loaded),
}

#[derive(Default)]
pub(crate) struct Roster {
    last_id: u64,
    loading: BTreeMap<Entity, (Arc<str>, Step)>,
    load_in_flight: bool,
    playing: AHashMap<Entity, Character>,
    /// The entity of each name that is loading or playing.
    holders: AHashMap<Arc<str>, Entity>,
    /// Those who left since the last batch was cut, and those whose last changes are in it.
    left: AHashSet<Arc<str>>,
    leaving: AHashSet<Arc<str>>,
    created: Vec<(StableId, Arc<str>)>,
}

impl Roster {
    pub fn new(last_id: u64) -> Self {
        Self { last_id, ..Self::default() }
    }

    /// Queues a login, unless this entity's is queued already.
    pub fn log_in(&mut self, entity: Entity, name: &Arc<str>) -> Result<(), Error> {
        if self.loading.contains_key(&entity) {
            return Ok(());
        }
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(Error::Invalid(format!(
                "a character's name has {} bytes: use 1 to {MAX_NAME_BYTES}",
                name.len()
            )));
        }
        let own = self.playing.get(&entity).map(|character| &character.name);
        if let Some(name) = own.or(self.holders.contains_key(name).then_some(name)) {
            return Err(Error::AlreadyLoggedIn { name: name.to_string() });
        }
        if self.holders.len() + self.left.len() + self.leaving.len() >= MAX_CHARACTERS {
            return Err(Error::Invalid(format!(
                "{MAX_CHARACTERS} characters are logged in or waiting to be saved: try again later"
            )));
        }
        self.holders.insert(name.clone(), entity);
        self.loading.insert(entity, (name.clone(), Step::Waiting));
        Ok(())
    }

    /// Cancels the logins that are no longer wanted, and logs out those who no longer play.
    pub fn retain(&mut self, wants: impl Fn(Entity, &str) -> bool, plays: impl Fn(Entity) -> bool) {
        for (_, (name, _)) in self.loading.extract_if(.., |&entity, (name, _)| !wants(entity, name))
        {
            self.holders.remove(&name);
        }
        for (_, character) in self.playing.extract_if(|&entity, _| !plays(entity)) {
            self.holders.remove(&character.name);
            self.left.insert(character.name);
        }
    }

    /// Ends the logins that have an answer, which frees their names for [`admit`](Self::admit).
    pub fn take_answers(&mut self) -> Vec<(Entity, Arc<str>, Loaded)> {
        let answered =
            self.loading.extract_if(.., |_, (_, step)| matches!(step, Step::Answered(_)));
        let take = |(entity, (name, step))| {
            self.holders.remove(&name);
            if let Step::Answered(loaded) = step { Some((entity, name, loaded)) } else { None }
        };
        answered.filter_map(take).collect()
    }

    /// Starts saving a loaded entity. Without an `id` it is a new character.
    pub fn admit(&mut self, entity: Entity, name: Arc<str>, id: Option<StableId>) -> Character {
        let is_new = id.is_none();
        let id = id.unwrap_or_else(|| {
            self.last_id += 1;
            self.created.push((StableId(self.last_id), name.clone()));
            StableId(self.last_id)
        });
        self.holders.insert(name.clone(), entity);
        let character = Character { id, name, is_new };
        self.playing.insert(entity, character.clone());
        character
    }

    /// The id under which the entity is saved, if it is.
    #[inline]
    pub fn id_of(&self, entity: Entity) -> Option<StableId> {
        self.playing.get(&entity).map(Character::id)
    }

    /// Whether a login is waiting for the next batch.
    pub(super) fn awaits_save(&self) -> bool {
        self.loading.values().any(|(name, _)| self.left.contains(name))
    }

    /// The new characters for a batch, and whether it holds anyone's last changes.
    pub(super) fn cut(&mut self) -> (Vec<(StableId, Arc<str>)>, bool) {
        self.leaving.extend(self.left.drain());
        (std::mem::take(&mut self.created), !self.leaving.is_empty())
    }

    pub(super) fn handle_saved(&mut self) {
        self.leaving.clear();
    }

    /// The names to load next. With one load in flight, an answer is never for an earlier login.
    pub(super) fn poll(&mut self) -> Option<Vec<Arc<str>>> {
        if self.load_in_flight {
            return None;
        }
        let ready = self.loading.values_mut().filter(|(name, step)| {
            matches!(step, Step::Waiting)
                && !self.left.contains(name)
                && !self.leaving.contains(name)
        });
        let ask = |(name, step): &mut (Arc<str>, Step)| {
            *step = Step::Asked;
            name.clone()
        };
        let names: Vec<_> = ready.take(MAX_LOADED_AT_ONCE).map(ask).collect();
        self.load_in_flight = !names.is_empty();
        self.load_in_flight.then_some(names)
    }

    pub(super) fn handle_loaded(&mut self, answers: Vec<(Arc<str>, Loaded)>) {
        self.load_in_flight = false;
        for (name, loaded) in answers {
            let login = self.holders.get(&name).and_then(|entity| self.loading.get_mut(entity));
            if let Some((_, step @ Step::Asked)) = login {
                *step = Step::Answered(loaded);
            }
        }
    }
}
