//! A run of packets in one buffer, each aligned for reading in place.

use rkyv::api::high::{HighSerializer, to_bytes_in};
use rkyv::rancor::{Panic, ResultExt};
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;

use crate::prefetch::Span;

/// How a packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// Alone: it may be lost, or overtaken.
    Datagram,
    /// Once and in order.
    Reliable,
}

const ALIGNMENT: usize = 4;
/// A buffer that a burst has grown past this is freed when it is next emptied.
const KEPT_BYTES: usize = 1 << 20;
const MAX_PREFETCHED_BYTES: usize = 1280;

#[derive(Default)]
pub struct Frames {
    bytes: AlignedVec,
    ends: Vec<(usize, Channel)>,
}

impl Frames {
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Where the first packets are, for a thread that did not write them.
    pub fn first(&self) -> [Span; 2] {
        [Span::of_range(&self.ends, 0..1), Span::of_range(&self.bytes, 0..MAX_PREFETCHED_BYTES)]
    }

    /// Where the next packet of up to `bytes` will go.
    pub fn room(&self, bytes: usize) -> [Span; 2] {
        let allocated = self.bytes.capacity() - self.bytes.len();
        [
            Span::new(self.ends.as_ptr_range().end.cast(), 1),
            Span::new(self.bytes.as_ptr_range().end, bytes.min(allocated)),
        ]
    }

    pub fn clear(&mut self) {
        if self.bytes.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes.clear();
        self.ends.clear();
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
        self.align();
        let start = self.bytes.len();
        append(&mut self.bytes);
        self.ends.push((self.bytes.len(), channel));
        self.bytes.len() - start
    }

    pub fn iter(&self) -> impl Iterator<Item = (Channel, &[u8])> {
        let mut start = 0_usize;
        self.ends.iter().map(move |&(end, channel)| {
            (
                channel,
                &self.bytes[std::mem::replace(&mut start, end).next_multiple_of(ALIGNMENT)..end],
            )
        })
    }

    fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
    }
}
