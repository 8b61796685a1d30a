//! Navigation meshes, paths and crowds. It needs no window, so a server runs it.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_collision::Collider;
//! use hecaton_navigation::{Agent, Status};
//!
//! let mut app = App::new();
//! app.add_plugin(hecaton_navigation::plugin);
//! app.spawn((Transform::from_xyz(0.0, -0.5, 0.0), Collider::cuboid(Vec3::new(20.0, 1.0, 20.0))));
//! app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Collider::cuboid(Vec3::new(1.0, 2.0, 8.0))));
//! let guard = app.spawn((Transform::from_xyz(-5.0, 0.0, 0.0), Agent::default().going_to(Vec3::X * 5.0)));
//! while app.get::<Agent>(guard).unwrap().status() == Status::Moving {
//!     app.tick()?;
//! }
//! assert_eq!(app.get::<Agent>(guard).unwrap().status(), Status::Arrived);
//! # Ok::<(), hecaton::Error>(())
//! ```
//!
//! - [`Navigation`] bakes a [`NavMesh`] from the solids for each [`AgentSize`], and keeps it up to date.
//! - An [`Area`] makes ground cost more or less, and a [`Link`] adds a jump or a lift.
//! - An [`Agent`] goes to a point or follows an entity, and avoids the others.
//! - A [`Pathfinder`] and the mesh itself answer a game's own questions.

#![forbid(unsafe_code)]

mod agent;
mod bake;
mod checked;
mod crowd;
mod faults;
mod marks;
mod mesh;
mod navigation;
mod path;
mod rebuild;
mod size;
mod sketch;
mod tile;

pub use agent::{Agent, Status, StatusChanged};
use hecaton::{App, IntoSystems, Stage};
pub use marks::{Area, Link};
pub use mesh::{NavMesh, Wall};
pub use navigation::{Navigation, NavigationConfig};
pub use path::{NoPath, Path, Pathfinder};
pub use size::AgentSize;

/// The set of the `PreTick` systems that update the meshes and then move the agents.
#[derive(Clone, Copy, Debug)]
pub struct Navigating;

/// Before each tick, brings the meshes up to date and moves the agents. It adds collision's plugin, and
/// lets levels and prefabs name [`Agent`], [`Area`] and [`Link`].
pub fn plugin(app: &mut App) {
    let bake = (rebuild::note_solids, rebuild::note_marks, rebuild::rebuild_meshes);
    let crowd = (crowd::note_parents, crowd::plan_agents, crowd::move_agents);
    app.resources().get_or_insert_with(Navigation::default);
    hecaton_inspect::add_sketcher(app, sketch::sketch_navigation);
    app.add_plugin(hecaton_collision::plugin)
        .insert_resource(rebuild::Rebuild::default())
        .insert_resource(crowd::Neighbours::default())
        .never_roll_back::<Navigation>()
        .require::<Agent, hecaton::Transform>()
        .add_plugin(register_types)
        .add_systems(
            Stage::PreTick,
            (bake, crowd).in_set(Navigating).after(hecaton_collision::Indexing),
        );
}

/// Only lets files name [`Agent`], [`Area`] and [`Link`], for an app that does not navigate.
pub fn register_types(app: &mut App) {
    app.register_keeping::<Agent>(|old, new| new.state = old.state.clone())
        .register::<Area>()
        .register::<Link>();
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/navigation.md")]
struct Manual;
