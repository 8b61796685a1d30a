//! What prefabs know of replication and saving: which values come from elsewhere.
//!
//! An entity that arrives from a server brings its replicated components, and one from a save its
//! saved ones. If it lacks one, the game took that away or keeps it private. So its prefab adds only
//! the others.

use hecaton::prelude::*;
use hecaton::{Data, TypeEntry, Types};

use crate::features;

/// How a component or an entity travels.
#[derive(Clone, Copy, Default)]
pub(super) struct Sharing {
    pub is_replicated: bool,
    pub is_saved: bool,
    /// Whether clients never get it from the prefab.
    pub is_servers: bool,
}

impl Sharing {
    /// From the marks among its components.
    pub fn of_entity<'a>(components: impl IntoIterator<Item = &'a TypeEntry>) -> Self {
        let (mut is_replicated, mut is_saved) = (false, false);
        for entry in components {
            is_replicated |= features::is_replicated_mark(entry);
            is_saved |= features::is_saved_mark(entry);
        }
        Self { is_replicated, is_saved, is_servers: is_replicated }
    }
}

/// Where an entity is, and where it came from.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub is_on_client: bool,
    pub is_remote: bool,
    is_loaded: bool,
}

impl Origin {
    pub fn of(entity: Entity, is_new: bool, edit: &Edit, resources: &Resources) -> Self {
        let (is_on_client, is_remote) =
            (features::is_client(resources), features::is_remote(entity, edit));
        Self { is_on_client, is_remote, is_loaded: !is_new && !is_remote }
    }

    /// Whether it is for the prefab to provide such a component.
    pub fn takes(self, sharing: Sharing) -> bool {
        !(self.is_on_client && sharing.is_servers
            || self.is_remote && sharing.is_replicated
            || self.is_loaded && sharing.is_saved)
    }

    /// The same for a child, of which a save says for itself whether it has been made.
    pub fn takes_child(self, sharing: Sharing) -> bool {
        self.takes(Sharing { is_saved: false, ..sharing })
    }
}

/// The app's types, as a background task can use them.
#[derive(Default)]
pub(super) struct Catalog {
    pub types: Types,
    replicated: Vec<TypeEntry>,
    saved: Vec<TypeEntry>,
}

impl Catalog {
    pub fn new(types: &Types) -> Self {
        let (replicated, saved) = (features::replicated_types(types), features::saved_types(types));
        Self { types: types.copy_with::<Data>(), replicated, saved }
    }

    /// It is equal for two apps that would read the same files in the same way.
    pub fn key(&self) -> [Vec<TypeEntry>; 3] {
        let registered = self.types.parts::<Data>().map(|(entry, _)| entry.clone());
        [registered.collect(), self.replicated.clone(), self.saved.clone()]
    }

    /// The entry of one of the engine's components, which every app registers.
    pub fn built_in<T: 'static>(&self) -> (&TypeEntry, Data) {
        let found = self.types.parts::<Data>().find(|(entry, _)| entry.is::<T>());
        found.map(|(entry, data)| (entry, data.clone())).expect("the engine registers it")
    }

    pub fn sharing(&self, entry: &TypeEntry, is_servers: bool) -> Sharing {
        Sharing {
            is_replicated: self.replicated.contains(entry),
            is_saved: self.saved.contains(entry),
            is_servers: is_servers || features::is_replicated_mark(entry),
        }
    }
}
