//! The instruments behind the report.

pub mod client;
mod crowd;
pub mod cues;
mod frames;
mod gaps;
mod process;
pub mod report;
pub mod server;

pub use gaps::{GapMeter, NEAR_M, Sightings};

/// `total` for each of `count`, unless there were none.
pub fn mean(total: f64, count: f64) -> Option<f64> {
    (count > 0.0).then(|| total / count)
}
