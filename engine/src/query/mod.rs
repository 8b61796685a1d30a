//! Queries: which components a system touches, and the loops over them.

mod data;
mod filter;
mod iter;
mod nearby;
mod parallel;
mod param;
mod placement;
mod tables;

pub use data::QueryData;
pub use filter::{Either, Everyone, QueryFilter, With, Without};
pub use iter::QueryIter;
pub(crate) use nearby::Nearby;
pub use param::Query;
pub(crate) use placement::{Placement, for_each_difference};
