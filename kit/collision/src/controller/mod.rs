//! Walks a character among the solids.
//!
//! Its capsule floats one step above its feet, and rays from there find the ground, so that most steps
//! and slopes need no rules of their own. Every move of the capsule is swept, up and down too, so it
//! cannot get into a solid that stands still. A tick has three parts: `moving` lets the solids that have
//! moved carry and push it, `walk` takes it over the ground, and then it may fall.
//!
//! A client must find the same bits as the server, whose solids have other ids and another tree. So
//! wherever several solids are in question, the choice is made by geometry and not by their order.

#![warn(clippy::disallowed_methods)]

mod body;
mod crowd;
mod ground;
mod moving;
mod nearby;
mod settings;
mod walk;

use body::{Body, SKIN_M};
use crowd::Crowd;
use hecaton::prelude::*;
use nearby::Nearby;
use parry3d::bounding_volume::Aabb;
use settings::MAX_FALL_M_PER_S;
pub use settings::{Controller, Footing};

use crate::Solids;

/// A move is made in substeps of half the radius, but in no more than this many.
const MAX_SUBSTEPS: f32 = 64.0;

/// What a character met in one [move](Controller::advance_transform).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Contacts {
    /// The solid that it stands on.
    pub ground: Option<Entity>,
    /// Whether a solid overlaps it, and it has no room to get out of the way.
    pub is_crushed: bool,
}

impl Controller {
    /// Moves `feet`, which are in the world, for `seconds` at the horizontal part of `velocity`, and lets
    /// them fall. Call it once in each tick, since it also applies that tick's motion of the solids. A
    /// number that is not finite moves nothing.
    pub fn advance(
        &self,
        solids: &Solids,
        feet: &mut Vec3,
        footing: &mut Footing,
        velocity: Vec3,
        seconds: f32,
    ) {
        let mut place = Transform::from_translation(*feet);
        self.advance_transform(solids, &mut place, footing, velocity, seconds);
        *feet = place.translation;
    }

    /// Like [`advance`](Self::advance), but it also turns the character with what it stands on, and says
    /// what it met.
    pub fn advance_transform(
        &self,
        solids: &Solids,
        place: &mut Transform,
        footing: &mut Footing,
        velocity: Vec3,
        seconds: f32,
    ) -> Contacts {
        let (motion, start) = (velocity.with_y(0.0) * seconds, place.translation);
        if !(motion.is_finite() && start.is_finite() && seconds > 0.0) {
            footing.wanted = Vec2::ZERO;
            return Contacts::default();
        }
        footing.wanted = velocity.xz();
        let reach = self.radius + self.step + motion.length().min(self.radius) * 2.0;
        let region = Aabb::new(start - reach, start + Vec3::Y * self.height + reach);
        let nearby = Nearby::new(&solids.tree, self.layers, region);
        let body = Body::new(self, solids, &nearby);
        moving::carry_and_push(&body, place, footing.grounded, seconds);
        let feet = &mut place.translation;
        let is_crushed = !moving::get_clear(&body, feet, footing.grounded);

        let crowd = Crowd::around(&body, start, *feet, motion, seconds);
        let motion = motion + crowd.shove;
        let substeps = (2.0 * motion.length() / self.radius).ceil().clamp(1.0, MAX_SUBSTEPS);
        let mut ground = None;
        for _ in 0..substeps as u32 {
            ground = walk::stride(&body, &crowd, feet, motion / substeps, footing.grounded);
            footing.grounded = ground.is_some();
        }
        if !footing.grounded {
            ground = fall(&body, feet, &mut footing.rise, seconds);
            footing.grounded = ground.is_some();
        }
        Contacts { ground, is_crushed }
    }
}

/// Returns what it lands on.
fn fall(body: &Body, feet: &mut Vec3, rise: &mut f32, seconds: f32) -> Option<Entity> {
    let next = (*rise - body.settings.gravity * seconds).max(-MAX_FALL_M_PER_S);
    let (climb, before) = ((*rise + next) / 2.0 * seconds, feet.y);
    *rise = 0.0;
    if climb <= 0.0
        && let Some(ground) = ground::find(body, *feet, -climb)
    {
        let mut landed = *feet;
        ground::settle(body, &mut landed, ground.point.y);
        // It falls past a ledge beside it that has no room to stand on, where it could be trapped.
        if ground.point.y - landed.y <= SKIN_M || ground::under(body, *feet, -climb).is_some() {
            *feet = landed;
            return Some(ground.entity);
        }
    }
    match body.slide(feet, Vec3::Y * climb) {
        // Under a ceiling, or wedged between two slopes, from where it must be able to jump.
        Some(blocker) if (feet.y - before).abs() < 0.1 * climb.abs() => {
            (climb < 0.0).then_some(blocker)
        }
        _ => {
            *rise = next;
            None
        }
    }
}
