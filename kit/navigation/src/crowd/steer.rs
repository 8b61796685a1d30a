//! Where an agent would go if it were alone: towards the next corner of its corridor.

use hecaton::prelude::*;

use crate::agent::{Crossing, Goal, State};
use crate::marks::PlacedLink;
use crate::path::{Corner, Turn};
use crate::{Agent, NavMesh, Status};

/// Within this many radii of a corner, it checks in every tick whether that is still the next.
const CORNERING_RADII: f32 = 2.5;

/// Sets the heading and the velocity that it wants, or puts it on the link that it has come to.
#[inline]
pub fn steer(agent: &mut Agent, mesh: &NavMesh, seconds: f32) {
    let (here, state) = (agent.state.corridor.start.at, &mut agent.state);
    let is_far = |corner: &Corner| corner.at.distance(here) > CORNERING_RADII * agent.radius;
    let corner =
        state.corner.filter(is_far).unwrap_or_else(|| state.corridor.corner_after(here, 0));
    state.corner = Some(corner);
    if let Turn::Link(link) = corner.turn
        && state.goal != Goal::None
        && corner.at.distance(state.position.xz()) <= agent.radius.max(agent.speed * seconds)
    {
        return enter_link(state, mesh.links[link as usize]);
    }
    let (heading, left_m) = choose_heading(agent, corner);
    // It slows down in time to stop at its goal.
    let braking = (agent.acceleration * left_m).sqrt().min(left_m / seconds);
    let (state, mut wanted) = (&mut agent.state, heading * agent.speed.min(braking));
    if !agent.moves && heading != Vec2::ZERO {
        // A controller can drift off the mesh, into a nook that the corridor knows nothing of.
        let back = (here - state.position.xz()) * 4.0 / agent.radius;
        wanted = (heading + back).normalize_or_zero() * wanted.length();
    }
    (state.heading, state.wanted, state.left_m) = (heading, wanted, left_m);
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
    let room = agent.radius.min(corner.width / 2.0);
    let outwards = if corner.turn == Turn::Left { -way.perp() } else { way.perp() };
    let past = way + outwards * (room / distance).min(0.7);
    (past.normalize_or_zero(), to_go - stop)
}

fn enter_link(state: &mut State, link: PlacedLink) {
    (state.status, state.velocity, state.heading) =
        (Status::OnLink(link.entity), Vec2::ZERO, Vec2::ZERO);
    let link = PlacedLink { start: state.position, ..link };
    state.crossing = Some(Box::new(Crossing { link, progress: 0.0 }));
}
