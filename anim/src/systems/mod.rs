//! Animation in an app.

mod advance;
mod attachments;
mod budget;
mod fit;
mod pose_pass;
mod socket;

pub use advance::{Advance, OnTick, RootMotion};
pub use budget::{PoseBudget, PoseStats};
use hecaton::render::{self, Deformed};
use hecaton::{App, IntoSystems, Stage};
pub use socket::{Follower, Socket};

use crate::Animator;

/// Advances [`Animator`]s, with their events and root motion, and poses nothing. It is for a server,
/// which asks a [`Poser`](crate::Poser) for the hitboxes that it needs.
pub fn headless_plugin(app: &mut App) {
    app.require::<RootMotion, OnTick>()
        .add_systems(Stage::Tick, advance::advance_animations_on_tick.in_set(Advance))
        .add_systems(Stage::Propagate, advance::advance_animations);
}

/// Advances [`Animator`]s, poses those that a camera sees, and places their [`Socket`]s and
/// [`Follower`]s. It adds [`hecaton::render::plugin`] too.
pub fn plugin(app: &mut App) {
    app.resources().get_or_insert_with(PoseBudget::default);
    app.add_plugin(render::plugin)
        .add_plugin(headless_plugin)
        .insert_resource(PoseStats::default())
        .require::<Animator, Deformed>()
        .require::<Follower, Deformed>()
        .add_systems(Stage::Propagate, (fit::forget_poses, fit::fit_bounds))
        .add_systems(
            Stage::Pose,
            (pose_pass::pose_characters, attachments::share_poses, attachments::place_sockets),
        );
}
