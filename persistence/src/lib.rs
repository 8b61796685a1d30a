//! Saves a world to SQLite or PostgreSQL, continuously, one consistent tick at a time.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_persistence::{Persist, PersistApp};
//!
//! #[derive(Clone, PartialEq, Persist)]
//! struct Score(u32);
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("game.db");
//! for run in 1..=2 {
//!     let mut app = App::new();
//!     app.insert_resource(Score(0)).persist::<Score>().open_saves(&path)?;
//!     app.add_systems(Stage::Tick, |mut score: ResMut<Score>| score.0 += 10).tick()?;
//!     assert_eq!(app.resource::<Score>().0, 10 * run);
//! }
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! - [`Persist`] types are saved as resources, and on entities that are [`Saved`].
//! - A [`Login`] loads a [`Character`] with all that [`BelongsTo`] it, and a [`HandOff`] passes it to
//!   another zone, or to an [instance](SaveConfig::for_instance).
//! - [`Saves`] keeps the log, and says when a change is on disk. [`SaveStats`] has the figures.
//! - [`save_world`](PersistApp::save_world) writes a single-player game to one file.
//! - [`archive`] backs up, restores, exports, imports and reads a whole database, and compacts its log.
//!
//! Each back end is a feature: `sqlite`, which is the default, and `postgres`. A game that only saves
//! worlds to files needs neither.

#![cfg_attr(
    not(any(feature = "sqlite", feature = "postgres")),
    allow(dead_code, unreachable_code, unused, reason = "only a driver reads a request")
)]

mod app;
pub mod archive;
mod components;
mod config;
mod database;
mod draft;
mod entry;
mod error;
mod ids;
mod link;
mod names;
mod queue;
mod saved_world;
mod saves;
mod settings;
#[cfg(all(test, feature = "sqlite"))]
mod simulator;
mod stats;
mod store;
mod systems;
mod tracker;
mod unloading;
mod value;

pub use app::PersistApp;
pub use components::{
    BelongsTo, Character, HandOff, HandedOff, Login, LoginFailed, RecentRecords, SaveKey, Saved,
};
pub use config::SaveConfig;
pub use database::Database;
pub use error::Error;
pub use hecaton_persistence_derive::Persist;
pub use ids::StableId;
pub use queue::{Durability, Receipt};
pub use saved_world::SavedWorld;
pub use saves::Saves;
pub use stats::SaveStats;
pub use store::Location;
pub use systems::{LoadWorld, SaveTick};
pub use tracker::types::saved_types;
pub use unloading::{load_keyed, unload_keyed};
pub use value::Persist;

/// What a migration works on: a saved value, as JSON. See [`Persist`].
pub mod migration {
    pub use serde_json::{Value, json};
}

/// What Hecaton's own crates, derives and tests use. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use serde::ser;
    pub use serde_json::Value;

    pub use crate::value::{
        Field, Foreign, Mismatch, Stored, Visit, read_foreign, unknown_variant, upgrade, variant,
    };
}

// The derive names this crate, and the simulator uses the derive.
#[cfg(test)]
extern crate self as hecaton_persistence;

#[cfg(doctest)]
#[doc = include_str!("../../docs/persistence.md")]
struct Manual;
