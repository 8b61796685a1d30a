//! The core of Hecaton: a deterministic, parallel app over a [`hecs::World`].
//!
//! - An [`App`] runs systems: plain functions whose [parameters](SystemParam) say what they read
//!   and write. Where two conflict, the one added first runs first, so the world after a tick is
//!   the same on any number of [`Threads`].
//! - [`Query`], [`Res`], [`Commands`] and [`EventReader`] work as they do in Bevy. [`Changes`] says
//!   what was added, changed and removed.
//! - [`Transform`] and [`Parent`] place entities, [`spatial`] finds them, and [`render`] turns them
//!   into batches for any renderer.
//! - [`math`] gives the same bits on every platform, for whatever a client predicts.
//! - [`Timers`], [`Channels`], [`Tasks`] and [`State`] cover what happens later, elsewhere or once.
//! - [`Types`] is the registry through which a library, such as one that saves or replicates, handles
//!   a game's types.
//! - Every system is a zone in Tracy and in the app's [recorder](App::recorder). [`Hitches`] traces
//!   slow frames, and [`JobGraph`] shows who waits for whom.

// Each module or function that needs it says so, and has a safe interface or states its contract.
#![deny(unsafe_code)]

mod app;
mod channels;
pub mod conditions;
mod cpu;
mod error;
mod events;
mod feed;
mod id_set;
mod identity;
mod jobs;
mod log;
pub mod math;
mod name;
mod opaque;
mod query;
pub mod render;
mod resources;
mod rollback;
mod schedule;
pub mod spatial;
mod state;
mod system;
mod tasks;
pub mod text;
mod time;
mod timers;
mod transform;
mod type_key;
mod types;
mod world;

pub use app::{App, Exit, Hitch, Hitches};
pub use channels::{ChannelKey, Channels};
pub use cpu::prefetch_ahead;
pub use error::{BoxError, Error, Result};
pub use events::{EventReader, EventWriter, event_types};
pub use feed::{Changes, Removed, Tracked};
pub use jobs::{Gather, Parallel, Pool, Threads, ThreadsBuilder};
pub use log::log_to_stderr;
pub use name::Name;
pub use query::{Either, Everyone, Query, QueryData, QueryFilter, QueryIter, With, Without};
pub use resources::{Resource, Resources};
pub use rollback::{Fate, Restorable, Rollback};
pub use schedule::{Edge, Job, JobGraph, RestoresItself, Stage};
pub use state::{State, States, despawn_all};
pub use system::{
    CommandStats, Commands, CustomParam, IntoSystem, IntoSystems, Local, Outcome, Param, Replay,
    Res, ResMut, Stateless, SystemParam, Systems,
};
pub use tasks::{Finished, TaskId, Tasks};
pub use time::{Clock, Tick, Time};
pub use timers::{Fired, TimerId, Timers};
pub use transform::{
    GlobalTransform, Hierarchy, InheritedVisibility, Interpolated, Keep, Parent, Transform,
    Visibility, WorldTransforms,
};
pub use type_key::{short_type_name, without_modules};
pub use types::{Data, TextError, TypeEntry, Types};
pub use world::{Alive, ComponentWriter, Edit, Tombstone, World};
pub use {glam, hecaton_profiling as profiling, hecs, rayon};

/// What most games use: `use hecaton::prelude::*;`.
pub mod prelude {
    pub use glam::{Affine3A, IVec2, Quat, Vec2, Vec3, Vec3Swizzles};
    pub use hecaton_profiling::{plot, zone};
    pub use hecs::Entity;

    pub use crate::Exit;
    pub use crate::conditions::*;
    pub use crate::render::{Primitive, color};
    pub use crate::{
        Alive, App, Changes, Channels, Clock, Commands, Edit, Either, EventReader, EventWriter,
        Everyone, Fired, Gather, GlobalTransform, Hierarchy, Interpolated, IntoSystems, Keep,
        Local, Parallel, Parent, Query, Replay, Res, ResMut, Resources, Result, Stage, State,
        Tasks, Threads, Tick, Time, Timers, Transform, Visibility, With, Without, World,
        WorldTransforms, despawn_all,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/engine.md")]
struct EngineManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/profiling.md")]
struct ProfilingManual;
