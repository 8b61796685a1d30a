//! The components that place an entity.

#![warn(clippy::disallowed_methods)]

use glam::{Affine3, Affine3A, Mat3, Quat, Vec3};
use hecs::Entity;
use serde::{Deserialize, Serialize};

use crate::math::quat;

/// An entity's place relative to its [`Parent`], or to the world if it has none. Y is up, and an
/// entity faces -Z. Its methods give the same bits on every platform.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut tank = Transform::from_xyz(5.0, 0.0, 0.0);
/// tank.rotate_y(90_f32.to_radians());
/// assert!(tank.forward().abs_diff_eq(Vec3::NEG_X, 1e-6));
/// assert!(tank.right().abs_diff_eq(Vec3::NEG_Z, 1e-6));
/// let muzzle = tank.transform_point(Vec3::new(0.0, 1.0, -2.0));
/// assert!(muzzle.abs_diff_eq(Vec3::new(3.0, 1.0, 0.0), 1e-5));
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(C)]
pub struct Transform {
    /// A unit quaternion.
    pub rotation: Quat,
    /// In the parent's space.
    pub translation: Vec3,
    /// Applied first. It may be uneven or negative.
    pub scale: Vec3,
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// The change feed compares every transform that was handed out, so this has no branches.
impl PartialEq for Transform {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let lanes = |t: &Self| {
            let from = |first: usize| glam::Vec4::from_slice(&t.floats()[first..]);
            [from(0), from(4), from(6)]
        };
        let (a, b): ([glam::Vec4; 3], _) = (lanes(self), lanes(other));
        (a[0].cmpeq(b[0]) & a[1].cmpeq(b[1]) & a[2].cmpeq(b[2])).all()
    }
}

impl Transform {
    /// No translation, rotation or scaling.
    pub const IDENTITY: Self = Self::from_translation(Vec3::ZERO);

    /// At `translation`.
    pub const fn from_translation(translation: Vec3) -> Self {
        Self { translation, rotation: Quat::IDENTITY, scale: Vec3::ONE }
    }

    /// At `(x, y, z)`.
    pub const fn from_xyz(x: f32, y: f32, z: f32) -> Self {
        Self::from_translation(Vec3::new(x, y, z))
    }

    /// At the origin, and turned.
    pub const fn from_rotation(rotation: Quat) -> Self {
        Self::IDENTITY.with_rotation(rotation)
    }

    /// At the origin, and scaled.
    pub const fn from_scale(scale: Vec3) -> Self {
        Self::IDENTITY.with_scale(scale)
    }

    /// The nearest transform to a matrix. Shear is lost.
    pub fn from_affine(matrix: Affine3A) -> Self {
        let (scale, rotation, translation) = Affine3::from(matrix).to_scale_rotation_translation();
        // A scale of zero leaves the rotation undefined.
        let rotation =
            if rotation.is_finite() { quat::normalize(rotation) } else { Quat::IDENTITY };
        Self { translation, rotation, scale }
    }

    /// With this translation.
    #[must_use]
    pub const fn with_translation(self, translation: Vec3) -> Self {
        Self { translation, ..self }
    }

    /// With this rotation.
    #[must_use]
    pub const fn with_rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// With this scale.
    #[must_use]
    pub const fn with_scale(self, scale: Vec3) -> Self {
        Self { scale, ..self }
    }

    /// Turned to face `target`, with its top towards `up`.
    #[must_use]
    pub fn looking_at(self, target: Vec3, up: Vec3) -> Self {
        let Some(back) = (self.translation - target).try_normalize() else { return self };
        let right = up.cross(back).try_normalize().unwrap_or_else(|| back.any_orthonormal_vector());
        self.with_rotation(Quat::from_mat3(&Mat3::from_cols(right, back.cross(right), back)))
    }

    /// Turns to face `target`, with its top towards `up`.
    pub fn look_at(&mut self, target: Vec3, up: Vec3) {
        *self = self.looking_at(target, up);
    }

    /// Turns about the parent's axes. The rotation stays of unit length, however often this is done.
    #[inline]
    pub fn rotate(&mut self, rotation: Quat) {
        self.rotation = quat::normalize(quat::mul(rotation, self.rotation));
    }

    /// Turns to the left about the parent's Y axis, in radians.
    #[inline]
    pub fn rotate_y(&mut self, angle: f32) {
        self.rotate(quat::from_rotation_y(angle));
    }

    /// The direction that it faces.
    #[inline]
    pub fn forward(&self) -> Vec3 {
        quat::mul_vec3(self.rotation, Vec3::NEG_Z)
    }

    /// The direction to its right.
    #[inline]
    pub fn right(&self) -> Vec3 {
        quat::mul_vec3(self.rotation, Vec3::X)
    }

    /// The direction of its top.
    #[inline]
    pub fn up(&self) -> Vec3 {
        quat::mul_vec3(self.rotation, Vec3::Y)
    }

    /// Where a point of its own space is in the parent's.
    #[inline]
    pub fn transform_point(&self, point: Vec3) -> Vec3 {
        quat::mul_vec3(self.rotation, point * self.scale) + self.translation
    }

    /// The transform a fraction `t` of the way to `other`, turning by the shorter arc.
    #[must_use]
    #[inline]
    pub fn lerp(&self, other: &Self, t: f32) -> Self {
        Self {
            translation: self.translation.lerp(other.translation, t),
            rotation: quat::lerp(self.rotation, other.rotation, t),
            scale: self.scale.lerp(other.scale, t),
        }
    }

    /// The rotation, translation and scale in a row, so that any four are one load.
    #[inline(always)]
    #[expect(unsafe_code, reason = "padding at the end rules out bytemuck")]
    pub(super) fn floats(&self) -> &[f32; 10] {
        const { assert!(std::mem::offset_of!(Self, scale) == 7 * size_of::<f32>()) };
        // SAFETY: the struct is `repr(C)`, and starts with ten floats and no padding between them.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// As a matrix.
    #[inline(always)]
    pub fn to_affine(&self) -> Affine3A {
        Affine3A::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

/// Where an entity is shown in the world. It comes with [`Transform`], and is written once a frame
/// in `Propagate`. Gameplay in a tick uses [`WorldTransforms`](crate::WorldTransforms), which does
/// not depend on the frame rate. Its last bits may differ between processors with and without FMA.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GlobalTransform(pub Affine3A);

impl GlobalTransform {
    /// The entity's origin in the world.
    pub fn translation(&self) -> Vec3 {
        self.0.translation.into()
    }

    /// The direction in the world that it faces, or zero if it is scaled to nothing that way.
    pub fn forward(&self) -> Vec3 {
        (-self.0.matrix3.z_axis).normalize_or_zero().into()
    }

    /// Where a point of its own space is in the world.
    pub fn transform_point(&self, point: Vec3) -> Vec3 {
        self.0.transform_point3(point)
    }
}

/// Makes an entity the child of another: it moves with it, is hidden with it and is despawned with
/// it. Insert, change or remove it freely; the [`Hierarchy`](crate::Hierarchy) follows at the end of
/// the stage. A change that would make a circle is undone, and the frame returns an error.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// let cart = app.spawn((Transform::from_xyz(5.0, 0.0, 0.0),));
/// let barrel = app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Parent(cart)));
/// app.update()?;
/// assert_eq!(app.get::<GlobalTransform>(barrel).unwrap().translation(), Vec3::new(5.0, 1.0, 0.0));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent(pub Entity);
