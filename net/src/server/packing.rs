//! How the lanes of one shape are joined into words, worked out once for all its rows.

use super::history::{CHUNK, Lane};
use crate::wire::bits;
use crate::wire::columns::DELTA;

/// So many still fit in a `u64` that starts at any bit of a byte.
const WORD_BITS: u16 = 56;
const PIECES: usize = 8;

#[derive(Clone, Copy, Default)]
struct Piece {
    lane: u32,
    mask: u32,
    shift: u32,
}

#[derive(Clone, Default)]
struct Word {
    /// The first `len` are in use.
    pieces: [Piece; PIECES],
    len: usize,
    bits: u16,
}

/// One word of each entity in a chunk, and its bits.
pub type Words = ([u64; CHUNK], u16);

#[derive(Clone, Default)]
pub struct Packing {
    words: Vec<Word>,
    /// Of all the words.
    pub bits: usize,
}

impl Packing {
    /// From now on it takes this many of the lowest bits of each lane.
    pub fn arrange(&mut self, widths: &[u8]) {
        self.words.clear();
        self.bits = widths.iter().copied().map(usize::from).sum();
        for (lane, &width) in (0..).zip(widths).filter(|it| *it.1 > 0) {
            let mut word = (self.words)
                .pop_if(|last| last.bits + u16::from(width) <= WORD_BITS && last.len < PIECES)
                .unwrap_or_default();
            word.pieces[word.len] =
                Piece { lane, mask: bits::mask(width.into()), shift: word.bits.into() };
            word.len += 1;
            word.bits += u16::from(width);
            self.words.push(word);
        }
    }

    /// Each word of one value, and its bits.
    #[inline(always)]
    pub fn pack(&self, lanes: &[u32]) -> impl Iterator<Item = (u64, u16)> {
        self.words.iter().map(|Word { pieces, len, bits }| {
            let place = |it: &Piece| u64::from(lanes[it.lane as usize] & it.mask) << it.shift;
            (pieces.iter().take(*len).fold(0, |word, piece| word | place(piece)), *bits)
        })
    }

    /// The same for a whole chunk.
    #[inline(always)]
    pub fn pack_chunk(&self, lanes: &[Lane], chunk: usize, out: &mut Vec<Words>) {
        out.clear();
        for Word { pieces, len, bits } in &self.words {
            let mut words = [0; CHUNK];
            for &Piece { lane, mask, shift } in pieces.iter().take(*len) {
                for (word, value) in words.iter_mut().zip(&lanes[lane as usize].values[chunk]) {
                    *word |= u64::from(value & mask) << shift;
                }
            }
            out.push((words, *bits));
        }
    }
}

/// One way to put a component in a row: its part of the shape, and how its lanes are packed.
#[derive(Clone, Default)]
pub struct Form {
    pub shape: Vec<u8>,
    pub packing: Packing,
}

impl Form {
    pub fn whole(number: usize, widths: &[u8]) -> Self {
        let mut packing = Packing::default();
        packing.arrange(widths);
        Self { shape: vec![number as u8], packing }
    }

    pub fn delta(number: usize, widths: &[u8]) -> Self {
        Self { shape: [&[number as u8 | DELTA], widths].concat(), ..Self::whole(number, widths) }
    }
}
