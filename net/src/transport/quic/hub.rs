//! Drives all the QUIC connections of one socket from one thread, with no task for any.
//!
//! Packets are taken in as they arrive, but a connection sends only when it is visited: once a
//! tick, so its acknowledgements ride with its data. One that is in its handshake, or that has more
//! to send than its window or pacer allowed, is *eager*, and is visited as soon as it can go on.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use hecaton::profiling::zone;
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Endpoint, EndpointConfig,
    ServerConfig, Transmit,
};

use super::connection::{Host, Party, Wire};
use super::pool::Pool;
use super::settings;
use super::socket::{Port, Route, Socket};
use crate::wire::frames::Frames;
use crate::{Conditions, Disconnect};

/// One call to `receive` stops after this much, so that a flood cannot hold up a tick's sends.
const BATCHES_PER_RECEIVE: usize = 64;
const HANDSHAKES_PER_RECEIVE: usize = 16;
/// With this many connections in their handshake, a newcomer must first prove its address.
const UNPROVEN_HANDSHAKES: usize = 256;
/// One send in this many lets a connection probe for a larger packet size.
const SENDS_PER_PROBE: usize = 8;
const MIN_SEND_INTERVAL: Duration = Duration::from_millis(1);

pub struct Hub<P = Socket> {
    endpoint: Endpoint,
    socket: P,
    /// By connection handle.
    wires: Vec<Option<Box<Wire>>>,
    eager: Vec<usize>,
    arrived: Vec<(Route, BytesMut)>,
    frames: Frames,
    pool: Pool,
    sends: usize,
    /// When the last send was, and the mean time between two.
    cadence: (Instant, Duration),
}

impl Hub {
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.socket.set_conditions(conditions);
    }
}

impl<P: Port> Hub<P> {
    pub fn new(socket: P, config: EndpointConfig, server: Option<ServerConfig>) -> Self {
        let discover = !socket.may_fragment();
        let endpoint = Endpoint::new(config.into(), server.map(Arc::new), discover, None);
        let (wires, eager, arrived, frames, pool) = Default::default();
        let cadence = (socket.now(), MIN_SEND_INTERVAL);
        Self { endpoint, socket, wires, eager, arrived, frames, pool, sends: 0, cadence }
    }

    /// Whether any of its connections has had a packet from the other side.
    pub fn is_answered(&self) -> bool {
        self.wires.iter().flatten().any(|wire| wire.is_answered())
    }

    pub fn is_empty(&self) -> bool {
        self.endpoint.open_connections() == 0
    }

    pub fn connect(
        &mut self,
        config: ClientConfig,
        to: SocketAddr,
        party: usize,
    ) -> Result<(), Disconnect> {
        let made = self.endpoint.connect(self.socket.now(), config, to, settings::SERVER_NAME);
        let (handle, quic) = made.map_err(|_| settings::unreachable(to))?;
        self.insert(handle, quic, party);
        Ok(())
    }

    fn insert(&mut self, ConnectionHandle(at): ConnectionHandle, quic: Connection, party: usize) {
        self.wires.resize_with(self.wires.len().max(at + 1), || None);
        self.wires[at] = Some(Box::new(Wire::new(quic, party)));
        self.eager.push(at);
    }

    /// Takes in what has arrived, and visits the eager. Returns whether more may be waiting.
    pub fn receive(&mut self, host: &mut impl Host) -> bool {
        zone!("quic receive");
        let (mut arrived, mut more) = (std::mem::take(&mut self.arrived), true);
        let mut handshakes = 0;
        for _ in 0..BATCHES_PER_RECEIVE {
            let now = self.socket.now();
            more = self.socket.receive(now, &mut arrived);
            for (route, datagram) in arrived.drain(..) {
                handshakes += usize::from(self.handle(now, route, datagram, host));
            }
            if !more || handshakes >= HANDSHAKES_PER_RECEIVE {
                break;
            }
        }
        self.arrived = arrived;
        let (mut eager, now) = (std::mem::take(&mut self.eager), self.socket.now());
        eager.retain(|&at| {
            let Some(wire) = self.wires[at].as_mut().filter(|wire| wire.eager) else {
                return false;
            };
            let is_released = wire.pacer.as_ref().is_some_and(|pacer| pacer.is_due(now));
            if wire.heard || is_released || wire.quic.poll_timeout().is_some_and(|due| due <= now) {
                let is_busy = self.visit(at, now, host, false);
                self.wires[at].iter_mut().for_each(|wire| wire.eager = is_busy);
                return is_busy;
            }
            true
        });
        self.eager = eager;
        self.socket.flush(now);
        more
    }

    /// Visits every connection, and sends what its party has.
    pub fn send(&mut self, host: &mut impl Host) {
        zone!("quic send");
        self.sends += 1;
        let mut now = self.socket.now();
        let (last, interval) = self.cadence;
        self.cadence = (now, ((interval * 7 + (now - last)) / 8).max(MIN_SEND_INTERVAL));
        for at in 0..self.wires.len() {
            if at % 16 == 15 {
                now = self.socket.now();
            }
            if self.visit(at, now, host, true) {
                self.make_eager(at);
            }
        }
        self.socket.flush(now);
    }

    /// Ends one party's connection, if it has one.
    pub fn close(&mut self, party: usize, host: &mut impl Host, reason: Disconnect) {
        if let Some(wire) = self.wires.iter_mut().flatten().find(|wire| wire.party == Some(party)) {
            wire.close(self.socket.now(), host, reason);
        }
    }

    /// Tells every other side that its connection is over, as far as one packet can.
    pub fn close_all(&mut self, host: &mut impl Host, reason: &Disconnect) {
        let now = self.socket.now();
        self.send(host);
        self.wires.iter_mut().flatten().for_each(|wire| wire.close(now, host, reason.clone()));
        self.send(host);
        // Nobody will be left to wait out an added delay.
        self.socket.flush(now + Duration::from_secs(3600));
    }

    fn make_eager(&mut self, at: usize) {
        if let Some(wire) = self.wires[at].as_mut().filter(|wire| !wire.eager) {
            wire.eager = true;
            self.eager.push(at);
        }
    }

    /// Returns whether the datagram began a handshake.
    fn handle(
        &mut self,
        now: Instant,
        route: Route,
        datagram: BytesMut,
        host: &mut impl Host,
    ) -> bool {
        let out = self.socket.draft();
        let answer = match self.endpoint.handle(now, route.remote, route.local, None, datagram, out)
        {
            None => return false,
            Some(DatagramEvent::ConnectionEvent(ConnectionHandle(at), event)) => {
                if let Some(wire) = &mut self.wires[at] {
                    wire.quic.handle_event(event);
                    wire.heard = true;
                    wire.read(now, host);
                }
                return false;
            }
            Some(DatagramEvent::Response(answer)) => Some(answer),
            Some(DatagramEvent::NewConnection(incoming)) => {
                let in_handshake =
                    |&&at: &&usize| self.wires[at].as_ref().is_some_and(|w| !w.established);
                if !incoming.remote_address_validated()
                    && self.eager.iter().filter(in_handshake).count() >= UNPROVEN_HANDSHAKES
                {
                    let retried = self.endpoint.retry(incoming, out);
                    retried.map_err(|error| self.endpoint.ignore(error.into_incoming())).ok()
                } else if let Some(party) = host.admit(self.endpoint.open_connections()) {
                    match self.endpoint.accept(incoming, now, out, None) {
                        Ok((handle, quic)) => {
                            self.insert(handle, quic, party);
                            return true;
                        }
                        Err(error) => {
                            host.release(party);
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

    /// Runs one connection's timers and sends what it can. Returns whether it has more to do.
    fn visit(&mut self, at: usize, now: Instant, host: &mut impl Host, collect: bool) -> bool {
        let Some(wire) = &mut self.wires[at] else { return false };
        wire.heard = false;
        if wire.quic.poll_timeout().is_some_and(|due| due <= now) {
            wire.quic.handle_timeout(now);
            wire.read(now, host);
        }
        if let Some(party) = wire.party.filter(|_| collect && wire.established) {
            let path = wire.path(now, self.cadence.1);
            let collected = host.party(party).collect(path, &mut self.frames);
            wire.write(&self.frames, &mut self.pool);
            self.frames.clear();
            collected.unwrap_or_else(|reason| wire.close(now, host, reason));
        }
        wire.write_stream(now);
        while let Some(event) = wire.quic.poll_endpoint_events() {
            let is_drained = event.is_drained();
            if let Some(answer) = self.endpoint.handle_event(ConnectionHandle(at), event) {
                wire.quic.handle_event(answer);
            }
            if is_drained {
                self.wires[at] = None;
                return false;
            }
        }
        // Asking again costs time, but only a call that finds nothing to send probes.
        let is_routine = collect && !(self.sends + at).is_multiple_of(SENDS_PER_PROBE);
        while !wire.is_held(now)
            && let Some(transmit) = wire.quic.poll_transmit(now, 1, self.socket.draft())
        {
            wire.pacer.iter_mut().for_each(|pacer| pacer.on_sent(now, transmit.size));
            self.socket.send_draft(now, route_of(&transmit));
            if is_routine && wire.is_spent_by(transmit.size) {
                break;
            }
        }
        wire.is_busy(now)
    }
}

fn route_of(transmit: &Transmit) -> Route {
    Route { remote: transmit.destination, local: transmit.src_ip }
}
