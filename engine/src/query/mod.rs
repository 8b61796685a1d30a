//! Queries: which components a system touches, and the loops over them.

mod data;
mod filter;
mod parallel;
mod param;
mod rows;

pub use data::QueryData;
pub use filter::{Either, Everyone, QueryFilter, With, Without};
pub use param::Query;
pub use rows::QueryIter;
pub(crate) use rows::{Nearby, Rows};
