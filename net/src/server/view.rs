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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Seen,
    Owned,
    /// It is free once the client acknowledges that it is empty.
    Leaving,
    Free,
}

/// A client's place for one entity. Times are rounds, and 0 is never.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub index: u32,
    /// The client holds the entity as it was in this round or a later one.
    pub acked: u32,
    pub sent: u32,
    /// When it last filled or began to leave. Earlier packets say nothing about it.
    pub since: u32,
    pub state: State,
    /// What `credit` gains each time that the entity has to wait.
    pub weight: u8,
    pub credit: u8,
}

impl Slot {
    pub fn new(index: u32, state: State, round: u32) -> Self {
        Self { index, acked: 0, sent: 0, since: round, state, weight: u8::MAX, credit: 0 }
    }

    #[inline(always)]
    pub fn is_visible(&self) -> bool {
        matches!(self.state, State::Seen | State::Owned)
    }

    #[inline(always)]
    fn acknowledge(&mut self, round: u32) {
        if round >= self.since {
            self.acked = self.acked.max(round);
            if self.state == State::Leaving {
                self.state = State::Free;
            }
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
                if let Some(slot) = self.slots.get_mut(slot as usize).filter(|s| round >= s.since) {
                    slot.acknowledge(round);
                    slot.sent = round;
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
            for (at, &(mut word)) in self.masks.range(start..start + sent.words).enumerate() {
                let base = sent.first as usize + at * 64;
                while word != 0 {
                    let slot = base + word.trailing_zeros() as usize;
                    let slot = slot.checked_sub(sent.span as usize).unwrap_or(slot);
                    word &= word - 1;
                    if let Some(slot) = self.slots.get_mut(slot) {
                        slot.acknowledge(sent.round);
                    }
                }
            }
        }
    }
}
