//! Picks a velocity that keeps an agent out of the others.
//!
//! At a distance, it *sidesteps*. For each neighbour it works out when the two will be closest, and adds
//! the sideways speed that would clear it by then. That is the same arithmetic for all, so it is done for
//! eight at a time, with no fused operation and with sums in a fixed order, for the same bits everywhere.
//!
//! Sidesteps only make contact rare. What prevents overlap is a limit for each one who is very near: an
//! agent may close the gap between them no faster than within `CLOSING_S`. The one with the right of way
//! counts the gap as a little wider. So it can lean into the other, whose gap is then negative and who has
//! to back off. That is what clears a doorway.
//!
//! Agents choose in the order of their places, so each finds its neighbours in the cache.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use hecaton::prelude::*;

use super::body::{Body, Intent};
use super::neighbours::{LANES, Neighbours};

/// How far ahead it foresees a meeting.
const HORIZON_S: f32 = 1.0;
/// It aims to pass at this many times the two radii.
const BERTH: f32 = 1.25;
/// The share of a sidestep that it takes, against one of a lower, the same and a higher rank.
const SHARES: [f32; 3] = [0.2, 0.8, 1.2];
const CLOSING_S: f32 = 0.12;
/// The share of the two radii by which the one with the right of way may lean into the other.
const LEAN: f32 = 0.1;
/// The share of its speed that one who moves away is trusted to keep.
const FOLLOWING: f32 = 0.9;
/// A neighbour is a contact if the gap would shrink to this share of the agent's radius in `CLOSING_S`.
const CONTACT_RADII: f32 = 0.6;
const MAX_CONTACTS: usize = 24;
const RELAXATIONS: usize = 3;
/// Over this long of being held up, it gives up sidestepping.
const PATIENCE_S: f32 = 0.5;
/// Slower than this share of its radius a second, one with nowhere to go stands still.
const CREEP: f32 = 0.1;

/// What one agent makes of its neighbours.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub velocity: Vec2,
    pub veer: f32,
    /// How many of its contacts have settled at its goal, ahead of it.
    pub settled_ahead: u8,
}

#[derive(Default)]
pub struct Choices {
    by_place: Vec<Choice>,
    by_index: Vec<Choice>,
    choosing: Parallel,
    reordering: Parallel,
}

impl Choices {
    /// Everybody's choice for a tick of `seconds`, in the order of the roll, which is how the agents
    /// then read them.
    pub fn make(&mut self, neighbours: &Neighbours, seconds: f32) -> &[Choice] {
        zone!("avoid neighbours");
        self.by_place.resize(neighbours.count(), Choice::default());
        let (level, closing) = (Level::new(), CLOSING_S.max(3.0 * seconds));
        self.choosing.for_each_slice(&mut self.by_place, |first, choices| {
            let (mut touched, mut contacts) = ([0; MAX_CONTACTS + LANES], Vec::new());
            for (place, choice) in (first..).zip(choices) {
                let own = neighbours.body(place);
                let Some(intent) = &own.intent else { continue };
                let (sidestep, count) = dispatch!(level, simd => {
                    scan(simd, (place, intent), closing, neighbours, &mut touched)
                });
                let others = touched[..count].iter().map(|&it| neighbours.body(it as usize));
                contacts.clear();
                contacts.extend(others.map(|other| Contact::new(own, other, closing)));
                let drift = neighbours.gatherings.drift(own).clamp_length_max(intent.speed);
                *choice = choose(own, intent, (sidestep, drift), &contacts, seconds);
            }
        });
        self.by_index.resize(neighbours.count(), Choice::default());
        self.reordering.for_each_mut(&mut self.by_index, |index, choice| {
            *choice = self.by_place[neighbours.places[index] as usize];
        });
        &self.by_index
    }
}

#[inline]
fn choose(
    own: &Body,
    intent: &Intent,
    (sidestep, drift): (Vec2, Vec2),
    contacts: &[Contact],
    seconds: f32,
) -> Choice {
    let stands = own.heading == Vec2::ZERO;
    let (swerving, veer) =
        if stands { (drift, intent.veer) } else { go_round(own, intent, sidestep, contacts) };
    let eased = own.velocity.move_towards(swerving, intent.acceleration * seconds);
    let mut velocity = limit(eased, contacts).clamp_length_max(intent.speed);
    if stands && velocity.length() < CREEP * own.radius {
        velocity = Vec2::ZERO;
    }
    // Round a corner, one who is in its way can be further from the goal.
    let is_ahead = |&&Contact { body, towards, .. }: &&Contact| {
        (body.is_settled && body.shares_goal(own))
            && (body.distance < own.distance || towards.dot(own.heading) > 0.5)
    };
    let settled_ahead = contacts.iter().filter(is_ahead).count() as u8;
    Choice { velocity, veer, settled_ahead }
}

/// The velocity that it wants with the others in mind, and the hand that it keeps to. Where somebody
/// will not make room, it walks along them, which is how hunters come to surround their prey.
#[inline]
fn go_round(own: &Body, intent: &Intent, sidestep: Vec2, contacts: &[Contact]) -> (Vec2, f32) {
    let &Intent { wanted, stalled, veer, .. } = intent;
    let speed = wanted.length();
    let obstacle = contacts.iter().find(|contact| {
        contact.body.heading == Vec2::ZERO
            && contact.gap < 0.5 * own.radius
            && contact.towards.dot(wanted) > 0.3 * speed
            && own.yields_to(contact.body, contact.towards)
    });
    let Some(obstacle) = obstacle else {
        // In a throng, sidesteps get it nowhere, and it has to lean in.
        let sidestep = sidestep.clamp_length_max(speed * (1.0 - stalled / PATIENCE_S).max(0.0));
        return ((wanted + sidestep).clamp_length_max(speed), veer);
    };
    let veer = if stalled == 0.0 { -wanted.perp_dot(obstacle.towards).signum() } else { veer };
    (wanted.perp() * veer * 0.9 + wanted * 0.3, veer)
}

/// A velocity near this one that keeps to the contacts' limits, as far as they agree.
#[inline]
fn limit(mut velocity: Vec2, contacts: &[Contact]) -> Vec2 {
    for _ in 0..RELAXATIONS {
        let before = velocity;
        velocity = contacts.iter().fold(velocity, |velocity, contact| contact.allow(velocity));
        if velocity == before {
            return velocity;
        }
    }
    // It is squeezed. The last word goes to whoever it is deepest in.
    contacts.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)).map_or(velocity, |it| it.allow(velocity))
}

/// Somebody near enough to limit an agent's velocity.
struct Contact<'a> {
    body: &'a Body,
    /// The direction in which it is.
    towards: Vec2,
    gap: f32,
    /// The greatest speed in that direction.
    limit: f32,
}

impl<'a> Contact<'a> {
    #[inline]
    fn allow(&self, velocity: Vec2) -> Vec2 {
        velocity - self.towards * (velocity.dot(self.towards) - self.limit).max(0.0)
    }

    #[inline]
    fn new(own: &Body, body: &'a Body, closing: f32) -> Self {
        let (offset, radii) = ((body.position - own.position).xz(), own.radius + body.radius);
        let distance = offset.length();
        let towards = if distance > 1e-4 * radii { offset / distance } else { parting(own, body) };
        let gap = distance - radii;
        let lean = if own.yields_to(body, towards) { 0.0 } else { LEAN * radii };
        // It cannot be sure that the other goes on as it is, least of all one who is coming and has
        // limits too. Nor does it shrink from a player, who could then never walk up to it.
        let away = body.velocity.dot(towards);
        let trust = if away > 0.0 {
            FOLLOWING
        } else if body.is_immovable() {
            0.0
        } else {
            0.5
        };
        Self { body, towards, gap, limit: trust * away + (gap + lean) / closing }
    }
}

/// A direction for two who are in the very same place. Each gets the opposite of the other's.
#[cold]
fn parting(own: &Body, other: &Body) -> Vec2 {
    let mut random =
        fastrand::Rng::with_seed(u64::from(own.entity.id()) + u64::from(other.entity.id()));
    let way = (Vec2::new(random.f32(), random.f32()) - 0.5).normalize_or(Vec2::X);
    if own.entity < other.entity { way } else { -way }
}

/// Returns the sum of the sidesteps, and how many places it has put in `touched`. Those are the
/// neighbours that may set a limit.
#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    (place, intent): (usize, &Intent),
    closing: f32,
    neighbours: &Neighbours,
    touched: &mut [u32; MAX_CONTACTS + LANES],
) -> (Vec2, usize) {
    let load = |lanes: &[f32; LANES]| f32x8::from_slice(simd, lanes);
    let (own, wanted) = (neighbours.body(place), intent.wanted);
    let (horizon, zero) = (HORIZON_S.min(intent.seconds_left), f32x8::splat(simd, 0.0));
    let [lower, same, higher] = SHARES;
    let (mut sum_x, mut sum_z, rank, mut count) = (zero, zero, f32::from(own.rank), 0);
    for range in neighbours.near(own.position).into_iter().filter(|range| !range.is_empty()) {
        for number in range.start / LANES..range.end.div_ceil(LANES) {
            let (block, first) = (&neighbours.blocks[number], number * LANES);
            let places = load(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]) + first as u32 as f32;
            let (x, z) = (load(&block.x) - own.position.x, load(&block.z) - own.position.z);
            let squared = x * x + z * z;
            let is_near = places.simd_ge(range.start as u32 as f32)
                & places.simd_lt(range.end as u32 as f32)
                & !places.simd_eq(place as u32 as f32)
                & squared.simd_lt(neighbours.range * neighbours.range)
                & load(&block.bottom).simd_lt(own.position.y + own.height)
                & load(&block.top).simd_gt(own.position.y);
            if is_near.to_bitmask() == 0 {
                continue;
            }

            let (radius, ranks) = (load(&block.radius), load(&block.rank));
            let (vx, vz) = (load(&block.velocity_x), load(&block.velocity_z));
            let distance = (squared + 1e-9).sqrt();
            let nearing =
                -(x * (vx * FOLLOWING - own.velocity.x) + z * (vz * FOLLOWING - own.velocity.y));
            let reach = radius
                + own.radius * (1.0 + CONTACT_RADII)
                + (nearing * closing / distance).max(0.0);
            let mut lanes = (is_near & distance.simd_lt(reach)).to_bitmask();
            while lanes != 0 {
                touched[count] = first as u32 + lanes.trailing_zeros();
                (lanes, count) = (lanes & (lanes - 1), count + 1);
            }
            count = count.min(MAX_CONTACTS);

            // The neighbour's velocity as the agent would see it, when it would be closest, and where.
            let (vx, vz) = (vx - wanted.x, vz - wanted.y);
            let time = -(x * vx + z * vz) / (vx * vx + vz * vz + 1e-6);
            // The small sideways part makes two who meet exactly head-on both keep to one hand.
            let (miss_x, miss_z) = (x + vx * time + vz * 0.01, z + vz * time - vx * 0.01);
            let miss = (miss_x * miss_x + miss_z * miss_z + 1e-9).sqrt();
            let lack = (radius + own.radius) * BERTH - miss;
            let will_meet = is_near & time.simd_gt(0.0) & time.simd_lt(horizon) & lack.simd_gt(0.0);

            let share = ranks.simd_lt(rank).select(zero + lower, zero + same);
            let share = ranks.simd_gt(rank).select(zero + higher, share);
            let strength = will_meet.select(share * lack / (miss * (time + 0.15)), zero);
            (sum_x, sum_z) = (sum_x - miss_x * strength, sum_z - miss_z * strength);
        }
    }
    (Vec2::new(sum_x.as_slice().iter().sum(), sum_z.as_slice().iter().sum()), count)
}
