//! Arithmetic on several joints at once, at the processor's own width.
//!
//! Everything here must inline into the function that enables the instruction set, so there are no
//! closures: the compiler is free not to inline those.

use fearless_simd::prelude::*;

use crate::data::{KeyRow, LANES, Lanes};

/// `N` rows of a pose, for as many joints as a register holds.
#[derive(Clone, Copy)]
pub(super) struct Rows<S: Simd, const N: usize>(pub [S::f32s; N]);

/// The first lane of each register's worth of a row.
#[inline(always)]
pub(super) fn lanes<S: Simd>() -> impl Iterator<Item = usize> {
    (0..LANES).step_by(S::f32s::LEN)
}

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f32) -> S::f32s {
    S::f32s::splat(simd, value)
}

impl<S: Simd, const N: usize> Rows<S, N> {
    #[inline(always)]
    pub fn load(simd: S, rows: &[Lanes], lane: usize) -> Self {
        let mut loaded = [splat(simd, 0.0); N];
        for (value, row) in loaded.iter_mut().zip(&rows[..N]) {
            *value = S::f32s::from_slice(simd, &row.0[lane..lane + S::f32s::LEN]);
        }
        Self(loaded)
    }

    #[inline(always)]
    pub fn load_key(simd: S, rows: &[KeyRow], lane: usize) -> Self {
        let mut loaded = [splat(simd, 0.0); N];
        for (value, row) in loaded.iter_mut().zip(&rows[..N]) {
            // The compiler makes this one widening load.
            let mut wide = S::i32s::splat(simd, 0);
            let narrow = &row.0[lane..lane + S::f32s::LEN];
            for (wide, &narrow) in wide.as_mut_slice().iter_mut().zip(narrow) {
                *wide = narrow.into();
            }
            *value = wide.to_float();
        }
        Self(loaded)
    }

    #[inline(always)]
    pub fn store(self, rows: &mut [Lanes], lane: usize) {
        for (value, row) in self.0.iter().zip(&mut rows[..N]) {
            value.store_slice(&mut row.0[lane..lane + S::f32s::LEN]);
        }
    }

    #[inline(always)]
    pub fn times(mut self, factor: S::f32s) -> Self {
        for value in &mut self.0 {
            *value *= factor;
        }
        self
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn plus(mut self, other: Self, factor: S::f32s) -> Self {
        for (value, other) in self.0.iter_mut().zip(other.0) {
            *value = other.mul_add(factor, *value);
        }
        self
    }
}

impl<S: Simd> Rows<S, 4> {
    #[inline(always)]
    pub fn dot(self, other: Self) -> S::f32s {
        let ([a, b, c, d], [x, y, z, w]) = (self.0, other.0);
        a.mul_add(x, b * y) + c.mul_add(z, d * w)
    }

    /// `self + other * factor`, with `other` flipped to this side so that the short arc is taken.
    #[inline(always)]
    pub fn plus_nearest(self, other: Self, factor: S::f32s) -> Self {
        self.plus(other, factor.copysign(self.dot(other)))
    }

    #[inline(always)]
    pub fn normalized(self, simd: S) -> Self {
        self.times(splat(simd, 1.0) / self.dot(self).max(1e-30).sqrt())
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        let [x, y, z, w] = self.0;
        Self([-x, -y, -z, w])
    }

    /// The quaternion product `self * other`.
    #[inline(always)]
    pub fn then(self, other: Self) -> Self {
        let ([a, b, c, d], [x, y, z, w]) = (self.0, other.0);
        Self([
            d * x + a * w + b * z - c * y,
            d * y + b * w + c * x - a * z,
            d * z + c * w + a * y - b * x,
            d * w - a * x - b * y - c * z,
        ])
    }
}
