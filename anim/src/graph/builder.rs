//! A whole graph as code or a text file describes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use ron::error::SpannedError;
use ron::extensions::Extensions;
use serde::Deserialize;

use super::hooks::Hooks;
use super::{CustomNode, Montage, Node, Parameters};
use crate::error::{Error, Result, ensure};
use crate::{AnimationEvent, Posed, file};

const VERSION: u32 = 1;
const MAX_TEXT_BYTES: u64 = 4 << 20;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NotifySource {
    pub clip: String,
    pub name: String,
    pub at: f32,
    pub until: Option<f32>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RootMotionSource {
    pub joint: String,
    pub clips: Vec<String>,
    #[serde(default)]
    pub turns: bool,
}

/// A cheaper way to pose a character that is small on screen.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Detail {
    pub(super) below: f32,
    pub(super) joints: Vec<String>,
    pub(super) every: u8,
}

impl Default for Detail {
    fn default() -> Self {
        Self::below(0.0)
    }
}

impl Detail {
    /// For when the character's bounds cover less than this share of the picture's height.
    pub fn below(screen_size: f32) -> Self {
        Self { below: screen_size, joints: Vec::new(), every: 1 }
    }

    /// Evaluates only these joints and their ancestors. The others follow rigidly, as at rest.
    pub fn with_joints(self, required: &[&str]) -> Self {
        Self { joints: required.iter().map(|&name| name.into()).collect(), ..self }
    }

    /// Evaluates a pose once in this many frames, from 1 to 16, and interpolates in between.
    pub fn every(self, frames: u8) -> Self {
        Self { every: frames, ..self }
    }
}

/// Describes a [`Graph`](crate::Graph). [`Model::graph`](crate::Model::graph) checks and builds it.
///
/// Its text form is [RON](https://docs.rs/ron), with the same names; `docs/animation.md` has it in full.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct GraphBuilder {
    version: Option<u32>,
    pub(super) root: Node,
    pub(super) post_process: Option<Node>,
    pub(super) parameters: BTreeMap<String, f32>,
    pub(super) triggers: Vec<String>,
    pub(super) points: BTreeMap<String, Vec3>,
    pub(super) graphs: BTreeMap<String, Node>,
    pub(super) montages: BTreeMap<String, Montage>,
    pub(super) notifies: Vec<NotifySource>,
    pub(super) root_motion: Option<RootMotionSource>,
    pub(super) details: Vec<Detail>,
    #[serde(skip)]
    pub(super) hooks: Hooks,
    #[serde(skip)]
    pub(crate) file: Option<PathBuf>,
}

hecaton::opaque_debug!(GraphBuilder);

impl GraphBuilder {
    /// A graph whose pose comes from `root`.
    pub fn new(root: Node) -> Self {
        Self { root, ..Self::default() }
    }

    /// Reads a graph's text, of at most 4 MB.
    pub fn parse(text: &str) -> Result<Self> {
        Self::decode(text.as_bytes())
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: Option<u32>,
        }
        ensure!(
            bytes.len() as u64 <= MAX_TEXT_BYTES,
            "a graph's text has at most {MAX_TEXT_BYTES} bytes"
        );
        let text = &*hecaton::text::decode(bytes).map_err(Error::invalid)?;
        let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
        let parsed = options.from_str::<Self>(text);
        // A newer file may not parse, and then its version is the real cause.
        let version = parsed
            .as_ref()
            .map_or_else(|_| options.from_str::<Header>(text).ok()?.version, |graph| graph.version);
        let version = version.unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "it is a graph of version {version}, and this build reads version {VERSION}: update Hecaton"
        );
        parsed.map_err(|SpannedError { code, span }| {
            Error::invalid(format!("line {}, column {}: {code}", span.start.line, span.start.col))
        })
    }

    /// Reads a graph's text from a file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let graph = file::load(path, MAX_TEXT_BYTES, Self::decode)?;
        Ok(Self { file: Some(path.to_owned()), ..graph })
    }

    /// Declares a number that the game sets, with its starting value.
    pub fn parameter(mut self, name: &str, value: f32) -> Self {
        self.parameters.insert(name.into(), value);
        self
    }

    /// Declares a number that goes back to 0 after each step.
    pub fn trigger(mut self, name: &str) -> Self {
        self.triggers.push(name.into());
        self
    }

    /// Declares a point in the model's space that the game sets, with its starting value.
    pub fn point(mut self, name: &str, value: Vec3) -> Self {
        self.points.insert(name.into(), value);
        self
    }

    /// Adds a montage.
    pub fn montage(mut self, name: &str, montage: Montage) -> Self {
        self.montages.insert(name.into(), montage);
        self
    }

    /// Sends an event each time that `clip` passes `at` seconds, in either direction.
    ///
    /// Of clips that are blended, only the one that is being faded to, or else the heaviest, sends any.
    pub fn notify(mut self, clip: &str, name: &str, at: f32) -> Self {
        self.notifies.push(NotifySource { clip: clip.into(), name: name.into(), at, until: None });
        self
    }

    /// Sends begin, tick and end events while `clip` is within a range of seconds.
    pub fn ranged_notify(mut self, clip: &str, name: &str, seconds: std::ops::Range<f32>) -> Self {
        let (at, until) = (seconds.start, Some(seconds.end));
        self.notifies.push(NotifySource { clip: clip.into(), name: name.into(), at, until });
        self
    }

    /// Takes the travel of `joint` over the ground out of these clips, for [`RootMotion`](crate::RootMotion).
    /// With `turns`, its turning about Y is taken out too.
    pub fn root_motion(mut self, joint: &str, clips: &[&str], turns: bool) -> Self {
        let clips = clips.iter().map(|&clip| clip.into()).collect();
        self.root_motion = Some(RootMotionSource { joint: joint.into(), clips, turns });
        self
    }

    /// Adds a level of detail, up to 16.
    pub fn detail(mut self, detail: Detail) -> Self {
        self.details.push(detail);
        self
    }

    /// Passes every pose through `node`, in which [`Node::input`] is the root's pose.
    pub fn post_process(self, node: Node) -> Self {
        Self { post_process: Some(node), ..self }
    }

    /// Makes `graph`, with its post-process graph, usable as [`Node::linked`]. Its parameters, montages,
    /// notifies, links and hooks join this graph's, whose own win where a name is the same.
    pub fn link(mut self, name: &str, graph: Self) -> Self {
        fn join<T>(ours: &mut BTreeMap<String, T>, mut theirs: BTreeMap<String, T>) {
            theirs.append(ours);
            *ours = theirs;
        }
        let mut root = graph.root;
        if let Some(post_process) = graph.post_process {
            let after = format!("{name} (post-process)");
            root = root.through(&after);
            self.graphs.insert(after, post_process);
        }
        self.graphs.insert(name.into(), root);
        join(&mut self.graphs, graph.graphs);
        join(&mut self.parameters, graph.parameters);
        join(&mut self.points, graph.points);
        join(&mut self.montages, graph.montages);
        join(&mut self.hooks.nodes, graph.hooks.nodes);
        self.triggers.extend(graph.triggers);
        self.notifies.extend(graph.notifies);
        self.root_motion = self.root_motion.or(graph.root_motion);
        self.hooks.update.extend(graph.hooks.update);
        self.hooks.event.extend(graph.hooks.event);
        self.hooks.pose.extend(graph.hooks.pose);
        self
    }

    /// Makes `node` usable as [`Node::custom`].
    pub fn custom_node(mut self, name: &str, node: impl CustomNode) -> Self {
        self.hooks.nodes.insert(name.into(), Arc::new(node));
        self
    }

    /// Calls `update` for each character before it advances by some seconds, in the parallel pass.
    pub fn on_update(
        mut self,
        update: impl Fn(Entity, &mut Parameters, f32) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.update.push(Arc::new(update));
        self
    }

    /// Calls `handler` with each event as it happens, in the parallel pass and so in no set order.
    pub fn on_event(mut self, handler: impl Fn(&AnimationEvent) + Send + Sync + 'static) -> Self {
        self.hooks.event.push(Arc::new(handler));
        self
    }

    /// Calls `callback` with each pose that is final, in the parallel pass.
    pub fn on_pose(mut self, callback: impl Fn(Entity, &Posed) + Send + Sync + 'static) -> Self {
        self.hooks.pose.push(Arc::new(callback));
        self
    }
}
