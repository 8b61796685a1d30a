//! One connection's packet buffers, which the server's core and its transport share.
//!
//! The core writes packets straight into `outbound`, and the transport swaps that buffer for an empty
//! one. So a packet costs no allocation and no dynamic call, and a send takes one lock for each client.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::wire::MIN_DATAGRAM_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::wire::notices::Notice;
use crate::{Cause, Disconnect};

/// The most that a client's packets may hold while they wait for the server's next frame.
const MAX_INBOUND_BYTES: usize = 1 << 20;
const MAX_INBOUND_PACKETS: usize = 8192;

/// What the transport knows about the network path. The sender's budget comes from it.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub round_trip: Duration,
    /// The congestion window.
    pub window_bytes: usize,
    /// The largest datagram, now.
    pub datagram_bytes: usize,
    /// What the transport has been given and not sent.
    pub queued_datagram_bytes: usize,
    pub queued_reliable_bytes: usize,
}

impl Default for Path {
    fn default() -> Self {
        Self {
            round_trip: Duration::from_millis(100),
            window_bytes: 32 << 10,
            datagram_bytes: MIN_DATAGRAM_BYTES,
            queued_datagram_bytes: 0,
            queued_reliable_bytes: 0,
        }
    }
}

/// The contents of a [`Pipe`].
#[derive(Default)]
pub struct Ends {
    /// From the client, until the server's next frame.
    pub inbound: Frames,
    /// For the client, until the transport collects them.
    pub outbound: Frames,
    pub path: Path,
    /// How long its port had it before a server did.
    pub unrouted_for: Duration,
    /// Set by whichever side ends the connection first.
    pub closed: Option<Disconnect>,
}

impl Ends {
    /// Ends the connection, unless it has ended. What `outbound` holds is still sent.
    pub fn close(&mut self, reason: Disconnect) {
        self.closed.get_or_insert(reason);
    }

    /// Queues a notice for the client, unless the connection has ended.
    pub fn notify(&mut self, notice: &Notice) {
        if self.closed.is_none() {
            notice.write(&mut self.outbound);
        }
    }

    /// Queues a client's packet for the server.
    pub fn deliver(&mut self, channel: Channel, packet: &[u8]) {
        let (packets, bytes) = (self.inbound.len() + 1, self.inbound.bytes() + packet.len());
        if packets > MAX_INBOUND_PACKETS || bytes > MAX_INBOUND_BYTES {
            self.close(Disconnect::new(
                Cause::Overflow,
                format!("the client sent {packets} packets of {bytes} bytes within one frame"),
            ));
        } else if self.closed.is_none() {
            self.inbound.push(channel, packet);
        }
    }
}

/// The lock is held for work in memory only, never over a socket call.
pub type Pipe = Arc<Mutex<Ends>>;

/// New connections, on their way from a transport to the server.
pub type Arrivals = Arc<Mutex<Vec<Pipe>>>;
