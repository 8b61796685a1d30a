//! One client's messages, until a send has room for them.

use std::collections::VecDeque;

use crate::wire::messages::Queue;

/// An entity that a reliable message names.
struct Named {
    /// Where the message starts, counting all the reliable bytes that the client has had.
    start: u64,
    len: u32,
    index: u32,
}

#[derive(Default)]
pub struct Outbox {
    reliable: Queue,
    pub unreliable: Queue,
    /// In the order of their messages.
    named: VecDeque<Named>,
    /// The reliable bytes that have been taken.
    taken: u64,
}

impl Outbox {
    pub fn reliable_bytes(&self) -> usize {
        self.reliable.bytes()
    }

    /// Adds a message that names the entities with these indices.
    pub fn push_reliable(&mut self, message: &[u8], named: &[u32]) {
        let (start, len) = (self.taken + self.reliable.bytes() as u64, message.len() as u32);
        self.named.extend(named.iter().map(|&index| Named { start, len, index }));
        self.reliable.push(message);
    }

    /// The first entity that is named in what [`take_reliable`](Self::take_reliable) would take with this
    /// `limit`: the bytes before its message, and its index.
    pub fn next_named(&self, limit: usize) -> Option<(usize, u32)> {
        let &Named { start, len, index } = self.named.front()?;
        let before = (start - self.taken) as usize;
        (before == 0 || before + len as usize <= limit).then_some((before, index))
    }

    pub fn pop_named(&mut self) {
        self.named.pop_front();
    }

    /// Moves the oldest reliable messages to `out`: up to `limit` bytes, and at least one.
    pub fn take_reliable(&mut self, limit: usize, out: &mut Vec<u8>) {
        let before = out.len();
        self.reliable.take(limit, out);
        self.taken += (out.len() - before) as u64;
        while self.named.pop_front_if(|named| named.start < self.taken).is_some() {}
    }
}
