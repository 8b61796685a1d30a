//! Fields as runs of bits, and deltas as their lowest bits.
//!
//! A delta is the low bits of the new value, enough of them that it is the nearest such value to
//! any that the client may hold. So a client keeps no history, and any packet can be lost.

/// The lowest `bits`, from 0 to 32, set.
#[inline(always)]
pub fn mask(bits: u32) -> u32 {
    ((1_u64 << bits) - 1) as u32
}

/// At least the 32 bits of `bytes` from bit `at`, with zeros past the end.
#[inline(always)]
pub fn read(bytes: &[u8], at: usize) -> u32 {
    #[cold]
    fn last_bytes(bytes: &[u8]) -> u64 {
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = bytes.get(at / 8..).unwrap_or_default();
    let word =
        rest.first_chunk().map_or_else(|| last_bytes(rest), |&word| u64::from_le_bytes(word));
    (word >> (at % 8)) as u32
}

/// Appends runs of bits to bytes.
#[derive(Default)]
pub struct Packer {
    pending: u64,
    bits: u32,
}

impl Packer {
    /// `value` fits in `bits`, at most 56.
    #[inline]
    pub fn put(&mut self, value: u64, bits: u32, out: &mut Vec<u8>) {
        let (word, bits) = (self.pending | value << self.bits, self.bits + bits);
        // A copy of a fixed size needs no call.
        let end = out.len() + bits as usize / 8;
        out.extend_from_slice(&word.to_le_bytes());
        out.truncate(end);
        (self.pending, self.bits) = (word >> (bits / 8 * 8), bits % 8);
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        out.extend((self.bits > 0).then_some(self.pending as u8));
    }
}
