//! The `hecs::World`, and the bookkeeping that lets jobs share it.

pub(crate) mod columns;
mod edit;
mod last_values;
mod marks;
mod remains;
mod reservations;
mod storage;
mod writer;

pub use edit::Edit;
pub(crate) use last_values::LastValue;
pub(crate) use marks::Marks;
pub use remains::Remains;
pub(crate) use reservations::{Lane, MAX_LANES};
pub(crate) use storage::Storage;
pub use writer::ComponentWriter;
