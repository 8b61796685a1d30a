//! The components that say what is saved, and that take a character from login to hand-off.

use std::sync::Arc;

use hecaton::hecs::Entity;

use crate::entry::Record;
use crate::value::stored_as;
use crate::{Error, StableId};

/// Marks an entity to be saved. It is kept with whatever it [belongs to](BelongsTo), or else with
/// its `Parent` if that is saved, or else with the zone. Despawning it deletes it from the save.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Saved;

/// Says that the game spawns this entity for itself, always with the same key: before anything is
/// loaded, or else just before [`load_keyed`](crate::load_keyed). It takes `persist::<SaveKey>()`, and
/// `hecaton-scene` does all this for a level.
///
/// Loading gives that entity the saved components in place of its own, and spawns no second one. Where
/// loading would despawn it, it only loses them, and its [`Saved`]. What is saved under a key that the
/// world lacks is not loaded, and stays in the save with all that it holds. So does what is
/// [unloaded](crate::unload_keyed). Take the key off an entity that a character gets.
///
/// Once a saved value refers to it, it is saved with its ancestors, if those have keys too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SaveKey(pub u64);
stored_as!(SaveKey, named "hecaton.SaveKey" => u64: |key| key.0, Self;);

/// Puts an entity in a character's keeping, or in a container's: it is loaded, unloaded and
/// despawned with its holder. It brings [`Saved`], but saving starts only once the holder is saved.
/// Changing it moves the entity and all that it holds in one step. If the new holder is gone or is not
/// saved, the zone keeps the entity as a [stray](crate::Saves::strays), and logs that. If it is a [stand-in](StableId::behind), the zone keeps it until
/// that holder is loaded here. If it is despawned with a `Parent` that logs out or is not saved, it is
/// loaded again in that tick, with no parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BelongsTo(pub Entity);
stored_as!(BelongsTo, named "hecaton.BelongsTo" => Entity, in field 0: |holder| holder.0, Self;);

/// Asks for a character to be loaded into this entity. It is replaced by a [`Character`] or a
/// [`LoginFailed`]. Until then nothing of the entity is saved, and removing it cancels the login.
#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    pub(crate) name: Arc<str>,
    pub(crate) overrides_hand_off: bool,
    pub(crate) accepts_losses: bool,
}

impl Login {
    /// A login as `name`, which is 1 to 256 bytes. An unknown name makes a new character, unless it
    /// is [another spelling](Error::NameTaken) of one that is taken.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), overrides_hand_off: false, accepts_losses: false }
    }

    /// Also takes a character that was handed off to another zone and has not arrived, for when
    /// that zone is gone.
    #[must_use]
    pub fn overriding_hand_off(self) -> Self {
        Self { overrides_hand_off: true, ..self }
    }

    /// Also takes a character with components that were [set aside](Error::SetAside), on it or on what
    /// it holds, and gives those up for good. A default that is spawned with this login takes the
    /// place of the character's own.
    #[must_use]
    pub fn accepting_losses(self) -> Self {
        Self { accepts_losses: true, ..self }
    }

    /// The name that was asked for.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Marks an entity that is loaded and being saved. To log out, despawn the entity, or remove this,
/// which takes its saved components with it. Either way, all that it owns is saved and despawned.
#[derive(Clone, Debug, PartialEq)]
pub struct Character {
    pub(crate) id: StableId,
    pub(crate) name: Arc<str>,
    pub(crate) previous_zone: Option<String>,
}

impl Character {
    /// Its id, which is the same at every login.
    pub fn id(&self) -> StableId {
        self.id
    }

    /// The name that it logs in with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this login created it. It may be saved before the game has seen this, so give it its
    /// starting kit when that is missing, which a crash cannot skip.
    pub fn is_new(&self) -> bool {
        self.previous_zone.is_none()
    }

    /// The zone that saved it last before this login, which may be this one.
    pub fn previous_zone(&self) -> Option<&str> {
        self.previous_zone.as_deref()
    }
}

/// The latest [records](crate::Saves::record) about a character at its login, newest first.
#[derive(Clone, Debug, PartialEq)]
pub struct RecentRecords(pub Vec<Record>);

/// Why a [`Login`] was refused. The entity and the save are as they were.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoginFailed {
    /// The cause, which is safe to show to the player. Only the server's log says where a database
    /// that fails is, and what it said.
    pub error: Error,
}

/// Logs a [`Character`] out at the end of this tick, and keeps it for another zone: a login anywhere
/// else fails with [`Error::BoundFor`]. The entity gets [`HandedOff`] once that zone can take it.
/// If the lease is lost before that is known, it gets a [`Login`]: the character is then either back
/// here, or refused as any that has left.
#[derive(Clone, Debug, PartialEq)]
pub struct HandOff {
    pub(crate) zone: Arc<str>,
}

impl HandOff {
    /// A hand-off to the zone with this name.
    pub fn to(zone: &str) -> Self {
        Self { zone: zone.into() }
    }
}

/// Says that this zone has let go of the character that the entity was.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HandedOff {
    /// The character.
    pub name: Arc<str>,
    /// Where its player should go.
    pub zone: Arc<str>,
}
