//! The `Animator` component, and how a game steers and inspects it.

use std::fmt;
use std::time::Duration;

use hecaton::Transform;
use hecaton::glam::{Affine3A, Vec3};
use hecaton::hecs::Entity;
use hecaton::render::{Bounds, Matrix3x4};

use super::hold::{Leaving, hold};
use crate::error::{Error, Result};
use crate::graph::{Fade, Instance, Machine, Op, Stage};
use crate::{AnimationEvent, Curve, Graph, Parameters, Playback};

/// With this many clips playing, a cross-fade holds the pose of the lightest in its place.
const MAX_OUTGOING: usize = 8;

/// Animates an entity with a graph. Making one takes only `&Graph`, so many can be made in parallel,
/// and it reuses the memory of those that were dropped.
///
/// In an app it advances by itself, and is posed while a camera sees it. It also works alone, with
/// [`advance`](Self::advance) and a [`Poser`](crate::Poser).
#[derive(Clone)]
pub struct Animator {
    pub(crate) graph: Graph,
    pub(crate) instance: Instance,
    pub(crate) importance: f32,
}

impl Drop for Animator {
    fn drop(&mut self) {
        self.graph.0.return_instance(std::mem::take(&mut self.instance));
    }
}

/// The parameters, then the current states, and the clips and montages that are playing.
impl fmt::Debug for Animator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graph, instance, mut out) =
            (&*self.graph.0, &self.instance, f.debug_struct("Animator"));
        for (name, value) in graph.names.numbers.iter().zip(&instance.values) {
            out.field(name, value);
        }
        for state in self.states() {
            out.field("state", &state);
        }
        for playback in &instance.playbacks {
            out.field("clip", &graph.model.clips[usize::from(playback.clip)].name);
        }
        for run in instance.montages.iter().filter(|run| run.stage != Stage::Trail) {
            out.field("montage", &graph.montages[usize::from(run.montage)].name);
        }
        out.finish()
    }
}

impl Animator {
    /// A character at the start of `graph`.
    pub fn new(graph: &Graph) -> Self {
        Self { graph: graph.clone(), instance: graph.0.take_instance(), importance: 1.0 }
    }

    /// Its graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Its parameters, to read or set.
    #[inline]
    pub fn parameters(&mut self) -> Parameters<'_> {
        Parameters { names: &self.graph.0.names, values: &mut self.instance.values }
    }

    /// Sets a parameter, or with 1 fires a trigger.
    #[inline]
    pub fn set(&mut self, parameter: &str, value: f32) -> Result {
        self.parameters().set(parameter, value)
    }

    /// Sets a point parameter, in the model's space.
    pub fn set_point(&mut self, parameter: &str, point: Vec3) -> Result {
        self.parameters().set_point(parameter, point)
    }

    /// Whether any state machine's current state is called `name`.
    pub fn is_in_state(&self, name: &str) -> bool {
        self.states().any(|state| state == name)
    }

    /// The name of each state machine's current state.
    fn states(&self) -> impl Iterator<Item = &str> {
        self.graph.0.ops.iter().filter_map(|op| {
            let Op::States(machine) = op else { return None };
            let current = self.instance.state[machine.state + Machine::CURRENT];
            Some(&*machine.branches[current as usize].name)
        })
    }

    /// Plays `clip` from its start, alone, in the graph's [`Node::played`](crate::Node::played).
    pub fn play(&mut self, clip: &str) -> Result<&mut Playback> {
        self.cross_fade(clip, Duration::ZERO)
    }

    /// Starts `clip`, and fades to it over `fade` from whatever is shown, which may be another fade
    /// or the rest pose.
    pub fn cross_fade(&mut self, clip: &str, fade: Duration) -> Result<&mut Playback> {
        let (node, playback) = self.playback(clip)?;
        if fade.is_zero() {
            self.instance.playbacks.clear();
            self.instance.fade = Fade::default();
        } else {
            self.fade_out(node, fade.as_secs_f32().recip());
        }
        Ok(self.add(playback))
    }

    fn fade_out(&mut self, node: usize, rate: f32) {
        let (playbacks, fade) = (&mut self.instance.playbacks, self.instance.fade);
        let shares = fade.shares(playbacks);
        playbacks.iter_mut().enumerate().for_each(|(at, it)| it.weight = shares.of(at, it));
        playbacks.retain(|playback| playback.weight > 0.0);
        let mut held = shares.held;
        let lightest = (0..playbacks.len())
            .min_by(|&a, &b| playbacks[a].weight.total_cmp(&playbacks[b].weight));
        if let Some(lightest) = lightest.filter(|_| playbacks.len() >= MAX_OUTGOING) {
            let playback = playbacks.remove(lightest);
            let (weight, leaving) = (playback.weight, Leaving::Clip(playback));
            if hold(&self.graph.0, &mut self.instance, node, held, leaving, weight) {
                held += weight;
            }
        }
        let outgoing = self.instance.playbacks.len() as u16;
        self.instance.fade = Fade { outgoing, left: 1.0, rate, rest: shares.rest, held };
    }

    /// The playback of `clip`, which is started with a weight of 1 beside the others if it is not
    /// playing. During a cross-fade, it then joins the clip that is fading in.
    pub fn mix(&mut self, clip: &str) -> Result<&mut Playback> {
        let (_, playback) = self.playback(clip)?;
        match self.instance.playbacks.iter().rposition(|playing| playing.clip == playback.clip) {
            Some(at) => Ok(&mut self.instance.playbacks[at]),
            None => Ok(self.add(playback)),
        }
    }

    /// The node that plays clips by name, and a new playback for it.
    pub(super) fn playback(&self, name: &str) -> Result<(usize, Playback)> {
        let graph = &self.graph.0;
        let node = graph.ops.iter().position(|op| matches!(op, Op::Played)).ok_or_else(|| {
            Error::invalid("this graph plays no clips by name: give it a Node::played()")
        })?;
        let clip = graph.model.clip(name)?;
        Ok((node, Playback::new(clip, graph.model.clips[clip].duration)))
    }

    fn add(&mut self, playback: Playback) -> &mut Playback {
        let playbacks = &mut self.instance.playbacks;
        playbacks.push(playback);
        let last = playbacks.len() - 1;
        &mut playbacks[last]
    }

    /// Multiplies its size on screen when its detail and update rate are chosen. It starts at 1; give
    /// the player's own character more.
    pub fn set_importance(&mut self, importance: f32) {
        self.importance = importance.max(0.0);
    }

    /// A curve's value when it was last posed.
    pub fn curve(&self, curve: Curve) -> f32 {
        self.instance.curves[curve.index_in(&self.graph.0.model)]
    }

    /// A box in the model's space around its vertices, when it was last posed.
    pub fn bounds(&self) -> Bounds {
        self.instance.bounds
    }

    /// The ends of each bone in the model's space, parent first, in the pose of `palette`. That is
    /// the render frame's list, from the character's [`Deformed`](hecaton::render::Deformed) on.
    pub fn bones<'a>(&'a self, palette: &'a [Matrix3x4]) -> impl Iterator<Item = [Vec3; 2]> + 'a {
        let model = &*self.graph.0.model;
        let place = move |joint: usize| {
            let (entry, bind) = model.bind_of(joint);
            Some((Affine3A::from(*palette.get(entry)?) * bind).translation.into())
        };
        (0..model.joints.len())
            .filter_map(move |joint| Some([place(model.parent(joint)?)?, place(joint)?]))
    }

    /// Lets time pass by hand, with the same events as in an app, and returns the root motion.
    pub fn advance(
        &mut self,
        time: Duration,
        mut on_event: impl FnMut(AnimationEvent),
    ) -> Transform {
        self.advance_as(Entity::DANGLING, time.as_secs_f64(), &mut on_event)
    }
}
