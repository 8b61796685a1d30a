//! Cameras that the user steers.

use hecaton::prelude::*;
use hecaton::render::Camera;
use hecaton_collision::{Collider, Layers, Solids};

use crate::{Key, UserInput};

const RADIANS_PER_POINT: f32 = 0.005;
const STEEPEST: f32 = 1.55;
const FLYING_SPEED: f32 = 10.0;
/// The time in which a camera that a wall has pulled in goes most of the way back out.
const RETURN_S: f32 = 0.25;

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
    /// The layers of the solids that a following camera stays in front of. All by default.
    pub layers: Layers,
    /// How much nearer than `distance` a wall has brought it.
    pulled_in: f32,
}

impl CameraRig {
    /// Circles `focus`. The left button turns it too, the middle one pans, and the wheel zooms.
    pub fn orbit(focus: Vec3, distance: f32) -> Self {
        Self {
            mode: Mode::Orbit,
            focus,
            distance,
            yaw: 0.0,
            pitch: 0.35,
            layers: Layers::ALL,
            pulled_in: 0.0,
        }
    }

    /// Circles a point 1 m above the [`Followed`] entity, or above the origin. The wheel zooms. In a
    /// game with collision, it comes nearer while a solid is in between.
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

    /// Comes in to `room` at once, so that no frame is inside a wall, and eases out again.
    fn keep_within(&mut self, room: f32, seconds: f32) {
        self.pulled_in = (self.pulled_in * (-seconds / RETURN_S).exp()).max(self.distance - room);
        self.pulled_in = self.pulled_in.min(self.distance).max(0.0);
    }
}

/// How far a camera can go from `focus` along `arm`, with no solid in between or cutting its picture.
fn room_behind(
    solids: &Solids,
    layers: Layers,
    is_own: impl Fn(Entity) -> bool,
    (focus, arm): (Vec3, Vec3),
    camera: &Camera,
) -> Option<f32> {
    // It holds the corners of the near plane, but an orthographic camera's may be as wide as the level.
    let corner = camera.clip_from_view().inverse().project_point3(Vec3::new(1.0, 1.0, 0.0));
    let radius = corner.length().min(4.0 * camera.near);
    // A solid that the focus is in, such as a bush, would leave no room at all.
    let around = solids.on(layers).except(&is_own).cast_ray(focus, Vec3::ZERO).map(|hit| hit.0);
    let walls = solids.on(layers).except(|entity| is_own(entity) || Some(entity) == around);
    // Where the focus is itself close to a wall, only a smaller ball can set out.
    let from = Transform::from_translation(focus);
    let mut hits = [1.0, 0.5, 0.1].into_iter().map(|part| {
        walls.cast_shape(&Collider::sphere(radius * part), &from, arm).map(|hit| hit.1.distance)
    });
    hits.find(|&distance| distance != Some(0.0))
        .unwrap_or_else(|| Some(walls.cast_ray(focus, arm)?.1.distance))
}

/// Runs after propagation, to follow an entity where it is shown in this frame.
pub(crate) fn steer_rigs(
    (input, time, clock): (Res<UserInput>, Res<Time>, Res<Clock>),
    (solids, hierarchy): (Option<Res<Solids>>, Res<Hierarchy>),
    followed: Query<(Entity, &GlobalTransform), (With<Followed>, Without<CameraRig>)>,
    mut rigs: Query<(&mut CameraRig, &Camera, &mut Transform, &mut GlobalTransform)>,
) {
    // A paused game can still be flown through.
    let seconds =
        if clock.speed() > 0.0 { time.delta_secs() / clock.speed() as f32 } else { 1.0 / 60.0 };
    for (rig, camera, transform, global) in &mut rigs {
        *transform = rig.steer(&input, seconds);
        if let Some((target, shown)) = followed.iter().next().filter(|_| rig.mode == Mode::Follow) {
            let (focus, back) = (shown.translation() + rig.focus, -transform.forward());
            let is_own = |it| it == target || hierarchy.ancestors(it).any(|above| above == target);
            let room = solids.as_ref().and_then(|solids| {
                room_behind(solids, rig.layers, is_own, (focus, back * rig.distance), camera)
            });
            rig.keep_within(room.unwrap_or(rig.distance), seconds);
            transform.translation += shown.translation() - back * rig.pulled_in;
        }
        global.0 = transform.to_affine();
    }
}
