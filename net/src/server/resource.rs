//! The [`Server`] resource: its connections, and what a game may ask of them.

use std::net::SocketAddr;
use std::time::Duration;

use hecaton::App;
use hecaton::hecs::Entity;

use super::config::ServerConfig;
use super::losses::Losses;
use super::peer::Peer;
use crate::transport::pipe::Arrivals;
use crate::transport::quic::Listener;
use crate::{Cause, Conditions, Disconnect, Error, Protocol};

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

/// The resource of an app that [serves](crate::NetApp::add_server). Dropping it tells the clients, and
/// joins its thread.
pub struct Server {
    pub(crate) config: ServerConfig,
    pub(super) protocol: Protocol,
    pub(super) peers: Vec<Peer>,
    pub(crate) arrivals: Arrivals,
    pub(super) stats: ServerStats,
    pub(super) losses: Losses,
    pub(super) listener: Option<Listener>,
}

impl Server {
    pub(super) fn start(
        config: ServerConfig,
        protocol: Protocol,
        app: &mut App,
    ) -> Result<Self, Error> {
        config.check_access()?;
        config.tokens.iter().try_for_each(|key| key.used.open())?;
        let arrivals = Arrivals::default();
        let listen = |(address, identity): &_| {
            Listener::start(*address, identity, &config, arrivals.clone(), app.recorder())
        };
        let listener = config.socket.as_ref().map(listen).transpose()?;
        let (peers, stats, losses) = Default::default();
        Ok(Self { config, protocol, peers, arrivals, stats, losses, listener })
    }

    /// Fails if the transport can carry nothing more.
    pub(super) fn check_transport(&self) -> Result<(), Error> {
        match self.listener.as_ref().is_some_and(Listener::has_panicked) {
            true => Err(Error::Invalid("a network thread has panicked: restart the server".into())),
            false => Ok(()),
        }
    }

    /// Has the transport send what the pipes hold.
    pub(super) fn flush(&self) {
        self.listener.iter().for_each(Listener::wake);
    }

    /// Where it listens, unless it is in memory.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref().map(Listener::address)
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

    /// Changes them, from the next send on.
    pub fn set_conditions(&mut self, conditions: Conditions) {
        self.config.conditions = conditions;
        self.listener.iter().for_each(|listener| listener.set_conditions(conditions));
    }

    /// Sheds load: while this is on, entities beyond a viewer's [`near`](Viewer::near) are in every
    /// second send at most, and those beyond three times that in every fourth.
    pub fn set_thinning(&mut self, is_on: bool) {
        self.config.thins_distant = is_on;
    }

    /// Sheds load: from now on snapshots go out `factor` times less often, from 1 to 16. A viewer's
    /// bytes for each second stay the same.
    pub fn set_send_slowdown(&mut self, factor: u32) {
        self.config.slowdown = factor.clamp(1, 16);
    }

    /// Turns a client away and tells it why. [`Left`] follows in the next frame.
    pub fn disconnect(&self, client: Entity, reason: &str) {
        if let Some(peer) = self.peer(client) {
            peer.pipe.lock().close(Disconnect::new(Cause::Refused, reason));
        }
    }

    /// Each connection's name, and its relevant entities: an index, and whether it is the owner.
    pub(crate) fn views(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = (u32, bool)>)> {
        self.peers.iter().map(|peer| (&*peer.name, peer.recipient.view.entities()))
    }

    fn peer(&self, client: Entity) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.client == Some(client))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let arrived = std::mem::take(&mut *self.arrivals.lock());
        for pipe in self.peers.iter().map(|peer| &peer.pipe).chain(&arrived) {
            pipe.lock().close(Disconnect::new(Cause::Closed, "the server has stopped"));
        }
    }
}
