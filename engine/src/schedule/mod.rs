//! From systems to a frame: their order, the job graph, and running it.

mod audit;
mod graph;
mod order;
mod plan;
mod predict;
mod registry;
mod run;
mod stage;

pub use audit::RestoresItself;
pub(crate) use audit::{Driver, Need, Registration, cannot_restore};
pub use graph::{Edge, Job, JobGraph};
pub(crate) use plan::Plan;
pub(crate) use registry::Registry;
pub(crate) use stage::Phase;
pub use stage::Stage;
