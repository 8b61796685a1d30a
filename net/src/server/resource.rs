//! The [`Server`] resource: its connections, and what a game may ask of them.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use hecaton::hecs::Entity;
use hecaton::{App, Tick};

use super::config::ServerConfig;
use super::issuer::Issuer;
use super::losses::Losses;
use super::messages::Outgoing;
use super::peer::{Dismissal, Peer};
use super::port::{Binding, Port};
use crate::transport::pipe::Arrivals;
use crate::{Cause, Conditions, Content, Disconnect, Error, Protocol};

/// A server's totals since it started.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ServerStats {
    /// The clients that are connected now.
    pub clients: usize,
    /// The connections that wait to be let in now.
    pub waiting: usize,
    /// The connections that were turned away, waited too long, sent something malformed or went past
    /// a limit.
    pub refusals: u64,
    /// Without QUIC's own.
    pub bytes_sent: u64,
    /// On both channels.
    pub packets_sent: u64,
    /// Unreliable messages that a client had no room for.
    pub dropped_messages: u64,
}

/// The resource of an app that [serves](crate::NetApp::add_server). Dropping it tells the clients. It
/// first waits until the reliable messages of its ticks have arrived, for two seconds at most. On a
/// [`Port`] that stays open, that happens in the background.
pub struct Server {
    pub(crate) config: ServerConfig,
    pub(super) protocol: Protocol,
    pub(super) peers: Vec<Peer>,
    /// Dismissed clients that have [`Left`](crate::Left), and whose last messages wait for a tick.
    pub(super) leaving: Vec<Peer>,
    /// The latest round and tick, for the snapshots that carry last messages.
    pub(super) latest: (u32, Tick),
    /// The messages since the last send. They are here so that a server that stops still sends them.
    pub(super) outgoing: Outgoing,
    pub(crate) arrivals: Arrivals,
    pub(super) stats: ServerStats,
    pub(super) losses: Losses,
    pub(super) issuer: Issuer,
    /// `None` for a server in memory.
    pub(super) transport: Option<Binding>,
}

impl Server {
    pub(super) fn start(
        config: ServerConfig,
        protocol: Protocol,
        app: &mut App,
    ) -> Result<Self, Error> {
        config.check_access()?;
        let issuer = Issuer::new(&config)?;
        config.tokens.iter().try_for_each(|key| key.used.open())?;
        let arrivals = Arrivals::default();
        let transport = match &config.socket {
            Some(_) => {
                let port = Port::open(&config, app.recorder())?;
                Some(port.bind(app.resources().get(), arrivals.clone())?)
            }
            None => None,
        };

        Ok(Self {
            config,
            protocol,
            peers: Vec::new(),
            leaving: Vec::new(),
            latest: (0, Tick(0)),
            outgoing: Outgoing::default(),
            arrivals,
            stats: ServerStats::default(),
            losses: Losses::default(),
            issuer,
            transport,
        })
    }

    /// Where it listens, unless it is in memory.
    pub fn address(&self) -> Option<SocketAddr> {
        self.transport.as_ref().map(Binding::address)
    }

    /// Changes what a client must have to be let in. Those that are in already stay.
    pub fn set_content(&mut self, content: Option<&Content>) {
        self.protocol.set_content(content);
    }

    /// Its totals.
    pub fn stats(&self) -> &ServerStats {
        &self.stats
    }

    /// The measured round trip to a client. It takes time in the number of clients.
    pub fn round_trip(&self, client: Entity) -> Option<Duration> {
        Some(self.peer(client)?.pipe.lock().path.round_trip)
    }

    /// The delay and loss that it adds to its socket.
    pub fn conditions(&self) -> Conditions {
        self.config.conditions
    }

    /// Changes them, from the next send on, for every server on its [`Port`].
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.config.conditions = conditions;
        self.transport.iter().for_each(|port| port.set_conditions(conditions));
    }

    /// Sheds load: while this is on, entities beyond a viewer's [`near`](crate::Viewer::near) are in every
    /// second send at most, and those beyond three times that in every fourth.
    pub fn set_thinning(&mut self, is_on: bool) {
        self.config.thins_distant = is_on;
    }

    /// Sheds load: from now on snapshots go out `factor` times less often, from 1 to 16. A viewer's
    /// bytes for each second stay the same.
    pub fn set_send_slowdown(&mut self, factor: u32) {
        self.config.slowdown = factor.clamp(1, 16);
    }

    /// Turns a client away and tells it why. [`Left`](crate::Left) follows in the next frame, and
    /// nothing more is heard from it.
    ///
    /// Reliable messages that are sent to it until the end of this tick, or else of the next, arrive
    /// first. The server keeps trying for two seconds, in the background.
    pub fn disconnect(&self, client: Entity, reason: &str) {
        if let Some(peer) = self.peer(client) {
            peer.dismiss(Disconnect::new(Cause::Refused, reason));
        }
    }

    /// Ends a client's connection as [`disconnect`](Self::disconnect) does, and gives it a token with
    /// its name and claims for the [`Zone`](crate::Zone) with this route. The client follows by itself,
    /// to `address`, which is `HOST:PORT`, or else to the address that it used. It trusts the same
    /// certificates there. [`Left`](crate::Left) has the cause [`SentOn`](Cause::SentOn).
    ///
    /// If the address or the route is malformed, that is logged and the client is turned away.
    pub fn send_on(&self, client: Entity, address: Option<&str>, route: &str) {
        let Some(peer @ Peer { holder: Some(holder), .. }) = self.peer(client) else { return };
        match self.issuer.onward(holder, address, route) {
            Ok(onward) => {
                let reason = Disconnect::new(Cause::SentOn, "the client was sent to another zone");
                peer.dismissal.get_or_init(|| Dismissal { reason, onward: Some(onward) }.into());
            }
            Err(error) => {
                tracing::error!(name = peer.name, %error, "a player could not be sent on");
                let reason = format!("the server could not send this player on: {error}");
                peer.dismiss(Disconnect::new(Cause::Refused, reason));
            }
        }
    }

    fn peer(&self, client: Entity) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.client == Some(client))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A frame that panicked may have left a view half changed, and a second panic must not end the
        // process. The port closes whichever connections this does not reach.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            self.outgoing.sort();
            for peer in self.peers.iter_mut().chain(&mut self.leaving) {
                peer.dismiss(Disconnect::server_stopped());
                peer.close(&self.outgoing, self.latest);
            }
        }));
        for pipe in self.arrivals.lock().drain(..) {
            pipe.lock().close(Disconnect::server_stopped());
        }
    }
}
