//! Where entities are: local transforms, the hierarchy, and what follows from them.

mod components;
mod hierarchy;
mod interpolate;
mod lanes;
mod listing;
mod products;
mod propagate;
mod reparent;
mod tops;
mod visibility;
mod walk;

pub use components::{GlobalTransform, Parent, Transform};
pub use hierarchy::Hierarchy;
pub(crate) use hierarchy::link_parents;
pub use interpolate::Interpolated;
pub use reparent::{Keep, WorldTransforms};
pub use visibility::{InheritedVisibility, Visibility};

use crate::{App, Stage};

/// The resource of an app whose [`GlobalTransform`]s are left as they are.
struct Unpropagated;

impl App {
    /// Stops writing [`GlobalTransform`], for good. It is for what is drawn, so a server can save that
    /// work. [`WorldTransforms`] and the spatial index do not need it.
    pub fn stop_propagating(&mut self) -> &mut Self {
        self.insert_resource(Unpropagated)
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.require::<Transform, GlobalTransform>()
        .insert_resource(InheritedVisibility::default())
        .add_systems(Stage::PreTick, interpolate::remember_transforms)
        .add_systems(
            Stage::Propagate,
            (propagate::propagate_transforms, visibility::inherit_visibility),
        );
}
