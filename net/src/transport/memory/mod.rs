//! The transport with no socket and no thread, for tests and benchmarks.

mod link;

use std::net::SocketAddr;

pub use link::{Direction, MemoryLink};

use super::conditions::Conditions;
use super::{ClientTransport, ServerTransport};
use crate::Error;

/// Either side of connections in memory. It has nothing to do, because packets move only when the
/// owner of a [`MemoryLink`] carries them.
pub struct InMemory;

impl ServerTransport for InMemory {
    fn flush(&self) {}

    fn check(&self) -> Result<(), Error> {
        Ok(())
    }

    fn address(&self) -> Option<SocketAddr> {
        None
    }

    fn set_conditions(&self, _: Conditions) {}

    fn take_refusals(&self) -> u64 {
        0
    }
}

impl ClientTransport for InMemory {
    fn flush(&self) {}

    fn is_finished(&self) -> bool {
        true
    }
}
