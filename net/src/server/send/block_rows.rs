//! The shared rows for one block's slots, each from the table for its baseline's age.

use fearless_simd::prelude::*;

use super::Round;
use crate::server::delta::{NOT_SHARED, SharedRow};
use crate::server::simd::{QUARTERS, load, ones};
use crate::server::view::{Block, LANES};

const NO_ROW: &SharedRow = &SharedRow::new(NOT_SHARED);

/// By lane.
pub struct BlockRows<'a> {
    pub rows: [&'a SharedRow; LANES],
    /// Not `u16`: a mask of 16-bit lanes takes an instruction that is very slow on some processors.
    shapes: [u32; LANES],
}

impl<'a> BlockRows<'a> {
    pub const NONE: Self = Self { rows: [NO_ROW; LANES], shapes: [NOT_SHARED as u32; LANES] };

    /// Finds the rows of the slots in `set`, and returns a bit for each age class that they are in. No
    /// branch depends on what a row holds, so the cache misses overlap.
    #[inline(always)]
    pub fn look_up(
        &mut self,
        round: &Round<'a>,
        block: &Block,
        set: u64,
        least_class: usize,
    ) -> u64 {
        let mut classes = 0;
        for lane in ones(set) {
            let class =
                round.deltas.class(round.store.round - block.baseline[lane]).max(least_class);
            let row = round.rows[class].by_index.get(block.index[lane] as usize).unwrap_or(NO_ROW);
            (self.rows[lane], self.shapes[lane]) = (row, row.shape.into());
            classes |= 1 << class;
        }
        classes
    }

    /// The slots whose row has this shape.
    #[inline(always)]
    pub fn with_shape(&self, simd: impl Simd, shape: u16) -> u64 {
        let mut alike = 0;
        for at in QUARTERS {
            alike |= load(simd, &self.shapes, at).simd_eq(u32::from(shape)).to_bitmask() << at;
        }
        alike
    }
}
