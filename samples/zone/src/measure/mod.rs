//! The instruments behind the report.

mod frames;
mod gaps;
mod process;
mod times;

pub use frames::FrameMeter;
pub use gaps::{GapMeter, NEAR_M, Sightings};
pub use process::{ThreadSet, resident_mb};
pub use times::Times;
