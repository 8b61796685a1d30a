//! Levels and prefabs for Hecaton games, from files to entities.
//!
//! ```no_run
//! use hecaton::prelude::*;
//! use hecaton_scene::SceneApp;
//!
//! App::new().add_plugin(hecaton_viewer::plugin).load_level("assets/keep.glb").play()?;
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! - A [`Level`] comes from glTF, a baked file or a [`LevelBuilder`]. Each of its nodes becomes an entity
//!   with a [`LevelId`], which [`LevelEntities`] finds.
//! - [`Prefabs`] are entities that files describe. [`PrefabCommands`] spawn them, and a [`Prefab`] names one.
//!
//! With the features `net` and `persistence`, which are on by default, the entities of both replicate
//! and are saved.

mod app;
mod error;
mod features;
mod level;
mod prefab;
mod types;
mod watch;

pub use app::SceneApp;
pub use error::Error;
pub use level::{
    ColliderKind, DespawnedNode, Level, LevelBuilder, LevelChanged, LevelEntities, LevelId,
    LevelMesh, LevelNode, NodeInfo, SpawnLevel,
};
pub use prefab::{LoadPrefabs, Prefab, PrefabCommands, Prefabs};

#[cfg(all(doctest, feature = "net", feature = "persistence"))]
#[doc = include_str!("../../../docs/levels.md")]
struct LevelsManual;

#[cfg(all(doctest, feature = "net"))]
#[doc = include_str!("../../../docs/prefabs.md")]
struct PrefabsManual;
