//! The components that take an entity from login to being saved.

use std::sync::Arc;

use crate::Error;

/// Names a saved entity for good, across restarts. An `Entity` does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StableId(pub u64);

/// Asks for a character to be loaded into this entity. It is replaced by a [`Character`] or a
/// [`LoginFailed`]. Until then nothing of the entity is saved, and removing it cancels the login.
#[derive(Clone, Debug, PartialEq)]
pub struct Login {
    pub(crate) name: Arc<str>,
}

impl Login {
    /// A login as `name`, which is 1 to 256 bytes and is compared exactly. An unknown name makes a
    /// new character.
    pub fn new(name: &str) -> Self {
        Self { name: name.into() }
    }

    /// The name that was asked for.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Marks an entity that is loaded and being saved. Removing it, or despawning the entity, logs out.
#[derive(Clone, Debug, PartialEq)]
pub struct Character {
    pub(crate) id: StableId,
    pub(crate) name: Arc<str>,
    pub(crate) is_new: bool,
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

    /// Whether this login created it.
    pub fn is_new(&self) -> bool {
        self.is_new
    }
}

/// Why a [`Login`] was refused. The entity and the save are as they were.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoginFailed {
    /// The cause.
    pub error: Error,
}
