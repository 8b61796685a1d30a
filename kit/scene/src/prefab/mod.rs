//! Prefabs: entities that are described in files.
//!
//! `folder` finds the files, and `source` reads one. `inherit` lays each over its base, `looks` loads
//! the models, and `library` checks the result and makes a node for each entity. None of that needs
//! the app, so a reload does it in the background. `build` then makes an entity match its node.

mod build;
mod commands;
mod component;
mod fields;
mod folder;
mod inherit;
mod library;
mod looks;
mod prefabs;
mod saves;
mod sharing;
mod source;
mod systems;
mod wire;

pub use commands::PrefabCommands;
pub use component::Prefab;
pub use prefabs::Prefabs;
pub use systems::LoadPrefabs;
pub(crate) use systems::add_folder;
