//! Skeletal animation for crowds.
//!
//! ```no_run
//! use hecaton::prelude::*;
//! use hecaton::render::Drawable;
//! use hecaton_anim::Model;
//!
//! let mut app = App::new();
//! app.add_plugin(hecaton_anim::plugin);
//! let fox = Model::load("Fox.glb")?;
//! let shape = fox.add_shape(app.resource_mut())?;
//! app.spawn((Transform::IDENTITY, Drawable::new(shape), fox.play("Run")?));
//! # Ok::<(), hecaton_anim::Error>(())
//! ```
//!
//! - A [`Model`] is a skeleton with clips and meshes, from glTF, a baked file or a [`ModelBuilder`].
//! - A [`Graph`] of [`Node`]s says how clips combine. A [`GraphBuilder`] describes one, in code or text.
//! - An [`Animator`] is one character's place in a graph. Joints are not entities.
//! - [`plugin`] advances every animator and poses the visible ones, with SIMD and in parallel. A
//!   [`Poser`] does the same with no app.
//! - [`AnimationEvent`], [`RootMotion`], [`Socket`], [`Follower`] and [`Hitboxes`] connect poses to
//!   the game, and [`PoseBudget`] limits their cost.
//! - A [`SceneFile`] is a file's nodes and meshes with no skeleton, from which levels are made.

mod animator;
mod bake;
mod data;
mod error;
mod event;
mod file;
mod gltf;
mod graph;
mod handles;
mod kernel;
mod model;
mod parts;
mod pose;
mod procedural;
mod rest_pose;
mod scene_file;
mod shapes;
mod systems;

pub use animator::{Animator, Poser};
pub use bake::{ClipBuilder, Keys, ModelBuilder};
pub use error::Error;
pub use event::{AnimationEvent, EventKind};
pub use graph::{
    CustomNode, Detail, Graph, GraphBuilder, Hitboxes, Montage, Node, Parameters, Playback, Spring,
    Transition, Value,
};
pub use handles::{Curve, Joint};
pub use kernel::InstructionSet;
pub use model::{ClipInfo, JointInfo, MeshInfo, Model};
pub use pose::{Pose, Posed};
pub use scene_file::{Extras, SceneFile, SceneMesh, SceneNode};
pub use systems::{
    Advance, Follower, OnTick, PoseBudget, PoseStats, RootMotion, Socket, headless_plugin, plugin,
};

#[cfg(doctest)]
#[doc = include_str!("../../docs/animation.md")]
struct Manual;
