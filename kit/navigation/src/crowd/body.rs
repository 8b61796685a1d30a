//! What the others know of an agent or a character, and who gives way to whom.

use hecaton::prelude::*;
use hecaton_collision::Character;

use crate::Agent;
use crate::agent::Goal;

/// The rank of those whom nobody pushes, above every priority.
const IMMOVABLE: u16 = 256;

#[derive(Clone, Copy)]
pub struct Body {
    pub entity: Entity,
    pub position: Vec3,
    pub radius: f32,
    pub height: f32,
    pub velocity: Vec2,
    pub heading: Vec2,
    pub rank: u16,
    pub is_settled: bool,
    /// Whether it stands in a gathering, and whether it is about to.
    pub is_gathered: bool,
    pub is_joining: bool,
    pub goal: Goal,
    /// How far its goal is, in a straight line.
    pub distance: f32,
    /// `None` if it has no velocity to choose.
    pub intent: Option<Intent>,
}

/// What an agent's own choice of a velocity starts from.
#[derive(Clone, Copy)]
pub struct Intent {
    pub wanted: Vec2,
    /// Until it has to stand.
    pub seconds_left: f32,
    pub speed: f32,
    pub acceleration: f32,
    pub stalled: f32,
    pub veer: f32,
}

impl Body {
    #[inline]
    pub fn of_agent(entity: Entity, agent: &Agent) -> Self {
        let state = &agent.state;
        let is_fixed = agent.speed == 0.0 || state.crossing.is_some();
        Self {
            entity,
            position: state.position,
            radius: agent.radius,
            height: agent.height,
            velocity: state.velocity,
            heading: if is_fixed { Vec2::ZERO } else { state.heading },
            rank: if is_fixed { IMMOVABLE } else { agent.priority.into() },
            is_settled: state.is_settled,
            is_gathered: state.is_settled && agent.gathers(),
            is_joining: state.is_joining,
            goal: state.goal,
            distance: state.corridor.start.at.distance(state.corridor.goal.at),
            intent: (state.mesh.is_some() && state.crossing.is_none()).then(|| Intent {
                wanted: state.wanted,
                seconds_left: state.left_m / agent.speed,
                speed: agent.speed,
                acceleration: agent.acceleration,
                stalled: state.stalled,
                veer: state.veer,
            }),
        }
    }

    pub fn of_character(
        entity: Entity,
        character: &Character,
        position: Vec3,
        velocity: Vec2,
    ) -> Self {
        Self {
            entity,
            position,
            radius: character.radius,
            height: character.height,
            velocity,
            heading: Vec2::ZERO,
            rank: IMMOVABLE,
            is_settled: false,
            is_gathered: false,
            is_joining: false,
            goal: Goal::None,
            distance: 0.0,
            intent: None,
        }
    }

    pub fn is_immovable(&self) -> bool {
        self.rank == IMMOVABLE
    }

    pub fn shares_goal(&self, other: &Self) -> bool {
        self.goal == other.goal && self.goal != Goal::None
    }

    /// Whether it has to make room for one who is in the direction `towards`. Of any two, exactly one
    /// does, so they cannot wait for each other.
    pub fn yields_to(&self, other: &Self, towards: Vec2) -> bool {
        let [stands, other_stands] = [self, other].map(|it| it.heading == Vec2::ZERO);
        let approaches = self.heading.dot(towards) > 0.0;
        if self.rank != other.rank {
            self.rank < other.rank
        } else if stands != other_stands && !self.shares_goal(other) {
            stands
        } else if approaches != (other.heading.dot(towards) < 0.0) {
            // The one behind waits, so that pressure does not build up at the front of a queue.
            approaches
        } else {
            (self.distance, self.entity) > (other.distance, other.entity)
        }
    }
}
