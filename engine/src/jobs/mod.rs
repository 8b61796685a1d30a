//! Threads, and the ways in which work is spread over them.

mod background;
pub(crate) mod executor;
pub(crate) mod float_mode;
mod gather;
pub(crate) mod parallel;
mod primitives;
mod threads;

pub use background::{Finished, TaskId, Tasks};
pub use gather::Gather;
pub use parallel::Parallel;
pub use threads::{Pool, Threads, ThreadsBuilder};
