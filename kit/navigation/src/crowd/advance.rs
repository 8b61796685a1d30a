//! Moves each agent for one tick: towards its next corner, round the others, and along the mesh.

use fearless_simd::Level;
use hecaton::prelude::*;

use super::avoid::{Contact, Surroundings};
use super::body::Body;
use super::neighbours::Neighbours;
use crate::agent::{Crossing, Goal, State};
use crate::marks::PlacedLink;
use crate::path::{Corner, Turn};
use crate::{Agent, NavMesh, Navigation, Status, StatusChanged};

/// An agent looks for a shortcut once in this many ticks, and whenever it leaves its corridor.
const SHORTCUT_TICKS: u64 = 16;
/// It is held up while it advances at less than this share of the speed that it wants.
const HELD_UP: f32 = 0.25;
/// Over this long, it gives up sidestepping.
const PATIENCE_S: f32 = 0.5;
/// After this long, it stays behind those who stand at its goal. After that, it reports `Blocked`.
const SETTLE_S: f32 = 1.0;
const BLOCKED_S: f32 = 2.0;
const MAX_STALL_S: f32 = 3.0;
/// Slower than this share of its radius a second, one with nowhere to go stands still.
const CREEP: f32 = 0.1;

/// What all agents read in one tick.
#[derive(Clone, Copy)]
struct Scene<'a> {
    neighbours: &'a Neighbours,
    level: Level,
    seconds: f32,
    tick: u64,
}

pub fn move_agents(
    (time, navigation, neighbours): (Res<Time>, Res<Navigation>, Res<Neighbours>),
    mut agents: Query<(Entity, &mut Agent, &mut Transform)>,
    (mut changed, mut events): (Local<Gather<StatusChanged>>, EventWriter<StatusChanged>),
) {
    let (seconds, tick) = (time.delta_secs(), time.tick().0);
    let scene = Scene { neighbours: &neighbours, level: Level::new(), seconds, tick };
    agents.par_gather(&mut changed, |(entity, agent, transform), changed| {
        let before = agent.state.position;
        let moved = match agent.state.mesh {
            _ if agent.state.crossing.is_some() => cross_link(agent, seconds),
            Some(mesh) => Some(walk(entity, agent, &navigation.meshes[mesh.index], scene)),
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
fn walk(entity: Entity, agent: &mut Agent, mesh: &NavMesh, scene: Scene) -> (Vec3, Vec2) {
    let own = Body::of_agent(entity, agent);
    let corner = agent.state.corridor.corner_after(agent.state.corridor.start.at, 0);
    if let Turn::Link(link) = corner.turn
        && agent.state.goal != Goal::None
        && corner.at.distance(own.position.xz()) <= agent.radius.max(agent.speed * scene.seconds)
    {
        enter_link(&mut agent.state, mesh.links[link as usize]);
        return (own.position, Vec2::ZERO);
    }
    let (heading, left_m) = choose_heading(agent, corner);
    // It slows down in time to stop at its goal.
    let braking = (agent.acceleration * left_m).sqrt().min(left_m / scene.seconds);
    let mut wanted = heading * agent.speed.min(braking);
    if !agent.moves && heading != Vec2::ZERO {
        // A controller can drift off the mesh, into a nook that the corridor knows nothing of.
        let back = (agent.state.corridor.start.at - own.position.xz()) * 4.0 / agent.radius;
        wanted = (heading + back).normalize_or_zero() * wanted.length();
    }
    let trip = (wanted, left_m / agent.speed);
    let around = Surroundings::of(&own, trip, (scene.neighbours, scene.level), scene.seconds);

    let state = &mut agent.state;
    let swerving = match heading == Vec2::ZERO {
        true => Vec2::ZERO,
        false => go_round(state, &own, wanted, &around),
    };
    let eased = state.velocity.move_towards(swerving, agent.acceleration * scene.seconds);
    let mut velocity = around.limit(eased).clamp_length_max(agent.speed);
    if heading == Vec2::ZERO && velocity.length() < CREEP * agent.radius {
        velocity = Vec2::ZERO;
    }
    let mut has_strayed = false;
    if agent.moves && velocity != Vec2::ZERO {
        let from = state.corridor.start.at;
        has_strayed = state.corridor.move_start(mesh, velocity * scene.seconds);
        velocity = (state.corridor.start.at - from) / scene.seconds;
    }
    (state.velocity, state.heading) = (velocity, heading);
    let actual = if agent.moves { velocity } else { state.displacement / scene.seconds };
    let least = HELD_UP * wanted.length_squared();
    // While it walks along those in its way, it may yet find a gap, so that time counts less.
    let stall = match actual.dot(wanted) < least {
        true if actual.perp_dot(wanted).abs() > least => 0.4,
        true => 1.0,
        false => -1.0,
    };
    note_progress(state, &own, stall * scene.seconds, &around.contacts);
    if has_strayed || (scene.tick + u64::from(entity.id())).is_multiple_of(SHORTCUT_TICKS) {
        state.corridor.shorten(mesh);
    }
    let facing = match state.goal {
        Goal::Entity(_) if state.is_settled => state.corridor.goal.at - state.corridor.start.at,
        _ if heading == Vec2::ZERO => Vec2::ZERO,
        // With some of its heading, one that is jostled does not spin.
        _ => velocity + 0.3 * wanted,
    };
    (mesh.point(state.corridor.start), facing)
}

/// The way to go, or zero, and how far it is until it has to stand. It notes an arrival.
#[inline]
fn choose_heading(agent: &mut Agent, corner: Corner) -> (Vec2, f32) {
    let state = &mut agent.state;
    let is_following = matches!(state.goal, Goal::Entity(_));
    if state.goal == Goal::None || (state.is_settled && !is_following) {
        return (Vec2::ZERO, 0.0);
    }
    if state.planned_for.is_none() {
        let corner = state.interim_corner.filter(|_| state.is_searching);
        let way =
            corner.map(|it| it - state.corridor.start.at).filter(|it| it.length() > agent.radius);
        return way.map_or((Vec2::ZERO, 0.0), Vec2::normalize_and_length);
    }
    let (way, corridor) = (corner.at - state.corridor.start.at, &state.corridor);
    let distance = way.length();
    let stop = agent.stop_within + if is_following { 2.0 * agent.radius } else { 0.0 };
    let to_go = match corner.turn {
        Turn::Goal => distance,
        Turn::Link(_) => return (way.normalize_or_zero(), distance),
        // Round one more corner, it may be near enough too.
        _ if distance <= stop
            && corridor.corner_after(corner.at, corner.step + 1).turn == Turn::Goal =>
        {
            distance + corner.at.distance(corridor.goal.at)
        }
        _ => f32::INFINITY,
    };
    // It aims a little inside, and sets off again only from a little outside.
    let slack = if state.status == Status::Arrived { 0.5 } else { 0.05 } * agent.radius;
    if to_go <= stop + slack {
        (state.status, state.is_settled) = (Status::Arrived, true);
    } else if state.status == Status::Arrived {
        (state.status, state.is_settled) = (Status::Moving, false);
    }
    if state.is_settled {
        return (Vec2::ZERO, 0.0);
    }
    // It gives a corner some room, as far as the portal there allows.
    let room =
        corridor.steps.get(corner.step).map_or(0.0, |step| step.left.distance(step.right) / 2.0);
    let outwards = if corner.turn == Turn::Left { -way.perp() } else { way.perp() };
    let past = way + outwards * (room.min(agent.radius) / distance).min(0.7);
    (past.normalize_or_zero(), to_go - stop)
}

/// The velocity that it wants with the others in mind. Where somebody will not make room, it walks along
/// them, and keeps to one hand, which is how hunters come to surround their prey.
#[inline]
fn go_round(state: &mut State, own: &Body, wanted: Vec2, around: &Surroundings) -> Vec2 {
    let speed = wanted.length();
    let obstacle = around.contacts.iter().find(|contact| {
        contact.body.heading == Vec2::ZERO
            && contact.gap < 0.5 * own.radius
            && contact.towards.dot(wanted) > 0.3 * speed
            && own.yields_to(contact.body, contact.towards)
    });
    let Some(obstacle) = obstacle else {
        // In a throng, sidesteps get it nowhere, and it has to lean in.
        let sidestep =
            around.sidestep.clamp_length_max(speed * (1.0 - state.stalled / PATIENCE_S).max(0.0));
        return (wanted + sidestep).clamp_length_max(speed);
    };
    if state.stalled == 0.0 {
        state.veer = -wanted.perp_dot(obstacle.towards).signum();
    }
    wanted.perp() * state.veer * 0.9 + wanted * 0.3
}

#[inline]
fn note_progress(state: &mut State, own: &Body, stall_s: f32, contacts: &[Contact]) {
    state.stalled = (state.stalled + stall_s).clamp(0.0, MAX_STALL_S);
    let settled_ahead = || {
        let is_ahead =
            |body: &Body| body.is_settled && body.shares_goal(own) && body.distance < own.distance;
        contacts.iter().filter(|contact| is_ahead(contact.body)).count()
    };
    // Behind only one, it goes on looking for longer, so that a crowd is round and not a queue.
    let is_crowded_in =
        || state.stalled > SETTLE_S && settled_ahead() > usize::from(state.stalled < MAX_STALL_S);
    state.status = match state.status {
        Status::Blocked if state.is_settled => {
            state.is_settled = settled_ahead() > 0;
            Status::Blocked
        }
        Status::Moving | Status::Blocked if is_crowded_in() => {
            state.is_settled = true;
            if matches!(state.goal, Goal::Entity(_)) { Status::Blocked } else { Status::Arrived }
        }
        Status::Moving if state.stalled > BLOCKED_S => Status::Blocked,
        Status::Blocked if state.stalled == 0.0 => Status::Moving,
        other => other,
    };
}

fn enter_link(state: &mut State, link: PlacedLink) {
    (state.status, state.velocity, state.heading) =
        (Status::OnLink(link.entity), Vec2::ZERO, Vec2::ZERO);
    let link = PlacedLink { start: state.position, ..link };
    state.crossing = Some(Box::new(Crossing { link, progress: 0.0 }));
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
