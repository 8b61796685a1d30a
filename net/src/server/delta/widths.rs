//! Chooses how many bits of each field a table's deltas carry.
//!
//! All rows of a column have one width for each field. A wide one wastes bits in every row, and a narrow
//! one sends the entities that travelled further in full. So we count how many bits a sample of the
//! changed entities needs, and take the width that costs least.

use crate::server::simd::{CHUNK, ones};
use crate::server::state::{FieldHistory, LONG_STEP};
use crate::wire::bits;
use crate::wire::packets::COLUMN_BYTES;

/// About this many entities are enough to judge by.
const SAMPLE: usize = 256;

#[derive(Default)]
pub struct Widths {
    /// By field. One that never varies has 0.
    pub bits: Vec<u8>,
    /// Each field that is narrower than in full, and the most travel that its width allows.
    pub limits: Vec<(usize, u32)>,
    /// Each field that varies, and how many entities of the sample need each width.
    needs: Vec<(usize, [u32; 33])>,
}

impl Widths {
    /// `changed` has a bit for each of `count` entities, by chunk. Their fields have the widths `full`.
    pub fn choose(
        &mut self,
        (changed, count): (&[u16], usize),
        (full, varies): (&[u8], &[bool]),
        (history, checkpoint): (&[FieldHistory], usize),
    ) {
        let step = (count / SAMPLE) | 1;
        self.needs.clear();
        self.needs.extend((0..full.len()).filter(|&it| varies[it]).map(|it| (it, [0; 33])));
        for_every(step, changed, |index| {
            for (field, needs) in &mut self.needs {
                needs[width_for(history[*field].travel(checkpoint, index))] += 1;
            }
        });

        // A value that goes in full also tends to open a column of its own.
        let column_bits = 8 * (COLUMN_BYTES + 2 + full.len()) as u32;
        let full_cost = column_bits + full.iter().copied().map(u32::from).sum::<u32>();
        let sampled = count.div_ceil(step) as u32;
        self.bits.clear();
        self.bits.resize(full.len(), 0);
        self.limits.clear();
        for &(field, ref needs) in &self.needs {
            let misfits = |width: u8| match width < full[field] {
                true => needs[usize::from(width) + 1..].iter().sum(),
                false => 0,
            };
            let cost = |&width: &u8| sampled * u32::from(width) + misfits(width) * full_cost;
            let width = (0..=full[field]).min_by_key(cost).unwrap_or(full[field]);
            self.bits[field] = width;
            if width < full[field] {
                self.limits.push((field, (bits::mask(width.into()) >> 1).min(LONG_STEP - 1)));
            }
        }
    }
}

/// The bits that reach `travel` in either direction.
#[inline(always)]
fn width_for(travel: u32) -> usize {
    match travel < LONG_STEP {
        true => (2 * travel).checked_ilog2().map_or(0, |log| log as usize + 1),
        false => 32,
    }
}

/// Calls `each` with the index of every `step`th entity in `sets`, which are by chunk.
pub fn for_every(step: usize, sets: &[u16], mut each: impl FnMut(usize)) {
    let mut skip = 0;
    for (chunk, &set) in sets.iter().enumerate().filter(|it| *it.1 != 0) {
        let len = if set == u16::MAX { CHUNK } else { set.count_ones() as usize };
        while skip < len {
            let lane = if set == u16::MAX { Some(skip) } else { ones(set.into()).nth(skip) };
            lane.into_iter().for_each(|lane| each(chunk * CHUNK + lane));
            skip += step;
        }
        skip -= len;
    }
}
