//! Events: values that one system sends, and that every system which reads them sees once.

mod queue;
mod sending;

pub(crate) use queue::{EventQueues, Events};
pub use queue::{EventReader, EventWriter, event_types};
