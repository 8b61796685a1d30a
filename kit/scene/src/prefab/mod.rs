//! Prefabs: entities that are described in files.
//!
//! `folder` finds the files, and `source` reads one. `inherit` lays each over its base, `looks` loads
//! the models, and `library` checks the result and makes a node for each entity. None of that needs
//! the app, so a reload does it in the background. `build` then makes an entity match its node.

#[cfg(feature = "net")]
mod agreement;
mod build;
mod built;
mod commands;
mod component;
mod fields;
mod folder;
mod inherit;
mod library;
mod looks;
#[cfg(feature = "net")]
mod net;
mod prefabs;
#[cfg(feature = "persistence")]
mod saves;
mod sharing;
mod source;
mod systems;

#[cfg(feature = "persistence")]
pub(crate) use built::restore_saved;
pub use commands::PrefabCommands;
pub use component::Prefab;
pub use prefabs::Prefabs;
pub(crate) use source::no_such;
pub use systems::LoadPrefabs;
pub(crate) use systems::add_folder;
