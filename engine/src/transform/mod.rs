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

pub(crate) fn plugin(app: &mut App) {
    app.require::<Transform, GlobalTransform>()
        .insert_resource(InheritedVisibility::default())
        .add_systems(Stage::PreTick, interpolate::remember_transforms)
        .add_systems(
            Stage::Propagate,
            (propagate::propagate_transforms, visibility::inherit_visibility),
        );
}
