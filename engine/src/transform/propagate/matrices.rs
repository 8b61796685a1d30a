//! Turns eight local transforms into matrices at once, one in each SIMD lane.

use fearless_simd::{f32x4, f32x8, prelude::*};

use crate::Transform;

pub(super) const LANES: usize = 8;

/// Eight 3 x 4 matrices: by column, row and lane.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(super) struct Matrices(pub [[[f32; LANES]; 3]; 4]);

impl Matrices {
    #[inline(always)]
    pub fn set<'a, S: Simd>(&mut self, simd: S, local: impl Fn(usize) -> &'a Transform) {
        let locals =
            [local(0), local(1), local(2), local(3), local(4), local(5), local(6), local(7)];
        let [x, y, z, w] = fields(simd, locals, 0);
        let ([tx, ty, ..], [tz, sx, sy, sz]) = (fields(simd, locals, 4), fields(simd, locals, 6));
        let (x2, y2, z2, one) = (x + x, y + y, z + z, f32x8::splat(simd, 1.0));
        let (wx, wy, wz, yy, zz) = (w * x2, w * y2, w * z2, y * y2, z * z2);
        let columns = [
            [(one - (yy + zz)) * sx, x.mul_add(y2, wz) * sx, x.mul_sub(z2, wy) * sx],
            [x.mul_sub(y2, wz) * sy, (one - x.mul_add(x2, zz)) * sy, y.mul_add(z2, wx) * sy],
            [x.mul_add(z2, wy) * sz, y.mul_sub(z2, wx) * sz, (one - x.mul_add(x2, yy)) * sz],
            [tx, ty, tz],
        ];
        for (rows, out) in columns.iter().zip(&mut self.0) {
            for (row, out) in rows.iter().zip(out) {
                row.store_slice(out);
            }
        }
    }
}

/// Four of the transforms' floats from `first` on, with each transform in its lane.
#[inline(always)]
fn fields<S: Simd>(simd: S, locals: [&Transform; LANES], first: usize) -> [f32x8<S>; 4] {
    let mut rows = [f32x8::splat(simd, 0.0); 4];
    for (lane, row) in rows.iter_mut().enumerate() {
        let low = f32x4::from_slice(simd, &locals[lane].floats()[first..first + 4]);
        *row = low.combine(f32x4::from_slice(simd, &locals[lane + 4].floats()[first..first + 4]));
    }
    let [a, b, c, d] = rows;
    let ((a, c), (b, d)) = (interleave_halves(a, c), interleave_halves(b, d));
    let ((x, y), (z, w)) = (interleave_halves(a, b), interleave_halves(c, d));
    [x, y, z, w]
}

/// `interleave` within each half, where no value has to cross to the other.
#[inline(always)]
fn interleave_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        let [low, high] = unpack(avx2, a.into(), b.into());
        return (low.simd_into(a.simd), high.simd_into(a.simd));
    }
    let ((a_0, a_1), (b_0, b_1)) = (a.split(), b.split());
    let (first, second) = (a_0.interleave(b_0), a_1.interleave(b_1));
    (first.0.combine(second.0), first.1.combine(second.1))
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn unpack(_avx2: Avx2, a: [f32; LANES], b: [f32; LANES]) -> [[f32; LANES]; 2] {
        use std::arch::x86_64::{_mm256_unpackhi_ps, _mm256_unpacklo_ps};
        let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
        [bytemuck::cast(_mm256_unpacklo_ps(a, b)), bytemuck::cast(_mm256_unpackhi_ps(a, b))]
    }
);
