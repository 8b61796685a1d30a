//! What solids do to a character when they move: carry it, push it, and overlap it.
//!
//! None of this needs state in the character. The index knows where each solid was in the tick before,
//! and the character's feet are still where they stood then.

use hecaton::glam::DVec3;
use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use smallvec::SmallVec;

use super::body::{Among, Body, LEVEL_M, MAX_SLIDES, SKIN_M};
use super::ground::{self, DIAGONALS};
use crate::cast::Cast;
use crate::movers::{Mover, TELEPORT_M_PER_S};

/// One that jumps on a deck moves with it up to this height.
const DECK_REACH_M: f32 = 3.0;
/// An overlap that is deeper than this crushes.
const CRUSH_M: f32 = 0.05;

pub fn carry_and_push(body: &Body, place: &mut Transform, is_grounded: bool, seconds: f32) {
    let (movers, layers, start) = (&body.solids.movers, body.settings.layers, place.translation);
    if movers.all().is_empty() {
        return;
    }
    let [min, max] = body.capsule(start).bounds();
    let column = Aabb::new(min.with_y(start.y - DECK_REACH_M), max);
    if movers.find(layers, |bounds| bounds.intersects(&column)).next().is_none() {
        return;
    }
    let shift = |mover: &Mover| {
        Some(mover.shift(start)).filter(|shift| shift.length() <= TELEPORT_M_PER_S * seconds)
    };
    // Solids that have moved are no obstacle here: it is where it was before they did.
    let still = body.among(Among::Still);
    if let Some(carrier) = carrier(body, start, is_grounded)
        && let Some(shift) = shift(carrier)
    {
        still.slide(&mut place.translation, shift);
        if carrier.turn() != Quat::IDENTITY {
            place.rotate(carrier.turn());
        }
    }

    // Each pushes once, and the hardest first. So a wall of its own ship has the last word.
    let mut pushed = SmallVec::<[Entity; MAX_SLIDES]>::new();
    for _ in 0..MAX_SLIDES {
        let (feet, swept) = (place.translation, Aabb::new(min, max));
        let swept = swept.merged(&swept.translated(feet - start));
        let near = movers.find(layers, |bounds| bounds.intersects(&swept));
        let pushes = near.filter(|it| !pushed.contains(&it.before.entity)).filter_map(|mover| {
            Some((mover.before.entity, push(body, mover, start + shift(mover)?, feet)?))
        });
        let Some((entity, push)) = pushes.max_by_key(|(_, push)| strength(*push)) else { return };
        still.slide(&mut place.translation, above_ground(push, is_grounded));
        pushed.push(entity);
    }
}

/// What it stood on, if that has moved. In the air, only a deck that is under all of it counts, and not
/// a bar that it jumps over.
fn carrier<'a>(body: &Body<'a>, feet: Vec3, is_grounded: bool) -> Option<&'a Mover> {
    let (before, movers) = (body.among(Among::Before), &body.solids.movers);
    if is_grounded {
        return movers.get(ground::find(&before, feet, body.knee + body.settings.radius)?.entity);
    }
    let deck = movers.get(ground::under(&before, feet, DECK_REACH_M)?.entity)?;
    let is_deck = |side| {
        let ground = ground::beside(&before, feet, side, DECK_REACH_M);
        ground.is_some_and(|ground| movers.get(ground.entity).is_some())
    };
    DIAGONALS.into_iter().all(|side| is_deck(side) && is_deck(-side)).then_some(deck)
}

/// As a mover sees it, the character has come from where it would be if it were fixed to that mover.
/// Sweeping it from there finds the push of a wall that is thin and fast, and has passed right through.
fn push(body: &Body, mover: &Mover, from: Vec3, feet: Vec3) -> Option<Vec3> {
    let motion = feet - from;
    let hit = Cast::shape(body.capsule(from), motion)?.sliding().against(&mover.after)?;
    Some((motion.clamp_length_max(hit.distance) - motion).project_onto_normalized(hit.normal))
}

/// Moves it out of the solids that it overlaps, such as one that has just appeared. Returns whether
/// there was room.
pub fn get_clear(body: &Body, feet: &mut Vec3, is_grounded: bool) -> bool {
    for _ in 0..MAX_SLIDES {
        let Some(way_out) = deepest_overlap(body, *feet) else { return true };
        body.slide(feet, above_ground(way_out, is_grounded));
    }
    deepest_overlap(body, *feet).is_none_or(|way_out| way_out.length() < CRUSH_M)
}

/// The move that leaves the solid that it is deepest in. To be just within its skin is no overlap.
fn deepest_overlap(body: &Body, feet: Vec3) -> Option<Vec3> {
    let (capsule, mut deepest) = (body.capsule(feet), None::<Vec3>);
    let [min, max] = capsule.bounds();
    let bounds = Aabb::new(min + LEVEL_M, max - LEVEL_M);
    body.nearby.each_in(&bounds, |solid| {
        solid.placed.pieces(&bounds, |piece| {
            if capsule.surely_misses(DVec3::ZERO, piece) {
                return;
            }
            let gap = capsule.gap(DVec3::ZERO, piece).unwrap_or_else(|| capsule.way_out(piece));
            let way_out = (gap.normal * -gap.distance).as_vec3();
            if (gap.distance as f32) < -SKIN_M / 2.0
                && deepest.is_none_or(|deepest| strength(way_out) > strength(deepest))
            {
                deepest = Some(way_out);
            }
        });
    });
    deepest
}

/// Orders moves by their length, and has no ties.
fn strength(push: Vec3) -> [u32; 4] {
    [push.length_squared(), push.x, push.y, push.z].map(f32::to_bits)
}

/// The capsule has room to go down, where the legs have none.
fn above_ground(push: Vec3, is_grounded: bool) -> Vec3 {
    // Not `max`, which leaves the sign of a zero to the platform.
    if is_grounded && push.y < 0.0 { push.with_y(0.0) } else { push }
}
