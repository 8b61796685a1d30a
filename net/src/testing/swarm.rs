//! Many bots, each on a QUIC connection of its own, driven from the caller's thread.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use crate::transport::Handler;
use crate::transport::quic::driver::Driver;
use crate::transport::quic::settings;
use crate::transport::quic::socket::{self, Socket};
use crate::{Bot, Conditions, Disconnect, Error, Fingerprint, Status, Trust};

const BOTS_PER_SOCKET: usize = 250;
/// How many are connecting at once.
const CONNECTING: usize = 200;
/// If no bot has had an answer by then, the rest do not try.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A crowd of [`Bot`]s for load tests. It starts no thread: call [`receive`](Self::receive) every
/// few milliseconds, and [`send`](Self::send) once a tick. Dropping it disconnects the bots,
/// and waits up to two seconds for their last reliable messages to arrive.
pub struct Swarm {
    bots: Vec<Bot>,
    drivers: Vec<Driver>,
    server: SocketAddr,
    trust: Trust,
    /// How many have begun to connect.
    dialled: usize,
    /// Until the server has had its time to answer, or a bot is replaced.
    began: Option<Instant>,
}

impl Swarm {
    /// Opens a socket for each 250 bots. They connect, 200 at a time, as the swarm is driven.
    pub fn connect(server: SocketAddr, trust: Fingerprint, bots: Vec<Bot>) -> Result<Self, Error> {
        let open = |_| {
            let socket = Socket::new(socket::bind_towards(server)?, Conditions::default())?;
            Ok(Driver::new(socket, settings::endpoint(), None))
        };
        let drivers: Result<_, _> = (0..bots.len().div_ceil(BOTS_PER_SOCKET)).map(open).collect();
        let drivers = drivers.map_err(|cause| Error::Socket {
            action: "connect to",
            address: server,
            cause,
        })?;
        Ok(Self {
            bots,
            drivers,
            server,
            trust: trust.into(),
            dialled: 0,
            began: Some(Instant::now()),
        })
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
        self.drivers[index / BOTS_PER_SOCKET].close(
            index,
            &mut self.bots,
            Disconnect::client_left(),
        );
        let old = std::mem::replace(&mut self.bots[index], bot);
        self.began = None;
        if index < self.dialled {
            self.dial(index, server);
        }
        old
    }

    fn dial(&mut self, index: usize, server: SocketAddr) {
        if self.drivers[index / BOTS_PER_SOCKET].connect(&self.trust, server, index).is_err() {
            self.bots[index].closed(settings::unreachable(server));
        }
    }

    /// Applies what has arrived. It never waits.
    pub fn receive(&mut self) {
        for driver in &mut self.drivers {
            driver.receive(&mut self.bots);
        }
    }

    /// Sends each bot's acknowledgements and messages, and starts more connections.
    pub fn send(&mut self) {
        for driver in &mut self.drivers {
            driver.send(&mut self.bots);
        }
        if self.began.take_if(|began| began.elapsed() > CONNECT_TIMEOUT).is_some()
            && !self.drivers.iter().any(Driver::has_replied)
            && self.bots.iter().all(|b| *b.status() == Status::Connecting)
        {
            self.bots.iter_mut().for_each(|bot| bot.closed(settings::unreachable(self.server)));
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

impl Drop for Swarm {
    fn drop(&mut self) {
        for driver in &mut self.drivers {
            driver.close_all(&mut self.bots, &Disconnect::client_left());
        }
        self.drivers.iter_mut().for_each(|driver| driver.wait_until_closed(&mut self.bots));
    }
}
