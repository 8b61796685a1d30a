//! The change feed: what was added, changed and removed, for each reader since it last ran.
//!
//! A query's items are plain references, so nothing sees a write as it happens. Instead, whatever hands
//! out `&mut T` leaves a dirty mark: on an archetype, on an entity, or on the whole world. Before a
//! reader runs, a *scan* job compares what is marked with a *shadow* copy of every `T`, updates the copy,
//! and adds the differences to each reader's pending changes. So no write is missed, a write of an equal
//! value is no change, and what nobody borrowed mutably costs nothing.

mod changes;
mod despawns;
mod pending;
mod scan;
mod shadow;

pub use changes::Changes;
pub(crate) use despawns::Despawns;
pub use pending::Removed;
pub use shadow::Tracked;
