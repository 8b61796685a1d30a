//! From a local pose to model space, the palette and the pose's bounds.

use fearless_simd::{dispatch, f32x4, f32x16, prelude::*, u8x64};
use hecaton::glam::{Affine3A, Vec3, Vec4, Vec4Swizzles};
use hecaton::render::{Bounds, Matrix3x4};

use super::vectors::{Rows, lanes, splat};
use super::{InstructionSet, Rig};
use crate::data::{BLOCK_ROWS, LANES, Lanes};

/// One row of the local matrices of a block's 16 joints.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct BlockRow([[f32; 4]; LANES]);

/// Scratch space, which after [`build`](Self::build) holds the joints in model space.
#[derive(Default)]
pub(crate) struct Matrices {
    local: Vec<[BlockRow; 3]>,
    /// Three rows and a spare. The first is the identity, which is the parent of every root.
    model: Vec<Lanes>,
}

impl Matrices {
    /// Writes one matrix to `palette` for each of the rig's entries, and returns the pose's bounds.
    pub fn build(
        &mut self,
        simd: InstructionSet,
        rig: &Rig,
        pose: &[Lanes],
        palette: &mut [Matrix3x4],
    ) -> Bounds {
        if self.model.len() <= rig.scaled.len() * LANES {
            self.local.resize(rig.scaled.len(), Default::default());
            let identity = Lanes(std::array::from_fn(|at| f32::from(at % 5 == 0)));
            self.model.resize(rig.scaled.len() * LANES + 1, identity);
        }
        let [min, max] = dispatch!(simd.level, simd => self.build_with(simd, rig, pose, palette));
        let corner = |rows: [[f32; 4]; 3]| Vec3::from(rows.map(|row| row[3]));
        if rig.entries.is_empty() {
            Bounds::default()
        } else {
            Bounds::from_corners(corner(min), corner(max))
        }
    }

    /// A joint that the last rig evaluated.
    pub fn joint(&self, joint: usize) -> Affine3A {
        let rows = self.model[joint + 1].0.as_chunks::<4>().0;
        Matrix3x4([rows[0], rows[1], rows[2]]).into()
    }

    #[inline(always)]
    fn build_with<S: Simd>(
        &mut self,
        simd: S,
        rig: &Rig,
        pose: &[Lanes],
        palette: &mut [Matrix3x4],
    ) -> [[[f32; 4]; 3]; 2] {
        let blocks = pose.as_chunks::<BLOCK_ROWS>().0;
        for ((block, &scaled), local) in blocks.iter().zip(&rig.scaled).zip(&mut self.local) {
            for lane in lanes::<S>() {
                local_matrices(simd, block, scaled, lane, local);
            }
        }
        // Wide registers hold a matrix whole. With narrow ones, its spare row would be wasted work.
        if S::f32s::LEN >= 8 {
            self.concatenate::<S, f32x16<S>>(simd, rig, palette)
        } else {
            self.concatenate::<S, [Vec4; 3]>(simd, rig, palette)
        }
    }

    #[inline(always)]
    fn concatenate<S: Simd, M: Matrix<S>>(
        &mut self,
        simd: S,
        rig: &Rig,
        palette: &mut [Matrix3x4],
    ) -> [[[f32; 4]; 3]; 2] {
        let (local, model) = (&self.local[..], &mut self.model[..]);
        for &[joint, parent] in &rig.joints {
            let ([x, y, z], lane) =
                (&local[usize::from(joint) / LANES], usize::from(joint) % LANES);
            let product = M::load(simd, &model[usize::from(parent)])
                .times(simd, [&x.0[lane], &y.0[lane], &z.0[lane]]);
            product.store(&mut model[usize::from(joint) + 1]);
        }
        let mut corners =
            [M::load(simd, &Lanes([f32::MAX; LANES])), M::load(simd, &Lanes([f32::MIN; LANES]))];
        for (entry, out) in rig.entries.iter().zip(palette) {
            let joint = M::load(simd, &model[usize::from(entry.joint) + 1]);
            // A crowd's palettes lie in a row and do not fit in cache.
            hecaton::prefetch_ahead(out);
            corners = joint.widen(corners, entry.radius);
            joint.times(simd, entry.inverse_bind.each_ref()).write_rows(&mut out.0);
        }
        let mut rows = [[[0.0; 4]; 3]; 2];
        corners[0].write_rows(&mut rows[0]);
        corners[1].write_rows(&mut rows[1]);
        rows
    }
}

#[inline(always)]
fn local_matrices<S: Simd>(
    simd: S,
    block: &[Lanes; BLOCK_ROWS],
    scaled: bool,
    lane: usize,
    out: &mut [BlockRow; 3],
) {
    let [tx, ty, tz] = Rows::<S, 3>::load(simd, block, lane).0;
    let rotation = Rows::<S, 4>::load(simd, &block[3..], lane);
    // Dividing by the squared length here stands in for normalising, with no square root.
    let [x, y, z, w] = rotation.0;
    let [x2, y2, z2, _] = rotation.times(splat(simd, 2.0) / rotation.dot(rotation).max(1e-30)).0;
    let (one, xx, yy, zz) = (splat(simd, 1.0), x * x2, y * y2, z * z2);
    let (wx, wy, wz) = (w * x2, w * y2, w * z2);
    let rows = [
        [one - yy - zz, x.mul_sub(y2, wz), x.mul_add(z2, wy), tx],
        [x.mul_add(y2, wz), one - xx - zz, y.mul_sub(z2, wx), ty],
        [x.mul_sub(z2, wy), y.mul_add(z2, wx), one - xx - yy, tz],
    ];
    for ([mut a, mut b, mut c, d], out) in rows.into_iter().zip(out) {
        if scaled {
            let [sx, sy, sz] = Rows::<S, 3>::load(simd, &block[7..], lane).0;
            (a, b, c) = (a * sx, b * sy, c * sz);
        }
        // Two rounds of interleaving turn four registers of one element into rows of four.
        let ((ac0, ac1), (bd0, bd1)) = (a.interleave(c), b.interleave(d));
        let ((r0, r1), (r2, r3)) = (ac0.interleave(bd0), ac1.interleave(bd1));
        let out = out.0[lane..lane + S::f32s::LEN].as_flattened_mut();
        for (part, out) in [r0, r1, r2, r3].into_iter().zip(out.chunks_exact_mut(S::f32s::LEN)) {
            part.store_slice(out);
        }
    }
}

/// An affine matrix in registers, by rows.
trait Matrix<S: Simd>: Copy {
    fn load(simd: S, from: &Lanes) -> Self;
    fn store(self, to: &mut Lanes);
    fn write_rows(self, to: &mut [[f32; 4]; 3]);
    fn times(self, simd: S, rows: [&[f32; 4]; 3]) -> Self;
    /// Grows a box, kept in the last columns of two matrices, around a sphere at this origin.
    fn widen(self, corners: [Self; 2], radius: f32) -> [Self; 2];
}

/// Repeats element `COLUMN` of each row across that row.
#[inline(always)]
fn spread<S: Simd, const COLUMN: u8>(simd: S, matrix: f32x16<S>) -> f32x16<S> {
    let mut bytes = [0; 64];
    for (at, byte) in bytes.iter_mut().enumerate() {
        *byte = 4 * COLUMN + at as u8 % 4;
    }
    matrix.swizzle_dyn_within_blocks(u8x64::load_array(simd, bytes))
}

impl<S: Simd> Matrix<S> for f32x16<S> {
    #[inline(always)]
    fn load(simd: S, from: &Lanes) -> Self {
        Self::load_array_ref(simd, &from.0)
    }

    #[inline(always)]
    fn store(self, to: &mut Lanes) {
        self.store_array(&mut to.0);
    }

    #[inline(always)]
    fn write_rows(self, to: &mut [[f32; 4]; 3]) {
        let (low, high) = self.split();
        low.store_slice(to[..2].as_flattened_mut());
        high.split().0.store_array(&mut to[2]);
    }

    #[inline(always)]
    fn times(self, simd: S, [x, y, z]: [&[f32; 4]; 3]) -> Self {
        let x = Self::block_splat(f32x4::load_array_ref(simd, x));
        let y = Self::block_splat(f32x4::load_array_ref(simd, y));
        let z = Self::block_splat(f32x4::load_array_ref(simd, z));
        let w = Self::block_splat(f32x4::load_array(simd, [0.0, 0.0, 0.0, 1.0]));
        spread::<S, 0>(simd, self).mul_add(x, self * w)
            + spread::<S, 1>(simd, self).mul_add(y, spread::<S, 2>(simd, self) * z)
    }

    #[inline(always)]
    fn widen(self, [min, max]: [Self; 2], radius: f32) -> [Self; 2] {
        [min.min(self - radius), max.max(self + radius)]
    }
}

impl<S: Simd> Matrix<S> for [Vec4; 3] {
    #[inline(always)]
    fn load(_: S, from: &Lanes) -> Self {
        [Vec4::from_slice(&from.0), Vec4::from_slice(&from.0[4..]), Vec4::from_slice(&from.0[8..])]
    }

    #[inline(always)]
    fn store(self, to: &mut Lanes) {
        to.0[..12].copy_from_slice(self.map(<[f32; 4]>::from).as_flattened());
    }

    #[inline(always)]
    fn write_rows(self, to: &mut [[f32; 4]; 3]) {
        *to = self.map(Into::into);
    }

    #[inline(always)]
    fn times(self, _: S, rows: [&[f32; 4]; 3]) -> Self {
        let [x, y, z] = rows.map(|row| Vec4::from(*row));
        self.map(|row| (row.xxxx() * x + row * Vec4::W) + (row.yyyy() * y + row.zzzz() * z))
    }

    #[inline(always)]
    fn widen(self, [min, max]: [Self; 2], radius: f32) -> [Self; 2] {
        [
            [0, 1, 2].map(|row| min[row].min(self[row] - radius)),
            [0, 1, 2].map(|row| max[row].max(self[row] + radius)),
        ]
    }
}
