//! A game's own code in the parallel passes.

use std::collections::BTreeMap;
use std::sync::Arc;

use hecaton::hecs::Entity;

use super::Parameters;
use crate::{AnimationEvent, Pose, Posed};

/// A kind of node that a game adds. It runs on any job thread, for many characters at once.
///
/// It may move a joint anywhere, so its character is never culled, and is posed in full detail. To
/// have it culled, spawn it with a [`Bounds`](hecaton::render::Bounds) that holds all that the node
/// moves or scales. `Bounds::default()` is enough for a node that only rotates joints.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_anim::*;
/// struct Spin(Joint);
///
/// impl CustomNode for Spin {
///     fn state_len(&self) -> usize {
///         1
///     }
///
///     fn advance(&self, angle: &mut [f64], parameters: &Parameters, seconds: f32) {
///         angle[0] += f64::from(parameters.get("spin").unwrap_or(0.0) * seconds);
///     }
///
///     fn pose(&self, angle: &[f64], pose: &mut Pose) {
///         pose.set_local(self.0, &pose.local(self.0).with_rotation(Quat::from_rotation_y(angle[0] as f32)));
///     }
/// }
///
/// # let mut model = ModelBuilder::new();
/// # model.add_joint("rotor", None, Transform::IDENTITY);
/// # let model = model.build()?;
/// let graph = GraphBuilder::new(Node::rest().custom("spin"))
///     .parameter("spin", 30.0)
///     .custom_node("spin", Spin(model.joint("rotor")?));
/// model.graph(&graph)?;
/// # Ok::<(), hecaton_anim::Error>(())
/// ```
pub trait CustomNode: Send + Sync + 'static {
    /// How many numbers of state each character needs, up to 4096. They start at 0.
    fn state_len(&self) -> usize {
        0
    }

    /// Lets time pass. It runs whether or not the character is posed.
    fn advance(&self, _state: &mut [f64], _parameters: &Parameters, _seconds: f32) {}

    /// Changes the pose of the node below it.
    fn pose(&self, state: &[f64], pose: &mut Pose);
}

#[derive(Clone, Default)]
pub(crate) struct Hooks {
    pub nodes: BTreeMap<String, Arc<dyn CustomNode>>,
    pub update: Vec<Arc<dyn Fn(Entity, &mut Parameters, f32) + Send + Sync>>,
    pub event: Vec<Arc<dyn Fn(&AnimationEvent) + Send + Sync>>,
    pub pose: Vec<Arc<dyn Fn(Entity, &Posed) + Send + Sync>>,
}
