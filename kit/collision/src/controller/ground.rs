//! Finds the ground under a character, and puts its feet on it.

use std::f32::consts::FRAC_1_SQRT_2;

use hecaton::prelude::*;

use super::body::{Body, LEVEL_M, MAX_SLIDES};

/// How far out the outer rays are, as a part of the radius.
const FOOTPRINT: f32 = 0.7;
/// Seams mostly run along the axes, so these and their opposites lie on both sides of one.
pub const DIAGONALS: [Vec3; 2] =
    [Vec3::new(FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2), Vec3::new(FRAC_1_SQRT_2, 0.0, -FRAC_1_SQRT_2)];
/// The most that a wall's normal points down. What leans further over a character is a ceiling.
pub const MAX_OVERHANG: f32 = 0.3;

#[derive(Clone, Copy)]
pub struct Ground {
    pub entity: Entity,
    pub point: Vec3,
}

/// Walkable ground that is up to a step above `feet` or `depth` below, straight down from `feet`.
pub fn under(body: &Body, feet: Vec3, depth: f32) -> Option<Ground> {
    // It starts in the capsule, and so outside every solid.
    let (origin, length) = (feet + Vec3::Y * body.ends[0], body.ends[0] + depth);
    let (entity, hit) = body.ray(origin, Vec3::NEG_Y * length)?;
    let is_in_reach = hit.point.y <= feet.y + body.knee + LEVEL_M;
    (is_in_reach && body.is_walkable(&hit)).then_some(Ground { entity, point: hit.point })
}

/// The same, at the edge of its footprint.
pub fn beside(body: &Body, feet: Vec3, side: Vec3, depth: f32) -> Option<Ground> {
    under(body, feet + side * FOOTPRINT * body.settings.radius, depth)
}

/// The ground that it would stand on. The outer rays carry it level over a groove or a crack, and let
/// it stand at an edge.
pub fn find(body: &Body, feet: Vec3, depth: f32) -> Option<Ground> {
    let by_height = |a: &Ground, b: &Ground| a.point.y.total_cmp(&b.point.y);
    let Some(center) = under(body, feet, depth) else {
        let sides = DIAGONALS.into_iter().chain([Vec3::X, Vec3::Z]).flat_map(|side| [side, -side]);
        return sides.filter_map(|side| beside(body, feet, side, depth)).max_by(by_height);
    };
    if center.point.y > feet.y - LEVEL_M {
        return Some(center);
    }
    let rim = |side| beside(body, feet, side, depth).filter(|rim| rim.point.y > center.point.y);
    let bridge = |side: Vec3| Some(std::cmp::min_by(rim(side)?, rim(-side)?, by_height));
    let ground = DIAGONALS.into_iter().filter_map(bridge).max_by(by_height).unwrap_or(center);
    Some(Ground { point: ground.point.with_y(ground.point.y.min(feet.y)), ..ground })
}

/// Moves `feet` up or down to `height`, as far as there is room. A wall that leans moves them aside.
pub fn settle(body: &Body, feet: &mut Vec3, height: f32) {
    let mut aside = Vec3::ZERO;
    for _ in 0..MAX_SLIDES {
        // Rounding must not make one that stands still change in every tick.
        let climb = height - feet.y;
        if climb.abs() <= LEVEL_M {
            return;
        }
        let Some((_, hit)) = body.sweep(feet, (Vec3::Y + aside) * climb) else { return };
        if !(-MAX_OVERHANG..body.settings.min_flatness.min(0.9)).contains(&hit.normal.y) {
            return;
        }
        aside = hit.normal.with_y(0.0) * (-hit.normal.y / hit.normal.xz().length_squared());
    }
}
