//! A socket that several servers share.

use std::net::SocketAddr;
use std::sync::Arc;

use hecaton::profiling::Recorder;

use crate::transport::pipe::Arrivals;
use crate::transport::routes::{Routes, ServerId};
use crate::transport::{Listen, ListenOptions, ServerTransport};
use crate::{Conditions, Error, ServerConfig, Zone};

/// An open socket with its threads, for a [`Zone`] and its instances. Each of their servers uses it
/// through [`ServerConfig::on_port`].
///
/// A connection goes to the instance whose route its token [names](crate::Ticket::for_zone), and
/// otherwise to the one server that is no instance. While there is none, it waits for one, for up to
/// the [`login_timeout`](ServerConfig::login_timeout).
///
/// Clones share the socket. It closes when the last clone and the last server are gone, and that drop
/// waits up to two seconds for last messages to arrive.
#[derive(Clone)]
pub struct Port {
    routes: Arc<Routes>,
    transport: Arc<dyn ServerTransport>,
}

impl std::fmt::Debug for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Port({})", self.address())
    }
}

/// Where a server's connections come from.
#[derive(Clone, Debug)]
pub enum Socket {
    #[cfg_attr(not(feature = "quic"), expect(dead_code, reason = "only QUIC listens"))]
    Own(Arc<dyn Listen>),
    Shared(Port),
}

impl Socket {
    pub fn address(&self) -> SocketAddr {
        match self {
            Self::Own(socket) => socket.address(),
            Self::Shared(port) => port.address(),
        }
    }
}

impl Port {
    /// Opens the socket of `config`, with its `socket_threads`, `max_connections`, `login_timeout` and
    /// `conditions`. The zones of its threads go to `recorder`. If `config` is on a port, it is that one.
    pub fn open(config: &ServerConfig, recorder: &Recorder) -> Result<Self, Error> {
        config.check_access()?;
        let socket = match &config.socket {
            Some(Socket::Own(socket)) => socket,
            Some(Socket::Shared(port)) => return Ok(port.clone()),
            None => {
                let fix = "make its `ServerConfig` with `listen`";
                return Err(Error::Invalid(format!("a port needs an address: {fix}")));
            }
        };
        let routes = Arc::<Routes>::default();
        let transport = socket.start(ListenOptions {
            routes: routes.clone(),
            max_connections: config.max_connections,
            route_timeout: config.login_timeout,
            threads: config.socket_threads,
            conditions: config.conditions,
            recorder,
        })?;
        Ok(Self { routes, transport: transport.into() })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.transport.address()
    }

    pub(super) fn bind(self, zone: Option<&Zone>, arrivals: Arrivals) -> Result<Binding, Error> {
        let server = self.routes.add(zone, arrivals)?;
        Ok(Binding { port: self, server, is_home: !zone.is_some_and(Zone::is_instance) })
    }
}

/// One server's use of a port. Dropping it ends that server's connections, in the background.
pub struct Binding {
    port: Port,
    server: ServerId,
    is_home: bool,
}

impl Binding {
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn flush(&self) {
        self.port.transport.flush(self.server);
    }

    pub fn check(&self) -> Result<(), Error> {
        self.port.transport.check()
    }

    pub fn set_conditions(&self, conditions: Conditions) {
        self.port.transport.set_conditions(conditions);
    }

    /// The port refuses a connection before it knows its server, so the home zone counts them all.
    pub fn take_refusals(&self) -> u64 {
        if self.is_home { self.port.transport.take_refusals() } else { 0 }
    }
}

impl Drop for Binding {
    fn drop(&mut self) {
        self.port.routes.remove(self.server);
        self.port.transport.close(self.server);
    }
}
