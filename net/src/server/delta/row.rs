//! A shared row, and the shapes that say what is in a table's rows.

use std::ops::Range;

use crate::wire::columns::Action;

/// Each table numbers its shapes from a multiple of this.
pub const SHAPES_PER_TABLE: usize = 1024;
/// The shape of an entity that has no shared row, so that each client needs a row of its own.
pub const NOT_SHARED: u16 = u16::MAX;

/// A row as it goes on the wire. Its first byte is left for the gap from the slot before.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct SharedRow {
    bytes: [u8; Self::BYTES],
    pub shape: u16,
    /// How many of the bits are in use.
    pub bits: u16,
}

impl SharedRow {
    /// The most that it holds. A send copies this many whatever its length, which needs no call.
    pub const BYTES: usize = 28;

    pub const fn new(shape: u16) -> Self {
        Self { bytes: [0; Self::BYTES], shape, bits: 8 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.bits).div_ceil(8)
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8; Self::BYTES] {
        &self.bytes
    }

    /// Appends words, each with its width, which must fit. `bits` is the row's own: a caller that already
    /// knows it saves the processor a wait for the row before it can tell where the stores go.
    #[inline(always)]
    pub fn append(&mut self, mut bits: u16, words: impl Iterator<Item = (u64, u16)>) {
        for (value, width) in words {
            let at = usize::from(bits / 8).min(Self::BYTES - 8);
            let word: &mut [u8; 8] = self.bytes[at..].first_chunk_mut().expect("8 bytes are left");
            let shifted = value << (usize::from(bits) - 8 * at);
            *word = (u64::from_le_bytes(*word) | shifted).to_le_bytes();
            bits += width;
        }
        self.bits = bits;
    }
}

/// The shapes of one table's rows, by number, as they go on the wire.
#[derive(Default)]
pub struct Shapes {
    /// The first number, which is that of a row with nothing in it yet.
    pub empty: u16,
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
}

impl Shapes {
    pub fn new(empty: u16) -> Self {
        Self { empty, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn get(&self, shape: u16) -> &[u8] {
        &self.bytes[self.ranges[usize::from(shape - self.empty)].clone()]
    }

    pub fn reset(&mut self) {
        self.bytes.clear();
        self.bytes.push(Action::Update as u8);
        self.ranges.clear();
        self.ranges.push(0..1);
    }

    /// Adds the shape that is `shape` and then one more component, and returns its number.
    #[cold]
    pub fn extend(&mut self, shape: u16, tag: u8, widths: &[u8]) -> u16 {
        if self.ranges.len() == SHAPES_PER_TABLE {
            return NOT_SHARED;
        }
        let start = self.bytes.len();
        self.bytes.extend_from_within(self.ranges[usize::from(shape - self.empty)].clone());
        self.bytes.push(tag);
        self.bytes.extend_from_slice(widths);
        self.ranges.push(start..self.bytes.len());
        self.empty + self.ranges.len() as u16 - 1
    }
}
