//! One character's animation, in two halves: advancing its time, and evaluating its pose on demand.

mod advance;
mod controls;
mod evaluate;
mod hold;
mod machines;
mod montage_controls;
mod montages;
mod notifies;
mod poser;
mod switch;

pub use controls::Animator;
pub use poser::Poser;
pub(crate) use poser::Request;
