//! The shared rows for one block's slots, from whichever plans serve them.

use fearless_simd::{prelude::*, u32x16};

use super::block::{Block, LANES, lanes};
use super::rows::{PlannedRow, UNPLANNED};
use super::sweep::Round;

const NO_ROW: &PlannedRow = &PlannedRow::new(UNPLANNED);

/// By lane.
pub struct Found<'a> {
    pub rows: [&'a PlannedRow; LANES],
    /// Masks of 16-bit lanes would take an instruction that is very slow on some processors.
    shapes: [u32; LANES],
}

impl<'a> Found<'a> {
    pub const NONE: Self = Self { rows: [NO_ROW; LANES], shapes: [UNPLANNED as u32; LANES] };

    /// Finds the rows of `set`, and returns a bit for each class of plan that they wanted. Nothing here
    /// depends on what a row holds, so the waits for them overlap.
    #[inline(always)]
    pub fn look_up(
        &mut self,
        round: &Round<'a>,
        block: &Block,
        set: u64,
        least_class: usize,
    ) -> u64 {
        let (Round { plans, rows, .. }, now, mut wanted) = (round, round.store.round, 0);
        for lane in lanes(set) {
            let class = plans.class(now - block.acked[lane]).max(least_class);
            let row = rows[class].rows.get(block.index[lane] as usize).unwrap_or(NO_ROW);
            (self.rows[lane], self.shapes[lane]) = (row, row.shape.into());
            wanted |= 1 << class;
        }
        wanted
    }

    #[inline(always)]
    pub fn with_shape(&self, simd: impl Simd, shape: u16) -> u64 {
        let shape = u32::from(shape);
        let mut alike = 0;
        for at in [0, 16, 32, 48] {
            alike |=
                u32x16::from_slice(simd, &self.shapes[at..at + 16]).simd_eq(shape).to_bitmask()
                    << at;
        }
        alike
    }
}
