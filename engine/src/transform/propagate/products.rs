//! Multiplies lists of local transforms with their parents' world transforms.
//!
//! A child that comes right after its parent finds that in registers. Such products wait for each
//! other, so the next eight local matrices are made among them, and two lists can run side by side
//! in the halves of each vector. The arithmetic is the same either way, and so are the results.
#![expect(unsafe_code, reason = "a product is three addresses")]

use std::ptr::null;

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*, u32x8};
use glam::{Affine3A, Vec3A};

use super::matrices::{LANES, Matrices};
use crate::cpu::prefetch_ahead;
use crate::{GlobalTransform, Interpolated, Transform};

const HALF: usize = LANES / 2;

/// What updating an entity needs.
pub(super) type Row<'a> = (&'a Transform, Option<&'a Interpolated>, &'a mut GlobalTransform);

/// Stands for `*world = *parent * local.to_affine()`.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub local: *const Transform,
    pub parent: *const Affine3A,
    pub world: *mut Affine3A,
}

// SAFETY: it points to plain numbers, and the caller of `multiply` answers for every use.
unsafe impl Send for Product {}
// SAFETY: as for `Send`.
unsafe impl Sync for Product {}

/// A product whose addresses are good. It exists only within a call of `multiply`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Valid(Product);

impl Valid {
    /// # Safety
    /// As for [`Multiplier::multiply`], for as long as the result is used.
    unsafe fn all(products: &[Product]) -> &[Self] {
        // SAFETY: the two types have one layout.
        unsafe { std::slice::from_raw_parts(products.as_ptr().cast(), products.len()) }
    }

    #[inline(always)]
    fn local(&self) -> &Transform {
        // SAFETY: by the promise made to `all`.
        unsafe { &*self.0.local }
    }

    /// The columns of the parent's matrix.
    #[inline(always)]
    fn parent<S: Simd>(self, simd: S) -> [f32x4<S>; 4] {
        // SAFETY: by the promise made to `all`.
        let [x, y, z, w]: [[f32; 4]; 4] = bytemuck::cast(unsafe { *self.0.parent });
        [x.simd_into(simd), y.simd_into(simd), z.simd_into(simd), w.simd_into(simd)]
    }

    /// The writes are volatile so that they stay apart. Merged into wider ones, the columns would be
    /// shuffled first and then straddle cache lines.
    #[inline(always)]
    fn store<S: Simd>(self, columns: [f32x4<S>; 4]) {
        for (index, column) in columns.into_iter().enumerate() {
            let column = bytemuck::cast::<[f32; 4], Vec3A>(column.into());
            // SAFETY: by the promise made to `all`, and an `Affine3A` is four columns.
            unsafe { self.0.world.cast::<Vec3A>().add(index).write_volatile(column) };
        }
    }

    /// Trees are mostly spawned one after another, so the products move through a column roughly in
    /// order, but not regularly enough for the processor to see that.
    #[inline(always)]
    fn prefetch_later(self) {
        prefetch_ahead(self.0.local);
        prefetch_ahead(self.0.world);
    }
}

pub(super) struct Multiplier {
    /// For one group of products and the next, in turn.
    locals: [Matrices; 2],
    level: Level,
}

impl Multiplier {
    pub fn new() -> Self {
        Self { locals: Default::default(), level: Level::new() }
    }

    /// Carries out `products` in order.
    ///
    /// # Safety
    /// Every `local` and `parent` can be read, and every `world` written.
    #[inline]
    pub unsafe fn multiply(&mut self, products: &[Product]) {
        // SAFETY: by the caller's promise.
        self.multiply_one(unsafe { Valid::all(products) });
    }

    /// Carries out two lists, which is fastest if they are equally long.
    ///
    /// # Safety
    /// As for [`multiply`](Self::multiply), and neither list uses what the other writes.
    #[inline(never)]
    pub unsafe fn multiply_both(&mut self, a: &[Product], b: &[Product]) {
        // SAFETY: by the caller's promise.
        let (a, b) = unsafe { (Valid::all(a), Valid::all(b)) };
        let count = a.len().min(b.len()) / HALF;
        let (a_groups, b_groups) = (&a.as_chunks().0[..count], &b.as_chunks().0[..count]);
        dispatch!(self.level, simd => self.two_lists(simd, a_groups, b_groups));
        for rest in [&a[count * HALF..], &b[count * HALF..]] {
            if !rest.is_empty() {
                self.multiply_one(rest);
            }
        }
    }

    #[inline(never)]
    fn multiply_one(&mut self, products: &[Valid]) {
        dispatch!(self.level, simd => self.one_list(simd, products));
    }

    #[inline(always)]
    fn one_list<S: Simd>(&mut self, simd: S, products: &[Valid]) {
        let (groups, rest) = products.as_chunks::<LANES>();
        let [mut now, mut next] = self.locals.each_mut();
        let mut waiting: &[Valid] = &[];
        for group in groups {
            next.set(simd, |lane| group[lane].local());
            one_group(simd, std::mem::replace(&mut waiting, group), now);
            std::mem::swap(&mut now, &mut next);
        }
        if let Some(last) = rest.last() {
            next.set(simd, |lane| rest.get(lane).unwrap_or(last).local());
        }
        one_group(simd, waiting, now);
        one_group(simd, rest, next);
    }

    #[inline(always)]
    fn two_lists<S: Simd>(&mut self, simd: S, a: &[[Valid; HALF]], b: &[[Valid; HALF]]) {
        let [mut now, mut next] = self.locals.each_mut();
        for index in 0..a.len() + 1 {
            if let (Some(a), Some(b)) = (a.get(index), b.get(index)) {
                next.set(simd, |lane| [a, b][lane / HALF][lane % HALF].local());
            }
            if let Some(before) = index.checked_sub(1) {
                let (a, b) = (&a[before], &b[before]);
                let mut held = ([null(); 2], [f32x8::splat(simd, 0.0); 4]);
                pair::<S, 0>(simd, [a[0], b[0]], now, &mut held);
                pair::<S, 1>(simd, [a[1], b[1]], now, &mut held);
                pair::<S, 2>(simd, [a[2], b[2]], now, &mut held);
                pair::<S, 3>(simd, [a[3], b[3]], now, &mut held);
            }
            std::mem::swap(&mut now, &mut next);
        }
    }
}

#[inline(always)]
fn one_group<S: Simd>(simd: S, products: &[Valid], locals: &Matrices) {
    // Held from one group to the next, the matrix would be spilled in every product.
    let (mut held, mut columns) = (null(), [f32x4::splat(simd, 0.0); 4]);
    for (lane, &product) in (0..LANES).zip(products) {
        product.prefetch_later();
        if product.0.parent != held {
            columns = product.parent(simd);
        }
        let mut local = [[f32x4::splat(simd, 0.0); 3]; 4];
        for (entry, lanes) in local.as_flattened_mut().iter_mut().zip(locals.0.as_flattened()) {
            *entry = f32x4::splat(simd, lanes[lane]);
        }
        columns = times(columns, local);
        product.store(columns);
        held = product.0.world;
    }
}

/// Two products, whose local matrices are in this lane of each half. `held` has the last two results.
#[inline(always)]
fn pair<S: Simd, const LANE: u32>(
    simd: S,
    [a, b]: [Valid; 2],
    locals: &Matrices,
    (held, columns): &mut ([*const Affine3A; 2], [f32x8<S>; 4]),
) {
    a.prefetch_later();
    b.prefetch_later();
    if LANE == 0 || a.0.parent != held[0] || b.0.parent != held[1] {
        let (low, high) = (a.parent(simd), b.parent(simd));
        for (column, (low, high)) in columns.iter_mut().zip(low.into_iter().zip(high)) {
            *column = low.combine(high);
        }
    }
    let bytes =
        u32x8::splat(simd, u32::from_ne_bytes([0, 1, 2, 3]) + 0x0404_0404 * LANE).to_bytes();
    let mut local = [[f32x8::splat(simd, 0.0); 3]; 4];
    for (entry, lanes) in local.as_flattened_mut().iter_mut().zip(locals.0.as_flattened()) {
        *entry = f32x8::from_slice(simd, lanes).swizzle_dyn_within_blocks(bytes);
    }
    *columns = times(*columns, local);
    let [x, y, z, w] =
        [columns[0].split(), columns[1].split(), columns[2].split(), columns[3].split()];
    a.store([x.0, y.0, z.0, w.0]);
    b.store([x.1, y.1, z.1, w.1]);
    *held = [a.0.world, b.0.world];
}

/// A parent's columns times a local matrix, each entry of which fills a column's lanes.
#[inline(always)]
fn times<S: Simd, V: SimdFloat<S>>([x, y, z, origin]: [V; 4], local: [[V; 3]; 4]) -> [V; 4] {
    let mut columns = [origin; 4];
    for (column, [a, b, c]) in columns.iter_mut().zip(local) {
        *column = z.mul_add(c, y.mul_add(b, x * a));
    }
    columns[3] = origin + columns[3];
    columns
}
