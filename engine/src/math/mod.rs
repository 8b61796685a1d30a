//! Math that gives the same bits on every platform, for whatever a client predicts.
//!
//! `+`, `-`, `*`, `/`, `sqrt` and rounding are exact everywhere, and so is all that glam builds from them
//! alone. Three things are not. The standard library takes `sin` and its kin from the system. glam sums
//! four products in an order that suits the processor. And its SIMD cross product is fused where the
//! processor can fuse. This module has what they touch, under the same names: [`sin`] for `f32::sin`, and
//! [`quat::normalize`] for `Quat::normalize`.
//!
//! ```
//! use hecaton::math::{self, quat};
//! use hecaton::prelude::*;
//!
//! let heading = quat::from_rotation_y(math::atan2(1.0, 0.0));
//! assert!(quat::mul_vec3(heading, Vec3::NEG_Z).abs_diff_eq(Vec3::NEG_X, 1e-6));
//! ```

// glam's `libm` feature would replace the trigonometry for everybody. But it also turns `floor` and
// `round` into calls of software routines, and `sqrt` into assembly that no loop can be vectorised over.

#![warn(clippy::disallowed_methods)]

pub mod affine3a;
pub mod mat3a;
pub mod quat;
pub mod vec3a;
pub mod vec4;

/// The sine of an angle in radians.
#[inline]
pub fn sin(angle: f32) -> f32 {
    libm::sinf(angle)
}

/// The cosine of an angle in radians.
#[inline]
pub fn cos(angle: f32) -> f32 {
    libm::cosf(angle)
}

/// The sine and the cosine of an angle in radians.
#[inline]
pub fn sin_cos(angle: f32) -> (f32, f32) {
    libm::sincosf(angle)
}

/// The tangent of an angle in radians.
#[inline]
pub fn tan(angle: f32) -> f32 {
    libm::tanf(angle)
}

/// The angle from -π/2 to π/2 that has this sine. It is NaN outside -1 to 1.
#[inline]
pub fn asin(sine: f32) -> f32 {
    libm::asinf(sine)
}

/// The angle from 0 to π that has this cosine. It is NaN outside -1 to 1.
#[inline]
pub fn acos(cosine: f32) -> f32 {
    libm::acosf(cosine)
}

/// The angle from the X axis to the point `(x, y)`, from -π to π.
#[inline]
pub fn atan2(y: f32, x: f32) -> f32 {
    libm::atan2f(y, x)
}

/// e to this power.
#[inline]
pub fn exp(power: f32) -> f32 {
    libm::expf(power)
}

/// The natural logarithm.
#[inline]
pub fn ln(number: f32) -> f32 {
    libm::logf(number)
}

/// `base` to this power.
#[inline]
pub fn powf(base: f32, power: f32) -> f32 {
    libm::powf(base, power)
}
