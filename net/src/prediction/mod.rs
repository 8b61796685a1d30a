//! A client runs the shared systems on its own entities, ahead of the server.
//!
//! In `stamps`, the server sends each owner the exact state of those entities, with its tick. The
//! client's `roster` lists them, a `ledger` for each component remembers what was predicted, and
//! `rollback` replays from the first tick at which the two differ. `spawns` merges the entities that
//! both sides make.

mod ledger;
mod rollback;
mod roster;
mod spawns;
mod stamps;

use hecaton::Tick;
use hecaton::hecs::Entity;
pub use ledger::{add_ledger, set};
pub use rollback::install_rollback;
pub use roster::Roster;
pub use spawns::{Birth, Births, adopt_or_spawn, spawn_predicted};
pub use stamps::{Exact, Stamp, install_exact, install_stamps};

/// On the server, marks an entity that its owner predicts. On a client, marks the entities that this
/// client predicts, which are all that its [shared](crate::NetApp::shared) systems can change.
///
/// An owned entity with the game's [`Input`](crate::Input) gets it by itself, and so does a
/// [predicted spawn](crate::NetCommands::spawn_predicted).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Predicted;

/// The set of the [shared](crate::NetApp::shared) systems.
#[derive(Clone, Copy, Debug)]
pub struct Shared;

/// The resource with a client's totals for prediction.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PredictionStats {
    /// The times that the server's state differed from what was predicted.
    pub rollbacks: u64,
    /// Those that moved an entity.
    pub corrections: u64,
    /// The ticks that were run again.
    pub replayed_ticks: u64,
    /// Predicted spawns that the server did not make.
    pub wrong_spawns: u64,
}

/// The event that explains a rollback, if [asked for](crate::ClientConfig::explain_rollbacks).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in tick {}, the {component} of {entity:?} was predicted as {predicted}, and the server has {confirmed}", .tick.0)]
#[non_exhaustive]
pub struct Mispredicted {
    /// The client's entity.
    pub entity: Entity,
    /// The type that differed.
    pub component: String,
    /// The tick at whose end it did.
    pub tick: Tick,
    /// The client's value, as `Debug` prints it, or "nothing".
    pub predicted: String,
    /// The server's.
    pub confirmed: String,
}
