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

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use hecaton::prelude::*;
use smallvec::SmallVec;

use super::body::Body;
use super::neighbours::{Column, LANES, Neighbours};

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
/// The agent itself is among these.
const MAX_CONTACTS: usize = 26;
const RELAXATIONS: usize = 3;

/// Somebody near enough to limit an agent's velocity.
pub struct Contact<'a> {
    pub body: &'a Body,
    /// The direction in which it is.
    pub towards: Vec2,
    pub gap: f32,
    /// The greatest speed in that direction.
    limit: f32,
}

pub struct Surroundings<'a> {
    pub sidestep: Vec2,
    pub contacts: SmallVec<[Contact<'a>; 8]>,
}

impl<'a> Surroundings<'a> {
    /// What is around one who wants to go at `wanted` for `seconds_left`, in a tick of `step` seconds.
    #[inline]
    pub fn of(
        own: &Body,
        (wanted, seconds_left): (Vec2, f32),
        (neighbours, level): (&'a Neighbours, Level),
        step: f32,
    ) -> Self {
        let closing = CLOSING_S.max(3.0 * step);
        let mut all = Self { sidestep: Vec2::ZERO, contacts: SmallVec::new() };
        let (mut touched, mut count) = ([0; MAX_CONTACTS], 0);
        let touch = |at: usize| {
            touched[count] = at as u32;
            count = (count + 1).min(MAX_CONTACTS - 1);
        };
        let horizon = HORIZON_S.min(seconds_left);
        all.sidestep =
            dispatch!(level, simd => scan(simd, own, wanted, horizon, closing, neighbours, touch));
        for &at in &touched[..count] {
            let other = neighbours.body(at as usize);
            if other.entity != own.entity {
                all.contacts.push(Contact::new(own, other, closing));
            }
        }
        all
    }

    /// A velocity near this one that keeps to the contacts' limits, as far as they agree.
    #[inline]
    pub fn limit(&self, mut velocity: Vec2) -> Vec2 {
        for _ in 0..RELAXATIONS {
            let before = velocity;
            velocity =
                self.contacts.iter().fold(velocity, |velocity, contact| contact.allow(velocity));
            if velocity == before {
                return velocity;
            }
        }
        // It is squeezed. The last word goes to whoever it is deepest in.
        self.contacts
            .iter()
            .min_by(|a, b| a.gap.total_cmp(&b.gap))
            .map_or(velocity, |it| it.allow(velocity))
    }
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

/// Returns the sum of the sidesteps, and calls `touch` for each neighbour that may set a limit.
#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    own: &Body,
    wanted: Vec2,
    horizon: f32,
    closing: f32,
    neighbours: &Neighbours,
    mut touch: impl FnMut(usize),
) -> Vec2 {
    let zero = f32x8::splat(simd, 0.0);
    let [lower, same, higher] = SHARES;
    let lane_numbers = f32x8::from_slice(simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    let (mut sum_x, mut sum_z, rank) = (zero, zero, f32::from(own.rank));
    for range in neighbours.near(own.position) {
        for at in range.clone().step_by(LANES) {
            let x = f32x8::from_slice(simd, neighbours.lanes(Column::X, at)) - own.position.x;
            let z = f32x8::from_slice(simd, neighbours.lanes(Column::Z, at)) - own.position.z;
            let bottom = f32x8::from_slice(simd, neighbours.lanes(Column::Bottom, at));
            let top = f32x8::from_slice(simd, neighbours.lanes(Column::Top, at));
            let squared = x * x + z * z;
            let is_near = lane_numbers.simd_lt((range.end - at) as f32)
                & squared.simd_lt(neighbours.range * neighbours.range)
                & bottom.simd_lt(own.position.y + own.height)
                & top.simd_gt(own.position.y);

            let radius = f32x8::from_slice(simd, neighbours.lanes(Column::Radius, at));
            let vx = f32x8::from_slice(simd, neighbours.lanes(Column::VelocityX, at));
            let vz = f32x8::from_slice(simd, neighbours.lanes(Column::VelocityZ, at));
            let distance = (squared + 1e-9).sqrt();
            let nearing =
                -(x * (vx * FOLLOWING - own.velocity.x) + z * (vz * FOLLOWING - own.velocity.y));
            let reach = radius
                + own.radius * (1.0 + CONTACT_RADII)
                + (nearing * closing / distance).max(0.0);
            let mut touched = (is_near & distance.simd_lt(reach)).to_bitmask();
            while touched != 0 {
                touch(at + touched.trailing_zeros() as usize);
                touched &= touched - 1;
            }

            // The neighbour's velocity as the agent would see it, when it would be closest, and where.
            let (vx, vz) = (vx - wanted.x, vz - wanted.y);
            let time = -(x * vx + z * vz) / (vx * vx + vz * vz + 1e-6);
            // The small sideways part makes two who meet exactly head-on both keep to one hand.
            let (miss_x, miss_z) = (x + vx * time + vz * 0.01, z + vz * time - vx * 0.01);
            let miss = (miss_x * miss_x + miss_z * miss_z + 1e-9).sqrt();
            let lack = (radius + own.radius) * BERTH - miss;
            let will_meet = is_near & time.simd_gt(0.0) & time.simd_lt(horizon) & lack.simd_gt(0.0);

            let ranks = f32x8::from_slice(simd, neighbours.lanes(Column::Rank, at));
            let share = ranks.simd_lt(rank).select(zero + lower, zero + same);
            let share = ranks.simd_gt(rank).select(zero + higher, share);
            let strength = will_meet.select(share * lack / (miss * (time + 0.15)), zero);
            (sum_x, sum_z) = (sum_x - miss_x * strength, sum_z - miss_z * strength);
        }
    }
    Vec2::new(sum_x.as_slice().iter().sum(), sum_z.as_slice().iter().sum())
}
