//! A UDP socket that reads and writes in batches, and never blocks.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Instant;

use bytes::BytesMut;
use quinn_udp::{BATCH_SIZE, RecvMeta, UdpSocketState};

use super::Route;
use super::pool::Pool;
use crate::Conditions;
use crate::transport::conditions::DelayLine;

const BUFFER_BYTES: usize = 4 << 20;
/// The kernel may join 64 kB from one sender into one read. The rest keeps the buffers of a batch from
/// starting in the same set of the cache.
const READ_BYTES: usize = (1 << 16) + 1216;
const SEND_BATCH: usize = 64;

pub fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    Ok(with_buffers(UdpSocket::bind(address)?.into()))
}

/// Sockets on one port, among which the system shares the connections. See `steering`.
pub fn bind_many(address: SocketAddr, count: usize) -> io::Result<Vec<UdpSocket>> {
    // This fails if the port is taken, which a shared socket would not notice.
    let alone = bind(address)?;
    match count {
        1 => Ok(vec![alone]),
        #[cfg(target_os = "linux")]
        2..=64 => {
            let address = alone.local_addr()?;
            drop(alone);
            let share = |_| {
                let domain = socket2::Domain::for_address(address);
                let socket = socket2::Socket::new(domain, socket2::Type::DGRAM, None)?;
                socket.set_reuse_port(true)?;
                socket.bind(&address.into()).map(|()| with_buffers(socket))
            };
            let sockets = (0..count).map(share).collect::<io::Result<Vec<_>>>()?;
            super::linux::steer_by_id(&sockets[0]).map_err(|cause| {
                let what = "this system cannot share a port by connection";
                io::Error::other(format!("{what} ({cause}): set `socket_threads` to 1"))
            })?;
            Ok(sockets)
        }
        _ => Err(io::Error::other("set `socket_threads` to 1, or on Linux up to 64")),
    }
}

fn with_buffers(socket: socket2::Socket) -> UdpSocket {
    // A system that refuses keeps its smaller buffers, and loses more in a burst.
    let _ = (socket.set_recv_buffer_size(BUFFER_BYTES), socket.set_send_buffer_size(BUFFER_BYTES));
    socket.into()
}

/// A socket from which to reach `server`.
pub fn bind_towards(server: SocketAddr) -> io::Result<UdpSocket> {
    bind((address_towards(server), 0).into())
}

/// The address of such a socket. It is on loopback only, if the server is.
pub fn address_towards(server: SocketAddr) -> IpAddr {
    match (server.is_ipv4(), server.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    }
}

/// The state of simulated [`Conditions`].
struct Impairment {
    conditions: Conditions,
    start: Instant,
    inbound: DelayLine<(Route, BytesMut)>,
    outbound: DelayLine<(Route, BytesMut)>,
}

/// A driver's socket and clock. Tests have a simulated one, with virtual time.
pub trait Network {
    fn now(&self) -> Instant;
    fn may_fragment(&self) -> bool;
    /// Appends one batch of what has arrived, and returns whether there may be more.
    fn receive(&mut self, now: Instant, arrived: &mut Vec<(Route, BytesMut)>) -> bool;
    /// An empty buffer to write the next datagram in.
    fn draft(&mut self) -> &mut Vec<u8>;
    /// Queues that datagram.
    fn send_draft(&mut self, now: Instant, route: Route);
    /// Sends what is queued.
    fn flush(&mut self, now: Instant);
}

pub struct Socket {
    socket: UdpSocket,
    state: UdpSocketState,
    is_wildcard: bool,
    read: Vec<u8>,
    pool: Pool,
    /// The first ones wait for `flush`, each with its route. The next is the draft.
    unsent: [Vec<u8>; SEND_BATCH],
    routes: Vec<Route>,
    impairment: Option<Impairment>,
}

impl Socket {
    pub fn new(socket: UdpSocket, conditions: Conditions) -> io::Result<Self> {
        let mut socket = Self {
            state: UdpSocketState::new((&socket).into())?,
            is_wildcard: socket.local_addr()?.ip().is_unspecified(),
            socket,
            read: vec![0; BATCH_SIZE * READ_BYTES],
            pool: Pool::default(),
            unsent: [const { Vec::new() }; SEND_BATCH],
            routes: Vec::new(),
            impairment: None,
        };
        #[cfg(target_os = "linux")]
        super::linux::drop_unread_reports(&socket.socket, socket.is_wildcard);
        socket.set_conditions(conditions);
        Ok(socket)
    }

    /// What is already delayed still arrives when it was going to.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        if let Some(impairment) = &mut self.impairment {
            impairment.conditions = conditions;
        } else if conditions != Conditions::default() {
            let (inbound, outbound) = (DelayLine::new(1), DelayLine::new(2));
            self.impairment =
                Some(Impairment { conditions, start: Instant::now(), inbound, outbound });
        }
    }

    fn queue_draft(&mut self, route: Route) {
        self.routes.push(route);
        if self.routes.len() == SEND_BATCH {
            self.send_queued();
        }
    }

    /// What the system will not take is lost, as it could be anywhere on its way.
    fn send_queued(&mut self) {
        let datagrams = self.routes.drain(..).zip(self.unsent.iter().map(Vec::as_slice));
        #[cfg(target_os = "linux")]
        super::linux::send_many::<SEND_BATCH>(&self.socket, datagrams);
        #[cfg(not(target_os = "linux"))]
        for (Route { remote: destination, local: src_ip }, contents) in datagrams {
            let transmit = quinn_udp::Transmit {
                destination,
                ecn: None,
                contents,
                segment_size: None,
                src_ip,
            };
            let _ = self.state.try_send((&self.socket).into(), &transmit);
        }
    }
}

impl Network for Socket {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }

    fn receive(&mut self, now: Instant, arrived: &mut Vec<(Route, BytesMut)>) -> bool {
        let mut chunks = self.read.chunks_mut(READ_BYTES);
        let mut slices: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
        let mut metas = [RecvMeta::default(); BATCH_SIZE];
        let read = self.state.recv((&self.socket).into(), &mut slices, &mut metas);
        // Windows queues this among the datagrams, once for each that was sent to a closed port.
        let was_reset = read.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::ConnectionReset);
        let count = read.unwrap_or(0);
        for (meta, slice) in metas.iter().zip(&slices).take(count) {
            let route =
                Route { remote: meta.addr, local: meta.dst_ip.filter(|_| self.is_wildcard) };
            for datagram in slice[..meta.len].chunks(meta.stride.max(1)) {
                let datagram = self.pool.copy(datagram);
                match &mut self.impairment {
                    Some(bad) => {
                        bad.inbound.send(&bad.conditions, now - bad.start, (route, datagram))
                    }
                    None => arrived.push((route, datagram)),
                }
            }
        }
        if let Some(bad) = &mut self.impairment {
            arrived.extend(std::iter::from_fn(|| bad.inbound.receive(now - bad.start)));
        }
        count == BATCH_SIZE || was_reset
    }

    fn draft(&mut self) -> &mut Vec<u8> {
        let draft = &mut self.unsent[self.routes.len()];
        draft.clear();
        draft
    }

    fn send_draft(&mut self, now: Instant, route: Route) {
        match &mut self.impairment {
            Some(bad) => {
                let datagram = self.pool.copy(&self.unsent[self.routes.len()]);
                bad.outbound.send(&bad.conditions, now - bad.start, (route, datagram));
            }
            None => self.queue_draft(route),
        }
    }

    fn flush(&mut self, now: Instant) {
        let mut due = self.impairment.take();
        while let Some((route, datagram)) =
            due.as_mut().and_then(|bad| bad.outbound.receive(now - bad.start))
        {
            self.draft().extend_from_slice(&datagram);
            self.queue_draft(route);
        }
        self.impairment = due;
        self.send_queued();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_socket_on_every_address_answers_from_the_one_that_was_called() {
        let own = bind((Ipv4Addr::UNSPECIFIED, 0).into()).unwrap();
        let called =
            [2, 3].map(|last| ([127, 0, 0, last], own.local_addr().unwrap().port()).into());
        let mut own = Socket::new(own, Conditions::default()).unwrap();
        let caller = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        caller.set_read_timeout(Some(std::time::Duration::from_secs(10))).unwrap();
        called.iter().for_each(|to: &SocketAddr| _ = caller.send_to(&[7], to).unwrap());

        let (mut arrived, start) = (Vec::new(), Instant::now());
        while arrived.len() < called.len() && start.elapsed().as_secs() < 10 {
            own.receive(start, &mut arrived);
        }
        for (route, datagram) in arrived {
            own.draft().extend_from_slice(&datagram);
            own.send_draft(start, route);
        }
        own.flush(start);
        assert_eq!(
            called.map(|_| caller.recv_from(&mut [0; 8]).unwrap()),
            called.map(|it| (1, it))
        );
    }
}
