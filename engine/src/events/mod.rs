//! Things that happen: to everyone, to the subscribers of a key, or at a set time.

mod channels;
mod deaths;
mod queue;
mod sending;
mod timers;

pub use channels::{ChannelKey, Channels};
pub(crate) use queue::EventQueues;
pub use queue::{EventReader, EventWriter, event_types};
pub use timers::{Fired, TimerId, Timers};
