//! Multiplies a batch of local transforms with their parents' world transforms.
//!
//! The rotations become matrices eight at a time, one in each SIMD lane. Then the products follow in
//! order, and a child that comes right after its parent finds that in registers. Such products wait
//! for each other, so the next eight rotations are put among them to fill the gaps.

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};
use glam::Affine3A;

use super::Transform;
use crate::prefetch::prefetch_ahead;

pub(super) const BATCH: usize = 32;
const LANES: usize = 8;

/// Stands for `*world = *parent * local.to_affine()`.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub local: *const Transform,
    pub parent: *const Affine3A,
    pub world: *mut Affine3A,
}

pub(super) struct Products {
    pub list: [Product; BATCH],
    /// The local 3 x 3 matrices: by group of lanes, column, row and lane.
    entries: [[[[f32; LANES]; 3]; 3]; BATCH / LANES],
    level: Level,
}

impl Products {
    pub fn new() -> Self {
        let (parent, world) = (std::ptr::null(), std::ptr::null_mut());
        Self {
            list: [Product { local: &Transform::IDENTITY, parent, world }; BATCH],
            entries: Default::default(),
            level: Level::new(),
        }
    }

    /// Carries out the first `len` products in order. No result depends on its place in the batch.
    ///
    /// # Safety
    /// Every `local` can be read. In the first `len`, `parent` can be read and `world` written.
    #[inline(never)]
    pub unsafe fn multiply(&mut self, len: usize) {
        // SAFETY: by the caller's promise.
        dispatch!(self.level, simd => unsafe { self.multiply_with(simd, len.min(BATCH)) });
    }

    #[inline(always)]
    unsafe fn multiply_with<S: Simd>(&mut self, simd: S, len: usize) {
        let groups = len.div_ceil(LANES);
        for next in 0..groups + 1 {
            if next < groups {
                // SAFETY: by the caller's promise.
                unsafe { self.expand_rotations(simd, next) };
            }
            let Some(group) = next.checked_sub(1) else { continue };
            let (entries, products) = (&self.entries[group], &self.list[group * LANES..len]);
            let products = &products[..products.len().min(LANES)];
            // Held across the rotations, the matrix would be spilled in every product.
            let (mut held, mut columns) = (std::ptr::null(), [f32x4::splat(simd, 0.0); 4]);
            for (lane, &Product { local, parent, world }) in products.iter().enumerate() {
                // Trees are mostly spawned one after another, so a walk moves through a column
                // roughly in order, but not regularly enough for the processor to see that.
                prefetch_ahead(local);
                prefetch_ahead(world);
                if parent != held {
                    // SAFETY: by the caller's promise.
                    columns = load(simd, unsafe { &*parent });
                }
                let [x, y, z, origin] = columns;
                for (column, [a, b, c]) in columns.iter_mut().zip(entries) {
                    *column = z.mul_add(c[lane], y.mul_add(b[lane], x * a[lane]));
                }
                // SAFETY: by the caller's promise.
                let (offset, out) = unsafe { ((*local).translation, &mut *world) };
                columns[3] = origin + z.mul_add(offset.z, y.mul_add(offset.y, x * offset.x));
                store(columns, out);
                held = world;
            }
        }
    }

    #[inline(always)]
    unsafe fn expand_rotations<S: Simd>(&mut self, simd: S, group: usize) {
        let mut locals = [&Transform::IDENTITY; LANES];
        for (local, product) in locals.iter_mut().zip(&self.list[group * LANES..][..LANES]) {
            // SAFETY: by the promise made to `multiply`.
            *local = unsafe { &*product.local };
        }
        let (matrices, entries) = (rotate_and_scale(simd, locals), &mut self.entries[group]);
        for column in 0..3 {
            for row in 0..3 {
                matrices[column][row].store_slice(&mut entries[column][row]);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, matrix: &Affine3A) -> [f32x4<S>; 4] {
    let [x, y, z, w]: [[f32; 4]; 4] = bytemuck::cast(*matrix);
    [x.simd_into(simd), y.simd_into(simd), z.simd_into(simd), w.simd_into(simd)]
}

#[inline(always)]
fn store<S: Simd>([x, y, z, w]: [f32x4<S>; 4], matrix: &mut Affine3A) {
    *matrix = bytemuck::cast::<[[f32; 4]; 4], _>([x.into(), y.into(), z.into(), w.into()]);
}

/// The transforms' 3 x 3 matrices, by column and then row.
#[inline(always)]
fn rotate_and_scale<S: Simd>(simd: S, locals: [&Transform; LANES]) -> [[f32x8<S>; 3]; 3] {
    let (mut rotations, mut scales) =
        ([f32x4::splat(simd, 0.0); LANES], [f32x4::splat(simd, 0.0); LANES]);
    for (lane, local) in locals.into_iter().enumerate() {
        rotations[lane] = f32x4::from_slice(simd, &local.floats()[..4]);
        scales[lane] = f32x4::from_slice(simd, &local.floats()[6..]);
    }
    let ([x, y, z, w], [_, sx, sy, sz]) = (to_lanes(rotations), to_lanes(scales));
    let (x2, y2, z2, one) = (x + x, y + y, z + z, f32x8::splat(simd, 1.0));
    let (wx, wy, wz, yy, zz) = (w * x2, w * y2, w * z2, y * y2, z * z2);
    [
        [(one - (yy + zz)) * sx, x.mul_add(y2, wz) * sx, x.mul_sub(z2, wy) * sx],
        [x.mul_sub(y2, wz) * sy, (one - x.mul_add(x2, zz)) * sy, y.mul_add(z2, wx) * sy],
        [x.mul_add(z2, wy) * sz, y.mul_sub(z2, wx) * sz, (one - x.mul_add(x2, yy)) * sz],
    ]
}

/// Transposes, so that each row is in a lane of its own.
#[inline(always)]
fn to_lanes<S: Simd>([a, b, c, d, e, f, g, h]: [f32x4<S>; LANES]) -> [f32x8<S>; 4] {
    let ([a, b, c, d], [e, f, g, h]) = (transpose([a, b, c, d]), transpose([e, f, g, h]));
    [a.combine(e), b.combine(f), c.combine(g), d.combine(h)]
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((a, c), (b, d)) = (a.interleave(c), b.interleave(d));
    let ((x, y), (z, w)) = (a.interleave(b), c.interleave(d));
    [x, y, z, w]
}
