//! The component for one who finds its own way, and what it reports.

use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

use crate::marks::PlacedLink;
use crate::mesh::FlatGround;
use crate::navigation::MeshVersion;
use crate::path::{Corner, Corridor};
use crate::{Navigation, Path, checked};

/// Moves its entity to a goal, round walls and other characters. The entity's `Transform` is at its feet.
/// A game can still move that: the agent goes on from wherever it is put.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Agent {
    /// 0.4 m by default. It must fit one of the [sizes](crate::NavigationConfig::sizes), as must `height`.
    #[serde(deserialize_with = "checked::positive")]
    pub radius: f32,
    /// 1.8 m by default.
    #[serde(deserialize_with = "checked::positive")]
    pub height: f32,
    /// Its top speed, 3.5 m/s by default. At 0 it stands, and nobody pushes it.
    #[serde(deserialize_with = "checked::amount")]
    pub speed: f32,
    /// How fast it speeds up, slows down and swerves. 16 m/s² by default. Contact stops it sooner.
    #[serde(deserialize_with = "checked::positive")]
    pub acceleration: f32,
    /// Those with a lower priority give way. 0 by default.
    pub priority: u8,
    /// How near its goal it stops, 0.1 m by default. From an entity, it keeps twice its radius more.
    #[serde(deserialize_with = "checked::amount")]
    pub stop_within: f32,
    /// The share of a turn that it makes in a second, to face where it goes. 10 by default, and at 0 it
    /// leaves the rotation alone.
    #[serde(deserialize_with = "checked::amount")]
    pub turn_rate: f32,
    /// Whether it writes the `Transform`, as it does by default. If not, the game moves it by its
    /// [`velocity`](Self::velocity), as with a `Controller`, and takes it across every link.
    pub moves: bool,
    #[serde(skip)]
    pub(crate) state: State,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            radius: 0.4,
            height: 1.8,
            speed: 3.5,
            acceleration: 16.0,
            priority: 0,
            stop_within: 0.1,
            turn_rate: 10.0,
            moves: true,
            state: State::default(),
        }
    }
}

/// How an agent is getting on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has no goal.
    #[default]
    Idle,
    /// It is on its way, or waiting for its path.
    Moving,
    /// It is at its goal, or has joined the crowd that stands there. One that follows an entity sets
    /// off again when that does.
    Arrived,
    /// Other characters have held it up for two seconds, or surround what it follows. It keeps trying.
    Blocked,
    /// It is on the [`Link`](crate::Link) of this entity.
    OnLink(Entity),
    /// No way leads to its goal, or what it follows is gone. It tries again when the goal or the mesh
    /// changes.
    Unreachable,
    /// There is no walkable ground near it.
    OffMesh,
}

/// The event for an agent whose status has changed by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatusChanged {
    /// The agent.
    pub entity: Entity,
    /// Its new status.
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Goal {
    #[default]
    None,
    Point(Vec3),
    Entity(Entity),
}

/// An agent on a link.
#[derive(Clone, Debug)]
pub(crate) struct Crossing {
    pub link: PlacedLink,
    /// From 0 to 1.
    pub progress: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub goal: Goal,
    pub status: Status,
    /// The status that the game last set, or was told of.
    pub reported: Status,
    /// Its entity and the tick, as of its last turn.
    pub turn: Option<(Entity, Tick)>,
    /// The mesh that the corridor is on.
    pub mesh: Option<MeshVersion>,
    pub corridor: Corridor,
    /// Where in the world it was last seen or put.
    pub position: Vec3,
    pub velocity: Vec2,
    /// How far the game has moved it since the last tick.
    pub displacement: Vec2,
    /// The way that it wants to go, or zero.
    pub heading: Vec2,
    /// Its velocity if it were alone, and how far it is until it has to stand.
    pub wanted: Vec2,
    pub left_m: f32,
    /// The corridor's next corner, unless that has to be found again. Most ticks then read no step.
    pub corner: Option<Corner>,
    /// The polygon that it last walked on, if that is flat. Most ticks then do not read the mesh.
    pub ground: Option<FlatGround>,
    /// Where the goal was when the corridor was last brought up to it.
    pub aimed_at: Option<Vec3>,
    /// Where the goal was when the corridor was planned, if it leads to the goal.
    pub planned_for: Option<Vec2>,
    pub is_searching: bool,
    /// The next corner of a path that a rebuild has taken away, to go on to while it waits for another.
    pub interim_corner: Option<Vec2>,
    /// How long others have held it up, in seconds.
    pub stalled: f32,
    /// Which way it goes round those who stand in its way: 1 for left, or -1.
    pub veer: f32,
    /// Whether it has met those who stand at its goal, and has yet to stand too.
    pub is_joining: bool,
    /// How long it has been so, on its way to this goal.
    pub joining_s: f32,
    /// Whether it stands at its goal, or behind others who do.
    pub is_settled: bool,
    pub crossing: Option<Box<Crossing>>,
    /// Its parent's world transform.
    pub parent: Option<Box<Affine3A>>,
}

impl State {
    /// Makes one that has arrived check that it is still there.
    pub fn unsettle(&mut self) {
        if std::mem::take(&mut self.is_settled) {
            (self.status, self.aimed_at) = (Status::Moving, None);
        }
    }
}

impl Agent {
    /// The default, with this top speed.
    pub fn new(speed: f32) -> Self {
        Self { speed, ..Self::default() }
    }

    /// With this radius and height.
    #[must_use]
    pub fn with_size(self, radius: f32, height: f32) -> Self {
        Self { radius, height, ..self }
    }

    /// With this priority.
    #[must_use]
    pub fn with_priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// With a goal to begin with.
    #[must_use]
    pub fn going_to(mut self, point: Vec3) -> Self {
        self.go_to(point);
        self
    }

    /// Sends it to a point. That can be done in every tick: the same point changes nothing, and one that
    /// has moved a little costs no search.
    pub fn go_to(&mut self, point: Vec3) {
        self.set_goal(Goal::Point(point), Status::Moving);
    }

    /// Sends it after an entity, until it gets another goal. Following the same one changes nothing.
    pub fn follow(&mut self, entity: Entity) {
        self.set_goal(Goal::Entity(entity), Status::Moving);
    }

    /// Takes its goal away. It slows down and stands, or first gets to the end of its link.
    pub fn stop(&mut self) {
        self.set_goal(Goal::None, Status::Idle);
    }

    /// Whether it joins a crowd that is centred on its goal. One that keeps its distance does not.
    pub(crate) fn gathers(&self) -> bool {
        matches!(self.state.goal, Goal::Point(_)) && self.stop_within <= self.radius
    }

    fn set_goal(&mut self, goal: Goal, status: Status) {
        let state = &mut self.state;
        if state.goal != goal {
            (state.goal, state.aimed_at, state.is_settled) = (goal, None, false);
            (state.interim_corner, state.joining_s) = (None, 0.0);
            if state.crossing.is_none() {
                (state.status, state.reported) = (status, status);
            }
        }
    }

    /// Says that the game has taken it across its link, or has given up. It goes on from where it is.
    pub fn finish_link(&mut self) {
        if self.state.crossing.take().is_some() {
            self.state.mesh = None;
        }
    }

    /// Where the link that it is on ends.
    pub fn link_end(&self) -> Option<Vec3> {
        self.state.crossing.as_ref().map(|crossing| crossing.link.end)
    }

    /// How it is getting on.
    pub fn status(&self) -> Status {
        self.state.status
    }

    /// The point that it was sent to.
    pub fn destination(&self) -> Option<Vec3> {
        if let Goal::Point(point) = self.state.goal { Some(point) } else { None }
    }

    /// The entity that it follows.
    pub fn following(&self) -> Option<Entity> {
        if let Goal::Entity(entity) = self.state.goal { Some(entity) } else { None }
    }

    /// Its level velocity in this tick, in metres a second.
    pub fn velocity(&self) -> Vec3 {
        Vec3::new(self.state.velocity.x, 0.0, self.state.velocity.y)
    }

    /// The way that it still has to go, if it has found one. This costs no search.
    pub fn path(&self, navigation: &Navigation) -> Option<Path> {
        let (version, state) = (self.state.mesh?, &self.state);
        let mesh = navigation
            .meshes
            .get(version.index)
            .filter(|_| navigation.version(version.index) == version)?;
        let has_path = state.planned_for.is_some() && state.goal != Goal::None;
        has_path.then(|| Path::along(mesh, &mut state.corridor.clone()))
    }
}
