//! One of a hub's connections: packets between QUIC and the core at this end.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use quinn_proto::{Connection, ConnectionError, Dir, Event, StreamId, VarInt};

use super::framing::{Joiner, KEPT_BYTES, prefix};
use super::pacer::Pacer;
use super::pool::Pool;
use super::settings;
use crate::Disconnect;
use crate::transport::pipe::Path;
use crate::wire::MIN_DATAGRAM_BYTES;
use crate::wire::frames::{Channel, Frames};

/// Left free in a datagram, so that QUIC's acknowledgement does not need a packet of its own.
const ACK_ROOM_BYTES: usize = 32;
/// With this much room left in a packet, QUIC would have added any stream data or control frame.
const SPARE_BYTES: usize = 64;
/// QUIC does not say whether a stream has more to send, so it is taken to for this long after a write
/// that one packet does not hold.
const STREAMING_TIME: Duration = Duration::from_secs(1);

/// The core at one end of a connection.
pub trait Party: Sized {
    /// The largest reliable packet that it accepts.
    const MAX_PACKET_BYTES: usize;

    /// The handshake is done.
    fn opened(&mut self) {}
    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect>;
    /// Fills the empty `out` with what it has to send. An error ends the connection.
    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect>;
    fn closed(&mut self, reason: Disconnect);
}

pub struct Wire {
    pub quic: Connection,
    /// The party's index, until the connection ends.
    pub party: Option<usize>,
    pub established: bool,
    pub eager: bool,
    /// Whether a packet has come since the last visit.
    pub heard: bool,
    /// While the link is found to be limited.
    pub pacer: Option<Pacer>,
    reading: Option<StreamId>,
    writing: Option<StreamId>,
    joiner: Joiner,
    unwritten: VecDeque<u8>,
    streams_until: Option<Instant>,
    /// The room that QUIC reports with no datagram waiting, which is less than its buffer's size.
    datagram_room: usize,
}

/// Where the parties are, and who is let in.
pub trait Host {
    type Party: Party;

    fn party(&mut self, index: usize) -> &mut Self::Party;

    /// Makes a party for a newcomer, if there is room beside `connections` others.
    fn admit(&mut self, _connections: usize) -> Option<usize> {
        None
    }

    /// The party's connection has ended.
    fn release(&mut self, _index: usize) {}
}

impl Wire {
    pub fn new(mut quic: Connection, party: usize) -> Self {
        let (reading, writing, joiner, unwritten, streams_until) = Default::default();
        let datagram_room = quic.datagrams().send_buffer_space();
        let (party, established, eager, heard) = (Some(party), false, true, true);
        Self {
            quic,
            party,
            established,
            eager,
            heard,
            pacer: None,
            reading,
            writing,
            joiner,
            unwritten,
            streams_until,
            datagram_room,
        }
    }

    /// Whether it has something to send that should not wait for the next tick.
    pub fn is_busy(&mut self, now: Instant) -> bool {
        self.party.is_some()
            && (!self.established
                || !self.unwritten.is_empty()
                || self.streams_until.is_some_and(|until| now < until)
                || self.queued_datagram_bytes() > 0
                || self.quic.has_pending_retransmits()
                || self.is_held(now))
    }

    /// Whether its next packet must wait for the pacer.
    pub fn is_held(&self, now: Instant) -> bool {
        self.pacer.as_ref().is_some_and(|pacer| !pacer.is_due(now))
    }

    pub fn is_answered(&self) -> bool {
        self.established || self.quic.stats().udp_rx.datagrams > 0
    }

    /// Whether a packet of this size has taken all that there was to send, as it had room for more. QUIC
    /// keeps a few kinds of packet small, such as probes: what is left then waits for the next visit.
    pub fn is_spent_by(&mut self, packet_bytes: usize) -> bool {
        self.party.is_some()
            && self.established
            && packet_bytes + SPARE_BYTES <= self.quic.current_mtu().into()
            && self.queued_datagram_bytes() == 0
    }

    fn queued_datagram_bytes(&mut self) -> usize {
        self.datagram_room.saturating_sub(self.quic.datagrams().send_buffer_space())
    }

    /// What a party may send, if it sends once in each `interval`.
    pub fn path(&mut self, now: Instant, interval: Duration) -> Path {
        let metrics = self.quic.congestion_state().metrics();
        let mut path = Path {
            round_trip: self.quic.rtt(),
            window_bytes: metrics.congestion_window as usize,
            datagram_bytes: self
                .quic
                .datagrams()
                .max_size()
                .unwrap_or(0)
                .saturating_sub(ACK_ROOM_BYTES),
            queued_datagram_bytes: self.queued_datagram_bytes(),
            queued_reliable_bytes: self.unwritten.len(),
        };
        match metrics.pacing_rate {
            Some(bits) => {
                Pacer::follow(&mut self.pacer, bits as f64 / 8.0, (now, interval), &mut path)
            }
            None => self.pacer = None,
        }
        path
    }

    /// Hands what has arrived to the party.
    pub fn read(&mut self, now: Instant, host: &mut impl Host) {
        while let (Some(event), Some(party)) = (self.quic.poll(), self.party) {
            match event {
                Event::Connected => {
                    self.established = true;
                    host.party(party).opened();
                }
                Event::ConnectionLost { reason } => {
                    let (address, is_answered) = (self.quic.remote_address(), self.is_answered());
                    let reason = match reason {
                        ConnectionError::TimedOut if !self.established => {
                            settings::no_handshake(address, is_answered)
                        }
                        reason => settings::explain(reason, address),
                    };
                    self.close(now, host, reason);
                }
                Event::Stream(_) => {
                    let read = self.read_stream(host.party(party));
                    read.unwrap_or_else(|reason| self.close(now, host, reason));
                }
                _ => {}
            }
        }
        while let (Some(datagram), Some(party)) = (self.quic.datagrams().recv(), self.party) {
            let delivered = host.party(party).deliver(Channel::Datagram, &datagram);
            delivered.unwrap_or_else(|reason| self.close(now, host, reason));
        }
    }

    fn read_stream<P: Party>(&mut self, party: &mut P) -> Result<(), Disconnect> {
        self.reading = self.reading.or_else(|| self.quic.streams().accept(Dir::Uni));
        let Some(id) = self.reading else { return Ok(()) };
        let mut stream = self.quic.recv_stream(id);
        let Ok(mut chunks) = stream.read(true) else { return Ok(()) };
        while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
            let deliver = |packet: &[u8]| party.deliver(Channel::Reliable, packet);
            self.joiner.push(&chunk.bytes, P::MAX_PACKET_BYTES, deliver)?;
        }
        Ok(())
    }

    pub fn write(&mut self, frames: &Frames, pool: &mut Pool) {
        for (channel, packet) in frames.iter() {
            match channel {
                // One that the path has become too small for is lost, like any other.
                Channel::Datagram => {
                    drop(self.quic.datagrams().send(pool.copy(packet).freeze(), true))
                }
                Channel::Reliable => {
                    self.unwritten.extend(prefix(packet));
                    self.unwritten.extend(packet);
                }
            }
        }
    }

    pub fn write_stream(&mut self, now: Instant) {
        if self.unwritten.len() > MIN_DATAGRAM_BYTES {
            self.streams_until = Some(now + STREAMING_TIME);
        }
        while !self.unwritten.is_empty() {
            self.writing = self.writing.or_else(|| self.quic.streams().open(Dir::Uni));
            let (oldest, _) = self.unwritten.as_slices();
            match self.writing.map(|id| self.quic.send_stream(id).write(oldest)) {
                Some(Ok(written @ 1..)) => {
                    self.unwritten.drain(..written);
                    self.pacer.iter_mut().for_each(|pacer| pacer.on_streamed(written));
                }
                _ => return,
            }
        }
        self.unwritten.shrink_to(KEPT_BYTES);
    }

    pub fn close(&mut self, now: Instant, host: &mut impl Host, reason: Disconnect) {
        if let Some(party) = self.party.take() {
            self.quic.close(now, VarInt::from(reason.cause() as u8), reason.to_string().into());
            super::congestion::lift(self.quic.congestion_state());
            (self.unwritten, self.joiner, self.pacer) = Default::default();
            host.party(party).closed(reason);
            host.release(party);
        }
    }
}
