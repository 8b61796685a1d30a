//! What becomes of an entity that cannot be baked or moved.

use hecaton::{Error, Result};

const MAX_LINES: usize = 8;

/// A fault fails the first tick. After that it is logged, since an edit must not end a running game.
#[derive(Default)]
pub struct Faults {
    is_running: bool,
}

impl Faults {
    /// Takes one tick's new faults.
    pub fn report(&mut self, faults: impl IntoIterator<Item = Error>) -> Result {
        let mut faults = faults.into_iter();
        if !std::mem::replace(&mut self.is_running, true) {
            return faults.next().map_or(Ok(()), |fault| Err(fault.into()));
        }
        faults.by_ref().take(MAX_LINES).for_each(|fault| tracing::error!("{fault}"));
        if let more @ 1.. = faults.count() {
            tracing::error!("navigation leaves out {more} more entities");
        }
        Ok(())
    }
}
