//! The offline half: a model as its author describes it, and turning that into the runtime's form.

mod assemble;
mod builder;
mod clip_builder;
mod ranges;
mod reach;
mod resample;
mod shared_clips;

pub use builder::ModelBuilder;
pub(crate) use builder::RawPart;
pub use clip_builder::{ClipBuilder, Keys};
pub(crate) use ranges::Ranges;
pub(crate) use reach::Reach;
