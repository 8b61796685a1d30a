//! Keeps a character out of the others.
//!
//! All characters move at once, and each knows only where the others were at the start of the tick. So
//! each keeps to its own half of the gap to a neighbour, behind a straight *fence*. Two that both do so
//! never overlap, in whatever order they move.

use hecaton::prelude::*;
use smallvec::SmallVec;

use super::body::{Body, LEVEL_M};

/// How fast a character leaves those that it overlaps.
const SHOVE_M_PER_S: f32 = 3.0;

#[derive(Default)]
pub struct Crowd {
    /// Each fence's normal, and its distance from `origin`.
    fences: SmallVec<[(Vec3, f32); 6]>,
    origin: Vec3,
    /// This tick's motion away from those that it overlaps.
    pub shove: Vec3,
}

impl Crowd {
    /// For one that was at `start` when the others were indexed, and is to walk from `feet`.
    pub fn around(body: &Body, start: Vec3, feet: Vec3, motion: Vec3, seconds: f32) -> Self {
        let (mut crowd, settings) = (Self { origin: feet, ..Self::default() }, body.settings);
        let Some(own) = settings.own else { return crowd };
        let reach = 2.0 * (motion.length() + SHOVE_M_PER_S * seconds);
        body.solids.characters.near(start, settings.radius + reach, |other| {
            let away = start - other.feet;
            let gap = away.xz().length() - settings.radius - other.size.radius;
            let is_level = away.y < other.size.height && -away.y < settings.height;
            let counts = other.entity != own && other.layers.intersects(settings.layers);
            if gap < reach && is_level && counts {
                let apart = if own < other.entity { Vec3::X } else { Vec3::NEG_X };
                let normal = away.with_y(0.0).normalize_or(apart);
                crowd.fences.push((normal, gap.max(0.0) / 2.0));
                crowd.shove += normal * (-gap - LEVEL_M).max(0.0) / 2.0;
            }
        });
        crowd.shove = crowd.shove.clamp_length_max(SHOVE_M_PER_S * seconds);
        crowd
    }

    /// The part of `motion` that comes before the first fence, and that fence's normal.
    pub fn first_fence(&self, feet: Vec3, motion: Vec3) -> Option<(f32, Vec3)> {
        let crossed = self.fences.iter().filter_map(|&(normal, distance)| {
            let room = (distance + normal.dot(feet - self.origin)).max(0.0);
            let closing = -normal.dot(motion);
            (closing > room + 1e-5).then(|| (room / closing, normal))
        });
        crossed.min_by_key(|(part, normal)| [*part, normal.x, normal.z].map(f32::to_bits))
    }
}
