//! Client-side prediction: a client runs the shared systems on some entities, ahead of the server.
//!
//! The `server` sends it the exact state of those entities, with the tick that it is from. The engine saves
//! what was predicted in each tick, and the `predictor` compares each `component` of the two. If they differ,
//! `rollback` takes the server's state and replays the ticks since, and `easing` hides that. `spawns` merges
//! an entity that both sides have made, by its `spawn_key`, and `messages` a message that both have sent.

mod component;
mod easing;
pub mod messages;
mod predictor;
mod random;
mod reported;
pub mod rollback;
mod server;
mod spawn_key;
mod spawns;

use hecaton::Tick;
use hecaton::hecs::Entity;
pub use messages::{Unconfirmed, Verdict};
pub use predictor::{Control, InputHooks, Predictor, add_component};
pub use random::Random;
pub use reported::Reported;
pub use server::{Exact, StateTick, install_exact, install_server};
pub use spawn_key::SpawnKey;
pub use spawns::spawn_predicted;

/// On the server, marks an entity that its owner predicts. On a client, marks the entities that this
/// client predicts, which are all that the queries of its [shared](crate::NetApp::shared) systems match.
///
/// An owned entity with the game's [`Input`](crate::Input) gets it by itself, and so do one with a
/// [`PredictedWithin`] and what a shared system spawns. Give it to an entity that each side spawns for
/// itself, such as a lift, for shared systems to move that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Predicted;

/// On the server, makes every client that looks from within this many metres predict the entity, as
/// its owner does. That suits what players push, ride or open: a ball, a lift, a door.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PredictedWithin(pub f32);

/// 16 m.
impl Default for PredictedWithin {
    fn default() -> Self {
        Self(16.0)
    }
}

impl PredictedWithin {
    /// Predicted by every client that sees it.
    pub const SIGHT: Self = Self(f32::INFINITY);
}

/// On the server, joins the entities that name the same entity here: a client that predicts one of
/// them predicts all that it sees. That suits things while they touch, since one that is predicted is corrected in
/// every tick in which it meets one that is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PredictedTogether(pub Entity);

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
