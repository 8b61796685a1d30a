//! One substep over the ground: along walls, up stairs, and not where the ceiling is too low.

use hecaton::prelude::*;
use smallvec::SmallVec;

use super::body::{Body, LEVEL_M, MAX_SLIDES, SKIN_M};
use super::crowd::Crowd;
use super::ground::{self, Ground, MAX_OVERHANG};
use crate::Hit;

/// How far before a wall the ground at its foot is looked for.
const TOE_M: f32 = 0.03;

/// Moves `feet` by a horizontal `motion`. If they were on the ground, returns what they are on now.
pub fn stride(
    body: &Body,
    crowd: &Crowd,
    feet: &mut Vec3,
    mut motion: Vec3,
    is_grounded: bool,
) -> Option<Entity> {
    let start = *feet;
    if !is_grounded && motion == Vec3::ZERO {
        return None;
    }
    let depth = if is_grounded { body.knee + body.slope_over(motion) } else { 0.0 };
    // Puts the feet on the ground at `end`, or fails with ground that has no room over it.
    let arrive = |end: Vec3| {
        let (mut settled, lift) = (end, end.y - start.y);
        // In the air, a ledge at its side is in nobody's way.
        let find = if is_grounded { ground::find } else { ground::under };
        let ground = find(body, end, depth + lift);
        match ground.map_or(start.y, |ground| ground.point.y) {
            // It rests on the edge that it is climbing, and must not slide off that.
            height if lift > 0.0 && height < end.y => {
                body.sweep(&mut settled, Vec3::Y * (height - end.y));
            }
            height => ground::settle(body, &mut settled, height),
        }
        match ground {
            Some(ground) if lacks_headroom(body, start, depth, ground.point.y - settled.y) => {
                Err(ground)
            }
            _ if is_grounded => Ok((settled, ground)),
            _ => Ok((end, None)),
        }
    };
    for _ in 0..2 {
        let (end, walls) = slide(body, crowd, start, motion);
        let detour = |lift: Option<f32>| {
            let mut from = start;
            body.sweep(&mut from, Vec3::Y * lift?);
            let other = slide(body, crowd, from, motion).0;
            let is_further = (other - end).dot(motion) > 0.01 * motion.length_squared();
            is_further.then(|| arrive(other).ok())?
        };
        let walls = if is_grounded { &walls[..] } else { &[] };
        let over = || detour(foothold(body, start, motion, walls));
        let under = || detour(stoop(body, motion, walls)).filter(|(_, ground)| ground.is_some());
        match over().or_else(under).map_or_else(|| arrive(end), Ok) {
            Ok((end, ground)) => {
                *feet = end;
                return ground.map(|ground| ground.entity);
            }
            Err(ground) => motion = along_riser(body, start, motion, &ground),
        }
    }
    is_grounded.then(|| ground::find(body, start, depth))?.map(|ground| ground.entity)
}

/// Where a horizontal move ends, and its hits on solids. Whatever it meets is a
/// wall, since the ground is out of the capsule's reach.
fn slide(
    body: &Body,
    crowd: &Crowd,
    mut feet: Vec3,
    wanted: Vec3,
) -> (Vec3, SmallVec<[Hit; MAX_SLIDES]>) {
    let (mut motion, mut walls) = (wanted, SmallVec::new());
    for _ in 0..MAX_SLIDES {
        // In a corner, going on would push it back and forth.
        if motion.dot(wanted) <= 0.0 {
            break;
        }
        let fence = crowd.first_fence(feet, motion);
        let free = fence.map_or(motion, |(part, _)| motion * part);
        let (done, normal) = match (body.sweep(&mut feet, free), fence) {
            (Some((_, hit)), _) => {
                walls.push(hit);
                (free.clamp_length_max(hit.distance), hit.normal.with_y(0.0).normalize_or_zero())
            }
            (None, Some((_, normal))) => (free, normal),
            (None, None) => break,
        };
        motion = (motion - done).reject_from(normal);
        motion = if motion.is_finite() { motion } else { Vec3::ZERO };
    }
    (feet, walls)
}

/// On steep or bevelled stairs, the capsule meets a step before the feet have reached the one below.
/// So it tries its move again from this much higher, on the highest foothold before `walls`.
fn foothold(body: &Body, feet: Vec3, motion: Vec3, walls: &[Hit]) -> Option<f32> {
    let before = |wall: &Hit| {
        let to_wall = (wall.point - feet).with_y(0.0);
        let toe = to_wall.try_normalize()? * TOE_M;
        let at_knee = body.ray(feet + Vec3::Y * body.knee, to_wall + toe);
        if at_knee.is_some_and(|(_, hit)| body.is_walkable(&hit)) {
            return Some(body.knee.max(body.slope_over(motion)));
        }
        Some(ground::under(body, feet + to_wall - toe, 0.0)?.point.y - feet.y)
    };
    walls.iter().filter_map(before).filter(|&lift| lift > SKIN_M).reduce(f32::max)
}

/// Going downhill, the head meets a low ceiling before the feet have come down. So it tries its move
/// again from as low as they may come. Without this, it could not leave a wedge that it had walked into.
fn stoop(body: &Body, motion: Vec3, walls: &[Hit]) -> Option<f32> {
    walls.iter().any(|wall| wall.normal.y < -MAX_OVERHANG).then(|| -body.slope_over(motion))
}

/// Whether a ceiling keeps the feet too far in the ground, by `sunk`. One who has jumped or fallen into
/// such a place at `start` goes wherever its capsule fits, or it could be trapped there.
fn lacks_headroom(body: &Body, mut start: Vec3, depth: f32, sunk: f32) -> bool {
    sunk > SKIN_M
        && ground::under(body, start, depth).is_none_or(|ground| {
            ground::settle(body, &mut start, ground.point.y);
            ground.point.y - start.y <= SKIN_M + LEVEL_M
        })
}

/// The part of `motion` that is along the step or the slope that leads up to `ground`.
fn along_riser(body: &Body, feet: Vec3, motion: Vec3, ground: &Ground) -> Vec3 {
    let (origin, way) = (feet.with_y(ground.point.y - SKIN_M / 2.0), ground.point - feet);
    let riser = body.ray(origin, way.with_y(0.0) * 1.1);
    let normal = riser.and_then(|(_, hit)| hit.normal.with_y(0.0).try_normalize());
    normal.map_or(Vec3::ZERO, |normal| motion.reject_from_normalized(normal))
}
