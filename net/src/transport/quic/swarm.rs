//! Many bots, each on a QUIC connection of its own, driven from the caller's thread.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use quinn_proto::ClientConfig;

use super::connection::{Host, Party};
use super::hub::Hub;
use super::socket::{self, Socket};
use super::{Fingerprint, settings};
use crate::transport::pipe::Path;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::{Bot, Cause, Conditions, Disconnect, Error, Status};

const BOTS_PER_SOCKET: usize = 250;
/// How many are connecting at once.
const CONNECTING: usize = 200;
/// If no bot has had an answer by then, the rest do not try.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

impl Party for Bot {
    const MAX_PACKET_BYTES: usize = MAX_PACKET_BYTES;

    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect> {
        self.receive(channel, packet)
    }

    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect> {
        self.round_trip = path.round_trip;
        if path.queued_reliable_bytes < MAX_PACKET_BYTES {
            self.flush(out);
        }
        Ok(())
    }

    fn closed(&mut self, reason: Disconnect) {
        self.close(reason);
    }
}

impl Host for Vec<Bot> {
    type Party = Bot;

    fn party(&mut self, index: usize) -> &mut Bot {
        &mut self[index]
    }
}

/// A crowd of [`Bot`]s for load tests. It starts no thread: call [`receive`](Self::receive) every
/// few milliseconds, and [`send`](Self::send) once a tick. Dropping it tells the server.
pub struct Swarm {
    bots: Vec<Bot>,
    hubs: Vec<Hub>,
    server: SocketAddr,
    config: ClientConfig,
    /// How many have begun to connect.
    dialled: usize,
    /// Until the server has had its time to answer, or a bot is replaced.
    began: Option<Instant>,
}

impl Swarm {
    /// Opens a socket for each 250 bots. They connect, 200 at a time, as the swarm is driven.
    pub fn connect(server: SocketAddr, trust: Fingerprint, bots: Vec<Bot>) -> Result<Self, Error> {
        let open = || {
            let hub = |_| {
                let socket = Socket::new(socket::bind_towards(server)?, Conditions::default())?;
                Ok(Hub::new(socket, settings::endpoint(), None))
            };
            let hubs = (0..bots.len().div_ceil(BOTS_PER_SOCKET))
                .map(hub)
                .collect::<std::io::Result<_>>()?;
            let config = settings::client(&trust.into()).map_err(std::io::Error::other)?;
            Ok(Self { bots, hubs, server, config, dialled: 0, began: Some(Instant::now()) })
        };
        open().map_err(|cause| Error::Socket { action: "connect to", address: server, cause })
    }

    /// The bots, in the order given.
    pub fn bots(&self) -> &[Bot] {
        &self.bots
    }

    /// The same, to send through.
    pub fn bots_mut(&mut self) -> &mut [Bot] {
        &mut self.bots
    }

    /// Disconnects the bot at `index`, and returns it. `bot` takes its place, and connects to
    /// `server`, which needs the same certificate and the same kind of address as the first.
    ///
    /// # Panics
    /// If there is no such bot.
    pub fn replace(&mut self, index: usize, bot: Bot, server: SocketAddr) -> Bot {
        self.hubs[index / BOTS_PER_SOCKET].close(index, &mut self.bots, left());
        let old = std::mem::replace(&mut self.bots[index], bot);
        self.began = None;
        if index < self.dialled {
            self.dial(index, server);
        }
        old
    }

    fn dial(&mut self, index: usize, server: SocketAddr) {
        let dialled =
            self.hubs[index / BOTS_PER_SOCKET].connect(self.config.clone(), server, index);
        dialled.unwrap_or_else(|reason| self.bots[index].close(reason));
    }

    /// Applies what has arrived. It never waits.
    pub fn receive(&mut self) {
        for hub in &mut self.hubs {
            hub.receive(&mut self.bots);
        }
    }

    /// Sends each bot's acknowledgements and messages, and starts more connections.
    pub fn send(&mut self) {
        for hub in &mut self.hubs {
            hub.send(&mut self.bots);
        }
        if self.began.take_if(|began| began.elapsed() > CONNECT_TIMEOUT).is_some()
            && !self.hubs.iter().any(Hub::is_answered)
            && self.bots.iter().all(|b| *b.status() == Status::Connecting)
        {
            self.bots.iter_mut().for_each(|bot| bot.close(settings::unreachable(self.server)));
            self.dialled = self.bots.len();
        }
        if self.dialled < self.bots.len() {
            let connecting =
                self.bots[..self.dialled].iter().filter(|b| *b.status() == Status::Connecting);
            let end =
                self.bots.len().min(self.dialled + CONNECTING.saturating_sub(connecting.count()));
            for index in std::mem::replace(&mut self.dialled, end)..end {
                self.dial(index, self.server);
            }
        }
    }
}

fn left() -> Disconnect {
    Disconnect::new(Cause::Closed, "the client left")
}

impl Drop for Swarm {
    fn drop(&mut self) {
        for hub in &mut self.hubs {
            hub.close_all(&mut self.bots, &left());
        }
    }
}
