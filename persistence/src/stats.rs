//! Figures about saving, for metrics and overlays.

use std::time::Duration;

use hecaton::Tick;

/// A resource that is brought up to date at the end of each tick.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SaveStats {
    /// The tick of the last save that is on disk.
    pub durable_tick: Tick,
    /// How long the oldest unsaved change has waited.
    pub lag: Duration,
    /// The entities and records that wait to be saved, or are being saved.
    pub backlog: usize,
    /// Whether [`Saves::failure`](crate::Saves::failure) has something to say.
    pub failing: bool,
    /// The characters that are logged in.
    pub characters: usize,
    /// The logins that wait for an answer.
    pub logins_waiting: usize,
    /// The batches that were saved.
    pub batches: u64,
    /// The rows that those wrote or deleted.
    pub rows: u64,
    /// The requests that failed, each of which is tried again.
    pub failures: u64,
    /// How often the zone has lost its lease.
    pub leases_lost: u64,
    /// How long the last batch took to encode and commit.
    pub last_save: Duration,
    /// How long the last group of logins took to claim and read.
    pub last_load: Duration,
}
