//! A controller's settings, and the state that it keeps for each character.

use hecaton::prelude::*;

use crate::Layers;

pub const MAX_FALL_M_PER_S: f32 = 60.0;

/// A kinematic character controller: a capsule's size, and how it moves. It has no state, so with the
/// same solids, position and [`Footing`] it makes the same move on a server and on a client.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Controller {
    /// 0.35 m by default.
    pub radius: f32,
    /// 1.8 m by default.
    pub height: f32,
    /// The highest ledge that it walks up, or down without falling. A bevel that is flat enough to walk
    /// on does not count towards a ledge's height. 0.4 m by default.
    pub step: f32,
    /// The least upward part of a walkable surface's normal. The default, 0.7, is about 45 degrees.
    pub min_flatness: f32,
    /// 20 m/s² by default.
    pub gravity: f32,
    /// The layers that it collides with. All by default.
    pub layers: Layers,
    /// The entity that it moves, if other characters block it.
    pub(super) own: Option<Entity>,
}

impl Default for Controller {
    fn default() -> Self {
        Self {
            radius: 0.35,
            height: 1.8,
            step: 0.4,
            min_flatness: 0.7,
            gravity: 20.0,
            layers: Layers::ALL,
            own: None,
        }
    }
}

impl Controller {
    /// Blocked by every [`Character`](crate::Character) on its layers but `own`, the one that it moves.
    /// Otherwise it passes through them.
    #[must_use]
    pub fn blocked_by_characters(self, own: Entity) -> Self {
        Self { own: Some(own), ..self }
    }
}

/// The state that a [`Controller`] keeps between ticks. Predict it along with the `Transform`.
// Recordings hold these fields, and do not play in a build that has others.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
pub struct Footing {
    pub(super) rise: f32,
    pub(super) grounded: bool,
    /// Each move sets it anew, so it is not state: it is neither sent nor compared.
    #[cfg_attr(feature = "net", replicate(skip))]
    pub(super) wanted: Vec2,
}

impl PartialEq for Footing {
    fn eq(&self, other: &Self) -> bool {
        (self.rise, self.grounded) == (other.rise, other.grounded)
    }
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

    /// The horizontal velocity that its last move in this app asked for, even if something was in the way.
    pub fn wanted_velocity(&self) -> Vec3 {
        Vec3::new(self.wanted.x, 0.0, self.wanted.y)
    }

    /// Leaves the ground at this upward speed. In the air it does nothing.
    pub fn jump(&mut self, speed: f32) {
        if self.grounded && speed > 0.0 {
            (self.rise, self.grounded) = (speed.min(MAX_FALL_M_PER_S), false);
        }
    }
}
