//! Reporting a value that cannot be sent.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Error;
use crate::value::Fault;

#[derive(Clone)]
pub struct Unsent {
    /// Whether the server has a socket, and so real players.
    is_live: bool,
    logged: Arc<AtomicU64>,
}

impl Unsent {
    pub fn new(is_live: bool) -> Self {
        Self { is_live, logged: Arc::default() }
    }

    /// Fails the frame, but for a NaN or an infinity on a live server, which is logged. A player can
    /// often cause one, and a failed frame would end the game for all.
    pub fn report(&self, what: std::fmt::Arguments, fault: Fault) -> Result<(), Error> {
        if !(self.is_live && matches!(fault, Fault::NotFinite(_))) {
            return Err(Error::Invalid(format!("{what} was not sent: {fault}")));
        }
        // It can happen in every tick.
        let count = self.logged.fetch_add(1, Relaxed) + 1;
        if count.is_power_of_two() {
            tracing::error!(count, "{what} was not sent: {fault}");
        }
        Ok(())
    }
}
