//! What one client holds, and what it has acknowledged.

use std::collections::VecDeque;

use crate::wire::frames::Channel;

/// Sequence numbers start close to their wrap, so that every connection crosses it early.
pub const FIRST_SEQUENCE: u32 = u32::MAX - 100;
/// A datagram that is unacknowledged for this many rounds, or this many datagrams, is forgotten.
const LOG_ROUNDS: u32 = 256;
const LOG_PACKETS: usize = 2048;
/// A slot's `sent` while its row is on the reliable channel, which needs no resending.
pub const STREAMING: u32 = u32::MAX;

/// A slot's flags. With none, the client has confirmed an entity that it does not own.
const OWNED: u8 = 1;
/// The client has not acknowledged that the slot was filled, or emptied.
const UNCONFIRMED: u8 = 2;
const EMPTY: u8 = 4;

/// A client's place for one entity. Times are rounds.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub index: u32,
    /// The client holds the entity as it was in this round or a later one. Until the slot is
    /// confirmed, it is when it was filled or emptied: earlier packets say nothing about it.
    pub acked: u32,
    /// 0 for never.
    pub sent: u32,
    flags: u8,
    /// What `credit` gains each time that the entity has to wait.
    pub weight: u8,
    pub credit: u8,
}

impl Slot {
    pub fn arriving(index: u32, round: u32) -> Self {
        Self { index, acked: round, sent: 0, flags: UNCONFIRMED, weight: 0, credit: 0 }
    }

    pub fn leave(&mut self, round: u32) {
        *self = Self { flags: EMPTY | UNCONFIRMED, ..Self::arriving(self.index, round) };
    }

    #[inline(always)]
    pub fn set_owned(&mut self, owned: bool) {
        self.flags = self.flags & !OWNED | u8::from(owned);
    }

    /// Whether shared rows can serve it.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.flags == 0
    }

    #[inline(always)]
    pub fn is_visible(&self) -> bool {
        self.flags & EMPTY == 0
    }

    pub fn is_owned(&self) -> bool {
        self.flags & OWNED != 0
    }

    pub fn is_confirmed(&self) -> bool {
        self.flags & UNCONFIRMED == 0
    }

    #[inline(always)]
    pub fn is_free(&self) -> bool {
        self.flags == EMPTY
    }

    #[inline(always)]
    fn acknowledge(&mut self, round: u32) {
        if round >= self.acked {
            (self.acked, self.flags) = (round, self.flags & !UNCONFIRMED);
        }
    }
}

/// A datagram that may yet be acknowledged.
struct Sent {
    round: u32,
    first: u32,
    span: u32,
    /// Where its mask is in the log's words, counting those that were dropped.
    start: usize,
    words: usize,
    acked: bool,
}

pub struct View {
    pub slots: Vec<Slot>,
    pub visible: u32,
    pub surveyed: u32,
    /// Where the next sweep starts.
    pub cursor: usize,
    /// The credit that an entity needs to be sent. It rises while bytes are short.
    pub toll: u8,
    log: VecDeque<Sent>,
    /// A bit for each slot that the logged datagrams carried.
    masks: VecDeque<u64>,
    dropped_words: usize,
    /// The sequence numbers of the next datagram and the next reliable packet.
    pub datagrams: u32,
    pub reliables: u32,
    /// The sequence number, slot and round of each row on the reliable channel.
    pub streamed: VecDeque<(u32, u32, u32)>,
}

impl View {
    pub fn new() -> Self {
        Self {
            slots: Vec::new(),
            visible: 0,
            surveyed: 0,
            cursor: 0,
            toll: 0,
            log: VecDeque::new(),
            masks: VecDeque::new(),
            dropped_words: 0,
            datagrams: FIRST_SEQUENCE,
            reliables: FIRST_SEQUENCE,
            streamed: VecDeque::new(),
        }
    }

    /// Notes the next datagram, and returns its sequence number.
    pub fn log(&mut self, round: u32, first: u32, mask: &[u64]) -> u32 {
        let full = self.log.len() >= LOG_PACKETS;
        let mut forced = usize::from(full);
        while let Some(old) =
            self.log.pop_front_if(|old| old.acked || forced > 0 || round - old.round > LOG_ROUNDS)
        {
            self.masks.drain(..old.words);
            self.dropped_words = self.dropped_words.wrapping_add(old.words);
            forced = 0;
        }
        let (start, span) = (self.dropped_words.wrapping_add(self.masks.len()), self.slots.len());
        let words = mask.len();
        self.log.push_back(Sent { round, first, span: span as u32, start, words, acked: false });
        self.masks.extend(mask);
        let sequence = self.datagrams;
        self.datagrams = sequence.wrapping_add(1);
        sequence
    }

    /// Takes in that the client has applied `count` packets from `first` on.
    pub fn acknowledge(&mut self, channel: Channel, first: u32, count: u32) {
        if channel == Channel::Reliable {
            let covered = |row: &mut (u32, u32, u32)| row.0.wrapping_sub(first) < count;
            while let Some((_, slot, round)) = self.streamed.pop_front_if(covered) {
                if let Some(slot) = self.slots.get_mut(slot as usize) {
                    slot.acknowledge(round);
                    slot.sent = if slot.sent == STREAMING { round } else { slot.sent };
                }
            }
            return;
        }
        let len = self.log.len() as i64;
        let start = len + i64::from(first.wrapping_sub(self.datagrams) as i32);
        let range = start.clamp(0, len) as usize..(start + i64::from(count)).clamp(0, len) as usize;
        for sent in self.log.range_mut(range).filter(|sent| !sent.acked) {
            sent.acked = true;
            let start = sent.start.wrapping_sub(self.dropped_words);
            let (round, span, slots) = (sent.round, sent.span as usize, &mut self.slots[..]);
            for (at, &(mut word)) in self.masks.range(start..start + sent.words).enumerate() {
                let base = sent.first as usize + at * 64;
                // Where everything moves, the rows are one run of slots.
                if word & word.wrapping_add(1) == 0
                    && let Some(run) = slots.get_mut(base..base + word.count_ones() as usize)
                    && base + run.len() <= span
                {
                    run.iter_mut().for_each(|slot| slot.acknowledge(round));
                    continue;
                }
                while word != 0 {
                    let slot = base + word.trailing_zeros() as usize;
                    word &= word - 1;
                    if let Some(slot) = slots.get_mut(slot.checked_sub(span).unwrap_or(slot)) {
                        slot.acknowledge(round);
                    }
                }
            }
        }
    }
}
