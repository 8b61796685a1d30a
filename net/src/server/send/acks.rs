//! The log of what each packet carried, which turns an acknowledged packet into new baselines.
//!
//! A lost packet is never sent again as it was. Its slots keep their old baselines, so they stay due, and
//! a later round sends their newest values.

use std::collections::VecDeque;

use fearless_simd::{Level, dispatch, prelude::*};
use smallvec::SmallVec;

use crate::server::view::{LANES, SENT_RELIABLY, View};
use crate::wire::FIRST_SEQUENCE;
use crate::wire::frames::Channel;

/// A datagram that is unacknowledged for this many rounds, or this many datagrams, is forgotten.
const LOG_ROUNDS: u32 = 256;
const LOG_DATAGRAMS: usize = 2048;
/// A datagram counts as lost once one that left more than this many rounds later is acknowledged.
const REORDER_ROUNDS: u32 = 1;
/// The most rows that are unacknowledged on the reliable channel.
const MAX_RELIABLE_ROWS: usize = 1024;
/// Acknowledgements wait for the send, which has the client's slots in cache, unless this many do.
const MAX_QUEUED_ACKS: usize = 256;

/// A channel, and the first sequence number and the length of a run of its packets.
type Ack = (Channel, u32, u32);
/// A block's number, and a set of its slots.
pub type Slots = (u32, u64);

/// A datagram that may yet be acknowledged.
pub struct Datagram {
    round: u32,
    /// The slot from which its rows count.
    first: u32,
    /// Its entries in the log's `carried`, counting those that have been dropped. They wrap.
    start: u32,
    end: u32,
    is_acked: bool,
}

struct ReliableRow {
    sequence: u32,
    slot: u32,
    round: u32,
}

pub struct SentLog {
    /// The latest round of which the client has acknowledged a datagram.
    pub acked_round: u32,
    queued: SmallVec<[Ack; 4]>,
    /// Oldest first. The last has the sequence number before `next_datagram`.
    pub datagrams: VecDeque<Datagram>,
    /// The slots that they carried.
    pub carried: VecDeque<Slots>,
    /// How many entries have been dropped from the front of `carried`.
    dropped: u32,
    next_datagram: u32,
    /// The sequence number of the first datagram that has not been checked for loss.
    unchecked: u32,
    next_reliable: u32,
    reliable_rows: VecDeque<ReliableRow>,
}

impl Default for SentLog {
    fn default() -> Self {
        Self {
            acked_round: 0,
            queued: SmallVec::new(),
            datagrams: VecDeque::new(),
            carried: VecDeque::new(),
            dropped: 0,
            next_datagram: FIRST_SEQUENCE,
            unchecked: FIRST_SEQUENCE,
            next_reliable: FIRST_SEQUENCE,
            reliable_rows: VecDeque::new(),
        }
    }
}

impl SentLog {
    /// Logs a datagram and the slots that it carries, and returns its sequence number.
    pub fn note_datagram(&mut self, round: u32, first: usize, carried: &[Slots]) -> u32 {
        self.drop_finished(round);
        let start = self.dropped.wrapping_add(self.carried.len() as u32);
        let end = start.wrapping_add(carried.len() as u32);
        self.datagrams.push_back(Datagram {
            round,
            first: first as u32,
            start,
            end,
            is_acked: false,
        });
        carried.iter().for_each(|&slots| self.carried.push_back(slots));
        next(&mut self.next_datagram)
    }

    fn drop_finished(&mut self, round: u32) {
        let is_finished = |old: &&Datagram| old.is_acked || round - old.round > LOG_ROUNDS;
        let count = self.datagrams.iter().take_while(is_finished).count();
        let count = count.max(usize::from(self.datagrams.len() >= LOG_DATAGRAMS));
        if let Some(end) = count.checked_sub(1).map(|last| self.datagrams[last].end) {
            self.carried.drain(..end.wrapping_sub(self.dropped) as usize);
            self.datagrams.drain(..count);
            self.dropped = end;
        }
    }

    /// Logs that the next reliable packet carries a slot's row, unless too many are on their way.
    pub fn note_reliable_row(&mut self, slot: usize, round: u32) -> bool {
        let has_room = self.reliable_rows.len() < MAX_RELIABLE_ROWS;
        let row = ReliableRow { sequence: self.next_reliable, slot: slot as u32, round };
        self.reliable_rows.extend(has_room.then_some(row));
        has_room
    }

    /// Returns the sequence number of a reliable packet.
    pub fn note_reliable(&mut self) -> u32 {
        next(&mut self.next_reliable)
    }

    /// The first slot of the next lost datagram whose rows have not been sent again since.
    pub fn next_lost(&mut self, view: &View) -> Option<usize> {
        let len = self.datagrams.len();
        let count = len.min(self.next_datagram.wrapping_sub(self.unchecked) as usize);
        self.unchecked = self.next_datagram.wrapping_sub(count as u32);
        for sent in self.datagrams.range(len - count..) {
            if sent.round + REORDER_ROUNDS >= self.acked_round {
                break;
            }
            next(&mut self.unchecked);
            if !sent.is_acked && sent.start != sent.end {
                // Its last slot stands for them all.
                let (number, set) = self.carried[sent.end.wrapping_sub(self.dropped) as usize - 1];
                let block = view.blocks.get(number as usize);
                if block.is_some_and(|block| block.sent[set.ilog2() as usize] == sent.round) {
                    return Some(sent.first as usize);
                }
            }
        }
        None
    }

    pub fn queue_ack(&mut self, view: &mut View, ack: Ack) {
        self.queued.push(ack);
        if self.queued.len() > MAX_QUEUED_ACKS {
            self.apply_acks(view);
        }
    }

    pub fn apply_acks(&mut self, view: &mut View) {
        dispatch!(Level::new(), simd => for at in 0..self.queued.len() {
            match self.queued[at] {
                (Channel::Reliable, first, count) => self.ack_reliable(simd, view, first, count),
                (Channel::Datagram, first, count) => self.ack_datagrams(simd, view, first, count),
            }
        });
        self.queued.clear();
    }

    #[inline(always)]
    fn ack_reliable(&mut self, simd: impl Simd, view: &mut View, first: u32, count: u32) {
        let is_covered = |row: &mut ReliableRow| row.sequence.wrapping_sub(first) < count;
        while let Some(ReliableRow { slot, round, .. }) =
            self.reliable_rows.pop_front_if(is_covered)
        {
            let lane = slot as usize % LANES;
            if let Some(block) = view.blocks.get_mut(slot as usize / LANES) {
                block.acknowledge(simd, 1 << lane, round);
                if block.sent[lane] == SENT_RELIABLY {
                    block.sent[lane] = round;
                }
            }
        }
    }

    /// The numbers come from the client, so only those in the log count.
    #[inline(always)]
    fn ack_datagrams(&mut self, simd: impl Simd, view: &mut View, first: u32, count: u32) {
        let len = self.datagrams.len() as i64;
        let start = len + i64::from(first.wrapping_sub(self.next_datagram) as i32);
        for at in start.clamp(0, len)..(start + i64::from(count)).clamp(0, len) {
            let sent = &mut self.datagrams[at as usize];
            if std::mem::replace(&mut sent.is_acked, true) {
                continue;
            }
            self.acked_round = self.acked_round.max(sent.round);
            for entry in sent.start.wrapping_sub(self.dropped)..sent.end.wrapping_sub(self.dropped)
            {
                let (number, set) = self.carried[entry as usize];
                if let Some(block) = view.blocks.get_mut(number as usize) {
                    block.acknowledge(simd, set, sent.round);
                }
            }
        }
    }
}

/// Returns a sequence number, and moves it on.
fn next(sequence: &mut u32) -> u32 {
    std::mem::replace(sequence, sequence.wrapping_add(1))
}
