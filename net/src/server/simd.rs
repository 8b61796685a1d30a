//! Bit sets and gathers, for loops that take 16 entities or slots at a time.

use fearless_simd::{prelude::*, u32x16};

/// The lanes of one vector.
pub const CHUNK: usize = 16;
/// The first lane of each vector in a set of 64.
pub const QUARTERS: [usize; 4] = [0, 16, 32, 48];

/// The positions of the ones in a set, from the lowest.
#[inline(always)]
pub fn ones(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize % 64);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The set of the positions below `end`, which may be past the last.
#[inline(always)]
pub fn below(end: usize) -> u64 {
    if end < 64 { (1 << end) - 1 } else { u64::MAX }
}

/// The chunk of `numbers` that starts at `at`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, numbers: &[u32], at: usize) -> u32x16<S> {
    u32x16::from_slice(simd, &numbers[at..at + CHUNK])
}

/// A bit for each of the first 16 `rounds` that is after `since`. There may be fewer.
#[inline(always)]
pub fn later_than(simd: impl Simd, rounds: &[u32], since: u32) -> u16 {
    match rounds.get(..CHUNK) {
        Some(rounds) => u32x16::from_slice(simd, rounds).simd_gt(since).to_bitmask() as u16,
        None => rounds.iter().rev().fold(0, |set, &round| set << 1 | u16::from(round > since)),
    }
}

/// Gives `table[indices[lane]]` for 16 lanes, with one bounds check for them all.
#[inline(always)]
pub fn gather<'a, T: Copy>(
    simd: impl Simd,
    table: &'a [T],
    indices: &'a [u32],
) -> impl Fn(usize) -> T + Copy + 'a {
    assert!((load(simd, indices, 0).reduce_max() as usize) < table.len());
    // Reading them from memory again is quicker than taking them out of the vector.
    let indices: &[u32; CHUNK] = std::hint::black_box(indices.first_chunk().expect("there are 16"));
    // SAFETY: the greatest of the indices is within the table.
    move |lane| unsafe { *table.get_unchecked(indices[lane] as usize) }
}
