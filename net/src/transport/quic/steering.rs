//! Keeps each connection on its socket thread when its address changes.
//!
//! Linux shares packets among a port's sockets by their sender's address, so a client whose NAT gives
//! it a new port would reach a thread that does not know it. Instead, each thread puts its number in
//! the first byte of its connection ids, and the system picks the socket by that.

use std::time::Duration;

use quinn_proto::{ConnectionId, ConnectionIdGenerator, InvalidCid, RandomConnectionIdGenerator};

const RANDOM_BYTES: usize = 5;
const CHECK_BYTES: usize = 2;

/// A thread's number, random bytes, and a checksum. That has no key, so a server knows the ids of its
/// earlier runs and resets them, while stray packets get no answer.
pub struct SteeringIds {
    thread: u8,
    threads: usize,
    random: RandomConnectionIdGenerator,
}

impl SteeringIds {
    pub fn new(thread: u8, threads: usize) -> Self {
        Self { thread, threads, random: RandomConnectionIdGenerator::new(RANDOM_BYTES) }
    }
}

fn checksum(bytes: &[u8]) -> [u8; CHECK_BYTES] {
    let mix = |sum: u16, &byte: &u8| (sum ^ u16::from(byte)).wrapping_mul(0x9e37).rotate_left(5);
    bytes.iter().fold(0x4865, mix).to_le_bytes()
}

impl ConnectionIdGenerator for SteeringIds {
    fn generate_cid(&mut self) -> ConnectionId {
        let start = [&[self.thread][..], &self.random.generate_cid()[..]].concat();
        ConnectionId::new(&[&start[..], &checksum(&start)].concat())
    }

    fn validate(&self, id: &ConnectionId) -> Result<(), InvalidCid> {
        let (start, &check) = id.split_last_chunk().ok_or(InvalidCid)?;
        // Another thread's id may be in use there. One of a thread that this run lacks is not.
        let is_ours = |&thread: &u8| thread == self.thread || usize::from(thread) >= self.threads;
        (start.first().is_some_and(is_ours) && check == checksum(start))
            .then_some(())
            .ok_or(InvalidCid)
    }

    fn cid_len(&self) -> usize {
        1 + RANDOM_BYTES + CHECK_BYTES
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}
