//! Writes and reads one value. Inside a list, lanes go to the tail as whole bytes.

use super::{Precision, Replicate};
use crate::ids::EntityMap;

/// The deepest that lists nest.
pub(super) const MAX_DEPTH: u32 = 16;
/// The most memory that the lists of one value take once it is read, for each byte of its tail.
const ROOM_PER_BYTE: usize = 256;

/// Where a value is written.
pub struct Writer<'a> {
    /// Those that are still to be written.
    lanes: &'a mut [u32],
    pub(super) tail: &'a mut Vec<u8>,
    depth: u32,
    /// The memory that a reader will need for the lists, or `usize::MAX` if they nest too deep.
    room: usize,
    pub(super) map: &'a dyn EntityMap,
}

impl Writer<'_> {
    /// Puts `value` in `lanes`, which are as many as it has, and at the end of `tail`. It says
    /// whether that is within a reader's limits.
    #[inline(always)]
    pub(crate) fn value<T: Replicate>(
        value: &T,
        lanes: &mut [u32],
        tail: &mut Vec<u8>,
        map: &dyn EntityMap,
    ) -> bool {
        Writer { lanes, tail, depth: 0, room: 0, map }.all(value)
    }

    /// The same for a message, which is all tail.
    pub(crate) fn message<T: Replicate>(
        value: &T,
        tail: &mut Vec<u8>,
        map: &dyn EntityMap,
    ) -> bool {
        Writer { lanes: &mut [], tail, depth: 1, room: 0, map }.all(value)
    }

    #[inline(always)]
    fn all<T: Replicate>(&mut self, value: &T) -> bool {
        let start = self.tail.len();
        value.write(self, Precision::EXACT);
        self.room <= (self.tail.len() - start) * ROOM_PER_BYTE
    }

    /// Writes a lane. `value` fits in `bits`.
    #[inline(always)]
    pub fn lane(&mut self, value: u32, bits: u32) {
        if self.depth == 0 {
            self.lanes.split_off_first_mut().into_iter().for_each(|lane| *lane = value);
        } else {
            self.tail.extend_from_slice(&value.to_le_bytes()[..bits.div_ceil(8) as usize]);
        }
    }

    /// Passes over the lanes of variants that the value is not.
    #[inline(always)]
    pub fn skip(&mut self, lanes: usize) {
        if self.depth == 0 && lanes > 0 {
            self.lanes.split_off_mut(..lanes).unwrap_or_default().fill(0);
        }
    }

    pub(super) fn list<T>(&mut self, mut len: usize, each: impl FnOnce(&mut Self)) {
        self.room = self.room.saturating_add(len.saturating_mul(size_of::<T>().max(1)));
        while len >= 0x80 {
            self.tail.push(len as u8 | 0x80);
            len >>= 7;
        }
        self.tail.push(len as u8);
        if self.depth == MAX_DEPTH {
            self.room = usize::MAX;
            return;
        }
        self.depth += 1;
        each(self);
        self.depth -= 1;
    }
}

/// Where a value is read from.
pub struct Reader<'a> {
    lanes: &'a [u32],
    tail: &'a [u8],
    depth: u32,
    room: usize,
    pub(super) map: &'a dyn EntityMap,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(crate) fn value<T: Replicate>(
        lanes: &[u32],
        tail: &[u8],
        map: &dyn EntityMap,
    ) -> Option<T> {
        Reader { lanes, tail, depth: 0, room: tail.len() * ROOM_PER_BYTE, map }.all()
    }

    pub(crate) fn message<T: Replicate>(tail: &[u8], map: &dyn EntityMap) -> Option<T> {
        Reader { lanes: &[], tail, depth: 1, room: tail.len() * ROOM_PER_BYTE, map }.all()
    }

    #[inline(always)]
    fn all<T: Replicate>(&mut self) -> Option<T> {
        T::read(self, Precision::EXACT).filter(|_| self.tail.is_empty())
    }

    /// Reads a lane.
    #[inline(always)]
    pub fn lane(&mut self, bits: u32) -> Option<u32> {
        if self.depth == 0 {
            return self.lanes.split_off_first().copied();
        }
        let bytes = self.bytes(bits.div_ceil(8) as usize)?;
        let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        (value >> bits == 0).then_some(value as u32)
    }

    /// Passes over the lanes of variants that the value is not.
    #[inline(always)]
    pub fn skip(&mut self, lanes: usize) -> Option<()> {
        if self.depth == 0 {
            self.lanes = self.lanes.get(lanes..)?;
        }
        Some(())
    }

    #[inline]
    pub(super) fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.tail.split_off(..len)
    }

    /// Reads the length of a list of `T` and, if there is room for it, calls `items` with it.
    pub(super) fn list<T, L>(
        &mut self,
        items: impl FnOnce(&mut Self, usize) -> Option<L>,
    ) -> Option<L> {
        let mut len = 0;
        for shift in [0, 7, 14, 21] {
            let byte = self.bytes(1)?[0];
            len |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 && self.depth < MAX_DEPTH {
                self.room = self.room.checked_sub(len.checked_mul(size_of::<T>().max(1))?)?;
                self.depth += 1;
                let list = items(self, len);
                self.depth -= 1;
                return list;
            }
        }
        None
    }
}
