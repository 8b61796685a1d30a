//! What is within a viewer's distances.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use hecaton::glam::Vec3;

use super::Viewer;
use super::block::below;
use super::places::{Places, STRIDE};

/// A viewer's place, and its squared distances.
#[derive(Clone, Copy)]
pub struct Sight {
    /// NaN if no radius lets anything in.
    pub eye: Vec3,
    pub inner: f32,
    pub outer: f32,
    /// Beyond each of these an entity's weight halves.
    pub tiers: [f32; 2],
}

impl Sight {
    pub fn new(viewer: &Viewer, eye: Option<Vec3>) -> Self {
        let (radius, near) = (viewer.radius.max(0.0), viewer.near.powi(2));
        Self {
            eye: eye.filter(|_| viewer.radius >= 0.0).unwrap_or(Vec3::NAN),
            inner: radius.powi(2),
            outer: (radius + viewer.hysteresis.max(0.0)).powi(2),
            tiers: [near, 9.0 * near],
        }
    }

    /// Squared.
    #[inline(always)]
    pub fn distance(&self, [x, z]: [f32; 2]) -> f32 {
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        x * x + z * z
    }

    /// Runs of ranks that hold all that is within the squared distance `reach`.
    #[inline(always)]
    pub fn around(&self, places: &Places, reach: f32) -> impl Iterator<Item = Range<usize>> {
        // A little further, so that rounding lets in nothing that is outside them.
        let runs = places.around(self.eye, reach.sqrt() * 1.0001);
        runs.take(if self.eye.x.is_nan() { 0 } else { usize::MAX })
    }

    /// Those of the first [`STRIDE`] of `ranks` that are within the squared distance `reach`.
    #[inline(always)]
    pub fn within<S: Simd>(
        &self,
        simd: S,
        places: &Places,
        ranks: &Range<usize>,
        reach: f32,
    ) -> u64 {
        let (x, z): (f32x16<S>, _) = places.stride(simd, ranks.start);
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        (x * x + z * z).simd_le(reach).to_bitmask() & below(ranks.len())
    }

    /// How many are within the inner radius.
    #[inline(always)]
    pub fn count_inside(&self, simd: impl Simd, places: &Places) -> usize {
        let mut count = 0;
        for mut run in self.around(places, self.inner) {
            while !run.is_empty() {
                count += self.within(simd, places, &run, self.inner).count_ones();
                run.start += STRIDE;
            }
        }
        count as usize
    }
}
