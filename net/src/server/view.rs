//! What one client holds, and what it has acknowledged.

use std::collections::VecDeque;

use fearless_simd::{Level, dispatch, prelude::*, u32x16};
use smallvec::SmallVec;

use super::block::{Block, FEW_INDICES, LANES, STREAMING, lanes, look_up};
use crate::prefetch::Span;
use crate::wire::FIRST_SEQUENCE;
use crate::wire::frames::Channel;

/// A datagram that is unacknowledged for this many rounds, or this many datagrams, is forgotten.
const LOG_ROUNDS: u32 = 256;
const LOG_PACKETS: usize = 2048;
/// A datagram counts as lost once one that left more than this many rounds later is acknowledged.
const REORDER_ROUNDS: u32 = 1;

/// A client's place for one entity.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    block: &'a Block,
    lane: usize,
}

impl Slot<'_> {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.block.index[self.lane] as usize
    }

    pub fn is_visible(self) -> bool {
        self.block.visible >> self.lane & 1 == 1
    }

    pub fn is_owned(self) -> bool {
        self.block.owned >> self.lane & 1 == 1
    }

    pub fn was_emptied_in(self, round: u32) -> bool {
        !self.is_visible() && self.block.acked[self.lane] == round
    }
}

/// A datagram that may yet be acknowledged.
struct Sent {
    round: u32,
    /// The slot from which its rows count.
    first: u32,
    /// Its entries in the log's `carried`, counting those that were dropped. They wrap.
    start: u32,
    end: u32,
    acked: bool,
}

pub struct View {
    pub blocks: Vec<Block>,
    /// Every slot from here on is free.
    pub span: usize,
    pub visible: u32,
    pub surveyed: u32,
    /// The latest round of which the client has acknowledged a datagram.
    pub acked: u32,
    /// Where the next sweep starts.
    pub cursor: usize,
    /// Whether the last one got anywhere.
    pub has_advanced: bool,
    /// The numbers of the blocks with an entity that the client owns.
    pub owning: SmallVec<[u32; 4]>,
    /// The index of the first such entity, whose row is made for this client alone.
    pub first_owned: Option<u32>,
    /// The credit that an entity needs to be sent. It rises while bytes are short.
    pub toll: u8,
    log: VecDeque<Sent>,
    /// The slots that the logged datagrams carried, each a block's number and a set of its lanes.
    carried: VecDeque<(u32, u64)>,
    dropped: u32,
    /// The sequence number of the first datagram that has not been looked at for loss.
    unjudged: u32,
    /// The sequence numbers of the next datagram and the next reliable packet.
    pub datagrams: u32,
    pub reliables: u32,
    /// The sequence number, slot and round of each row on the reliable channel.
    pub streamed: VecDeque<(u32, u32, u32)>,
}

impl View {
    pub fn new() -> Self {
        Self {
            blocks: Vec::new(),
            span: 0,
            visible: 0,
            surveyed: 0,
            acked: 0,
            cursor: 0,
            has_advanced: true,
            owning: SmallVec::new(),
            first_owned: None,
            toll: 0,
            log: VecDeque::new(),
            carried: VecDeque::new(),
            dropped: 0,
            unjudged: FIRST_SEQUENCE,
            datagrams: FIRST_SEQUENCE,
            reliables: FIRST_SEQUENCE,
            streamed: VecDeque::new(),
        }
    }

    /// The block's number and the lane of the slot that an entity has taken.
    #[inline(always)]
    pub fn slot_of(&self, simd: impl Simd, index: u32) -> Option<(usize, usize)> {
        for (number, block) in self.blocks.iter().enumerate() {
            let found = block.slots_of(simd, index);
            if found != 0 {
                return Some((number, found.trailing_zeros() as usize));
            }
        }
        None
    }

    /// Drops the free blocks at the end, and finds the span.
    pub fn trim(&mut self) {
        while self.blocks.pop_if(|block| block.taken() == 0).is_some() {}
        let unused = self.blocks.last().map_or(0, |last| last.taken().leading_zeros() as usize);
        self.span = self.blocks.len() * LANES - unused;
    }

    /// The slots that hold an entity, or whose emptying the client has not acknowledged.
    pub fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.blocks
            .iter()
            .flat_map(|block| lanes(block.taken()).map(move |lane| Slot { block, lane }))
    }

    /// Calls `each` with those of the [`slots`](Self::slots) whose entity is among `indices`. Just those
    /// have `round` in `rounds`, which is by index.
    pub fn find_stamped(
        &self,
        indices: &[u32],
        (rounds, round): (&[u32], u32),
        mut each: impl FnMut(Slot),
    ) {
        dispatch!(Level::new(), simd => for block in &self.blocks {
            let mut found = 0;
            if indices.len() <= FEW_INDICES {
                for &index in indices {
                    found |= block.slots_of(simd, index);
                }
            } else {
                for at in [0, 16, 32, 48] {
                    let stamps = u32x16::from_fn(simd, look_up(simd, rounds, &block.index[at..]));
                    found |= stamps.simd_eq(round).to_bitmask() << at;
                }
            }
            lanes(found & block.taken()).for_each(|lane| each(Slot { block, lane }));
        });
    }

    /// Lists the oldest of the log, which the next acknowledgements are about.
    pub fn fetch_log(&self) {
        Span::of_range(self.log.as_slices().0, 0..64).want();
        Span::of_range(self.carried.as_slices().0, 0..128).want();
    }

    /// Lists the blocks, from the one where the next sweep starts.
    pub fn fetch_blocks(&self) {
        let (before, after) = self.blocks.split_at(self.blocks.len().min(self.cursor / LANES));
        [after, before].into_iter().for_each(|blocks| Span::of(blocks).want());
    }

    /// Notes the next datagram and the slots that it carries, and returns its sequence number.
    pub fn log(&mut self, round: u32, first: usize, carried: &[(u32, u64)]) -> u32 {
        let is_done = |old: &&Sent| old.acked || round - old.round > LOG_ROUNDS;
        let done = self.log.iter().take_while(is_done).count();
        let done = done.max(usize::from(self.log.len() >= LOG_PACKETS));
        if let Some(last) = done.checked_sub(1).map(|last| self.log[last].end) {
            self.carried.drain(..last.wrapping_sub(self.dropped) as usize);
            self.log.drain(..done);
            self.dropped = last;
        }
        let start = self.dropped.wrapping_add(self.carried.len() as u32);
        let end = start.wrapping_add(carried.len() as u32);
        self.log.push_back(Sent { round, first: first as u32, start, end, acked: false });
        carried.iter().for_each(|&entry| self.carried.push_back(entry));
        let sequence = self.datagrams;
        self.datagrams = sequence.wrapping_add(1);
        sequence
    }

    /// The first slot of the next lost datagram whose rows have not been sent again.
    pub fn next_lost(&mut self) -> Option<usize> {
        let unjudged = self.log.len().min(self.datagrams.wrapping_sub(self.unjudged) as usize);
        self.unjudged = self.datagrams.wrapping_sub(unjudged as u32);
        for sent in self.log.range(self.log.len() - unjudged..) {
            if sent.round + REORDER_ROUNDS >= self.acked {
                break;
            }
            self.unjudged = self.unjudged.wrapping_add(1);
            if !sent.acked && sent.start != sent.end {
                let (number, set) = self.carried[sent.end.wrapping_sub(self.dropped) as usize - 1];
                let block = self.blocks.get(number as usize);
                if block.is_some_and(|block| block.sent[set.ilog2() as usize] == sent.round) {
                    return Some(sent.first as usize);
                }
            }
        }
        None
    }

    /// Takes in that the client has applied `count` packets from `first` on.
    pub fn acknowledge(&mut self, channel: Channel, first: u32, count: u32) {
        dispatch!(Level::new(), simd => match channel {
            Channel::Reliable => self.acknowledge_stream(simd, first, count),
            Channel::Datagram => self.acknowledge_datagrams(simd, first, count),
        });
    }

    #[inline(always)]
    fn acknowledge_stream(&mut self, simd: impl Simd, first: u32, count: u32) {
        let covered = |row: &mut (u32, u32, u32)| row.0.wrapping_sub(first) < count;
        while let Some((_, slot, round)) = self.streamed.pop_front_if(covered) {
            let lane = slot as usize % LANES;
            if let Some(block) = self.blocks.get_mut(slot as usize / LANES) {
                block.acknowledge(simd, 1 << lane, round);
                if block.sent[lane] == STREAMING {
                    block.sent[lane] = round;
                }
            }
        }
    }

    #[inline(always)]
    fn acknowledge_datagrams(&mut self, simd: impl Simd, first: u32, count: u32) {
        let len = self.log.len() as i64;
        let start = len + i64::from(first.wrapping_sub(self.datagrams) as i32);
        for at in start.clamp(0, len)..(start + i64::from(count)).clamp(0, len) {
            let sent = &mut self.log[at as usize];
            if std::mem::replace(&mut sent.acked, true) {
                continue;
            }
            self.acked = self.acked.max(sent.round);
            for entry in sent.start.wrapping_sub(self.dropped)..sent.end.wrapping_sub(self.dropped)
            {
                let (number, set) = self.carried[entry as usize];
                if let Some(block) = self.blocks.get_mut(number as usize) {
                    block.acknowledge(simd, set, sent.round);
                }
            }
        }
    }
}
