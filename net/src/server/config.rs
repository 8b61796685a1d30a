//! A server's settings.

use std::time::Duration;

use super::port::Socket;
use super::{Port, Viewer};
use crate::timeline::MAX_TICKS;
use crate::{Conditions, Error, IdPools, TokenKey};

pub(super) const MAX_HISTORY_ROUNDS: u128 = 256;
const DEFAULT_REWIND: Duration = Duration::from_millis(500);

/// How a server runs. Start from [`listen`](Self::listen) or [`in_memory`](Self::in_memory), and
/// set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerConfig {
    /// `None` for a server in memory.
    pub(crate) socket: Option<Socket>,
    /// More are refused, those still in their handshake included. 16,384 by default.
    pub max_connections: usize,
    /// The threads that run QUIC, from 1 to 64, and 1 by default. Allow one for each 1000 players.
    /// More than one need Linux. There they also run at a niceness of 4 more, so that a tick goes
    /// first on a core that they share.
    pub socket_threads: usize,
    /// With a key, a client needs a token that it signed. Without, which is the default, anyone may
    /// join under any name, and so the server must be on loopback or be [`open`](Self::open).
    pub tokens: Option<TokenKey>,
    /// Lets a server with no key listen where other machines reach it. Off by default.
    pub open: bool,
    /// How long a connection may wait to be let in. 20 seconds by default.
    pub login_timeout: Duration,
    /// How long a resumption ticket is good for, with which a client comes back without a new token.
    /// 15 minutes by default, and a day at most. With zero the server issues none.
    pub ticket_lifetime: Duration,
    /// How far back the [`Past`](crate::Past) goes. 500 ms by default, and zero turns lag compensation
    /// off. Anything longer than the default must be within 256 ticks, or `add_server` fails.
    pub max_rewind: Duration,
    /// A client whose packets and messages, averaged over five seconds, exceed this rate is disconnected.
    /// 2000 by default.
    pub max_messages_per_second: u32,
    /// A client with more reliable messages than this waiting for it is disconnected. 4 MB by default.
    pub max_backlog_bytes: usize,
    /// The most of them that one send takes for one client. 64 kB by default.
    pub max_drain_bytes: usize,
    /// Snapshots go out once in this many ticks. 1 by default.
    pub send_every: u32,
    /// A client whose acknowledgement is older than this gets full values. It must cover 2 to 256
    /// sends. The default, `None`, is 256.
    pub history: Option<Duration>,
    /// What a new client subscribes to, until the game changes its [`Viewer`].
    pub viewer: Viewer,
    /// Where network ids come from.
    pub ids: IdPools,
    /// Delay and loss to add to the socket, for tests.
    pub conditions: Conditions,
    pub(crate) thins_distant: bool,
    /// The factor on `send_every`.
    pub(crate) slowdown: u32,
}

impl ServerConfig {
    /// A server on QUIC. Port 0 picks a free one. Off loopback it needs [`tokens`](Self::tokens), or
    /// to be [`open`](Self::open).
    #[cfg(feature = "quic")]
    pub fn listen(address: std::net::SocketAddr, identity: crate::Identity) -> Self {
        let quic = crate::transport::quic::server::QuicListen(address, identity);
        Self { socket: Some(Socket::Own(std::sync::Arc::new(quic))), ..Self::in_memory() }
    }

    /// The same on a shared port, under the route of the app's [`Zone`](crate::Zone). The port has its own
    /// `socket_threads` and `conditions`.
    #[must_use]
    pub fn on_port(self, port: &Port) -> Self {
        Self { socket: Some(Socket::Shared(port.clone())), ..self }
    }

    /// A server with no socket and no thread, which only a [`MemoryLink`](crate::MemoryLink) reaches.
    pub fn in_memory() -> Self {
        Self {
            socket: None,
            max_connections: 16_384,
            socket_threads: 1,
            tokens: None,
            open: false,
            login_timeout: Duration::from_secs(20),
            ticket_lifetime: Duration::from_secs(15 * 60),
            max_rewind: DEFAULT_REWIND,
            max_messages_per_second: 2000,
            max_backlog_bytes: 4 << 20,
            max_drain_bytes: 64 << 10,
            send_every: 1,
            history: None,
            viewer: Viewer::default(),
            ids: IdPools::default(),
            conditions: Conditions::default(),
            thins_distant: false,
            slowdown: 1,
        }
    }

    /// Fails if strangers could join under any name, and nobody chose that.
    pub(super) fn check_access(&self) -> Result<(), Error> {
        let is_guarded = self.tokens.is_some() || self.open;
        match self.socket.as_ref().map(Socket::address) {
            Some(address) if !is_guarded && !address.ip().to_canonical().is_loopback() => {
                Err(Error::Invalid(format!(
                    "anyone who reaches {address} could join under any name: give the \
                     `ServerConfig` a key in `tokens`, or set `open` if that is meant"
                )))
            }
            _ => Ok(()),
        }
    }

    /// How many ticks of `step` the [`Past`](crate::Past) keeps.
    pub(crate) fn rewind_ticks(&self, step: Duration) -> u64 {
        (self.max_rewind.div_duration_f64(step).round() as u64).max(1)
    }

    /// Fails if `max_rewind` is too long. The default is allowed at any tick rate.
    pub(super) fn check_rewind(&self, step: Duration) -> Result<(), Error> {
        let ticks = self.rewind_ticks(step);
        if ticks <= MAX_TICKS || self.max_rewind <= DEFAULT_REWIND {
            return Ok(());
        }
        let most = DEFAULT_REWIND.max(step * MAX_TICKS as u32);
        Err(Error::Invalid(format!(
            "a `max_rewind` of {:?} is {ticks} ticks, and the limit is {MAX_TICKS}: set it to {} ms \
             or less",
            self.max_rewind,
            most.as_millis()
        )))
    }

    pub(super) fn ticks_per_send(&self) -> u32 {
        self.send_every.saturating_mul(self.slowdown)
    }

    /// How many sends the history covers, if ticks are `step` long.
    pub(super) fn history_rounds(&self, step: Duration) -> Result<u32, Error> {
        let interval = step * self.send_every;
        let history = self.history.unwrap_or(interval * MAX_HISTORY_ROUNDS as u32);
        match history.as_nanos().checked_div(interval.as_nanos()) {
            Some(rounds @ 2..=MAX_HISTORY_ROUNDS) => Ok(rounds as u32),
            None => Err(Error::Invalid("`send_every` is 0: use 1 or more".into())),
            Some(rounds) => Err(Error::Invalid(format!(
                "a history of {:?} covers {rounds} sends, one every {interval:?}: set `history` \
                 from {:?} to {:?}, or change `send_every`",
                history,
                interval * 2,
                interval * MAX_HISTORY_ROUNDS as u32,
            ))),
        }
    }
}
