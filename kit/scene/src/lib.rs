//! Levels and prefabs for Hecaton games, from files to entities.

mod app;
mod error;
mod watch;

pub use app::SceneApp;
pub use error::Error;
