//! Shows remote entities between their snapshots.
//!
//! Each change to an interpolated component is added to the entity's `track` of samples, and in each frame
//! `systems` writes the component from the two around the shown tick. `blend` has the arithmetic, and
//! `handover` brings an entity back from the predicted tick.

mod blend;
mod handover;
mod systems;
mod track;

pub use blend::Interpolate;
pub use handover::{Handover, hand_over};
pub use systems::install;
pub use track::{Blend, Track};
