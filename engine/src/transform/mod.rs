//! Where entities are: local transforms, the hierarchy, and what follows from them.

mod components;
mod hierarchy;
mod interpolate;
mod propagate;
mod reparent;
mod visibility;

pub use components::{GlobalTransform, Parent, Transform};
pub use hierarchy::Hierarchy;
pub(crate) use hierarchy::link_parents;
pub use interpolate::Interpolated;
pub(crate) use interpolate::remember_transforms;
pub(crate) use propagate::{PropagationStopped, propagate_transforms};
pub use reparent::{Keep, WorldTransforms};
pub(crate) use visibility::inherit_visibility;
pub use visibility::{InheritedVisibility, Visibility};
