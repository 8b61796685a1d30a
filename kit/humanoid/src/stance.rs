//! A whole pose in a few numbers, which keeps the lower foot on the ground.

#![warn(clippy::disallowed_methods)]

use bytemuck::{Pod, Zeroable};
use hecaton::math::{cos, quat, sin};
use hecaton::prelude::*;

use crate::skeleton::{FINGERS, HIP_HEIGHT, SHIN, SIDES, SKELETON, THIGH};

/// Angles are in radians, and lengths in metres. Pairs are left, then right.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Stance {
    /// How far the root has moved forwards.
    pub advance: f32,
    /// How far the lower foot is off the ground.
    pub lift: f32,
    /// The whole body, falling backwards.
    pub topple: f32,
    /// The trunk, bending forwards.
    pub lean: f32,
    /// The shoulders, turning to the left.
    pub twist: f32,
    /// Forwards at the shoulder, outwards at the shoulder, the elbow's bend, and the wrist's.
    pub arms: [[f32; 4]; 2],
    /// Forwards at the hip, and the knee's bend.
    pub legs: [[f32; 2]; 2],
    /// Each part of the cape, swinging backwards.
    pub cape: [f32; 3],
}

impl Stance {
    pub fn lerp(mut self, to: Self, share: f32) -> Self {
        let numbers: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut self));
        for (number, to) in numbers.iter_mut().zip(bytemuck::cast_slice::<_, f32>(&[to])) {
            *number += (to - *number) * share;
        }
        self
    }

    /// The joints that move, each with its place in its parent.
    pub fn translations(&self) -> Vec<(usize, Vec3)> {
        let [left, right] = self.legs.map(|[hip, knee]| THIGH * cos(hip) + SHIN * cos(hip - knee));
        let height = (HIP_HEIGHT - THIGH - SHIN + left.max(right)) * cos(self.topple) + self.lift;
        vec![
            (SKELETON.index("root", ""), Vec3::NEG_Z * self.advance),
            (SKELETON.index("hips", ""), Vec3::new(0.0, height, 0.5 * sin(self.topple))),
        ]
    }

    /// The joints that turn, each with its rotation.
    pub fn rotations(&self) -> Vec<(usize, Quat)> {
        let (pitch, yaw, roll) =
            (quat::from_rotation_x, quat::from_rotation_y, quat::from_rotation_z);
        let Self { topple, lean, twist, cape, .. } = *self;
        let trunk = [
            ("hips", quat::mul(pitch(topple), yaw(-0.2 * twist))),
            ("waist", quat::mul(pitch(-0.6 * lean), yaw(0.4 * twist))),
            ("spine", quat::mul(pitch(-0.4 * lean), yaw(0.4 * twist))),
            ("chest", yaw(0.4 * twist)),
            ("head", quat::mul(yaw(-0.8 * twist), pitch(0.6 * lean))),
            ("cape1", pitch(-cape[0])),
            ("cape2", pitch(-cape[1])),
            ("cape3", pitch(-cape[2])),
        ];
        let mut all = Vec::from(trunk.map(|(name, turn)| (SKELETON.index(name, ""), turn)));
        for (((side, sign), arm), leg) in SIDES.into_iter().zip(self.arms).zip(self.legs) {
            let ([raise, out, elbow, wrist], [hip, knee]) = (arm, leg);
            let mut turn = |name: &str, turn| all.push((SKELETON.index(name, side), turn));
            turn("shoulder", quat::mul(pitch(raise), roll(sign * out)));
            turn("elbow", pitch(elbow));
            turn("hand", pitch(wrist));
            turn("hip", quat::mul(pitch(hip), roll(sign * 0.03)));
            turn("knee", pitch(-knee));
            // The sole stays level until the ankle can bend no further.
            turn("ankle", pitch((knee - hip).clamp(-0.25, 0.4)));
            for (finger, bone) in FINGERS.into_iter().flat_map(|finger| [(finger, 1), (finger, 2)])
            {
                turn(&format!("{finger}{bone}"), roll(-sign * (1.0 + 0.2 * elbow)));
            }
        }
        all
    }
}
