//! Making, combining and blending rotations. Angles are in radians.

use glam::{Quat, Vec3, Vec3A, Vec4, Vec4Swizzles};

use super::{acos, sin, sin_cos, vec3a, vec4};

/// A turn about an axis of length 1.
#[inline]
pub fn from_axis_angle(axis: Vec3, angle: f32) -> Quat {
    let (sine, cosine) = sin_cos(angle * 0.5);
    Quat::from_vec4((axis * sine).extend(cosine))
}

/// A turn about X, which looks up.
#[inline]
pub fn from_rotation_x(angle: f32) -> Quat {
    let (sine, cosine) = sin_cos(angle * 0.5);
    Quat::from_xyzw(sine, 0.0, 0.0, cosine)
}

/// A turn about Y, to the left.
#[inline]
pub fn from_rotation_y(angle: f32) -> Quat {
    let (sine, cosine) = sin_cos(angle * 0.5);
    Quat::from_xyzw(0.0, sine, 0.0, cosine)
}

/// A turn about Z, which leans to the left.
#[inline]
pub fn from_rotation_z(angle: f32) -> Quat {
    let (sine, cosine) = sin_cos(angle * 0.5);
    Quat::from_xyzw(0.0, 0.0, sine, cosine)
}

/// A turn about Z by `roll`, then X by `pitch`, then Y by `yaw`: glam's `EulerRot::YXZ`.
pub fn from_yaw_pitch_roll(yaw: f32, pitch: f32, roll: f32) -> Quat {
    let [(sy, cy), (sx, cx), (sz, cz)] = [yaw, pitch, roll].map(|angle| sin_cos(angle * 0.5));
    let (cc, cs, sc, ss) = (cy * cz, cy * sz, sy * cz, sy * sz);
    Quat::from_xyzw(cx * ss + sx * cc, cx * sc - sx * cs, cx * cs - sx * sc, cx * cc + sx * ss)
}

/// `a * b`, which turns by `b` and then by `a`.
#[inline]
pub fn mul(a: Quat, b: Quat) -> Quat {
    let (a, b) = (Vec4::from(a), Vec4::from(b));
    let by_x = a.xxxx() * b.wzyx() * Vec4::new(1.0, -1.0, 1.0, -1.0);
    let by_y = a.yyyy() * b.zwxy() * Vec4::new(1.0, 1.0, -1.0, -1.0);
    let by_z = a.zzzz() * b.yxwz() * Vec4::new(-1.0, 1.0, 1.0, -1.0);
    Quat::from_vec4((a.wwww() * b + by_x) + (by_y + by_z))
}

/// `rotation * vector`.
#[inline]
pub fn mul_vec3(rotation: Quat, vector: Vec3) -> Vec3 {
    let (axis, w) = (Vec3A::from_vec4(rotation.into()), rotation.w);
    let vector = Vec3A::from(vector);
    let along = vector * (w * w - axis.dot(axis)) + axis * (vector.dot(axis) * 2.0);
    (along + vec3a::cross(axis, vector) * (w * 2.0)).into()
}

/// The cosine of half the angle between two rotations, or its negative.
#[inline]
pub fn dot(a: Quat, b: Quat) -> f32 {
    vec4::dot(a.into(), b.into())
}

/// With a length of 1. It must have a length.
#[inline]
pub fn normalize(rotation: Quat) -> Quat {
    rotation / vec4::length(rotation.into())
}

/// The angle of the shorter turn from one to the other.
#[inline]
pub fn angle_between(a: Quat, b: Quat) -> f32 {
    2.0 * acos(dot(a, b).abs().min(1.0))
}

/// A fraction `t` of the way along the shorter arc. It is quick, and turns fastest in the middle.
#[inline]
pub fn lerp(from: Quat, to: Quat, t: f32) -> Quat {
    normalize(from * (1.0 - t) + to * (t * 1_f32.copysign(dot(from, to))))
}

/// A fraction `t` of the way along the shorter arc, at an even speed.
pub fn slerp(from: Quat, to: Quat, t: f32) -> Quat {
    let cosine = dot(from, to);
    if cosine.abs() > 0.99999 {
        return lerp(from, to, t);
    }
    let half = acos(cosine.abs());
    normalize(from * sin((1.0 - t) * half) + to * (sin(t * half) * cosine.signum()))
}

/// Turned towards `to` by at most `max_angle`, or away from it if that is negative.
pub fn rotate_towards(from: Quat, to: Quat, max_angle: f32) -> Quat {
    let angle = angle_between(from, to);
    if angle <= max_angle.max(0.0) { to } else { slerp(from, to, (max_angle / angle).max(-1.0)) }
}
