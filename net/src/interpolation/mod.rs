//! Remote entities between snapshots.
//!
//! A component that is interpolated or predicted arrives as a `Confirmed`. `confirmed` passes each
//! change on to the entity's `track`, and each frame writes the component from that.

mod blend;
mod confirmed;
mod teleport;
mod track;

pub use blend::Interpolate;
pub use confirmed::{Confirmed, install, install_show, listener};
pub use teleport::{Jumped, Jumps, install_jumps, teleport};
