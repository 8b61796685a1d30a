//! The nodes of a graph, as code or a text file describes them.

use hecaton::glam::{Vec2, Vec3};
use serde::Deserialize;

/// A number in a graph: a constant such as `0.5`, or a parameter's name such as `"speed"`.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a number, or a parameter's name in quotes")]
#[non_exhaustive]
pub enum Value {
    /// The same for every character.
    Constant(f32),
    /// Each character's own.
    Parameter(String),
}

impl Default for Value {
    fn default() -> Self {
        Self::Constant(1.0)
    }
}

impl From<f32> for Value {
    fn from(constant: f32) -> Self {
        Self::Constant(constant)
    }
}

impl From<&str> for Value {
    fn from(parameter: &str) -> Self {
        Self::Parameter(parameter.into())
    }
}

/// When a state machine goes from one state to another.
///
/// `when` is tests joined by `&&`. A test is a parameter that is not 0 (`grounded`), its opposite
/// (`!grounded`), or a comparison with a number (`speed > 0.1`). `elapsed` is the seconds in the
/// state, and `finished` holds when a clip that plays once is within the fade of the end that it
/// is playing towards.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    pub(super) from: Option<String>,
    pub(super) to: String,
    pub(super) when: String,
    #[serde(default)]
    pub(super) fade: f32,
}

impl Transition {
    /// Cross-fades over `fade` seconds.
    pub fn new(from: &str, to: &str, when: &str, fade: f32) -> Self {
        Self { from: Some(from.into()), ..Self::from_any(to, when, fade) }
    }

    /// From every state but `to` itself.
    pub fn from_any(to: &str, when: &str, fade: f32) -> Self {
        Self { from: None, to: to.into(), when: when.into(), fade }
    }
}

/// A chain of joints that lags behind its animation and swings, in world space.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spring {
    pub(super) root: String,
    pub(super) tip: String,
    pub(super) stiffness: f32,
    pub(super) damping: f32,
    pub(super) gravity: Vec3,
    pub(super) colliders: Vec<(String, Vec3, f32)>,
}

impl Default for Spring {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl Spring {
    /// The joints from `root`, which turns but stays in place, down to `tip`.
    pub fn new(root: &str, tip: &str) -> Self {
        let (root, tip, gravity) = (root.into(), tip.into(), Vec3::new(0.0, -9.8, 0.0));
        Self { root, tip, stiffness: 100.0, damping: 6.0, gravity, colliders: Vec::new() }
    }

    /// The pull back to the animated pose, per second squared (100 by default), and the loss of speed,
    /// per second (6).
    #[must_use]
    pub fn with_response(self, stiffness: f32, damping: f32) -> Self {
        Self { stiffness, damping, ..self }
    }

    /// An acceleration in the world, which is the Earth's by default.
    #[must_use]
    pub fn with_gravity(self, gravity: Vec3) -> Self {
        Self { gravity, ..self }
    }

    /// Keeps the chain's joints out of a sphere, given in the space of `joint`. It grows with the
    /// largest of that joint's scales.
    #[must_use]
    pub fn avoiding(mut self, joint: &str, center: Vec3, radius: f32) -> Self {
        self.colliders.push((joint.into(), center, radius));
        self
    }
}

fn yes() -> bool {
    true
}

fn half_turn() -> f32 {
    std::f32::consts::PI
}

/// These names and fields are the text format.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) enum Kind {
    #[default]
    Played,
    Rest,
    Input,
    Clip {
        name: String,
        #[serde(default)]
        speed: Value,
        #[serde(default = "yes")]
        looping: bool,
    },
    Blend {
        from: Box<Node>,
        to: Box<Node>,
        weight: Value,
    },
    Line {
        by: String,
        clips: Vec<(f32, String)>,
        #[serde(default)]
        speed: Value,
    },
    Plane {
        by: (String, String),
        clips: Vec<(Vec2, String)>,
        #[serde(default)]
        speed: Value,
    },
    States {
        states: Vec<(String, Node)>,
        #[serde(default)]
        transitions: Vec<Transition>,
    },
    Layer {
        base: Box<Node>,
        over: Box<Node>,
        #[serde(default)]
        mask: Vec<String>,
        #[serde(default)]
        weight: Value,
    },
    Additive {
        base: Box<Node>,
        over: Box<Node>,
        reference: String,
        #[serde(default)]
        mask: Vec<String>,
        #[serde(default)]
        weight: Value,
    },
    Slot {
        base: Box<Node>,
        name: String,
        #[serde(default)]
        mask: Vec<String>,
    },
    Linked {
        graph: String,
        input: Option<Box<Node>>,
    },
    Reach {
        base: Box<Node>,
        tip: String,
        target: String,
        pole: Option<String>,
        #[serde(default)]
        weight: Value,
    },
    LookAt {
        base: Box<Node>,
        joint: String,
        axis: Vec3,
        target: String,
        #[serde(default = "half_turn")]
        max_angle: f32,
        #[serde(default)]
        weight: Value,
    },
    Spring {
        base: Box<Node>,
        chain: Spring,
    },
    Custom {
        base: Box<Node>,
        name: String,
    },
}

/// A source of poses. Start from a clip, a blend space or a state machine, and wrap it in layers.
///
/// A *mask* lists joints, each with everything below it. A name that starts with `!` takes its branch
/// out again, and an empty mask is the whole skeleton.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Node(pub(super) Kind);

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

impl Node {
    /// The clips that the game plays by name, with [`Animator::play`](crate::Animator::play).
    pub fn played() -> Self {
        Self(Kind::Played)
    }

    /// The rest pose.
    pub fn rest() -> Self {
        Self(Kind::Rest)
    }

    /// In a linked graph or the post-process graph, the pose that was passed in.
    pub fn input() -> Self {
        Self(Kind::Input)
    }

    /// A clip that loops, at `speed` times its own.
    pub fn looping(clip: &str, speed: impl Into<Value>) -> Self {
        Self(Kind::Clip { name: clip.into(), speed: speed.into(), looping: true })
    }

    /// A clip that plays once and holds its end. It starts again when its state is entered, from
    /// its end if `speed` is then below 0.
    pub fn once(clip: &str, speed: impl Into<Value>) -> Self {
        Self(Kind::Clip { name: clip.into(), speed: speed.into(), looping: false })
    }

    /// A 1D blend space: up to 64 looping clips along a parameter, which keep in phase.
    pub fn line<'a>(
        by: &str,
        clips: impl IntoIterator<Item = (f32, &'a str)>,
        speed: impl Into<Value>,
    ) -> Self {
        let clips = clips.into_iter().map(|(at, clip)| (at, clip.into())).collect();
        Self(Kind::Line { by: by.into(), clips, speed: speed.into() })
    }

    /// A 2D blend space: up to 64 looping clips over two parameters, which keep in phase.
    pub fn plane<'a>(
        [x, y]: [&str; 2],
        clips: impl IntoIterator<Item = (Vec2, &'a str)>,
        speed: impl Into<Value>,
    ) -> Self {
        let clips = clips.into_iter().map(|(at, clip)| (at, clip.into())).collect();
        Self(Kind::Plane { by: (x.into(), y.into()), clips, speed: speed.into() })
    }

    /// A state machine that starts in the first state. In each step it takes the first transition
    /// that holds, also in the middle of a fade.
    pub fn states<'a>(
        states: impl IntoIterator<Item = (&'a str, Self)>,
        transitions: impl IntoIterator<Item = Transition>,
    ) -> Self {
        let states = states.into_iter().map(|(name, node)| (name.into(), node)).collect();
        Self(Kind::States { states, transitions: transitions.into_iter().collect() })
    }

    /// The graph that was [linked](crate::GraphBuilder::link) as `graph`, with a state of its own.
    pub fn linked(graph: &str) -> Self {
        Self(Kind::Linked { graph: graph.into(), input: None })
    }

    /// Like [`linked`](Self::linked), with this node as that graph's [`input`](Self::input).
    pub fn through(self, graph: &str) -> Self {
        Self(Kind::Linked { graph: graph.into(), input: Some(self.into()) })
    }

    /// This pose at a `weight` of 0, and `to` at 1.
    pub fn blend(self, to: Self, weight: impl Into<Value>) -> Self {
        Self(Kind::Blend { from: self.into(), to: to.into(), weight: weight.into() })
    }

    /// Replaces the joints in `mask` with those of `over`, by `weight`.
    pub fn layer(self, over: Self, mask: &[&str], weight: impl Into<Value>) -> Self {
        let (mask, weight) = (names(mask), weight.into());
        Self(Kind::Layer { base: self.into(), over: over.into(), mask, weight })
    }

    /// Adds to the joints in `mask` how `over` differs from the start of the clip `reference`.
    pub fn additive(
        self,
        over: Self,
        reference: &str,
        mask: &[&str],
        weight: impl Into<Value>,
    ) -> Self {
        let (reference, mask, weight) = (reference.into(), names(mask), weight.into());
        Self(Kind::Additive { base: self.into(), over: over.into(), reference, mask, weight })
    }

    /// Lets the [montages](crate::Montage) of the slot `name` play over the joints in `mask`.
    pub fn slot(self, name: &str, mask: &[&str]) -> Self {
        Self(Kind::Slot { base: self.into(), name: name.into(), mask: names(mask) })
    }

    /// Two-bone IK: bends the two joints above `tip` so that it reaches the point parameter `target`,
    /// with the knee or elbow towards the point parameter `pole`. Points are in the model's space.
    pub fn reach(
        self,
        tip: &str,
        target: &str,
        pole: Option<&str>,
        weight: impl Into<Value>,
    ) -> Self {
        let (tip, target, pole) = (tip.into(), target.into(), pole.map(Into::into));
        Self(Kind::Reach { base: self.into(), tip, target, pole, weight: weight.into() })
    }

    /// Turns `joint` so that its own `axis` faces the point parameter `target`, by at most
    /// `max_angle` radians.
    pub fn look_at(
        self,
        joint: &str,
        axis: Vec3,
        target: &str,
        max_angle: f32,
        weight: impl Into<Value>,
    ) -> Self {
        let (joint, target, weight) = (joint.into(), target.into(), weight.into());
        Self(Kind::LookAt { base: self.into(), joint, axis, target, max_angle, weight })
    }

    /// Lets a chain of joints swing.
    pub fn spring(self, chain: Spring) -> Self {
        Self(Kind::Spring { base: self.into(), chain })
    }

    /// Passes the pose through the [custom node](crate::GraphBuilder::custom_node) called `name`.
    pub fn custom(self, name: &str) -> Self {
        Self(Kind::Custom { base: self.into(), name: name.into() })
    }
}
