//! Keeps the two ends of one agent's corridor with the agent and its goal.

use hecaton::prelude::*;

use super::searches::Request;
use crate::Status;
use crate::agent::{Goal, State};
use crate::mesh::{NavMesh, Spot};
use crate::navigation::MeshVersion;
use crate::path::Corridor;

/// A goal may move by this share of its distance before the corridor is brought up to it, and by that
/// share before a better way is searched for.
const IGNORED_DRIFT: f32 = 0.03;
const PATCHED_DRIFT: f32 = 0.5;
/// One that has arrived sets off again if the game moves it by more than this in a tick.
const JOSTLE_RADII: f32 = 0.25;

/// Takes the corridor over to a new mesh, and returns whether it could.
#[cold]
fn change_mesh(state: &mut State, mesh: &NavMesh, version: MeshVersion) -> bool {
    let corner = state.corridor.corner_after(state.corridor.start.at, 0).at;
    let was_on_last =
        state.mesh == Some(MeshVersion { revision: version.revision.wrapping_sub(1), ..version });
    let is_kept = was_on_last && state.corridor.renumber(mesh).is_some();
    state.interim_corner =
        state.planned_for.and(Some(corner)).or(state.interim_corner).filter(|_| was_on_last);
    // The change may have opened a better way, so the plan counts as one for somewhere far off.
    (state.planned_for, state.aimed_at) = (state.planned_for.and(Some(Vec2::MAX)), None);
    (state.is_searching, state.ground) = (false, None);
    is_kept
}

/// Follows an agent that the game has moved, and returns whether it could keep its corridor. One that
/// was pushed into a wall stays on its own side.
fn follow_push(state: &mut State, mesh: &NavMesh, position: Vec3) -> bool {
    let (size, distance) = (mesh.size(), position.distance(state.position));
    if distance > JOSTLE_RADII * size.radius {
        state.unsettle();
    }
    let is_kept = distance < size.reach() && {
        state.corridor.move_start(mesh, position.xz() - state.corridor.start.at);
        state.corridor.start.at.distance(position.xz()) < size.radius
            || mesh.nearest(position, size.radius).is_none()
    };
    state.interim_corner = state.interim_corner.filter(|_| is_kept);
    is_kept
}

/// Puts the start of the corridor under the agent, and returns whether there is a mesh there.
#[inline]
pub fn locate(state: &mut State, mesh: &NavMesh, version: MeshVersion, position: Vec3) -> bool {
    if state.mesh != Some(version) || position != state.position {
        state.corner = None;
    }
    let is_kept = (state.mesh == Some(version) || change_mesh(state, mesh, version))
        && (position == state.position || follow_push(state, mesh, position));
    state.displacement = (position - state.position).xz();
    (state.position, state.mesh) = (position, Some(version));
    if !is_kept {
        if state.displacement != Vec2::ZERO {
            state.unsettle();
        }
        let Some(spot) = mesh.locate_feet(position) else {
            (state.mesh, state.status, state.velocity) = (None, Status::OffMesh, Vec2::ZERO);
            state.is_settled = false;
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
pub fn aim(state: &mut State, mesh: &NavMesh, target: Option<Vec3>) -> Option<Spot> {
    if state.goal == Goal::None || (state.is_settled && matches!(state.goal, Goal::Point(_))) {
        return None;
    }
    let Some(target) = target else { return give_up(state) };
    let drift = |share: f32| share * share * target.distance_squared(state.position);
    if state.aimed_at.is_some_and(|old| old.distance_squared(target) <= drift(IGNORED_DRIFT)) {
        return None;
    }
    (state.aimed_at, state.corner) = (Some(target), None);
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
    state.corner = None;
    None
}

/// Takes the answer to a search. The agent and its goal may have moved while it waited, so the corridor
/// is brought up to both. If it cannot be, the agent asks again.
pub fn adopt(state: &mut State, mesh: &NavMesh, request: &Request, found: Option<&mut Corridor>) {
    (state.is_searching, state.corner) = (false, None);
    let is_wanted =
        state.mesh.is_some_and(|it| it.index == request.mesh) && state.goal != Goal::None;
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
        (state.planned_for, state.interim_corner) = (Some(request.goal.at), None);
        if state.corridor.goal.polygon == goal.polygon {
            (state.corridor.goal, state.aimed_at) = (goal, Some(target));
        }
    }
}
