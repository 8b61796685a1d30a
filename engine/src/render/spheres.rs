//! World-space bounding spheres by entity id, laid out to be tested 16 at a time.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use glam::{Affine3A, Vec3, Vec3A};

use super::Bounds;
use super::camera::Frustum;

/// The spheres of 64 consecutive ids.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Block {
    x: [f32; 64],
    y: [f32; 64],
    z: [f32; 64],
    radius: [f32; 64],
    /// Which of the ids have a sphere.
    pub present: u64,
}

/// A sphere that holds the box after `transform`, whatever its shear.
#[inline]
pub(super) fn sphere_around(bounds: &Bounds, transform: &Affine3A) -> (Vec3A, f32) {
    let [a, b, c] = bounds.axes(transform);
    let skew = a.dot(b).abs() + b.dot(c).abs() + c.dot(a).abs();
    let radius = ((a * a + b * b + c * c).element_sum() + 2.0 * skew).sqrt();
    (transform.transform_point3a(bounds.center.into()), radius)
}

impl Block {
    pub const EMPTY: Self =
        Self { x: [0.0; 64], y: [0.0; 64], z: [0.0; 64], radius: [0.0; 64], present: 0 };

    #[inline]
    pub fn set(&mut self, lane: usize, sphere: Option<(Vec3A, f32)>) {
        self.present = self.present & !(1 << lane) | u64::from(sphere.is_some()) << lane;
        if let Some((center, radius)) = sphere {
            [self.x[lane], self.y[lane], self.z[lane]] = center.into();
            self.radius[lane] = radius;
        }
    }

    #[inline]
    pub fn get(&self, lane: usize) -> (Vec3, f32) {
        (Vec3::new(self.x[lane], self.y[lane], self.z[lane]), self.radius[lane])
    }

    /// The spheres whose centre is inside the frustum, and those that only reach into it.
    #[inline]
    pub fn test(&self, level: Level, frustum: &Frustum) -> (u64, u64) {
        dispatch!(level, simd => self.test_with(simd, frustum))
    }

    #[inline(always)]
    fn test_with<S: Simd>(&self, simd: S, frustum: &Frustum) -> (u64, u64) {
        let (mut inside, mut reaching) = (0, 0);
        for at in (0..64).step_by(16) {
            let x = f32x16::from_slice(simd, &self.x[at..at + 16]);
            let y = f32x16::from_slice(simd, &self.y[at..at + 16]);
            let z = f32x16::from_slice(simd, &self.z[at..at + 16]);
            let mut nearest = f32x16::splat(simd, f32::MAX);
            // Without `black_box`, the compiler interleaves all four groups and spills some fifty
            // vectors. The speed then depends on where the stack crosses a cache line or a page.
            for plane in std::hint::black_box(&frustum.planes) {
                nearest = nearest
                    .min(x.mul_add(plane.x, y.mul_add(plane.y, z.mul_add(plane.z, plane.w))));
            }
            let radius = f32x16::from_slice(simd, &self.radius[at..at + 16]);
            inside |= nearest.simd_ge(0.0).to_bitmask() << at;
            reaching |= (nearest + radius).simd_ge(0.0).to_bitmask() << at;
        }
        (inside & self.present, reaching & !inside & self.present)
    }
}
