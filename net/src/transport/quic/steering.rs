//! Keeps each connection on its socket thread when its address changes.
//!
//! Linux shares packets among a port's sockets by their sender's address, so a client whose NAT gives
//! it a new port would reach a thread that does not know it. Instead, each thread puts its number in
//! the first byte of its connection ids, and the system picks the socket by that.

use std::time::Duration;

use quinn_proto::{ConnectionId, ConnectionIdGenerator, HashedConnectionIdGenerator, InvalidCid};

/// A thread's number, and then one of QUIC's usual ids.
pub struct SteeringIds(u8, HashedConnectionIdGenerator);

impl SteeringIds {
    pub fn new(thread: u8) -> Self {
        Self(thread, HashedConnectionIdGenerator::new())
    }
}

impl ConnectionIdGenerator for SteeringIds {
    fn generate_cid(&mut self) -> ConnectionId {
        ConnectionId::new(&[&[self.0][..], &self.1.generate_cid()[..]].concat())
    }

    fn validate(&self, id: &ConnectionId) -> Result<(), InvalidCid> {
        self.1.validate(&ConnectionId::new(id.strip_prefix(&[self.0]).ok_or(InvalidCid)?))
    }

    fn cid_len(&self) -> usize {
        1 + self.1.cid_len()
    }

    fn cid_lifetime(&self) -> Option<Duration> {
        None
    }
}
