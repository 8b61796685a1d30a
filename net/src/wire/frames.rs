//! A run of packets in one buffer, each aligned for reading in place.

use rkyv::api::high::{HighSerializer, to_bytes_in};
use rkyv::rancor::{Panic, ResultExt};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

/// How a packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// Alone: it may be lost, or overtaken.
    Datagram,
    /// Once and in order.
    Reliable,
}

/// Each packet follows a header of this size, which is also their alignment: twice its length, and 1 if
/// it is reliable.
const HEADER_BYTES: usize = 4;
/// A buffer that a burst has grown past this is freed when it is next emptied.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Frames {
    bytes: AlignedVec,
    len: usize,
}

impl Frames {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len() - self.len * HEADER_BYTES
    }

    pub fn clear(&mut self) {
        if self.bytes.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes.clear();
        self.len = 0;
    }

    pub fn push(&mut self, channel: Channel, packet: &[u8]) {
        self.write(channel, |bytes| bytes.extend_from_slice(packet));
    }

    /// Archives a packet, and returns its size.
    pub fn archive(
        &mut self,
        channel: Channel,
        packet: &impl for<'a, 'b> rkyv::Serialize<
            HighSerializer<&'b mut AlignedVec, ArenaHandle<'a>, Panic>,
        >,
    ) -> usize {
        self.write(channel, |bytes| _ = to_bytes_in(packet, bytes).always_ok())
    }

    /// Adds the packet that `append` appends, and returns its size.
    #[inline(always)]
    pub fn write(&mut self, channel: Channel, append: impl FnOnce(&mut AlignedVec)) -> usize {
        let start = self.bytes.len().next_multiple_of(HEADER_BYTES) + HEADER_BYTES;
        self.bytes.extend_from_slice(&[0; 2 * HEADER_BYTES]);
        self.bytes.resize(start, 0);
        append(&mut self.bytes);
        let size = self.bytes.len() - start;
        let header = u32::try_from(2 * size).expect("a packet is far below 2 GB")
            | u32::from(channel == Channel::Reliable);
        self.bytes[start - HEADER_BYTES..start].copy_from_slice(&header.to_ne_bytes());
        self.len += 1;
        size
    }

    pub fn iter(&self) -> impl Iterator<Item = (Channel, &[u8])> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            let (&header, after) = rest.split_first_chunk()?;
            let header = u32::from_ne_bytes(header) as usize;
            rest = after.get((header / 2).next_multiple_of(HEADER_BYTES)..).unwrap_or_default();
            Some(([Channel::Datagram, Channel::Reliable][header % 2], &after[..header / 2]))
        })
    }
}
