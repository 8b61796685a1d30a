//! Animation graphs: how one is described, and its checked and compiled form.

mod blend_space;
mod builder;
mod compile;
mod compile_nodes;
mod compiled;
mod condition;
mod envelope;
mod hooks;
mod instance;
mod montage;
mod node;
mod parameters;
mod playback;
mod root_track;
mod travel;

pub(crate) use blend_space::{Space, Weights};
pub use builder::{Detail, GraphBuilder};
pub(crate) use compiled::{Compiled, Machine, Notify, Op};
pub use compiled::{Graph, Hitboxes};
pub use hooks::CustomNode;
pub(crate) use instance::{Instance, MontageRun, Openness, Smoothing, Stage};
pub use montage::Montage;
pub(crate) use montage::{Pass, Place};
pub use node::{Node, Spring, Transition, Value};
pub use parameters::Parameters;
pub use playback::Playback;
pub(crate) use playback::{Fade, first_phase, seconds_to_end};
pub(crate) use root_track::{Motion, MotionSum, RootTrack};
