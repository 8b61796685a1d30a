//! The change feed: what was added, changed and removed, for each reader since it last ran.
//!
//! Queries mark what they hand out mutably. Before a reader runs, a scan job compares what is
//! marked with a shadow copy, and adds the differences to every reader's pending sets.

mod changes;
mod scan;
mod shadow;

pub use changes::{Alive, Changes, Removed, Tracked};
