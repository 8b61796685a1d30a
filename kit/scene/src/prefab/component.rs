//! The component that names an entity's prefab.

use serde::{Deserialize, Serialize};

/// Names a prefab, and as a component says that an entity is made from it. Get one from
/// [`Prefabs::get`](crate::Prefabs::get).
///
/// It is replicated and saved. An entity that gets one in any way, such as from the server, a save or
/// a level's node, is given the rest of its prefab before it is next ticked or drawn.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
#[cfg_attr(feature = "persistence", derive(hecaton_persistence::Persist))]
#[cfg_attr(feature = "persistence", persist(name = "hecaton.Prefab"))]
#[serde(from = "String", into = "String")]
pub struct Prefab {
    name: String,
    /// It is false in a value that came from a server or a save, with components of its own.
    #[cfg_attr(feature = "net", replicate(skip))]
    #[cfg_attr(feature = "persistence", persist(skip))]
    pub(super) is_new: bool,
}

impl Prefab {
    /// Its file's path in the folder, without `.prefab.ron`. A child's is its parent's, `#` and its own.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl PartialEq for Prefab {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The name is not checked until an entity has it.
impl From<String> for Prefab {
    fn from(name: String) -> Self {
        Self { name, is_new: true }
    }
}

impl From<Prefab> for String {
    fn from(prefab: Prefab) -> Self {
        prefab.name
    }
}
