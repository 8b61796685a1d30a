//! The server's side: threads that accept connections, and carry their pipes over QUIC.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hecaton::profiling::spawn_thread;
use parking_lot::Mutex;

use super::connection::Handlers;
use super::driver::{Driver, READ_INTERVAL};
use super::socket::{self, Socket};
use super::steering::SteeringIds;
use super::{Identity, settings};
use crate::transport::pipe::{Arrivals, Path, Pipe};
use crate::transport::{Handler, Listen, ListenOptions, ServerTransport};
use crate::wire::frames::{Channel, Frames};
use crate::{Conditions, Disconnect, Error};

/// How long a thread with no connection sleeps between reads.
const IDLE_READ_INTERVAL: Duration = Duration::from_millis(20);
/// Connections are polled this often while the game does not tick.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The handler of one accepted connection. The server gets its pipe when the handshake is done.
pub struct Accepted {
    pipe: Pipe,
    arrivals: Arrivals,
}

impl Handler for Accepted {
    fn opened(&mut self) {
        let mut arrivals = self.arrivals.lock();
        // A game that has stalled takes none, and those that have closed meanwhile need no place.
        if arrivals.len() == arrivals.capacity() {
            arrivals.retain(|pipe| Arc::strong_count(pipe) > 1);
        }
        arrivals.push(self.pipe.clone());
    }

    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect> {
        self.pipe.lock().deliver(channel, packet);
        Ok(())
    }

    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect> {
        let ends = &mut *self.pipe.lock();
        ends.path = path;
        std::mem::swap(&mut ends.outbound, out);
        ends.closed.clone().map_or(Ok(()), Err)
    }

    fn closed(&mut self, reason: Disconnect) {
        self.pipe.lock().close(reason);
    }
}

/// The handlers of one thread's connections.
pub struct Pipes {
    pipes: Vec<Accepted>,
    free: Vec<usize>,
    arrivals: Arrivals,
    max_connections: usize,
    refusals: Arc<AtomicU64>,
}

impl Pipes {
    pub fn new(arrivals: Arrivals, max_connections: usize, refusals: Arc<AtomicU64>) -> Self {
        Self { pipes: Vec::new(), free: Vec::new(), arrivals, max_connections, refusals }
    }
}

impl Handlers for Pipes {
    type Handler = Accepted;

    fn get(&mut self, index: usize) -> &mut Accepted {
        &mut self.pipes[index]
    }

    fn admit(&mut self, connections: usize) -> Option<usize> {
        if connections >= self.max_connections {
            self.refusals.fetch_add(1, Relaxed);
            return None;
        }
        Some(self.free.pop().unwrap_or_else(|| {
            self.pipes.push(Accepted { pipe: Pipe::default(), arrivals: self.arrivals.clone() });
            self.pipes.len() - 1
        }))
    }

    fn release(&mut self, index: usize) {
        self.pipes[index].pipe = Pipe::default();
        self.free.push(index);
    }
}

/// What the game's thread asks of a socket thread.
#[derive(Default)]
struct Signals {
    send: AtomicBool,
    stop: AtomicBool,
    conditions: Mutex<Option<Conditions>>,
}

/// Where a QUIC server is to listen, and as whom.
#[derive(Debug)]
pub struct QuicListen(pub SocketAddr, pub Identity);

impl Listen for QuicListen {
    fn address(&self) -> SocketAddr {
        self.0
    }

    fn start(&self, options: ListenOptions) -> Result<Box<dyn ServerTransport>, Error> {
        let Self(address, ref identity) = *self;
        match QuicServer::start(address, identity, options) {
            Ok(server) => Ok(Box::new(server)),
            Err(cause) => Err(Error::Socket { action: "listen on", address, cause }),
        }
    }
}

struct QuicServer {
    address: SocketAddr,
    /// Each has a socket and connections of its own.
    threads: Vec<(Arc<Signals>, JoinHandle<()>)>,
    refusals: Arc<AtomicU64>,
}

impl QuicServer {
    fn start(address: SocketAddr, identity: &Identity, options: ListenOptions) -> io::Result<Self> {
        let ListenOptions { arrivals, max_connections, threads, conditions, recorder } = options;
        let quic = identity.server_config().map_err(io::Error::other)?;
        let mut server = Self { address, threads: Vec::new(), refusals: Arc::default() };
        for (number, socket) in (0..).zip(socket::bind_many(address, threads)?) {
            server.address = socket.local_addr()?;
            let mut endpoint = settings::endpoint();
            endpoint.cid_generator(move || Box::new(SteeringIds::new(number, threads)));
            super::reset::enable(&mut endpoint, identity, server.address.port());
            let driver =
                Driver::new(Socket::new(socket, conditions)?, endpoint, Some(quic.clone()));
            let pipes = Pipes::new(arrivals.clone(), max_connections, server.refusals.clone());
            let signals = Arc::<Signals>::default();
            let shared = signals.clone();
            let thread = spawn_thread("net server", recorder, move || run(driver, pipes, &shared))?;
            server.threads.push((signals, thread));
        }
        Ok(server)
    }
}

impl ServerTransport for QuicServer {
    fn flush(&self) {
        for (signals, thread) in &self.threads {
            signals.send.store(true, Release);
            thread.thread().unpark();
        }
    }

    fn check(&self) -> Result<(), Error> {
        // Only a panic ends a thread before this is dropped.
        match self.threads.iter().any(|(_, thread)| thread.is_finished()) {
            true => Err(Error::Invalid("a network thread has panicked: restart the server".into())),
            false => Ok(()),
        }
    }

    fn address(&self) -> Option<SocketAddr> {
        Some(self.address)
    }

    fn set_conditions(&self, conditions: Conditions) {
        self.threads.iter().for_each(|(signals, _)| *signals.conditions.lock() = Some(conditions));
    }

    fn take_refusals(&self) -> u64 {
        self.refusals.swap(0, Relaxed)
    }
}

impl Drop for QuicServer {
    fn drop(&mut self) {
        self.threads.iter().for_each(|(signals, _)| signals.stop.store(true, Release));
        self.flush();
        for (_, thread) in self.threads.drain(..) {
            thread.join().unwrap_or_else(|_| tracing::error!("a network thread panicked"));
        }
    }
}

fn run(mut driver: Driver, mut pipes: Pipes, signals: &Signals) {
    #[cfg(target_os = "linux")]
    super::linux::lower_thread_priority();
    let mut polled = Instant::now();
    while !signals.stop.load(Acquire) {
        let more = driver.receive(&mut pipes);
        if signals.send.swap(false, AcqRel) || polled.elapsed() > POLL_INTERVAL {
            if let Some(conditions) = signals.conditions.lock().take() {
                driver.socket.set_conditions(conditions);
            }
            driver.send(&mut pipes);
            polled = Instant::now();
        } else if !more {
            std::thread::park_timeout(if driver.is_empty() {
                IDLE_READ_INTERVAL
            } else {
                READ_INTERVAL
            });
        }
    }
    driver.close_all(&mut pipes, &Disconnect::server_stopped());
    driver.wait_until_closed(&mut pipes);
}
