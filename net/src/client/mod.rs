//! The client. A packet goes through `inbound` (validated once), `session` (acknowledged), `replica`
//! (quantised values) and `mirror` (the world). A `bot` has only the middle two.

mod bot;
pub(crate) mod clock;
mod config;
mod confirmed;
pub mod inbound;
mod mirror;
mod recording;
mod references;
pub mod replica;
mod session;
mod stats;
mod systems;
mod tape;
mod values;
mod writer;

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;

pub use bot::{Bot, Sighting};
pub use config::{Budget, ClientConfig};
pub use confirmed::Confirmed;
pub(crate) use confirmed::confirmed_listener;
use hecaton::profiling::{Recorder, spawn_thread};
use hecaton::{App, IntoSystems, Stage, Tracked, short_type_name};
use inbound::Inbound;
pub use mirror::{Owned, Remote};
pub use session::Received;
use session::Session;
pub use stats::{ClientStats, Overrun};
pub use systems::{FromServer, ToServer};
pub(crate) use systems::{merge_predicted_spawns, world_mismatches};
use tape::Tape;
pub use writer::Change;
pub(crate) use writer::{ComponentWriter, Listener, TypedWriter};

use crate::{
    Cause, Credentials, Disconnect, Error, MemoryLink, Protocol, Replicate, Replication, Timeline,
    Trust,
};

/// Where a connection stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// None has been asked for.
    Idle,
    /// The server has not accepted it yet.
    Connecting,
    /// Snapshots are arriving.
    Connected,
    /// It has ended.
    Disconnected(Disconnect),
}

/// Counts a client's connections, from 1. Nothing from an earlier one is ever applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(u64);

/// All that belongs to one connection.
struct Link {
    session: Session,
    inbound: Arc<Inbound>,
    /// The messages that have been applied and not delivered.
    inbox: Vec<u8>,
    threads: Vec<JoinHandle<()>>,
    tape: Tape,
}

fn client_left() -> Disconnect {
    Disconnect::new(Cause::Closed, "the client left")
}

impl Drop for Link {
    fn drop(&mut self) {
        self.inbound.abort(client_left());
        for thread in self.threads.drain(..) {
            if thread.join().is_err() {
                tracing::error!("a network thread of the client panicked");
            }
        }
    }
}

/// The resource of an app that [is a client](crate::NetApp::add_client). When a connection ends in
/// any way, its threads are joined at once, and its entities are despawned in the next frame.
pub struct Client {
    /// Its settings. A new budget holds from the next frame, and the rest from the next connection.
    pub config: ClientConfig,
    protocol: Protocol,
    recorder: Recorder,
    epoch: Epoch,
    status: Status,
    link: Option<Box<Link>>,
}

hecaton::opaque_debug!(Client);

impl Client {
    /// Starts to connect over QUIC, in place of any connection before, and returns at once. `trust`
    /// is a [`Fingerprint`](crate::Fingerprint) or a [`Trust`], and `credentials` are a name or a
    /// [`Token`](crate::Token).
    pub fn connect(
        &mut self,
        address: SocketAddr,
        trust: impl Into<Trust>,
        credentials: impl Into<Credentials>,
    ) -> Result<(), Error> {
        self.disconnect();
        let mut link = self.new_link(credentials.into(), true);
        let failed = |cause| Error::Socket { action: "connect to", address, cause };
        let (inbound, timeout) = (link.inbound.clone(), self.config.connect_timeout);
        let driver = crate::transport::quic::dial(address, &trust.into(), timeout, inbound.clone())
            .map_err(failed)?;
        let worker = move || inbound.validate_until_closed();
        link.threads.push(spawn_thread("net inbound", &self.recorder, worker).map_err(failed)?);
        link.threads.push(spawn_thread("net client", &self.recorder, driver).map_err(failed)?);
        self.begin(link);
        Ok(())
    }

    /// Connects through `link`, with no thread: packets are validated as they are applied.
    pub fn connect_in_memory(
        &mut self,
        link: &mut MemoryLink,
        credentials: impl Into<Credentials>,
    ) {
        let own = self.new_link(credentials.into(), false);
        link.client = Some(own.inbound.clone());
        self.begin(own);
    }

    /// Ends the connection, if there is one, and tells the server. Messages that have yet to arrive
    /// are lost.
    pub fn disconnect(&mut self) {
        if matches!(self.status, Status::Connecting | Status::Connected) {
            self.end(client_left());
        }
    }

    /// Where the connection stands.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// Which connection this is.
    #[doc(hidden)]
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    fn new_link(&self, credentials: Credentials, has_worker: bool) -> Box<Link> {
        Box::new(Link {
            session: Session::new(&self.protocol, credentials, self.config.max_replica_bytes),
            inbound: Arc::new(Inbound::new(&self.protocol, &self.config, has_worker)),
            inbox: Vec::new(),
            threads: Vec::new(),
            tape: Tape::None,
        })
    }

    fn begin(&mut self, mut link: Box<Link>) {
        link.flush();
        self.epoch.0 += 1;
        (self.status, self.link) = (Status::Connecting, Some(link));
    }

    fn end(&mut self, reason: Disconnect) {
        if let Some(link) = self.link.take() {
            link.inbound.abort(reason.clone());
        }
        self.status = Status::Disconnected(reason);
    }

    pub(crate) fn session(&self) -> Option<&Session> {
        self.link.as_ref().map(|link| &link.session)
    }
}

/// Adds the client, with the systems that `types` adds between its first and its last.
pub(crate) fn install(
    app: &mut App,
    config: ClientConfig,
    protocol: Protocol,
    components: Vec<Box<dyn ComponentWriter>>,
    types: impl FnOnce(&mut App),
) {
    let (mirror, recorder) =
        (mirror::Mirror::new(&protocol.kinds, components), app.recorder().clone());
    let (epoch, status) = (Epoch::default(), Status::Idle);
    app.insert_resource(systems::MirrorCell(Some(Box::new(mirror))))
        .insert_resource(ClientStats::new(&protocol.kinds))
        .insert_resource(Client { config, protocol, recorder, epoch, status, link: None })
        .insert_resource(Timeline::default())
        .add_systems(
            Stage::Receive,
            (clock::pass_time, tape::play_back, systems::apply_snapshots).in_set(Replication),
        );
    types(app);
    app.add_systems(Stage::Receive, systems::clear_inbox.in_set(Replication))
        .add_systems(Stage::Frame, systems::send_requests);
}

pub(crate) fn add_message<M: Replicate>(app: &mut App) {
    let name = |verb: &str| format!("{verb} {}", short_type_name::<M>());
    let deliver = systems::deliver::<M>.named(&name("deliver")).in_set(Replication);
    app.add_systems(Stage::Receive, deliver)
        .add_systems(Stage::Frame, systems::post::<M>.named(&name("post")));
}

/// `None` if the app is no client, or does not replicate `T`.
pub(crate) fn add_listener<T: Replicate + Tracked>(
    app: &mut App,
    listener: Listener<T>,
) -> Option<()> {
    let mut components =
        app.resources().get_mut::<systems::MirrorCell>()?.0.as_mut()?.components.iter_mut();
    let typed = components
        .find_map(|any| (&mut **any as &mut dyn std::any::Any).downcast_mut::<TypedWriter<T>>());
    typed?.listeners.push(listener);
    Some(())
}
