//! The client. A packet goes through `inbound` (validated once), `session` (acknowledged), `replica`
//! (quantised values) and `mirror` (the world). A bot has only the middle two. If the mirror is staged,
//! `structure` and `staged` then hold its changes until `show` lets them through the `gates`.

mod clock;
mod config;
mod confirmed;
mod content;
mod gates;
pub mod inbound;
#[cfg(feature = "quic")]
mod joining;
mod listeners;
mod messages;
mod mirror;
mod outbound;
mod progress;
mod recording;
mod references;
pub mod replica;
pub mod session;
mod show;
mod staged;
mod stats;
mod structure;
mod systems;
mod table;
mod tape;
mod values;
mod writer;

use std::sync::Arc;
use std::thread::JoinHandle;

pub use config::{Budget, ClientConfig, InputDelay};
pub use confirmed::Confirmed;
use hecaton::profiling::Recorder;
use hecaton::{App, IntoSystems, Stage, Tick, Tracked};
use inbound::Inbound;
pub use listeners::Change;
pub(crate) use listeners::{Listener, Listeners};
use messages::Inbox;
pub use messages::{FromServer, ToServer};
pub(crate) use mirror::Mirror;
pub(crate) use progress::{HasMenu, is_out_of_game};
pub use session::Received;
use session::Session;
pub(crate) use show::{Reset, reset};
pub(crate) use staged::Staged;
pub use stats::{ClientStats, Overrun};
pub(crate) use structure::MAX_ANCESTORS;
pub use structure::{Owned, Remote};
pub(crate) use systems::world_mismatches;
pub(crate) use table::EntityTable;
pub(crate) use writer::{ComponentWriter, TypedWriter, Unwritten};

use crate::transport::ClientTransport;
use crate::transport::memory::InMemory;
use crate::{Content, Credentials, Disconnect, Protocol, Replicate, Replication, Timeline};

/// Where a connection stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// None has been asked for.
    Idle,
    /// The server has not accepted it yet, or a [session](Client::join) is between two connections.
    Connecting,
    /// Snapshots are arriving.
    Connected,
    /// It has ended.
    Disconnected(Disconnect),
}

/// All that belongs to one connection.
pub(crate) struct Link {
    session: Session,
    pub(crate) inbound: Arc<Inbound>,
    /// The messages that have been applied and not delivered.
    inbox: Inbox,
    /// Whether it has ended, and has one more frame in which to show all that waits.
    is_ending: bool,
    /// The tick with which the first sync was complete.
    synced_in: Option<Tick>,
    transport: Box<dyn ClientTransport>,
    /// The thread that validates packets, unless the connection is in memory.
    worker: Option<JoinHandle<()>>,
    /// The file that its packets are written to.
    recording: Option<recording::Writer>,
    /// The one that they come from, in place of a server.
    playback: Option<recording::Recording>,
    /// The entity ids for a leaving client's last messages, once its entities are despawned.
    last_table: Option<EntityTable>,
}

impl Link {
    fn flush(&mut self) {
        if self.inbound.outbound.lock().fill(&mut self.session) {
            self.transport.flush();
        }
    }

    /// Stops receiving, and goes on sending until [`finish_leaving`](Self::finish_leaving).
    fn begin_leaving(&mut self) {
        (self.recording, self.playback) = (None, None);
        // A server takes no messages from a client that it has not let in.
        if self.session.is_connected() && self.inbound.ended().is_none() {
            self.inbound.outbound.lock().begin_leaving(&mut self.session, self.worker.is_some());
        }
        self.inbound.abort(Disconnect::client_left());
        self.transport.flush();
    }

    fn finish_leaving(&mut self) {
        let mut outbound = self.inbound.outbound.lock();
        if outbound.expects_more {
            outbound.drain(&mut self.session);
            self.transport.flush();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.begin_leaving();
        self.finish_leaving();
        if self.worker.take().is_some_and(|worker| worker.join().is_err()) {
            tracing::error!("a network thread of the client panicked");
        }
    }
}

/// The resource of an app that [is a client](crate::NetApp::add_client). When a connection ends in
/// any way, its entities are despawned in the next frame.
///
/// Dropping it [disconnects](Self::disconnect), and waits until the reliable messages of its frames
/// have arrived. That takes about a round trip, and three seconds at most.
pub struct Client {
    /// Its settings. A new budget holds from the next frame, and the rest from the next connection.
    pub config: ClientConfig,
    protocol: Protocol,
    recorder: Recorder,
    /// Counts its connections, from 1. Nothing from an earlier one is ever applied.
    epoch: u64,
    status: Status,
    link: Option<Box<Link>>,
    /// The connection that has just ended, which still takes this frame's messages.
    leaving: Option<Box<Link>>,
    /// Ended connections whose transports are still at work, so that no frame waits for them.
    closing: Vec<Link>,
    /// A recording that waits for a session's next attempt.
    recording: Option<recording::Writer>,
    /// The content that the game could change to, and the one of those that the server has.
    offered: Vec<Content>,
    wanted: Option<Content>,
    #[cfg(feature = "quic")]
    joining: joining::Joining,
}

hecaton::opaque_debug!(Client);

impl Client {
    /// Ends the connection and any session, and returns at once. The server is told after the
    /// reliable messages that are sent until the end of this frame, or else of the next. The client
    /// keeps trying for up to three seconds, in the background.
    pub fn disconnect(&mut self) {
        if matches!(self.status, Status::Connecting | Status::Connected) {
            #[cfg(feature = "quic")]
            self.joining.stop(self.status == Status::Connected);
            self.end(Disconnect::client_left());
        }
    }

    /// Where the connection stands.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// Which connection this is.
    #[doc(hidden)]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// A connection in memory, until it is given another transport.
    pub(crate) fn new_link(&self, credentials: Credentials, has_worker: bool) -> Box<Link> {
        Box::new(Link {
            session: Session::new(&self.protocol, credentials, self.config.max_replica_bytes),
            inbound: Arc::new(Inbound::new(&self.protocol, &self.config, has_worker)),
            inbox: Inbox::default(),
            is_ending: false,
            synced_in: None,
            transport: Box::new(InMemory),
            worker: None,
            recording: None,
            playback: None,
            last_table: None,
        })
    }

    /// Makes `link` the connection, in place of any other and of any session.
    pub(crate) fn begin(&mut self, link: Box<Link>) {
        self.disconnect();
        self.attach(link);
    }

    /// Makes `link` the connection, when there is none.
    fn attach(&mut self, mut link: Box<Link>) {
        self.finish_leaving();
        link.flush();
        link.recording = self.recording.take();
        self.epoch += 1;
        (self.status, self.link) = (Status::Connecting, Some(link));
    }

    /// Takes an end that the game did not ask for, which a session may outlive.
    fn lose(&mut self, reason: Disconnect) {
        #[cfg(feature = "quic")]
        let reason = match self.joining.handle_end(&reason, self.status == Status::Connected) {
            Ok(()) => return self.await_next(&reason),
            Err(last) => last,
        };
        self.end(reason);
    }

    fn end(&mut self, reason: Disconnect) {
        self.detach(&reason);
        (self.status, self.recording) = (Status::Disconnected(reason), None);
    }

    fn detach(&mut self, reason: &Disconnect) {
        self.wanted = None;
        if let Some(link) = self.link.take() {
            if !reason.is_orderly() {
                link.inbound.abort(reason.clone());
            }
            self.leave(link);
        }
    }

    fn leave(&mut self, mut link: Box<Link>) {
        self.finish_leaving();
        link.begin_leaving();
        self.leaving = Some(link);
    }

    /// Hands the last packets to the transport, and drops the connections that have closed.
    fn finish_leaving(&mut self) {
        if let Some(mut link) = self.leaving.take() {
            link.finish_leaving();
            self.closing.push(*link);
        }
        self.closing.retain(|link| !link.transport.is_finished());
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        self.link.as_ref().map(|link| &link.session)
    }
}

/// Adds the client's resources.
pub fn install(app: &mut App, config: ClientConfig, protocol: Protocol, mirror: Mirror) {
    let recorder = app.recorder().clone();
    app.insert_resource(mirror)
        .insert_resource(ClientStats::new(&protocol.kinds))
        .insert_resource(Client {
            config,
            protocol,
            recorder,
            epoch: 0,
            status: Status::Idle,
            link: None,
            leaving: None,
            closing: Vec::new(),
            recording: None,
            offered: Vec::new(),
            wanted: None,
            #[cfg(feature = "quic")]
            joining: joining::Joining::default(),
        })
        .insert_resource(Timeline::default());
}

pub fn add_reading(app: &mut App) {
    let read = (clock::pass_time, tape::play_back, systems::apply_snapshots);
    app.add_systems(Stage::Receive, read.in_set(Replication));
}

pub fn add_playhead(app: &mut App) {
    app.add_systems(Stage::Receive, clock::follow_snapshots.in_set(Replication));
    if app.resource::<Mirror>().is_delayed {
        app.add_systems(Stage::Receive, show::show_changes.in_set(Replication));
    }
}

pub fn add_sending(app: &mut App) {
    app.add_systems(Stage::Receive, messages::clear_inbox.in_set(Replication))
        // After `Frame`, so that what the game sends in its last frame is not left as events.
        .add_systems(Stage::Propagate, systems::send_requests);
}

pub fn add_message<M: Replicate>(app: &mut App) {
    app.add_systems(Stage::Receive, messages::deliver::<M>.in_set(Replication))
        .add_systems(Stage::Propagate, messages::post::<M>);
}

/// `None` if the app is no client, or does not replicate `T`.
pub fn add_listener<T: Replicate + Tracked>(app: &mut App, listener: Listener<T>) -> Option<()> {
    let mut components = app.resources().get_mut::<Mirror>()?.components.iter_mut();
    let listeners = components.find_map(|any| {
        let any = &mut **any as &mut dyn std::any::Any;
        if any.is::<TypedWriter<T, Listeners<T>>>() {
            return Some(&mut any.downcast_mut::<TypedWriter<T, Listeners<T>>>()?.sink);
        }
        Some(&mut any.downcast_mut::<TypedWriter<Confirmed<T>, Staged<T>>>()?.sink.listeners)
    });
    listeners?.0.push(listener);
    Some(())
}
