//! Generates the humanoid's clips from sine waves.

use std::f32::consts::{PI, TAU};

use hecaton::prelude::*;
use hecaton_anim::{Keys, ModelBuilder};

pub const HIP_HEIGHT: f32 = 0.99;
const KEYS_PER_SECOND: f32 = 30.0;

/// One cycle of two steps. Angles are in radians.
struct Gait {
    name: &'static str,
    seconds: f32,
    stride: f32,
    knee: f32,
    elbow: f32,
    lean: f32,
    /// How far the hips sink between steps, in metres.
    bob: f32,
}

const GAITS: [Gait; 3] = [
    Gait {
        name: "idle",
        seconds: 3.0,
        stride: 0.015,
        knee: 0.04,
        elbow: 0.15,
        lean: 0.0,
        bob: 0.004,
    },
    Gait { name: "walk", seconds: 1.0, stride: 0.45, knee: 0.8, elbow: 0.3, lean: 0.04, bob: 0.06 },
    Gait { name: "run", seconds: 0.7, stride: 0.8, knee: 1.5, elbow: 1.3, lean: 0.22, bob: 0.08 },
];

impl Gait {
    fn keys<T>(&self, value: impl Fn(f32) -> T) -> Keys<T> {
        let intervals = (self.seconds * KEYS_PER_SECOND).round() as u32;
        let key =
            |index| (index as f32 / KEYS_PER_SECOND, value(TAU * index as f32 / intervals as f32));
        Keys::linear((0..=intervals).map(key))
    }

    fn add_to(&self, model: &mut ModelBuilder) -> Result {
        let Self { stride, knee, elbow, lean, bob, .. } = *self;
        let (pitch, yaw, hips) =
            (Quat::from_rotation_x, Quat::from_rotation_y, model.joint("hips")?);
        model
            .add_clip(self.name)
            .translation(hips, self.keys(|a| Vec3::Y * (HIP_HEIGHT - bob * a.sin().powi(2))));
        let mut turn = |joint: &str, rotation: &dyn Fn(f32) -> Quat| -> Result {
            let joint = model.joint(joint)?;
            model.clip(self.name)?.rotation(joint, self.keys(rotation));
            Ok(())
        };
        turn("hips", &|a| yaw(0.2 * stride * a.sin()))?;
        turn("waist", &|a| pitch(-lean + 0.01 * a.sin()))?;
        turn("chest", &|a| yaw(-0.45 * stride * a.sin()))?;
        turn("head", &|a| yaw(0.25 * stride * a.sin()) * pitch(lean / 2.0))?;
        for (side, shift, inwards) in [("r", 0.0, -1.0), ("l", PI, 1.0)] {
            turn(&format!("hip_{side}"), &|a| pitch(stride * (a + shift).sin() + lean))?;
            turn(&format!("knee_{side}"), &|a| {
                pitch(-knee * ((1.0 + (a + shift + 0.4).cos()) / 2.0).powi(2))
            })?;
            turn(&format!("ankle_{side}"), &|a| pitch(0.3 * stride * (a + shift).sin()))?;
            turn(&format!("shoulder_{side}"), &|a| pitch(-0.9 * stride * (a + shift).sin()))?;
            turn(&format!("elbow_{side}"), &|a| pitch(elbow - 0.3 * stride * (a + shift).sin()))?;
            for finger in ["thumb", "index", "middle", "ring", "little"] {
                for bone in 1..=2 {
                    turn(&format!("{finger}{bone}_{side}"), &|a| {
                        Quat::from_rotation_z(inwards * (0.2 + elbow / 2.0 + 0.05 * a.sin()))
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// Adds `idle`, `walk` and `run`.
pub fn add_to(model: &mut ModelBuilder) -> Result {
    GAITS.iter().try_for_each(|gait| gait.add_to(model))
}
