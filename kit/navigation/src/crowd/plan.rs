//! The system that has each agent track its corridor and steer, and then searches and sorts for all of them.

use hecaton::Error;
use hecaton::prelude::*;
use hecaton_collision::Character;

use super::body::Body;
use super::neighbours::{Neighbours, Roll};
use super::searches::{Request, Searches};
use super::steer::steer;
use super::track::{adopt, aim, locate};
use crate::agent::Goal;
use crate::checked::{AMOUNT, POSITIVE};
use crate::faults::Faults;
use crate::path::Outcome;
use crate::{Agent, NavMesh, Navigation, Status};

/// A character that moves faster than this was put somewhere else.
const MAX_CHARACTER_M_PER_S: f32 = 50.0;

/// What an agent's turn leaves for the rest of the system.
pub enum Planned {
    Body(Body),
    /// It steers once the searches have run, as they may answer it at once.
    Search(Request),
    Refused(Entity),
}

/// By entity id, when and where each character that is no agent was last seen, which gives its velocity.
#[derive(Default)]
pub struct LastSeen(Vec<Option<(Entity, Tick, Vec2)>>);

impl LastSeen {
    fn body(
        &mut self,
        (entity, size): (Entity, &Character),
        at: Vec3,
        time: &Time,
    ) -> Option<Body> {
        if !(at.is_finite() && size.radius > 0.0 && size.radius.is_finite()) {
            return None;
        }
        let id = entity.id() as usize;
        self.0.resize(self.0.len().max(id + 1), None);
        let velocity = (self.0[id].replace((entity, time.tick(), at.xz())))
            .filter(|&(seen, tick, _)| seen == entity && tick.0 + 1 == time.tick().0)
            .map(|(.., before)| (at.xz() - before) / time.delta_secs())
            .filter(|it| it.length() < MAX_CHARACTER_M_PER_S);
        Some(Body::of_character(entity, size, at, velocity.unwrap_or_default()))
    }
}

pub fn note_parents(
    (parents, world): (Changes<Parent>, WorldTransforms),
    mut children: Query<(&mut Agent, &Parent)>,
    mut roots: Query<&mut Agent, Without<Parent>>,
) {
    for gone in parents.removed() {
        roots.get_mut(gone.entity).into_iter().for_each(|agent| agent.state.parent = None);
    }
    for (agent, parent) in &mut children {
        **agent.state.parent.get_or_insert_default() = world.get(parent.0);
    }
}

pub fn plan_agents(
    (time, navigation, mut neighbours): (Res<Time>, Res<Navigation>, ResMut<Neighbours>),
    mut agents: Query<(Entity, &mut Agent, &Transform)>,
    characters: Query<(Entity, &Character, &Transform, Option<&Parent>), Without<Agent>>,
    (world, placed): (WorldTransforms, Query<Entity, With<Transform>>),
    (mut planned, mut searches): (Local<Gather<Planned>>, Local<Searches>),
    (mut last_seen, mut faults): (Local<LastSeen>, Local<Faults>),
) -> Result {
    let seconds = time.delta_secs();
    let place_of = |entity| placed.contains(entity).then(|| world.get(entity).translation.into());
    agents.par_gather(&mut planned, |(entity, agent, transform), planned| {
        let Some(index) =
            navigation.mesh_for(agent.radius, agent.height).filter(|_| is_sound(agent))
        else {
            return planned.extend(refuse(entity, agent));
        };
        let local = transform.translation;
        let position = agent.state.parent.as_ref().map_or(local, |it| it.transform_point3(local));
        let last_turn = agent.state.turn.replace((entity, time.tick()));
        if last_turn != Some((entity, Tick(time.tick().0.wrapping_sub(1)))) {
            // It is a clone, or was off its entity for a while, so no search of its own is under way.
            agent.state.mesh = None;
        }
        if let Some(crossing) = &agent.state.crossing {
            let was_moved = position.distance(agent.state.position) > agent.radius;
            let is_carried = crossing.link.link.manual || !agent.moves;
            let is_over =
                if is_carried { !placed.contains(crossing.link.entity) } else { was_moved };
            if is_over {
                agent.finish_link();
            }
        }
        let (state, mesh) = (&mut agent.state, &*navigation.meshes[index]);
        if state.crossing.is_some() {
            state.position = position;
        } else if locate(state, mesh, navigation.version(index), position) {
            let target = match state.goal {
                Goal::None => None,
                Goal::Point(point) => Some(point),
                Goal::Entity(prey) => place_of(prey),
            };
            if let Some(goal) = aim(state, mesh, target).filter(|_| !state.is_searching) {
                state.is_searching = true;
                let start = state.corridor.start;
                let request = Request { agent: entity, mesh: index, start, goal };
                return planned.push(Planned::Search(request));
            }
        }
        if position.is_finite() {
            planned.push(Planned::Body(set_off(entity, agent, mesh, seconds)));
        }
    });

    let (mut roll, mut requests, mut refused) = (Roll::default(), Vec::new(), Vec::new());
    planned.iter().for_each(|planned| match planned {
        Planned::Body(body) => roll.add(body),
        Planned::Search(request) => requests.push(*request),
        Planned::Refused(entity) => refused.push(*entity),
    });
    searches.run(&navigation, requests.iter().copied());
    for (request, outcome, corridor) in searches.answers() {
        if let Some((_, agent, _)) = agents.get_mut(request.agent) {
            let found = (*outcome == Outcome::Found).then_some(corridor);
            adopt(&mut agent.state, &navigation.meshes[request.mesh], request, found);
        }
    }
    let mut others = Vec::from_iter(requests.iter().filter_map(|request| {
        let (entity, agent, _) = agents.get_mut(request.agent)?;
        Some(set_off(entity, agent, &navigation.meshes[request.mesh], seconds))
    }));
    for (entity, size, local, parent) in &characters {
        let at = parent.map_or(local.translation, |_| world.get(entity).translation.into());
        others.extend(last_seen.body((entity, size), at, &time));
    }
    others.iter().for_each(|body| roll.add(body));
    neighbours.sort(&roll);

    let refused = refused.into_iter().filter_map(|it| Some(refusal(it, agents.get_mut(it)?.1)));
    faults.report(refused)
}

/// Has an agent steer, if it is on the ground, and returns what the others see of it.
#[inline]
fn set_off(entity: Entity, agent: &mut Agent, mesh: &NavMesh, seconds: f32) -> Body {
    if agent.state.mesh.is_some() && agent.state.crossing.is_none() {
        steer(agent, mesh, seconds);
    }
    Body::of_agent(entity, agent)
}

#[inline]
fn is_sound(agent: &Agent) -> bool {
    [agent.radius, agent.height, agent.acceleration].iter().all(|it| POSITIVE.contains(it))
        && [agent.speed, agent.stop_within, agent.turn_rate].iter().all(|it| AMOUNT.contains(it))
}

/// Stops an agent that cannot move, and returns the fault if that is new.
#[cold]
fn refuse(entity: Entity, agent: &mut Agent) -> Option<Planned> {
    let state = &mut agent.state;
    (state.mesh, state.crossing, state.velocity) = (None, None, Vec2::ZERO);
    (std::mem::replace(&mut state.status, Status::OffMesh) != Status::OffMesh)
        .then_some(Planned::Refused(entity))
}

fn refusal(entity: Entity, agent: &Agent) -> Error {
    let Agent { radius, height, speed, acceleration, stop_within, turn_rate, .. } = agent;
    Error::Invalid(match is_sound(agent) {
        true => format!(
            "the agent {entity:?}, with a radius of {radius} m and a height of {height} m, fits no \
             navigation mesh: add a size to NavigationConfig::sizes"
        ),
        false => format!(
            "the agent {entity:?} cannot move: its radius ({radius}), height ({height}) and acceleration \
             ({acceleration}) must be above 0, and its speed ({speed}), stop_within ({stop_within}) and \
             turn_rate ({turn_rate}) from 0 to a million"
        ),
    })
}
