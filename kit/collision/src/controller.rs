//! Walks a character among the solids.
//!
//! Its capsule floats one step above its feet, and slides along whatever it meets. A ray from there
//! finds the ground, so that steps and slopes need no rules of their own.

use hecaton::prelude::*;

use crate::cast::Cast;
use crate::convex::Convex;
use crate::{Layers, Solids};

/// The gap that it keeps from walls.
const SKIN_M: f32 = 0.01;
const MAX_SLIDES: usize = 4;
/// A move is made in substeps of half the radius, but in no more than this many.
const MAX_SUBSTEPS: f32 = 64.0;
const MAX_FALL_M_PER_S: f32 = 60.0;

/// A kinematic character controller: a capsule's size, and how it moves. It has no state, so with the same solids, position and
/// [`Footing`] it makes the same move on a server and on a client. Characters pass through each other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Controller {
    /// 0.35 m by default.
    pub radius: f32,
    /// 1.8 m by default.
    pub height: f32,
    /// The highest ledge that it walks up, or down without falling. 0.4 m by default.
    pub step: f32,
    /// The least upward part of a walkable surface's normal. The default, 0.7, is about 45 degrees.
    pub min_flatness: f32,
    /// 20 m/s² by default.
    pub gravity: f32,
}

impl Default for Controller {
    fn default() -> Self {
        Self { radius: 0.35, height: 1.8, step: 0.4, min_flatness: 0.7, gravity: 20.0 }
    }
}

/// The state that a [`Controller`] keeps between ticks. Predict it along with the `Transform`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
pub struct Footing {
    rise: f32,
    grounded: bool,
}

impl Footing {
    /// Whether it stands on something.
    pub fn is_grounded(&self) -> bool {
        self.grounded
    }

    /// Its upward speed, in metres a second.
    pub fn rise(&self) -> f32 {
        self.rise
    }

    /// Leaves the ground at this upward speed. In the air it does nothing.
    pub fn jump(&mut self, speed: f32) {
        if self.grounded && speed > 0.0 {
            *self = Self { rise: speed.min(MAX_FALL_M_PER_S), grounded: false };
        }
    }
}

impl Controller {
    /// Moves `feet` for `seconds` at the horizontal part of `velocity`, and lets it fall. A number that is
    /// not finite moves nothing.
    pub fn advance(
        &self,
        solids: &Solids,
        feet: &mut Vec3,
        footing: &mut Footing,
        velocity: Vec3,
        seconds: f32,
    ) {
        let motion = velocity.with_y(0.0) * seconds;
        if !(motion.is_finite() && seconds > 0.0) {
            return;
        }
        let substeps = (2.0 * motion.length() / self.radius).ceil().clamp(1.0, MAX_SUBSTEPS);
        for _ in 0..substeps as u32 {
            // Whatever it walks into is a wall, since the ground is out of the capsule's reach.
            self.slide(solids, feet, motion / substeps, |normal| {
                normal.with_y(0.0).normalize_or_zero()
            });
            footing.grounded = footing.grounded && self.snap_to_ground(solids, feet, self.step);
        }
        if !footing.grounded {
            *footing = self.fall(solids, feet, footing.rise, seconds);
        }
    }

    fn fall(&self, solids: &Solids, feet: &mut Vec3, rise: f32, seconds: f32) -> Footing {
        let next = (rise - self.gravity * seconds).max(-MAX_FALL_M_PER_S);
        let (climb, before) = ((rise + next) / 2.0 * seconds, feet.y);
        if climb <= 0.0 && self.snap_to_ground(solids, feet, -climb) {
            return Footing { rise: 0.0, grounded: true };
        }
        let was_blocked = self.slide(solids, feet, Vec3::Y * climb, |normal| normal);
        // Under a ceiling, or wedged between two slopes, from where it must be able to jump.
        match was_blocked && (feet.y - before).abs() < 0.1 * climb.abs() {
            true => Footing { rise: 0.0, grounded: climb < 0.0 },
            false => Footing { rise: next, grounded: false },
        }
    }

    /// Puts `feet` on walkable ground that is up to a step above them or `depth` below.
    fn snap_to_ground(&self, solids: &Solids, feet: &mut Vec3, depth: f32) -> bool {
        // The outer rays carry it over a crack, and let it stand at an edge.
        let rays = [Vec3::ZERO, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];
        let ground = rays.into_iter().find_map(|side| {
            let origin = *feet + side * 0.7 * self.radius + Vec3::Y * self.step;
            let (_, hit) = solids.cast_ray(origin, Vec3::NEG_Y * (self.step + depth))?;
            (hit.distance > 0.0 && hit.normal.y >= self.min_flatness).then_some(hit.point.y)
        });
        // Rounding must not make one that stands still change in every tick.
        feet.y = ground.filter(|y| (y - feet.y).abs() > SKIN_M / 10.0).unwrap_or(feet.y);
        ground.is_some()
    }

    /// Moves by `motion`, and slides along each surface that it hits. `facing` turns a hit's normal into
    /// that of the plane to slide on. Returns whether it hit anything.
    fn slide(
        &self,
        solids: &Solids,
        feet: &mut Vec3,
        mut motion: Vec3,
        facing: impl Fn(Vec3) -> Vec3,
    ) -> bool {
        let (bottom, wanted) = (self.step + self.radius, motion);
        let top = bottom.max(self.height - self.radius);
        for slides in 0..MAX_SLIDES {
            // In a corner, going on would push it back and forth.
            if motion.dot(wanted) <= 0.0 {
                return slides > 0;
            }
            let [from, to] = [bottom, top].map(|height| *feet + Vec3::Y * height);
            let cast = Cast::shape(Convex::capsule(from, to, self.radius + SKIN_M), motion);
            let Some((_, hit)) = cast.and_then(|cast| solids.on(Layers::ALL).cast(&cast.sliding()))
            else {
                *feet += motion;
                return slides > 0;
            };
            let (done, normal) = (motion.clamp_length_max(hit.distance), facing(hit.normal));
            (*feet, motion) = (*feet + done, motion - done);
            // A little outwards, so that rounding does not make it meet the same surface again.
            motion += normal * (motion.length() * 1e-3 - motion.dot(normal).min(0.0));
        }
        true
    }
}
