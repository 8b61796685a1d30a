//! What animation tells the game.

use std::sync::Arc;

use hecaton::hecs::Entity;

/// What happened to a notify or a montage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A clip passed an instant notify.
    Notify,
    /// A clip entered a ranged notify.
    Begin,
    /// A step ended inside a ranged notify that had begun before it.
    Tick,
    /// A ranged notify is over, because its clip left it or stopped playing. Every `Begin` has one.
    End,
    /// A montage began.
    MontageStarted,
    /// A montage began to blend out.
    MontageBlendingOut {
        /// Whether it was stopped or replaced, and did not reach its end.
        interrupted: bool,
    },
    /// A montage has no weight left. Every `MontageStarted` has one.
    MontageEnded {
        /// Whether it was stopped or replaced, and did not reach its end.
        interrupted: bool,
    },
}

/// An event for `EventReader<AnimationEvent>`. The order is the same on any number of threads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnimationEvent {
    /// The character, or `Entity::DANGLING` for an animator that is advanced by hand.
    pub entity: Entity,
    /// The notify's or the montage's name.
    pub name: Arc<str>,
    /// What happened.
    pub kind: EventKind,
    /// How many times it happened. This is 1, unless one step passes more than 1024 loops of a clip
    /// or sections of a montage: then one `Notify` or `Begin` stands for those over that number.
    pub times: u64,
}
