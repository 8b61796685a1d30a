//! Threads, and the ways in which work is spread over them.

pub(crate) mod executor;
mod gather;
pub(crate) mod parallel;
mod primitives;
mod threads;

pub use gather::Gather;
pub use parallel::Parallel;
pub use threads::{Pool, Threads, ThreadsBuilder};
