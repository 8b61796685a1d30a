//! Drives all the QUIC connections of one socket from one thread, with no task for any.
//!
//! Packets are read as they arrive, but a connection sends only when it is polled. That is once a
//! tick, so its acknowledgements share packets with its data. A connection is *active* while it is in
//! its handshake, is closing, or has more to send than its window or pacer allowed. An active one is
//! also polled whenever it can go on. A player's one connection is always active.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use hecaton::profiling::zone;
use quinn_proto::{
    ConnectError, ConnectionHandle, DatagramEvent, Endpoint, EndpointConfig, ServerConfig, Transmit,
};

use super::connection::{Connection, Handlers};
use super::pool::Pool;
use super::socket::{Network, Socket};
use super::{Route, Trust};
use crate::Disconnect;
use crate::transport::Handler;
use crate::transport::pipe::Path;
use crate::wire::frames::Frames;

/// How long packets gather in the socket between reads. A wake-up for each would cost more than they do.
pub const READ_INTERVAL: Duration = Duration::from_millis(2);
/// One call to `receive` stops after this much, so that a flood cannot hold up a tick's sends.
const BATCHES_PER_RECEIVE: usize = 64;
const HANDSHAKES_PER_RECEIVE: usize = 16;
/// With this many connections in their handshake, a newcomer must first prove its address.
const UNPROVEN_HANDSHAKES: usize = 256;
/// One send in this many lets a connection probe for a larger packet size.
const SENDS_PER_PROBE: usize = 8;
const MIN_SEND_INTERVAL: Duration = Duration::from_millis(1);
/// QUIC repeats a lost close when the other side next sends. A driver that stops is gone by then.
const STOPPING_REPEATS: usize = 3;

/// When some connections were last sent on, and how often they are.
#[derive(Clone, Copy)]
pub struct Cadence {
    pub last: Instant,
    /// The mean time between two sends.
    interval: Duration,
    sends: usize,
}

impl Cadence {
    pub fn new(now: Instant) -> Self {
        Self { last: now, interval: MIN_SEND_INTERVAL, sends: 0 }
    }

    /// Counts a send, and returns a copy.
    pub fn advance(&mut self, now: Instant) -> Self {
        let interval = ((self.interval * 7 + (now - self.last)) / 8).max(MIN_SEND_INTERVAL);
        *self = Self { last: now, interval, sends: self.sends + 1 };
        *self
    }
}

pub struct Driver<N = Socket> {
    endpoint: Endpoint,
    pub socket: N,
    /// Whether its connections stay active, so that acknowledgements do not wait for a send.
    pub is_eager: bool,
    /// By connection handle.
    connections: Vec<Option<Box<Connection>>>,
    /// The handles of the active connections.
    active: Vec<usize>,
    arrived: Vec<(Route, BytesMut)>,
    frames: Frames,
    pool: Pool,
    /// How many more times the packet that closes a connection is sent.
    close_repeats: usize,
    /// That of the sends on all connections.
    cadence: Cadence,
}

impl<N: Network> Driver<N> {
    pub fn new(socket: N, config: EndpointConfig, server: Option<ServerConfig>) -> Self {
        let discover = !socket.may_fragment();
        let endpoint = Endpoint::new(config.into(), server.map(Arc::new), discover, None);
        let (is_eager, connections, active, arrived, frames, pool) = Default::default();
        let cadence = Cadence::new(socket.now());
        Self {
            close_repeats: 0,
            endpoint,
            socket,
            is_eager,
            connections,
            active,
            arrived,
            frames,
            pool,
            cadence,
        }
    }

    /// Whether any of its connections has had a packet from the other side.
    pub fn has_replied(&self) -> bool {
        self.connections.iter().flatten().any(|connection| connection.has_replied())
    }

    pub fn is_empty(&self) -> bool {
        self.endpoint.open_connections() == 0
    }

    /// Whether there is a connection with this handle.
    pub fn has(&self, handle: usize) -> bool {
        self.connections[handle].is_some()
    }

    /// Starts a connection for the handler with the index `handler`.
    pub fn connect(
        &mut self,
        trust: &Trust,
        to: SocketAddr,
        handler: usize,
    ) -> Result<(), ConnectError> {
        let made = self.endpoint.connect(self.socket.now(), trust.config.clone(), to, &trust.host);
        made.map(|(handle, quic)| self.insert(handle, quic, handler))
    }

    /// A handler's connection, until it ends.
    pub fn connection(&mut self, handler: usize) -> Option<&mut Connection> {
        self.connections
            .iter_mut()
            .flatten()
            .map(Box::as_mut)
            .find(|it| it.handler == Some(handler))
    }

    fn insert(
        &mut self,
        ConnectionHandle(at): ConnectionHandle,
        quic: quinn_proto::Connection,
        handler: usize,
    ) {
        self.connections.resize_with(self.connections.len().max(at + 1), || None);
        self.connections[at] = Some(Box::new(Connection::new(quic, handler, self.socket.now())));
        self.active.push(at);
    }

    /// Takes in what has arrived, and polls the active connections. Returns whether more may be waiting.
    pub fn receive(&mut self, handlers: &mut impl Handlers) -> bool {
        zone!("quic receive");
        let (mut arrived, mut more) = (std::mem::take(&mut self.arrived), true);
        let mut handshakes = 0;
        for _ in 0..BATCHES_PER_RECEIVE {
            let now = self.socket.now();
            more = self.socket.receive(now, &mut arrived);
            for (route, datagram) in arrived.drain(..) {
                handshakes += usize::from(self.handle(now, route, datagram, handlers));
            }
            if !more || handshakes >= HANDSHAKES_PER_RECEIVE {
                break;
            }
        }
        self.arrived = arrived;
        let (mut active, now) = (std::mem::take(&mut self.active), self.socket.now());
        active.retain(|&at| {
            let Some(connection) =
                self.connections[at].as_mut().filter(|connection| connection.active)
            else {
                return false;
            };
            let is_released = connection.pacer.as_ref().is_some_and(|pacer| pacer.is_due(now));
            if connection.has_received
                || is_released
                || connection.quic.poll_timeout().is_some_and(|due| due <= now)
            {
                let is_busy = self.poll(at, now, handlers, None) || self.is_eager;
                self.connections[at].iter_mut().for_each(|connection| connection.active = is_busy);
                return is_busy;
            }
            true
        });
        self.active = active;
        self.socket.flush(now);
        more
    }

    /// Polls every connection, and sends what its handler has.
    pub fn send(&mut self, handlers: &mut impl Handlers) {
        let cadence = self.cadence.advance(self.socket.now());
        self.send_on(0..self.connections.len(), cadence, handlers);
        self.socket.flush(self.socket.now());
    }

    /// The same for the connections with these handles. The last packets wait for the socket's flush.
    pub fn send_on(
        &mut self,
        handles: impl Iterator<Item = usize>,
        cadence: Cadence,
        handlers: &mut impl Handlers,
    ) {
        zone!("quic send");
        let mut now = self.socket.now();
        for (count, at) in handles.enumerate() {
            if count % 16 == 15 {
                now = self.socket.now();
            }
            if self.poll(at, now, handlers, Some(cadence))
                && let Some(connection) = &mut self.connections[at]
                && !connection.active
            {
                connection.active = true;
                self.active.push(at);
            }
        }
    }

    /// Ends one handler's connection, if it has one, after all that the handler has to send.
    pub fn close(&mut self, index: usize, handlers: &mut impl Handlers, reason: Disconnect) {
        let is_it = |connection: &Option<Box<Connection>>| {
            connection.as_ref().is_some_and(|it| it.handler == Some(index))
        };
        if let Some(at) = self.connections.iter().position(is_it) {
            self.close_at(at, handlers, reason);
        }
    }

    /// Ends every connection, and accepts no more. Call [`wait_until_closed`](Self::wait_until_closed) next.
    pub fn close_all(&mut self, handlers: &mut impl Handlers, reason: &Disconnect) {
        self.endpoint.set_server_config(None);
        self.close_repeats = STOPPING_REPEATS;
        (0..self.connections.len()).for_each(|at| self.close_at(at, handlers, reason.clone()));
        self.send(handlers);
    }

    /// Blocks until no connection is closing, which takes `CLOSE_TIMEOUT` at most.
    pub fn wait_until_closed(&mut self, handlers: &mut impl Handlers) {
        while self.connections.iter().flatten().any(|connection| connection.is_closing()) {
            if !self.receive(handlers) {
                std::thread::sleep(READ_INTERVAL);
            }
            self.send(handlers);
        }
        // Nobody will be left to wait out a simulated delay.
        self.socket.flush(self.socket.now() + Duration::from_secs(3600));
    }

    fn close_at(&mut self, at: usize, handlers: &mut impl Handlers, mut reason: Disconnect) {
        let (now, Some(connection)) = (self.socket.now(), &mut self.connections[at]) else {
            return;
        };
        while let Some(index) = connection.handler.filter(|_| connection.established) {
            // With an empty queue, a handler holds nothing back.
            let path =
                Path { queued_reliable_bytes: 0, ..connection.path(now, self.cadence.interval) };
            let collected = handlers.get(index).collect(path, &mut self.frames);
            let is_drained = self.frames.is_empty();
            connection.write(&self.frames, &mut self.pool);
            self.frames.clear();
            match collected {
                Ok(()) if !is_drained => continue,
                Ok(()) => {}
                Err(own) => reason = own,
            }
            break;
        }
        connection.close(now, handlers, reason);
    }

    /// Returns whether the datagram began a handshake.
    fn handle(
        &mut self,
        now: Instant,
        route: Route,
        datagram: BytesMut,
        handlers: &mut impl Handlers,
    ) -> bool {
        let out = self.socket.draft();
        let answer = match self.endpoint.handle(now, route.remote, route.local, None, datagram, out)
        {
            None => return false,
            Some(DatagramEvent::ConnectionEvent(ConnectionHandle(at), event)) => {
                if let Some(connection) = &mut self.connections[at] {
                    connection.quic.handle_event(event);
                    connection.has_received = true;
                    connection.prober.iter_mut().for_each(|prober| prober.on_received(now));
                    connection.read(now, handlers);
                    connection.handler.into_iter().for_each(|index| handlers.received(index));
                }
                return false;
            }
            Some(DatagramEvent::Response(answer)) => Some(answer),
            Some(DatagramEvent::NewConnection(incoming)) => {
                let in_handshake =
                    |&&at: &&usize| self.connections[at].as_ref().is_some_and(|w| !w.established);
                if !incoming.remote_address_validated()
                    && self.active.iter().filter(in_handshake).count() >= UNPROVEN_HANDSHAKES
                {
                    let retried = self.endpoint.retry(incoming, out);
                    retried.map_err(|error| self.endpoint.ignore(error.into_incoming())).ok()
                } else if let Some(handler) = handlers.admit(self.endpoint.open_connections()) {
                    match self.endpoint.accept(incoming, now, out, None) {
                        Ok((handle, quic)) => {
                            self.insert(handle, quic, handler);
                            handlers.accepted(handler, handle.0);
                            return true;
                        }
                        Err(error) => {
                            handlers.release(handler);
                            error.response
                        }
                    }
                } else {
                    Some(self.endpoint.refuse(incoming, out))
                }
            }
        };
        if let Some(answer) = answer {
            self.socket.send_draft(now, route_of(&answer));
        }
        false
    }

    /// Runs one connection's timers and sends what it can, with its handler's packets in a `send`.
    /// Returns whether it has more to do.
    fn poll(
        &mut self,
        at: usize,
        now: Instant,
        handlers: &mut impl Handlers,
        send: Option<Cadence>,
    ) -> bool {
        let Some(connection) = &mut self.connections[at] else { return false };
        connection.has_received = false;
        if connection.quic.poll_timeout().is_some_and(|due| due <= now) {
            connection.quic.handle_timeout(now);
            connection.read(now, handlers);
        }
        if let Some((index, send)) = connection.handler.zip(send).filter(|_| connection.established)
        {
            let path = connection.path(now, send.interval);
            let collected = handlers.get(index).collect(path, &mut self.frames);
            connection.write(&self.frames, &mut self.pool);
            self.frames.clear();
            collected.unwrap_or_else(|reason| connection.close(now, handlers, reason));
        }
        connection.write_stream(now);
        connection.continue_closing(now);
        while let Some(event) = connection.quic.poll_endpoint_events() {
            let is_drained = event.is_drained();
            if let Some(answer) = self.endpoint.handle_event(ConnectionHandle(at), event) {
                connection.quic.handle_event(answer);
            }
            if is_drained {
                self.connections[at] = None;
                return false;
            }
        }
        // A routine poll stops at the first packet with room to spare, which saves a call to QUIC. But
        // QUIC probes the MTU only in a call that finds nothing to send, so some polls make that call.
        let is_routine = send.is_some_and(|it| !(it.sends + at).is_multiple_of(SENDS_PER_PROBE));
        while !connection.is_held(now)
            && let draft = self.socket.draft()
            && let Some(transmit) = connection.quic.poll_transmit(now, 1, draft)
        {
            let repeats = if connection.quic.is_closed() { self.close_repeats } else { 0 };
            let close = (repeats > 0).then(|| draft.clone());
            connection.prober.iter_mut().for_each(|prober| prober.on_sent(draft));
            connection.pacer.iter_mut().for_each(|pacer| pacer.on_sent(now, transmit.size));
            self.socket.send_draft(now, route_of(&transmit));
            for close in close.iter().cycle().take(repeats) {
                self.socket.draft().extend_from_slice(close);
                self.socket.send_draft(now, route_of(&transmit));
            }
            if is_routine && connection.is_spent_by(transmit.size) {
                break;
            }
        }
        if let (Some(prober), Some(_)) = (&mut connection.prober, connection.handler)
            && let Some(probe) = prober.poll(now)
        {
            self.socket.draft().extend_from_slice(&probe);
            self.socket
                .send_draft(now, Route { remote: connection.quic.remote_address(), local: None });
        }
        connection.is_busy(now)
    }
}

fn route_of(transmit: &Transmit) -> Route {
    Route { remote: transmit.destination, local: transmit.src_ip }
}
