//! What a client has been sent, and what is still due to it.

use smallvec::SmallVec;

use super::messages::Postbox;
use super::rim::Rim;
use super::view::View;
use crate::wire::frames::Channel;

/// Acknowledgements wait for the send, which has the client's slots in cache, unless this many do.
const MAX_WAITING_ACKS: usize = 256;

pub struct Recipient {
    acks: SmallVec<[(Channel, u32, u32); 4]>,
    pub resubscribed: bool,
    pub view: View,
    pub rim: Rim,
    pub postbox: Postbox,
}

impl Recipient {
    pub fn new() -> Self {
        let (acks, rim, postbox) = Default::default();
        Self { acks, resubscribed: true, view: View::new(), rim, postbox }
    }

    /// Notes that the client has `count` snapshots of `channel`, from the sequence number `first` on.
    pub fn acknowledge(&mut self, channel: Channel, first: u32, count: u32) {
        self.acks.push((channel, first, count));
        if self.acks.len() > MAX_WAITING_ACKS {
            self.take_acks();
        }
    }

    pub fn take_acks(&mut self) {
        for (channel, first, count) in self.acks.drain(..) {
            self.view.acknowledge(channel, first, count);
        }
    }
}
