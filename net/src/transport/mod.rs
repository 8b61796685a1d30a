//! The boundary between the cores and the network. A transport moves bytes and nothing else.
//!
//! It gives each connection datagrams, one reliable ordered stream each way, and a [`Path`] from
//! which the sender works out its budget. It knows nothing of snapshots, logins or entities.
//!
//! - A transport calls a [`Handler`], which is the core's end of one connection. On a server that is a
//!   [`Pipe`](pipe::Pipe), which the transport makes for each client that it accepts. At the client's first
//!   packet it offers that to the port's [`Routes`], which choose the server.
//! - A server calls a [`ServerTransport`] and a client a [`ClientTransport`], once a send at most.
//!
//! **Closing.** When a handler ends a connection [in good order](Disconnect::is_orderly), the transport
//! first delivers the reliable packets that it has been given, for up to [`CLOSE_TIMEOUT`]. Then, or at
//! once for any other reason, it tells the other side why.
//!
//! **A new transport** is a module beside `memory` and `quic` that implements those two and [`Listen`], a Cargo feature, a
//! constructor like `ServerConfig::listen` and a method like `Client::connect`. Add it to
//! `tests/net/transports.rs`, which runs one suite on all of them.

pub mod conditions;
pub mod memory;
pub mod pipe;
#[cfg(feature = "quic")]
pub mod quic;
#[cfg_attr(not(feature = "quic"), expect(dead_code, reason = "only sockets route"))]
pub mod routes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use conditions::Conditions;
use hecaton::profiling::Recorder;
use pipe::Path;
use routes::{Routes, ServerId};

use crate::wire::frames::{Channel, Frames};
use crate::{Disconnect, Error};

/// The longest that a closing connection waits for its last reliable packets to arrive.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The core's end of one connection, as a transport sees it. No call may block.
#[cfg_attr(not(feature = "quic"), expect(dead_code, reason = "a link in memory needs less"))]
pub trait Handler {
    /// The handshake is done.
    fn opened(&mut self) {}
    /// A packet has arrived. An error ends the connection. A transport refuses a reliable one that is
    /// over its sender's limit in [`wire`](crate::wire), without buffering it.
    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect>;
    /// Fills the empty `out` with what it has to send. An error ends the connection after those
    /// packets. Call it at every flush, and several times a second if there is none.
    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect>;
    /// The connection has ended, whichever side ended it.
    fn closed(&mut self, reason: Disconnect);
}

/// The running transport of a port, which all of its servers call. Dropping it closes every connection,
/// and waits for that.
pub trait ServerTransport: Send + Sync {
    /// Says that one server's pipes have been filled. Its cost does not depend on the other servers.
    fn flush(&self, server: ServerId);
    /// Ends the connections of a server that has left the routes, in good order. It does not wait.
    fn close(&self, server: ServerId);
    /// Fails if it can carry nothing more.
    fn check(&self) -> Result<(), Error>;
    /// Where it listens.
    fn address(&self) -> SocketAddr;
    /// Changes the delay and loss that it adds to its socket.
    fn set_conditions(&self, conditions: Conditions);
    /// How many it has refused for lack of room, before they had a pipe, since the last call.
    fn take_refusals(&self) -> u64;
}

/// The client's side of one running connection. Dropping it waits until it has finished, so the
/// handler must be closing by then.
pub trait ClientTransport: Send + Sync {
    /// Says that the handler has something to collect.
    fn flush(&self);
    /// Whether dropping it would return at once.
    fn is_finished(&self) -> bool;
}

/// What a port gives the transport that it starts.
#[cfg_attr(not(feature = "quic"), expect(dead_code, reason = "only sockets listen"))]
pub struct ListenOptions<'a> {
    /// Where the pipe of each accepted connection goes.
    pub routes: Arc<Routes>,
    pub max_connections: usize,
    /// How long a connection may be without a server.
    pub route_timeout: Duration,
    pub threads: usize,
    pub conditions: Conditions,
    pub recorder: &'a Recorder,
}

/// A socket that a server is to listen on, with whatever its transport needs, such as a certificate.
pub trait Listen: std::fmt::Debug + Send + Sync {
    /// The address that was asked for.
    fn address(&self) -> SocketAddr;
    /// Opens the socket, and starts to accept connections.
    fn start(&self, options: ListenOptions) -> Result<Box<dyn ServerTransport>, Error>;
}
