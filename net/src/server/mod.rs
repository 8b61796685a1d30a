//! The server's core. It does no I/O: a transport fills and empties one pipe for each connection.
//!
//! Each tick, `entities` and `store` take in the change feed and `plan` encodes what changed. Then,
//! for each client, `survey` finds what it may see and `sweep` copies rows into its snapshots.

mod block;
mod components;
mod config;
mod draft;
mod entities;
mod found;
mod history;
mod mail;
mod motion;
mod packing;
mod places;
mod plan;
mod quantise;
mod receive;
mod rim;
mod rows;
mod send;
mod sight;
mod store;
mod survey;
mod sweep;
mod truth;
mod unsent;
mod view;

use std::net::SocketAddr;
use std::time::Duration;

pub use components::{Connection, Group, Joined, Left, Owner, Replicated, Viewer};
pub use config::ServerConfig;
use hecaton::hecs::Entity;
use hecaton::spatial::{self, Category, Grid, UpdateIndex};
use hecaton::{App, Clock, IntoSystems, Resources, Stage, Tracked, short_type_name};
pub use mail::{FromClient, To, ToClients};
pub use truth::Truth;
pub(crate) use view::FIRST_SEQUENCE;

use crate::ids::EntityMap;
use crate::link::losses::Losses;
use crate::link::pipe::{Arrivals, Pipe};
use crate::quic::Listener;
use crate::wire::frames::Channel;
use crate::{Cause, Conditions, Disconnect, Error, Logins, NetId, Protocol, Replicate};

/// The server's systems: in `Receive`, those that send [`Joined`], [`Left`] and [`FromClient`], and
/// in `PostTick`, those that build snapshots.
#[derive(Clone, Copy, Debug)]
pub struct Replication;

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

/// One connection.
struct Peer {
    pipe: Pipe,
    /// Its entity, once it has been let in.
    client: Option<Entity>,
    name: String,
    admission: receive::Admission,
    /// How many more messages it may send.
    allowance: f32,
    acks: smallvec::SmallVec<[(Channel, u32, u32); 4]>,
    resubscribed: bool,
    inbox: receive::Inbox,
    view: view::View,
    rim: rim::Rim,
    postbox: mail::Postbox,
}

impl Peer {
    fn new(pipe: Pipe, allowance: f32) -> Self {
        Self {
            pipe,
            client: None,
            name: String::new(),
            admission: receive::Admission::default(),
            allowance,
            acks: smallvec::SmallVec::new(),
            resubscribed: true,
            inbox: receive::Inbox::default(),
            view: view::View::new(),
            rim: rim::Rim::default(),
            postbox: mail::Postbox::default(),
        }
    }
}

/// The resource of an app that [serves](crate::NetApp::add_server). Dropping it tells the clients, and
/// joins its thread.
pub struct Server {
    pub(crate) config: ServerConfig,
    protocol: Protocol,
    peers: Vec<Peer>,
    pub(crate) arrivals: Arrivals,
    stats: ServerStats,
    losses: Losses,
    listener: Option<Listener>,
}

impl Server {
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

/// Adds the server. `first` adds systems that go before it reads the world, and `types` those that
/// go before it sends.
pub(crate) fn install(
    app: &mut App,
    config: ServerConfig,
    protocol: Protocol,
    [first, types]: [fn(&mut App); 2],
) -> Result<(), Error> {
    let rounds = config.history_rounds(app.resource::<Clock>().step())?;
    config.check_access()?;
    config.tokens.iter().try_for_each(|key| key.used.open())?;
    let arrivals = Arrivals::default();
    let listen = |(address, identity): &_| {
        Listener::start(*address, identity, &config, arrivals.clone(), app.recorder())
    };
    let listener = config.socket.as_ref().map(listen).transpose()?;
    let (peers, stats, losses) = Default::default();
    first(app);
    app.add_plugin(spatial::plugin(Grid::default()))
        .require::<Replicated, Category>()
        .insert_resource(store::Store::new(
            protocol.clone(),
            config.ids.clone(),
            listener.is_some(),
        ))
        .insert_resource(plan::Plans::new(protocol.kinds.components.len(), rounds))
        .insert_resource(Logins::default())
        .insert_resource(mail::Incoming::default())
        .insert_resource(mail::Outgoing::default())
        .insert_resource(Server { config, protocol, peers, arrivals, stats, losses, listener })
        .add_systems(Stage::Receive, receive::receive_requests.in_set(Replication))
        .add_systems(Stage::PostTick, entities::track_replicated.in_set(Replication));
    types(app);
    app.add_systems(Stage::PostTick, send::send_snapshots.after(UpdateIndex).in_set(Replication));
    Ok(())
}

/// The id of an entity that a server replicates.
pub(crate) fn net_id(resources: &Resources, entity: Entity) -> Option<NetId> {
    resources.get::<store::Store>()?.entities.net_id(entity)
}

pub(crate) fn add_component<T: Replicate + Tracked>(app: &mut App) {
    let name = format!("quantise {}", short_type_name::<T>());
    app.add_systems(Stage::PostTick, quantise::quantise::<T>.named(&name).in_set(Replication));
}

pub(crate) fn add_message<M: Replicate>(app: &mut App) {
    let name = |verb: &str| format!("{verb} {}", short_type_name::<M>());
    app.add_systems(Stage::Receive, mail::deliver::<M>.named(&name("deliver")).in_set(Replication))
        .add_systems(Stage::PostTick, mail::post::<M>.named(&name("post")).in_set(Replication));
}
