//! The cross product of `Vec3A`, never fused.

use glam::{Vec3A, Vec3Swizzles};

/// The cross product, with the same bits as `Vec3`'s.
#[inline]
pub fn cross(a: Vec3A, b: Vec3A) -> Vec3A {
    (a.zxy() * b - b.zxy() * a).zxy()
}
