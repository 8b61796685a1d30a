//! Cameras that the user steers.

use hecaton::prelude::*;

use crate::{Key, UserInput};

const RADIANS_PER_POINT: f32 = 0.005;
const STEEPEST: f32 = 1.55;
const FLYING_SPEED: f32 = 10.0;

/// Marks the entity that a [following](CameraRig::follow) camera keeps in view, as the default one does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Followed;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Orbit,
    Follow,
    Fly,
}

/// Makes an entity with no parent a camera that the mouse turns while its right button is held. It
/// brings a `Camera` and a `Transform`: `app.spawn((CameraRig::follow(6.0),))` is enough.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CameraRig {
    mode: Mode,
    /// The point that it looks at. When following, this is added to the entity's place.
    pub focus: Vec3,
    /// From the focus to the camera.
    pub distance: f32,
    /// Its turn to the left, in radians. At 0 it looks along -Z.
    pub yaw: f32,
    /// How far it looks down, in radians.
    pub pitch: f32,
}

impl CameraRig {
    /// Circles `focus`. The left button turns it too, the middle one pans, and the wheel zooms.
    pub fn orbit(focus: Vec3, distance: f32) -> Self {
        Self { mode: Mode::Orbit, focus, distance, yaw: 0.0, pitch: 0.35 }
    }

    /// Circles a point 1 m above the [`Followed`] entity, or above the origin. The wheel zooms.
    pub fn follow(distance: f32) -> Self {
        Self { mode: Mode::Follow, ..Self::orbit(Vec3::Y, distance) }
    }

    /// Starts at `position` and flies: WASD moves, E and Q rise and sink, and Shift hurries.
    pub fn fly(position: Vec3) -> Self {
        Self { mode: Mode::Fly, ..Self::orbit(position, 0.0) }
    }

    /// With this [`yaw`](Self::yaw) and [`pitch`](Self::pitch).
    #[must_use]
    pub fn turned(self, yaw: f32, pitch: f32) -> Self {
        Self { yaw, pitch, ..self }
    }

    /// With this [`focus`](Self::focus).
    #[must_use]
    pub fn with_focus(self, focus: Vec3) -> Self {
        Self { focus, ..self }
    }

    fn steer(&mut self, input: &UserInput, seconds: f32) -> Transform {
        let orbits = self.mode == Mode::Orbit;
        if input.held(Key::MouseRight) || orbits && input.held(Key::MouseLeft) {
            let turn = input.motion() * RADIANS_PER_POINT;
            // A camera that follows stays above the ground.
            let lowest = if self.mode == Mode::Follow { 0.0 } else { -STEEPEST };
            (self.yaw, self.pitch) =
                (self.yaw - turn.x, (self.pitch + turn.y).clamp(lowest, STEEPEST));
        }
        let rotation = Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(-self.pitch);
        if self.mode == Mode::Fly {
            let ahead = rotation * Vec3::new(input.axes().x, 0.0, -input.axes().y);
            let up = Vec3::Y * (f32::from(input.held(Key::E)) - f32::from(input.held(Key::Q)));
            let speed = FLYING_SPEED * if input.held(Key::Shift) { 5.0 } else { 1.0 };
            self.focus += (ahead + up) * speed * seconds;
        } else if input.scroll() != 0.0 {
            self.distance = (self.distance * 0.88_f32.powf(input.scroll())).clamp(0.2, 1000.0);
        }
        if orbits && input.held(Key::MouseMiddle) {
            let drag = Vec3::new(-input.motion().x, input.motion().y, 0.0);
            self.focus += rotation * drag * self.distance * RADIANS_PER_POINT / 3.0;
        }
        Transform::from_translation(self.focus + rotation * Vec3::Z * self.distance)
            .with_rotation(rotation)
    }
}

/// Runs after propagation, to follow an entity where it is shown in this frame.
pub(crate) fn steer_rigs(
    (input, time, clock): (Res<UserInput>, Res<Time>, Res<Clock>),
    followed: Query<&GlobalTransform, (With<Followed>, Without<CameraRig>)>,
    mut rigs: Query<(&mut CameraRig, &mut Transform, &mut GlobalTransform)>,
) {
    // A paused game can still be flown through.
    let seconds =
        if clock.speed() > 0.0 { time.delta_secs() / clock.speed() as f32 } else { 1.0 / 60.0 };
    for (rig, transform, global) in &mut rigs {
        *transform = rig.steer(&input, seconds);
        if let Some(target) = followed.iter().next().filter(|_| rig.mode == Mode::Follow) {
            transform.translation += target.translation();
        }
        global.0 = transform.to_affine();
    }
}
