//! Brings each agent's corridor up to where it and its goal are, and asks for a search if that fails.

use ahash::AHashMap;
use hecaton::Error;
use hecaton::prelude::*;
use hecaton_collision::Character;

use super::body::Body;
use super::neighbours::Neighbours;
use super::searches::{Request, Searches};
use crate::agent::{Goal, State};
use crate::mesh::{NavMesh, Spot};
use crate::path::{Corridor, Outcome};
use crate::{Agent, Navigation, Status};

/// A goal may move by this share of its distance before the corridor is brought up to it, and by that
/// share before a better way is searched for.
const IGNORED_DRIFT: f32 = 0.03;
const PATCHED_DRIFT: f32 = 0.5;
/// A character that moves faster than this was put somewhere else.
const MAX_CHARACTER_M_PER_S: f32 = 50.0;

/// What an agent's turn leaves for the rest of the system.
pub enum Planned {
    Body(Body),
    Search(Request),
    Refused(Entity),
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
    characters: Query<(Entity, &Character), Without<Agent>>,
    (world, placed): (WorldTransforms, Query<Entity, With<Transform>>),
    (mut planned, mut searches): (Local<Gather<Planned>>, Local<Searches>),
    mut last_seen: Local<[AHashMap<Entity, Vec3>; 2]>,
) -> Result {
    let place_of = |entity| placed.contains(entity).then(|| world.get(entity).translation.into());
    agents.par_gather(&mut planned, |(entity, agent, transform), planned| {
        let Some(index) =
            navigation.mesh_for(agent.radius, agent.height).filter(|_| is_sound(agent))
        else {
            (agent.state.mesh, agent.state.crossing) = (None, None);
            return planned.push(Planned::Refused(entity));
        };
        let (state, mesh) = (&mut agent.state, &*navigation.meshes[index]);
        let local = transform.translation;
        let position = state.parent.as_ref().map_or(local, |parent| parent.transform_point3(local));
        if state.crossing.is_some() {
            state.position = position;
        } else if locate(state, (index, mesh), position) {
            let target = match state.goal {
                Goal::None => None,
                Goal::Point(point) => Some(point),
                Goal::Entity(prey) => place_of(prey),
            };
            if let Some(goal) = aim(state, mesh, target).filter(|_| !state.is_searching) {
                state.is_searching = true;
                let start = state.corridor.start;
                planned.push(Planned::Search(Request { agent: entity, mesh: index, start, goal }));
            }
        }
        if position.is_finite() {
            planned.push(Planned::Body(Body::of_agent(entity, agent)));
        }
    });

    let (mut refused, mut requests) = (None, Vec::new());
    last_seen.reverse();
    let [before, now] = &mut *last_seen;
    now.clear();
    let others = characters.iter().filter_map(|(entity, character)| {
        let position: Vec3 = place_of(entity).filter(|it: &Vec3| it.is_finite())?;
        now.insert(entity, position);
        let moved = before.get(&entity).map_or(Vec2::ZERO, |&before| (position - before).xz());
        let velocity =
            Some(moved / time.delta_secs()).filter(|it| it.length() < MAX_CHARACTER_M_PER_S);
        let is_sound = character.radius > 0.0 && character.radius.is_finite();
        is_sound
            .then(|| Body::of_character(entity, character, position, velocity.unwrap_or_default()))
    });
    let bodies = planned.iter().filter_map(|planned| {
        match planned {
            Planned::Body(body) => return Some(*body),
            Planned::Search(request) => requests.push(*request),
            Planned::Refused(entity) => refused = refused.or(Some(*entity)),
        }
        None
    });
    neighbours.sort(bodies.chain(others));

    searches.run(&navigation, requests.into_iter());
    for (request, outcome, corridor) in searches.answers() {
        if let Some((_, agent, _)) = agents.get_mut(request.agent) {
            let found = (*outcome == Outcome::Found).then_some(corridor);
            adopt(&mut agent.state, &navigation.meshes[request.mesh], request, found);
        }
    }
    match refused.and_then(|entity| agents.get_mut(entity)) {
        Some((entity, agent, _)) => Err(refusal(entity, agent).into()),
        None => Ok(()),
    }
}

#[inline]
fn is_sound(agent: &Agent) -> bool {
    let is_amount = |value: f32| (0.0..1e6).contains(&value);
    [agent.radius, agent.height, agent.acceleration].into_iter().all(|it| it > 0.0)
        && [agent.speed, agent.stop_within, agent.turn_rate].into_iter().all(is_amount)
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

/// Puts the start of the corridor under the agent, and returns whether there is a mesh there.
#[inline]
fn locate(state: &mut State, (index, mesh): (usize, &NavMesh), position: Vec3) -> bool {
    let current = Some((index, mesh.revision()));
    let mut is_on_mesh = state.mesh == current;
    if !is_on_mesh {
        let was_on_last = state.mesh == Some((index, mesh.revision().wrapping_sub(1)));
        is_on_mesh = was_on_last && state.corridor.renumber(mesh).is_some();
        state.is_searching = false;
        state.aimed_at = state.aimed_at.filter(|_| state.planned_for.is_some());
    }
    if is_on_mesh && position != state.position {
        // The game has moved it. A short way, it keeps its corridor.
        is_on_mesh = position.distance(state.position) < mesh.size().reach() && {
            state.corridor.move_start(mesh, position.xz() - state.corridor.start.at);
            state.corridor.start.at.distance(position.xz()) < mesh.size().radius
        };
    }
    state.displacement = (position - state.position).xz();
    (state.position, state.mesh) = (position, current);
    if !is_on_mesh {
        let Some(spot) = mesh.locate(position) else {
            (state.mesh, state.status, state.velocity) = (None, Status::OffMesh, Vec2::ZERO);
            return false;
        };
        state.corridor.reset(spot);
        (state.aimed_at, state.planned_for) = (None, None);
        if matches!(state.status, Status::OffMesh | Status::OnLink(_)) {
            state.status = if state.goal == Goal::None { Status::Idle } else { Status::Moving };
        }
    }
    true
}

/// Brings the end of the corridor up to the goal. Returns the spot to search for, if that is needed.
#[inline]
fn aim(state: &mut State, mesh: &NavMesh, target: Option<Vec3>) -> Option<Spot> {
    if state.goal == Goal::None || (state.is_settled && matches!(state.goal, Goal::Point(_))) {
        return None;
    }
    let Some(target) = target else { return give_up(state) };
    let drift = |share: f32| share * share * target.distance_squared(state.position);
    if state.aimed_at.is_some_and(|old| old.distance_squared(target) <= drift(IGNORED_DRIFT)) {
        return None;
    }
    state.aimed_at = Some(target);
    let corridor = &mut state.corridor;
    let is_patched = state.planned_for.is_some()
        && corridor.goal.at.distance_squared(target.xz())
            <= drift(PATCHED_DRIFT).max(mesh.size().reach())
        && {
            corridor.move_goal(mesh, target.xz());
            mesh.point(corridor.goal).distance(target) < mesh.size().radius
        };
    let found = if is_patched { Some(corridor.goal) } else { mesh.locate(target) };
    let Some(goal) = found.filter(|&goal| mesh.is_same_island(goal, corridor.start)) else {
        return give_up(state);
    };
    if state.status == Status::Unreachable {
        state.status = Status::Moving;
    }
    if state.planned_for.is_some() && goal.polygon == corridor.goal.polygon {
        corridor.goal = goal;
    } else {
        corridor.reset(corridor.start);
        state.planned_for = None;
    }
    let is_fresh = |planned: Vec2| planned.distance_squared(goal.at) <= drift(PATCHED_DRIFT);
    let is_straight =
        corridor.steps.is_empty() && mesh.surface(goal.polygon).cost == mesh.least_cost;
    if state.planned_for.is_some_and(|planned| is_straight || is_fresh(planned)) {
        return None;
    }
    Some(goal)
}

fn give_up(state: &mut State) -> Option<Spot> {
    state.corridor.reset(state.corridor.start);
    (state.status, state.planned_for, state.is_settled) = (Status::Unreachable, None, false);
    None
}

/// Takes the answer to a search. The agent and its goal may have moved while it waited, so the corridor
/// is brought up to both. If it cannot be, the agent asks again.
fn adopt(state: &mut State, mesh: &NavMesh, request: &Request, found: Option<&mut Corridor>) {
    state.is_searching = false;
    let is_wanted = state.mesh == Some((request.mesh, mesh.revision())) && state.goal != Goal::None;
    let goal = state.aimed_at.take().filter(|_| is_wanted && state.crossing.is_none());
    let Some((target, goal)) = goal.and_then(|target| Some((target, mesh.locate(target)?))) else {
        return;
    };
    let start = state.corridor.start;
    let Some(corridor) = found else {
        if (start.polygon, goal.polygon) == (request.start.polygon, request.goal.polygon) {
            state.aimed_at = Some(target);
            give_up(state);
        }
        return;
    };
    corridor.move_start(mesh, start.at - corridor.start.at);
    corridor.move_goal(mesh, goal.at);
    if corridor.start.polygon == start.polygon {
        corridor.start = start;
        std::mem::swap(&mut state.corridor, corridor);
        // Even a way to where the goal just was is better than none.
        state.planned_for = Some(request.goal.at);
        if state.corridor.goal.polygon == goal.polygon {
            (state.corridor.goal, state.aimed_at) = (goal, Some(target));
        }
    }
}
