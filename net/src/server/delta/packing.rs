//! Joins the low bits of a value's fields into words, by a recipe that is worked out once for many rows.

use crate::server::simd::CHUNK;
use crate::server::state::FieldHistory;
use crate::wire::bits;
use crate::wire::columns::DELTA;

/// So many still fit in a `u64` that starts at any bit of a byte.
const WORD_BITS: u16 = 56;
const MAX_PIECES: usize = 8;

/// One field's place in a word.
#[derive(Clone, Copy, Default)]
struct Piece {
    field: u32,
    mask: u32,
    shift: u32,
}

#[derive(Clone, Default)]
struct Word {
    /// The first `len` are in use.
    pieces: [Piece; MAX_PIECES],
    len: usize,
    bits: u16,
}

/// One word of each entity in a chunk, and its width.
pub type ChunkWords = ([u64; CHUNK], u16);

#[derive(Clone, Default)]
pub struct Packing {
    words: Vec<Word>,
    /// Of all the words.
    pub bits: usize,
}

impl Packing {
    /// From now on it takes this many of the lowest bits of each field.
    pub fn arrange(&mut self, widths: &[u8]) {
        self.words.clear();
        self.bits = total(widths);
        for (field, &width) in (0..).zip(widths).filter(|it| *it.1 > 0) {
            let has_room = |word: &mut Word| {
                word.bits + u16::from(width) <= WORD_BITS && word.len < MAX_PIECES
            };
            let mut word = self.words.pop_if(has_room).unwrap_or_default();
            word.pieces[word.len] =
                Piece { field, mask: bits::mask(width.into()), shift: word.bits.into() };
            word.len += 1;
            word.bits += u16::from(width);
            self.words.push(word);
        }
    }

    /// Each word of one value, and its width.
    #[inline(always)]
    pub fn pack(&self, fields: &[u32]) -> impl Iterator<Item = (u64, u16)> {
        self.words.iter().map(|Word { pieces, len, bits }| {
            let place = |it: &Piece| u64::from(fields[it.field as usize] & it.mask) << it.shift;
            (pieces.iter().take(*len).fold(0, |word, piece| word | place(piece)), *bits)
        })
    }

    /// The same for a whole chunk.
    #[inline(always)]
    pub fn pack_chunk(&self, fields: &[FieldHistory], chunk: usize, out: &mut Vec<ChunkWords>) {
        out.clear();
        for Word { pieces, len, bits } in &self.words {
            let mut words = [0; CHUNK];
            for &Piece { field, mask, shift } in pieces.iter().take(*len) {
                for (word, value) in words.iter_mut().zip(&fields[field as usize].values[chunk]) {
                    *word |= u64::from(value & mask) << shift;
                }
            }
            out.push((words, *bits));
        }
    }
}

/// One way to put a component in a row: its part of the shape, and how its fields are packed.
#[derive(Clone)]
pub struct Format {
    pub shape: Vec<u8>,
    pub packing: Packing,
}

impl Format {
    fn new(shape: Vec<u8>, widths: &[u8]) -> Self {
        let mut packing = Packing::default();
        packing.arrange(widths);
        Self { shape, packing }
    }
}

/// A component's two formats that are right whatever the baseline's age.
pub struct Formats {
    pub full: Format,
    /// For a client that has the component: the fields that vary, each in full.
    pub update: Format,
    /// How many fields varied when `update` was made.
    varying: Option<usize>,
}

impl Formats {
    pub fn new(number: u8, widths: &[u8]) -> Self {
        let full = Format::new(vec![number], widths);
        Self { update: full.clone(), full, varying: None }
    }

    /// Makes `update` again if more fields vary than before.
    pub fn follow(&mut self, widths: &[u8], varies: &[bool]) {
        let varying = varies.iter().filter(|&&varies| varies).count();
        if self.varying.replace(varying) == Some(varying) {
            return;
        }
        let sent: Vec<u8> =
            widths.iter().zip(varies).map(|(&all, &it)| all * u8::from(it)).collect();
        // Leaving any out puts a byte for each field in the shape.
        self.update = match total(&sent) + 8 * sent.len() < total(widths) {
            true => Format::new([&[self.full.shape[0] | DELTA], &sent[..]].concat(), &sent),
            false => self.full.clone(),
        };
    }
}

fn total(widths: &[u8]) -> usize {
    widths.iter().copied().map(usize::from).sum()
}
