//! The `hecs::World`, and the bookkeeping that lets jobs share it.

mod bundles;
pub(crate) mod columns;
mod edit;
mod fingerprint;
mod last_values;
mod marks;
mod reservations;
mod storage;
mod tombstones;
mod wrapper;
mod writer;

pub use edit::Edit;
pub use last_values::Alive;
pub(crate) use last_values::LastValue;
pub(crate) use marks::Marks;
pub(crate) use reservations::{IdStream, MAX_ID_STREAMS};
pub(crate) use storage::Storage;
pub use tombstones::Tombstone;
pub use wrapper::World;
pub use writer::ComponentWriter;
