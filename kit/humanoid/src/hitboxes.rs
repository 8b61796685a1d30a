//! Capsules around the body and the weapon.

use hecaton::prelude::*;

use crate::skeleton::{SHIN, THIGH};

/// A capsule that starts at a joint and moves with it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hitbox {
    /// The joint's name, for `Graph::hitboxes`.
    pub joint: &'static str,
    /// The centre of its other end, in the joint's space.
    pub end: Vec3,
    /// In metres.
    pub radius: f32,
}

impl Hitbox {
    const fn upright(joint: &'static str, height: f32, radius: f32) -> Self {
        Self { joint, end: Vec3::new(0.0, height, 0.0), radius }
    }

    /// The centres of its ends, when its joint is at `joint`.
    pub fn ends(&self, joint: Affine3A) -> [Vec3; 2] {
        [Vec3::ZERO, self.end].map(|end| joint.transform_point3(end))
    }
}

/// The head, the trunk, the arms and the legs.
pub const BODY: &[Hitbox] = &[
    Hitbox::upright("head", 0.13, 0.14),
    Hitbox::upright("hips", 0.38, 0.22),
    Hitbox::upright("shoulder_l", -0.28, 0.09),
    Hitbox::upright("shoulder_r", -0.28, 0.09),
    Hitbox::upright("elbow_l", -0.32, 0.07),
    Hitbox::upright("elbow_r", -0.32, 0.07),
    Hitbox::upright("hip_l", -THIGH, 0.11),
    Hitbox::upright("hip_r", -THIGH, 0.11),
    Hitbox::upright("knee_l", -SHIN, 0.09),
    Hitbox::upright("knee_r", -SHIN, 0.09),
];

/// The sword or the axe, from the hand to the tip.
pub const WEAPON: Hitbox =
    Hitbox { joint: "grip_r", end: Vec3::new(0.0, 0.0, -0.88), radius: 0.08 };
