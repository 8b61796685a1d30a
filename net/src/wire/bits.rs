//! Packs fields as runs of bits, and decodes deltas.
//!
//! A client's *baseline* for an entity is the last round that it has acknowledged for it. The server
//! cannot know which later updates have arrived, so the client may hold the baseline's value or any one
//! since. A delta is therefore not a difference. It is the low bits of the new value, and the client
//! takes the value nearest to its own that ends in them, as QUIC does with packet numbers. With `n` bits
//! that is right whenever the client's value is less than 2^(n-1) away. The server knows how far each
//! field has travelled since the baseline, and sends enough bits for that distance.
//!
//! Say a field was 1000 at the baseline, then 1003, and is now 1006. It has travelled 6, so 4 bits are
//! enough, and the delta is 1006 % 16 = 14. The nearest number that leaves 14 is 1006, whether the
//! client holds 1000 or 1003. So a client keeps no old snapshots, and any datagram may be lost.

/// A mask of the lowest `bits`, from 0 to 32.
#[inline(always)]
pub fn mask(bits: u32) -> u32 {
    ((1_u64 << bits) - 1) as u32
}

/// The value nearest to `old` that ends in the bits of `low` that are set in the mask `sent`.
#[inline(always)]
pub fn decode_delta(old: u32, low: u32, sent: u32) -> u32 {
    let least = old.wrapping_sub(sent.div_ceil(2));
    least.wrapping_add(low.wrapping_sub(least) & sent)
}

/// The 32 bits of `bytes` from bit `at`, with zeros past the end.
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
        // Copying a whole word and cutting it back is quicker than a call to `memcpy`.
        let end = out.len() + bits as usize / 8;
        out.extend_from_slice(&word.to_le_bytes());
        out.truncate(end);
        (self.pending, self.bits) = (word >> (bits / 8 * 8), bits % 8);
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        out.extend((self.bits > 0).then_some(self.pending as u8));
    }
}
