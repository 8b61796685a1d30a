//! A character's capsule, and how it is swept through the solids.

use hecaton::prelude::*;

use super::Controller;
use super::nearby::Nearby;
use crate::cast::{Cast, keep_first};
use crate::convex::Convex;
use crate::{Hit, Solids};

/// The gap that it keeps from walls.
pub const SKIN_M: f32 = 0.01;
/// Heights that differ by less than this are the same.
pub const LEVEL_M: f32 = 1e-3;
pub const MAX_SLIDES: usize = 4;

/// The solids that a body meets.
#[derive(Clone, Copy, PartialEq)]
pub enum Among {
    All,
    /// Those that have not moved since the tick before.
    Still,
    /// All, where they were in the tick before.
    Before,
}

#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub settings: &'a Controller,
    pub solids: &'a Solids,
    pub nearby: &'a Nearby<'a>,
    among: Among,
    /// The height of the capsule's lowest point, with its skin. A ledge of just a step passes under it.
    pub knee: f32,
    /// The heights of the centres of its round ends.
    pub ends: [f32; 2],
}

impl<'a> Body<'a> {
    pub fn new(settings: &'a Controller, solids: &'a Solids, nearby: &'a Nearby<'a>) -> Self {
        let knee = settings.step + SKIN_M / 2.0;
        let bottom = knee + settings.radius + SKIN_M;
        let ends = [bottom, bottom.max(settings.height - settings.radius)];
        Self { settings, solids, nearby, among: Among::All, knee, ends }
    }

    pub fn among(&self, among: Among) -> Self {
        Self { among, ..*self }
    }

    /// With its skin.
    pub fn capsule(&self, feet: Vec3) -> Convex<'static> {
        let [bottom, top] = self.ends.map(|height| feet + Vec3::Y * height);
        Convex::capsule(bottom, top, self.settings.radius + SKIN_M)
    }

    pub fn is_walkable(&self, hit: &Hit) -> bool {
        hit.normal.y >= self.settings.min_flatness
    }

    /// The most that walkable ground rises or falls in a substep's `motion`.
    pub fn slope_over(&self, motion: Vec3) -> f32 {
        let flatness = self.settings.min_flatness.clamp(0.25, 1.0);
        motion.length().min(self.settings.radius) * (1.0 - flatness * flatness).sqrt() / flatness
    }

    fn cast(&self, cast: &Cast) -> Option<(Entity, Hit)> {
        let (movers, layers, mut hit) = (&self.solids.movers, self.settings.layers, None);
        self.nearby.each_in(&cast.bounds(), |solid| {
            if (self.among == Among::All || movers.get(solid.entity).is_none())
                && cast.may_touch(&solid.placed.bounds)
                && let Some(found) = cast.against(&solid.placed)
            {
                keep_first(&mut hit, (solid.entity, found));
            }
        });
        if self.among != Among::Before {
            return hit;
        }
        let mut first = None;
        for mover in movers.find(layers, |it| cast.may_touch(it)) {
            if let Some(hit) = cast.against(&mover.before.placed) {
                let shift = mover.shift(hit.point).to_array().map(f32::to_bits);
                keep_first(&mut first, ((shift, mover.before.entity), hit));
            }
        }
        // A turntable that is flush with the floor is on top of it.
        let is_first = |on: &Hit| hit.is_none_or(|(_, hit)| on.distance < hit.distance + LEVEL_M);
        first.filter(|(_, on)| is_first(on)).map(|((_, entity), on)| (entity, on)).or(hit)
    }

    /// It passes a solid that it starts in, so that one that is crushed still finds the floor.
    pub fn ray(&self, origin: Vec3, motion: Vec3) -> Option<(Entity, Hit)> {
        self.cast(&Cast::ray(origin, motion)?.sliding())
    }

    /// Moves by `motion` or until it hits something.
    pub fn sweep(&self, feet: &mut Vec3, motion: Vec3) -> Option<(Entity, Hit)> {
        let hit = self.cast(&Cast::shape(self.capsule(*feet), motion)?.sliding());
        *feet += hit.map_or(motion, |(_, hit)| motion.clamp_length_max(hit.distance));
        hit
    }

    /// Moves by `motion`, and slides along each surface that it hits. Returns the last of those.
    pub fn slide(&self, feet: &mut Vec3, wanted: Vec3) -> Option<Entity> {
        let (mut motion, mut last) = (wanted, None::<(Entity, Vec3)>);
        for _ in 0..MAX_SLIDES {
            // In a corner, going on would push it back and forth.
            if motion.dot(wanted) <= 0.0 {
                break;
            }
            let Some((entity, hit)) = self.sweep(feet, motion) else { break };
            let left = motion - motion.clamp_length_max(hit.distance);
            motion = left.reject_from_normalized(hit.normal);
            if let Some((_, other)) = last.filter(|(_, other)| motion.dot(*other) < 0.0)
                && let Some(crease) = other.cross(hit.normal).try_normalize()
            {
                motion = left.project_onto_normalized(crease);
            }
            last = Some((entity, hit.normal));
        }
        last.map(|(entity, _)| entity)
    }
}
