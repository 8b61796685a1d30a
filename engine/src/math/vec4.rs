//! The methods of `Vec4` that sum its four parts, always as `(x + z) + (y + w)`.

use glam::{Vec4, Vec4Swizzles};

/// The dot product.
#[inline]
pub fn dot(a: Vec4, b: Vec4) -> f32 {
    let products = a * b;
    let pairs = products + products.zwxy();
    pairs.x + pairs.y
}

/// The length.
#[inline]
pub fn length(vector: Vec4) -> f32 {
    dot(vector, vector).sqrt()
}

/// Whether its length is 1, to within 0.0001.
#[inline]
pub fn is_normalized(vector: Vec4) -> bool {
    (dot(vector, vector) - 1.0).abs() <= 2e-4
}

/// With a length of 1, or `None` if its length is zero or not finite.
#[inline]
pub fn try_normalize(vector: Vec4) -> Option<Vec4> {
    let shrink = 1.0 / length(vector);
    (shrink.is_finite() && shrink > 0.0).then(|| vector * shrink)
}

/// With a length of 1, or `fallback` if its length is zero or not finite.
#[inline]
pub fn normalize_or(vector: Vec4, fallback: Vec4) -> Vec4 {
    try_normalize(vector).unwrap_or(fallback)
}
