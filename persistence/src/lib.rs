//! Saves characters to SQLite, one consistent tick at a time, off the job threads.
//!
//! Give an entity a [`Login`]. A tick or two later its saved components replace those that it has,
//! and the `Login` becomes a [`Character`], or a [`LoginFailed`]. From then on every change to a
//! [persisted](PersistApp::persist) component is saved. To log out, despawn the entity.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_persistence::{Character, Login, Persist, PersistApp, Saves};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Clone, PartialEq, Serialize, Deserialize)]
//! struct Gold(u32);
//!
//! impl Persist for Gold {
//!     const NAME: &str = "gold";
//! }
//!
//! // `With<Character>` leaves out those who are still loading.
//! fn pay_wages(mut purses: Query<&mut Gold, With<Character>>) {
//!     purses.iter_mut().for_each(|gold| gold.0 += 10);
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("world.db");
//! for gold_at_login in [0, 10] {
//!     let mut app = App::new();
//!     app.open_saves(&path)?.persist::<Gold>().persist::<Transform>();
//!     app.add_systems(Stage::Tick, pay_wages);
//!
//!     // A new character keeps the components that it is spawned with.
//!     let ada = app.spawn((Login::new("Ada"), Gold(0), Transform::IDENTITY));
//!     while app.get::<Login>(ada).is_some() {
//!         app.tick()?;
//!     }
//!     assert_eq!(app.get::<Character>(ada).unwrap().is_new(), gold_at_login == 0);
//!     assert_eq!(app.get::<Gold>(ada).unwrap().0, gold_at_login);
//!
//!     app.tick()?;
//!     app.edit().despawn(ada)?;
//!     app.tick()?;
//!     // Dropping the app flushes too, but can only log a failure.
//!     app.resource_mut::<Saves>().flush(std::time::Duration::from_secs(10))?;
//! }
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! In a system, `Changes<Character>::added` lists who has just logged in.

mod character;
mod error;
mod ledger;
mod messages;
mod persist;
mod saves;
mod sqlite;
mod systems;
mod writer;

pub use character::{Character, Login, LoginFailed, StableId};
pub use error::Error;
pub use persist::Persist;
pub use saves::Saves;
pub use systems::PersistApp;

#[cfg(doctest)]
#[doc = include_str!("../../docs/persistence.md")]
struct Manual;
