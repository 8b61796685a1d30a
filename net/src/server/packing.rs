//! How the lanes of one shape are joined into words, worked out once for all its rows.

use crate::wire::bits;

/// So many still fit in a `u64` that starts at any bit of a byte.
const WORD_BITS: u16 = 56;
const PIECES: usize = 8;

#[derive(Clone, Copy, Default)]
struct Piece {
    lane: u32,
    mask: u32,
    shift: u32,
}

#[derive(Default)]
struct Word {
    /// The first `len` are in use.
    pieces: [Piece; PIECES],
    len: usize,
    bits: u16,
}

#[derive(Default)]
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

    /// Calls `put` with each word and its bits.
    #[inline(always)]
    pub fn pack(&self, lanes: &[u32], mut put: impl FnMut(u64, u16)) {
        for Word { pieces, len, bits } in &self.words {
            let place = |it: &Piece| u64::from(lanes[it.lane as usize] & it.mask) << it.shift;
            put(pieces.iter().take(*len).fold(0, |word, piece| word | place(piece)), *bits);
        }
    }
}
