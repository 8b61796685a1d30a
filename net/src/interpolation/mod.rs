//! Shows remote entities between their snapshots.
//!
//! A component that is interpolated or predicted arrives as a `Confirmed`. `systems` adds each change to
//! the entity's `track` of samples, and in each frame writes the component from the two samples around
//! the shown tick. `blend` has the arithmetic.

mod blend;
mod systems;
mod track;

pub use blend::Interpolate;
pub use systems::{install, install_show};
