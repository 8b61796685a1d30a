//! The instruments behind the report.

mod crowd;
mod frames;
mod gaps;
mod process;
mod times;

pub use crowd::{CrowdMeter, sample_crowd};
pub use frames::FrameMeter;
pub use gaps::{GapMeter, NEAR_M, Sightings};
pub use process::{ThreadSet, resident_mb};
pub use times::Times;

/// `total` for each of `count`, unless there were none.
pub fn mean(total: f64, count: f64) -> Option<f64> {
    (count > 0.0).then(|| total / count)
}
