//! Many bots, each on a QUIC connection of its own, driven from the caller's thread.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::addresses::Addresses;
use crate::session::{Action, Dialer, Pass};
use crate::transport::Handler;
use crate::transport::quic::driver::Driver;
use crate::transport::quic::settings;
use crate::transport::quic::socket::{self, Socket};
use crate::{Bot, ClientConfig, Conditions, Disconnect, Error, Status, Trust};

const BOTS_PER_SOCKET: usize = 250;
/// How many are connecting at once.
const CONNECTING: usize = 200;
/// If no bot has had an answer by then, the rest do not try.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A crowd of [`Bot`]s for load tests. Call [`receive`](Self::receive) every few milliseconds, and
/// [`send`](Self::send) once a tick. It starts no thread, except to look up a host's name. Dropping it
/// disconnects the bots, and waits up to two seconds for their last reliable messages to arrive.
///
/// Each bot has a session, like a client that has [joined](crate::Client::join): it follows a server
/// that sends it on, and rejoins after a lost link or a restart.
pub struct Swarm {
    bots: Vec<Bot>,
    /// One for each bot.
    seats: Vec<Seat>,
    /// Each with the group of bots that it is for, and the address of its socket.
    drivers: Vec<((usize, IpAddr), Driver)>,
    server: SocketAddr,
    trust: Trust,
    addresses: Addresses,
    rejoin_for: Duration,
    /// Until the server has had its time to answer, or a bot is replaced.
    began: Option<Instant>,
}

/// What a swarm keeps for one bot's session.
struct Seat {
    destination: Pass<()>,
    attempt: Attempt,
    /// The driver of its latest connection.
    driver: usize,
    /// How many attempts have met silence, which picks the next of a host's addresses.
    silences: usize,
}

enum Attempt {
    /// There is none, or QUIC sees to it.
    Unwatched,
    /// It waits for the host's addresses, and then allows this much silence.
    LookingUp(Arc<str>, Option<Duration>),
    /// It ends then, unless the server has answered.
    Until(Instant),
}

impl Swarm {
    /// Opens a socket for each 250 bots. They connect, 200 at a time, as the swarm is driven. `trust`
    /// is a [`Fingerprint`](crate::Fingerprint) or a [`Trust`].
    pub fn connect(
        server: SocketAddr,
        trust: impl Into<Trust>,
        mut bots: Vec<Bot>,
    ) -> Result<Self, Error> {
        let rejoin_for = ClientConfig::default().rejoin_for;
        let mut swarm = Self {
            seats: bots.iter_mut().map(|bot| Seat::new(bot, server, rejoin_for)).collect(),
            bots,
            drivers: Vec::new(),
            server,
            trust: trust.into(),
            addresses: Addresses::default(),
            rejoin_for,
            began: Some(Instant::now()),
        };
        for index in (0..swarm.bots.len()).step_by(BOTS_PER_SOCKET) {
            let failed = |cause| Error::Socket { action: "connect to", address: server, cause };
            swarm.driver_towards(index, server).map_err(failed)?;
        }
        Ok(swarm)
    }

    /// As [`ClientConfig::rejoin_for`]: 60 seconds at first, and zero turns rejoining off.
    pub fn set_rejoin_for(&mut self, patience: Duration) {
        self.rejoin_for = patience;
        self.bots.iter_mut().flat_map(|bot| &mut bot.dialer).for_each(|it| it.patience = patience);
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
    /// `server`, which is trusted like the first.
    ///
    /// # Panics
    /// If there is no such bot.
    pub fn replace(&mut self, index: usize, mut bot: Bot, server: SocketAddr) -> Bot {
        let had_dialled = self.bots[index].dialer.take().is_none_or(|it| it.has_dialled());
        let driver = &mut self.drivers[self.seats[index].driver].1;
        driver.close(index, &mut self.bots, Disconnect::client_left());
        self.bots[index].closed(Disconnect::client_left());
        self.seats[index] = Seat::new(&mut bot, server, self.rejoin_for);
        self.began = None;
        let old = std::mem::replace(&mut self.bots[index], bot);
        self.drive_session(index, Instant::now(), had_dialled);
        old
    }

    /// Applies what has arrived. It never waits.
    pub fn receive(&mut self) {
        for (_, driver) in &mut self.drivers {
            driver.receive(&mut self.bots);
        }
    }

    /// Sends each bot's acknowledgements and messages, and starts more connections.
    pub fn send(&mut self) {
        for (_, driver) in &mut self.drivers {
            driver.send(&mut self.bots);
        }
        if self.began.take_if(|began| began.elapsed() > CONNECT_TIMEOUT).is_some()
            && !self.drivers.iter().any(|(_, driver)| driver.has_replied())
            && self.bots.iter().all(|bot| is_connecting(bot) && bot.epoch == 0)
        {
            self.bots.iter_mut().for_each(|bot| give_up(bot, settings::unreachable(self.server)));
        }
        let is_dialling = |bot: &Bot| {
            is_connecting(bot) && bot.dialer.as_ref().is_some_and(|it| it.has_dialled())
        };
        let (now, mut dialling) =
            (Instant::now(), self.bots.iter().filter(|it| is_dialling(it)).count());
        for index in 0..self.bots.len() {
            if is_connecting(&self.bots[index]) {
                dialling -= usize::from(is_dialling(&self.bots[index]));
                self.drive_session(index, now, dialling < CONNECTING);
                dialling += usize::from(is_dialling(&self.bots[index]));
            }
        }
    }

    /// Does what the session of a bot that is not in has due.
    fn drive_session(&mut self, index: usize, now: Instant, may_dial: bool) {
        let (bot, seat) = (&mut self.bots[index], &mut self.seats[index]);
        bot.clear_inbox();
        while let Some(dialer) = &mut bot.dialer
            && let Some(action) = dialer.poll(now, may_dial)
        {
            match action {
                Action::Ask => _ = dialer.handle_answer(now, Ok(seat.destination.clone())),
                Action::GiveUp(reason) => give_up(bot, reason),
                Action::Dial(pass, silence) => {
                    // The first hello is ready, with any messages that were sent meanwhile.
                    if bot.epoch > 0 {
                        bot.restart(pass.credentials);
                    }
                    seat.attempt = Attempt::LookingUp(pass.address, silence);
                }
            }
        }
        seat.attempt = match std::mem::replace(&mut seat.attempt, Attempt::Unwatched) {
            Attempt::LookingUp(address, silence) => {
                return self.dial(index, now, (address, silence));
            }
            Attempt::Until(deadline) if now >= deadline => return self.end_if_silent(index),
            attempt => attempt,
        };
    }

    fn dial(&mut self, index: usize, now: Instant, to: (Arc<str>, Option<Duration>)) {
        let (address, silence) = to;
        let Some(found) = self.addresses.poll(&address, now) else {
            self.seats[index].attempt = Attempt::LookingUp(address, silence);
            return;
        };
        let server = found.map(|all| all[self.seats[index].silences % all.len()]);
        let connect = |server| {
            let at = self.driver_towards(index, server)?;
            self.drivers[at].1.connect(&self.trust, server, index).map_err(io::Error::other)?;
            Ok(at)
        };
        let (made, seat) = (server.and_then(connect), &mut self.seats[index]);
        match made {
            Ok(driver) => {
                seat.driver = driver;
                seat.attempt = silence.map_or(Attempt::Unwatched, |it| Attempt::Until(now + it));
            }
            Err(cause) => {
                seat.silences += 1;
                self.bots[index].closed(settings::cannot_reach(&address, &cause));
            }
        }
    }

    fn end_if_silent(&mut self, index: usize) {
        let seat = &mut self.seats[index];
        let driver = &mut self.drivers[seat.driver].1;
        if let Some(connection) = driver.connection(index).filter(|it| !it.has_replied()) {
            let reason = connection.no_handshake();
            driver.close(index, &mut self.bots, reason);
            seat.silences += 1;
        }
    }

    /// The place of the driver through which a bot reaches `server`. It is opened on first use.
    fn driver_towards(&mut self, index: usize, server: SocketAddr) -> io::Result<usize> {
        let key = (index / BOTS_PER_SOCKET, socket::address_towards(server));
        if let Some(at) = self.drivers.iter().position(|(own, _)| *own == key) {
            return Ok(at);
        }
        let socket = Socket::new(socket::bind_towards(server)?, Conditions::default())?;
        self.drivers.push((key, Driver::new(socket, settings::endpoint(), None)));
        Ok(self.drivers.len() - 1)
    }
}

impl Seat {
    /// Begins `bot`'s session.
    fn new(bot: &mut Bot, server: SocketAddr, rejoin_for: Duration) -> Self {
        bot.dialer.insert(Dialer::new(rejoin_for, fastrand::u64(..)).into()).join(Instant::now());
        let (address, credentials) = (server.to_string().into(), bot.session.credentials());
        let destination = Pass { address, trust: (), credentials };
        Self { destination, attempt: Attempt::Unwatched, driver: 0, silences: 0 }
    }
}

fn is_connecting(bot: &Bot) -> bool {
    *bot.status() == Status::Connecting
}

fn give_up(bot: &mut Bot, reason: Disconnect) {
    bot.dialer = None;
    bot.closed(reason);
}

impl Drop for Swarm {
    fn drop(&mut self) {
        self.bots.iter_mut().for_each(|bot| bot.dialer = None);
        for (_, driver) in &mut self.drivers {
            driver.close_all(&mut self.bots, &Disconnect::client_left());
        }
        self.drivers.iter_mut().for_each(|(_, driver)| driver.wait_until_closed(&mut self.bots));
    }
}
