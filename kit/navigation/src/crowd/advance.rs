//! Moves each agent along the mesh at the velocity that it has chosen, and notes how it is getting on.

use hecaton::prelude::*;

use super::avoid::{Choice, Choices};
use super::neighbours::Neighbours;
use crate::agent::{Goal, State};
use crate::marks::PlacedLink;
use crate::path::Turn;
use crate::{Agent, NavMesh, Navigation, Status, StatusChanged};

/// An agent looks for a shortcut once in this many ticks, and whenever it leaves its corridor.
const SHORTCUT_TICKS: u64 = 32;
/// It is held up while it advances at less than this share of the speed that it wants.
const HELD_UP: f32 = 0.25;
/// After this long, it stays behind those who stand at its goal. After that, it reports `Blocked`.
const SETTLE_S: f32 = 1.0;
const BLOCKED_S: f32 = 2.0;
const MAX_STALL_S: f32 = 3.0;
/// The crowd at its goal makes room for it for this long at most.
const JOINING_S: f32 = 20.0;

pub fn move_agents(
    (time, navigation): (Res<Time>, Res<Navigation>),
    (neighbours, mut choices): (Res<Neighbours>, Local<Choices>),
    mut agents: Query<(Entity, &mut Agent, &mut Transform)>,
    (mut changed, mut events): (Local<Gather<StatusChanged>>, EventWriter<StatusChanged>),
) {
    let (seconds, tick) = (time.delta_secs(), time.tick().0);
    let choices = choices.make(&neighbours, seconds);
    agents.par_gather(&mut changed, |(entity, agent, transform), changed| {
        let before = agent.state.position;
        let moved = match agent.state.mesh {
            _ if agent.state.crossing.is_some() => cross_link(agent, seconds),
            Some(mesh) => {
                let choice = choices[neighbours.index_of(entity)];
                let looks_ahead = (tick + u64::from(entity.id())).is_multiple_of(SHORTCUT_TICKS);
                Some(walk(agent, &navigation.meshes[mesh.index], choice, looks_ahead, seconds))
            }
            None => None,
        };
        if let Some((position, facing)) = moved.filter(|_| agent.moves) {
            agent.state.position = position;
            place(transform, agent, (position != before).then_some(position), facing, seconds);
        }
        let state = &mut agent.state;
        if std::mem::replace(&mut state.reported, state.status) != state.status {
            changed.push(StatusChanged { entity, status: state.status });
        }
    });
    events.send_all(changed.drain());
}

/// Returns its new position, and the way that it should face, or zero.
#[inline]
fn walk(
    agent: &mut Agent,
    mesh: &NavMesh,
    choice: Choice,
    mut looks_ahead: bool,
    seconds: f32,
) -> (Vec3, Vec2) {
    let (gathers, state, mut velocity) = (agent.gathers(), &mut agent.state, choice.velocity);
    let (from, heading, wanted) = (state.corridor.start, state.heading, state.wanted);
    let mut ground = state.ground.filter(|ground| ground.polygon == from.polygon);
    if agent.moves && velocity != Vec2::ZERO {
        let (motion, to) = (velocity * seconds, from.at + velocity * seconds);
        ground = ground.filter(|ground| ground.outline.contains(to));
        match ground {
            Some(_) => state.corridor.start.at = to,
            None => looks_ahead |= state.corridor.move_start(mesh, motion),
        }
        velocity = (state.corridor.start.at - from.at) / seconds;
    }
    (state.velocity, state.veer) = (velocity, choice.veer);
    let actual = if agent.moves { velocity } else { state.displacement / seconds };
    let least = HELD_UP * wanted.length_squared();
    // While it walks along those in its way, it may yet find a gap, so that time counts less.
    let stall = match actual.dot(wanted) < least {
        true if actual.perp_dot(wanted).abs() > least => 0.4,
        true => 1.0,
        false => -1.0,
    };
    state.is_joining = gathers && choice.settled_ahead > 0 && !state.is_settled;
    state.joining_s += if state.is_joining { seconds } else { 0.0 };
    note_progress(state, stall * seconds, choice.settled_ahead);
    if looks_ahead {
        state.corridor.shorten(mesh);
    }
    if looks_ahead || state.corridor.start.polygon != from.polygon {
        state.corner = Some(state.corridor.corner_after(state.corridor.start.at, 0));
    }
    let facing = match state.goal {
        Goal::Entity(_) if state.is_settled => state.corridor.goal.at - state.corridor.start.at,
        _ if heading == Vec2::ZERO => Vec2::ZERO,
        // With some of its heading, one that is jostled does not spin.
        _ => velocity + 0.3 * wanted,
    };
    let spot = state.corridor.start;
    let Some(ground) = ground else {
        state.ground = mesh.flat_ground(spot.polygon);
        return (mesh.point(spot), facing);
    };
    (Vec3::new(spot.at.x, ground.height, spot.at.y), facing)
}

#[inline]
fn note_progress(state: &mut State, stall_s: f32, settled_ahead: u8) {
    state.stalled = (state.stalled + stall_s).clamp(0.0, MAX_STALL_S);
    // Behind only one, it goes on looking for longer, so that a crowd is round and not a queue.
    let is_held = state.stalled > SETTLE_S && settled_ahead > u8::from(state.stalled < MAX_STALL_S);
    // Round a corner from its goal, as behind a doorway, it waits for the crowd to make room.
    let is_round_a_corner = state.corner.is_none_or(|corner| corner.turn != Turn::Goal);
    let is_crowded_in = match state.is_joining {
        true => (is_held && !is_round_a_corner) || state.joining_s > JOINING_S,
        false => is_held,
    };
    state.status = match state.status {
        Status::Blocked if state.is_settled => {
            state.is_settled = settled_ahead > 0;
            Status::Blocked
        }
        Status::Moving | Status::Blocked if is_crowded_in => {
            state.is_settled = true;
            if matches!(state.goal, Goal::Entity(_)) { Status::Blocked } else { Status::Arrived }
        }
        Status::Moving if state.stalled > BLOCKED_S => Status::Blocked,
        Status::Blocked if state.stalled == 0.0 => Status::Moving,
        other => other,
    };
}

fn cross_link(agent: &mut Agent, seconds: f32) -> Option<(Vec3, Vec2)> {
    let crossing =
        agent.state.crossing.as_mut().filter(|it| agent.moves && !it.link.link.manual)?;
    let PlacedLink { start, end, link, .. } = crossing.link;
    let progress = (crossing.progress + agent.speed * seconds / start.distance(end)).min(1.0);
    let position =
        start.lerp(end, progress) + Vec3::Y * link.arc * 4.0 * progress * (1.0 - progress);
    crossing.progress = progress;
    agent.state.velocity = (position - agent.state.position).xz() / seconds;
    if progress == 1.0 {
        agent.finish_link();
    }
    Some((position, (end - start).xz()))
}

#[inline]
fn place(
    transform: &mut Transform,
    agent: &Agent,
    position: Option<Vec3>,
    facing: Vec2,
    seconds: f32,
) {
    let to_local = agent.state.parent.as_ref().map(|parent| parent.inverse());
    if let Some(position) = position {
        transform.translation = to_local.map_or(position, |it| it.transform_point3(position));
    }
    let facing =
        to_local.map_or(facing, |it| it.transform_vector3(Vec3::new(facing.x, 0.0, facing.y)).xz());
    if facing != Vec2::ZERO && agent.turn_rate > 0.0 {
        // Half way between -Z and that direction, which is the half angle that a quaternion holds.
        let half = Vec2::new(facing.length() - facing.y, -facing.x).normalize_or(Vec2::Y);
        let wanted = Quat::from_xyzw(0.0, half.y, 0.0, half.x);
        if transform.rotation.dot(wanted).abs() < 0.999_99 {
            transform.rotation =
                transform.rotation.lerp(wanted, (agent.turn_rate * seconds).min(1.0));
        }
    }
}
