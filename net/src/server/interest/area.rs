//! A viewer's area of interest: a circle on the ground.

use std::ops::Range;

use fearless_simd::prelude::*;
use hecaton::glam::Vec3;

use super::positions::Positions;
use crate::Viewer;
use crate::server::simd::{CHUNK, below};

/// All distances are squared.
#[derive(Clone, Copy)]
pub struct Area {
    /// NaN if distance makes nothing relevant.
    pub eye: Vec3,
    /// An entity becomes relevant within this distance.
    pub enter: f32,
    /// It stays so within this one.
    pub leave: f32,
    /// The edges of the distance bands, which `send` turns into priorities.
    pub bands: [f32; 2],
}

impl Area {
    pub fn new(viewer: &Viewer, eye: Option<Vec3>) -> Self {
        let (radius, near) = (viewer.radius.max(0.0), viewer.near.powi(2));
        Self {
            eye: eye.filter(|_| viewer.radius >= 0.0).unwrap_or(Vec3::NAN),
            enter: radius.powi(2),
            leave: (radius + viewer.hysteresis.max(0.0)).powi(2),
            bands: [near, 9.0 * near],
        }
    }

    #[inline(always)]
    pub fn distance(&self, [x, z]: [f32; 2]) -> f32 {
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        x * x + z * z
    }

    /// Runs of ranks that hold all that is within `enter`, and some that is not.
    #[inline(always)]
    pub fn candidates(&self, positions: &Positions) -> impl Iterator<Item = Range<usize>> {
        // A little further, so that rounding leaves nothing out.
        let runs = positions.around(self.eye, self.enter.sqrt() * 1.0001);
        runs.take(if self.eye.x.is_nan() { 0 } else { usize::MAX })
    }

    /// Those of the first 16 `ranks` that are within `enter`.
    #[inline(always)]
    pub fn inside(&self, simd: impl Simd, positions: &Positions, ranks: &Range<usize>) -> u64 {
        let (x, z) = positions.chunk(simd, ranks.start);
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        (x * x + z * z).simd_le(self.enter).to_bitmask() & below(ranks.len())
    }

    /// How many entities are within `enter`.
    #[inline(always)]
    pub fn count_inside(&self, simd: impl Simd, positions: &Positions) -> usize {
        let mut count = 0;
        for mut ranks in self.candidates(positions) {
            while !ranks.is_empty() {
                count += self.inside(simd, positions, &ranks).count_ones();
                ranks.start += CHUNK;
            }
        }
        count as usize
    }
}
