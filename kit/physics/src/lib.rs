//! Rigid bodies that a client can predict, on rapier.
//!
//! An entity with a [`Body`], a [`Collider`](hecaton_collision::Collider) and a `Transform` falls, rolls and
//! bounces among the solids of `hecaton-collision`, and characters push it. Systems steer it by its
//! [`Velocity`]. That and the `Transform` are all of its state, so a replay gives what the server got.
//!
//! Each tick, `step` groups the bodies that may touch, `island` gathers what is near each group, and
//! `solver` runs a new rapier world on it, with the `shapes` of its solids. On a server, `pushers` has
//! the players near a body predicted along with it.

#![warn(clippy::disallowed_methods)]

mod body;
mod island;
#[cfg(feature = "net")]
mod pushers;
mod shapes;
mod solver;
mod step;

pub use body::{Body, Physics, Velocity};
use hecaton::prelude::*;
use hecaton_collision::{Character, Footing};

/// The set of the `PostTick` systems that move the bodies.
#[derive(Clone, Copy, Debug)]
pub struct Stepping;

/// Moves each [`Body`] at the end of each tick. A client moves only those that it predicts.
pub fn plugin(app: &mut App) {
    /// The resource that marks a client.
    struct Predicting;
    /// The step of any other app.
    struct StepAll;

    let all = step::step_bodies.run_if(not(resource_exists::<Predicting>));
    app.add_plugin(hecaton_collision::plugin)
        .register::<Body>()
        .register::<Velocity>()
        .require::<Body, Velocity>()
        .require::<Footing, Character>()
        .never_roll_back::<step::Memory>()
        .add_systems(Stage::PostTick, all.in_set(StepAll).in_set(Stepping));
    app.resources().get_or_insert_with(Physics::default);

    #[cfg(feature = "net")]
    hecaton_net::NetApp::on_client(app, |app| {
        use hecaton_net::{Predicted, Shared};
        // It takes the other's place in the order, which is before the predictions are saved.
        let predicted = step::step_bodies.only_on::<Predicted>().before(StepAll);
        app.insert_resource(Predicting)
            .add_systems(Stage::PostTick, predicted.in_set(Shared).in_set(Stepping));
    });
    #[cfg(feature = "net")]
    hecaton_net::NetApp::server(app, pushers::join_pushers);
}

#[cfg(all(doctest, feature = "net"))]
#[doc = include_str!("../../../docs/physics.md")]
struct Manual;
