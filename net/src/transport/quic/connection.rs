//! One of a driver's connections, which moves packets between quinn-proto and a handler.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use quinn_proto::{ConnectionError, Dir, Event, ReadError, StreamId, VarInt};

use super::framing::{Joiner, KEPT_BYTES, prefix};
use super::pacer::Pacer;
use super::pool::Pool;
use super::reset::Prober;
use super::settings;
use crate::transport::pipe::Path;
use crate::transport::{CLOSE_TIMEOUT, Handler};
use crate::wire::frames::{Channel, Frames};
use crate::wire::{MAX_CLIENT_PACKET_BYTES, MAX_PACKET_BYTES, MIN_DATAGRAM_BYTES};
use crate::{Cause, Disconnect};

/// Left free in a datagram, so that QUIC's acknowledgement does not need a packet of its own.
const ACK_ROOM_BYTES: usize = 32;
/// With this much room left in a packet, QUIC would have added any stream data or control frame.
const SPARE_BYTES: usize = 64;
/// QUIC does not say whether a stream has more to send, so it is taken to for this long after a write
/// that one packet does not hold.
const STREAMING_TIME: Duration = Duration::from_secs(1);

/// The handlers of a driver's connections, by index.
pub trait Handlers {
    type Handler: Handler;

    fn get(&mut self, index: usize) -> &mut Self::Handler;

    /// Makes a handler for an incoming connection, if there is room beside `connections` others.
    fn admit(&mut self, _connections: usize) -> Option<usize> {
        None
    }

    /// The admitted handler's connection has this handle.
    fn accepted(&mut self, _index: usize, _handle: usize) {}

    /// The handler has been given all that a datagram held.
    fn received(&mut self, _index: usize) {}

    /// The handler's connection has ended, so its index is free.
    fn release(&mut self, _index: usize) {}
}

/// Those of clients, which accept no connection.
impl<H: Handler> Handlers for Vec<H> {
    type Handler = H;

    fn get(&mut self, index: usize) -> &mut H {
        &mut self[index]
    }
}

pub struct Connection {
    pub quic: quinn_proto::Connection,
    /// The index of its handler, until the connection ends.
    pub handler: Option<usize>,
    pub established: bool,
    /// Whether it is in the driver's list of active connections.
    pub active: bool,
    /// Whether a packet has arrived since it was last polled.
    pub has_received: bool,
    /// While the link is found to be limited.
    pub pacer: Option<Pacer>,
    /// On a client.
    pub prober: Option<Box<Prober>>,
    reading: Option<StreamId>,
    writing: Option<StreamId>,
    joiner: Joiner,
    /// Stream bytes that QUIC has had no room for.
    unwritten: VecDeque<u8>,
    streams_until: Option<Instant>,
    /// The room that QUIC reports with no datagram waiting, which is less than its buffer's size.
    datagram_room: usize,
    /// While the last of its stream is on its way: when to give up, and the reason to send after it.
    closing: Option<Box<(Instant, Disconnect)>>,
}

impl Connection {
    pub fn new(mut quic: quinn_proto::Connection, handler: usize, now: Instant) -> Self {
        Self {
            prober: quic.side().is_client().then(|| Prober::new(now).into()),
            datagram_room: quic.datagrams().send_buffer_space(),
            quic,
            handler: Some(handler),
            established: false,
            active: true,
            has_received: true,
            pacer: None,
            reading: None,
            writing: None,
            joiner: Joiner::default(),
            unwritten: VecDeque::new(),
            streams_until: None,
            closing: None,
        }
    }

    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    /// Whether it has something to send that should not wait for the next tick.
    pub fn is_busy(&mut self, now: Instant) -> bool {
        (self.handler.is_some() || self.is_closing())
            && (!self.established
                || self.is_closing()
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

    pub fn has_replied(&self) -> bool {
        self.established || self.quic.stats().udp_rx.datagrams > 0
    }

    /// Why its handshake ran out of time.
    pub fn no_handshake(&self) -> Disconnect {
        settings::no_handshake(self.quic.remote_address(), self.has_replied())
    }

    /// Whether a packet of this size has taken all that there was to send, as it had room for more. QUIC
    /// keeps a few kinds of packet small, such as probes: what is left then waits for the next poll.
    pub fn is_spent_by(&mut self, packet_bytes: usize) -> bool {
        self.handler.is_some()
            && self.established
            && packet_bytes + SPARE_BYTES <= self.quic.current_mtu().into()
            && self.queued_datagram_bytes() == 0
    }

    fn queued_datagram_bytes(&mut self) -> usize {
        self.datagram_room.saturating_sub(self.quic.datagrams().send_buffer_space())
    }

    /// What a handler may send, if it sends once in each `interval`.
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

    /// Hands what has arrived to the handler.
    pub fn read(&mut self, now: Instant, handlers: &mut impl Handlers) {
        while let (Some(event), Some(index)) = (self.quic.poll(), self.handler) {
            match event {
                Event::Connected => {
                    self.established = true;
                    handlers.get(index).opened();
                }
                Event::ConnectionLost { reason } => {
                    let reason = match reason {
                        ConnectionError::TimedOut if !self.established => self.no_handshake(),
                        reason => settings::explain(reason, self.quic.remote_address()),
                    };
                    self.close(now, handlers, reason);
                }
                Event::Stream(_) => match self.read_stream(handlers.get(index)) {
                    // A client finishes its stream only to leave, so the server need not wait to be told.
                    Ok(true) if self.quic.side().is_server() => {
                        self.abort(now, &Disconnect::client_left());
                        self.close(now, handlers, Disconnect::client_left());
                    }
                    Ok(_) => {}
                    Err(reason) => self.close(now, handlers, reason),
                },
                _ => {}
            }
        }
        while let (Some(datagram), Some(index)) = (self.quic.datagrams().recv(), self.handler) {
            let delivered = handlers.get(index).deliver(Channel::Datagram, &datagram);
            delivered.unwrap_or_else(|reason| self.close(now, handlers, reason));
        }
    }

    /// Returns whether the other side has finished its stream.
    fn read_stream(&mut self, handler: &mut impl Handler) -> Result<bool, Disconnect> {
        self.reading = self.reading.or_else(|| self.quic.streams().accept(Dir::Uni));
        let Some(id) = self.reading else { return Ok(false) };
        let is_server = self.quic.side().is_server();
        let limit = if is_server { MAX_CLIENT_PACKET_BYTES } else { MAX_PACKET_BYTES };
        let mut stream = self.quic.recv_stream(id);
        let Ok(mut chunks) = stream.read(true) else { return Ok(false) };
        loop {
            let chunk = match chunks.next(usize::MAX) {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok(true),
                Err(ReadError::Reset(_)) if !is_server => {
                    return Err(Disconnect::new(Cause::Corrupt, "the server broke off a stream"));
                }
                Err(_) => return Ok(false),
            };
            let deliver = |packet: &[u8]| handler.deliver(Channel::Reliable, packet);
            self.joiner.push(&chunk.bytes, limit, deliver)?;
        }
    }

    /// Hands datagrams to QUIC, and queues reliable packets for the stream.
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

    /// Gives QUIC as much of the stream as it has room for.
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

    /// Ends the connection, and tells the handler at once. After an orderly end, QUIC's own close
    /// waits for [`continue_closing`](Self::continue_closing), because it drops what is unsent.
    pub fn close(&mut self, now: Instant, handlers: &mut impl Handlers, reason: Disconnect) {
        let Some(index) = self.handler.take() else { return };
        let has_stream = self.writing.is_some() || !self.unwritten.is_empty();
        if reason.is_orderly() && has_stream && !self.quic.is_closed() {
            self.closing = Some(Box::new((now + CLOSE_TIMEOUT, reason.clone())));
        } else {
            self.abort(now, &reason);
        }
        handlers.get(index).closed(reason);
        handlers.release(index);
    }

    /// Finishes a closing connection's stream, and closes QUIC once that is acknowledged or late.
    pub fn continue_closing(&mut self, now: Instant) {
        let Some(closing) = self.closing.take() else { return };
        let is_written = self.unwritten.is_empty();
        if let Some(id) = self.writing.filter(|_| is_written) {
            // It fails only if an earlier call has finished it.
            let _ = self.quic.send_stream(id).finish();
        }
        let is_delivered = is_written && self.quic.streams().send_streams() == 0;
        if is_delivered || self.quic.is_closed() {
            self.abort(now, &closing.1);
        } else if now >= closing.0 {
            let peer = self.quic.remote_address();
            tracing::info!(%peer, "a connection closed before its last messages were acknowledged");
            self.abort(now, &closing.1);
        } else {
            self.closing = Some(closing);
        }
    }

    fn abort(&mut self, now: Instant, reason: &Disconnect) {
        self.quic.close(now, VarInt::from(reason.cause() as u8), reason.to_string().into());
        super::congestion::lift(self.quic.congestion_state());
        (self.unwritten, self.joiner, self.pacer) = Default::default();
    }
}
