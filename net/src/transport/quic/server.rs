//! The server's side: threads that accept connections, and carry their pipes over QUIC.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hecaton::profiling::spawn_thread;
use parking_lot::Mutex;

use super::driver::{Driver, READ_INTERVAL};
use super::pipes::Pipes;
use super::socket::{self, Network, Socket};
use super::steering::SteeringIds;
use super::{Identity, settings};
use crate::transport::routes::ServerId;
use crate::transport::{Listen, ListenOptions, ServerTransport};
use crate::{Conditions, Disconnect, Error};

/// How long a thread with no connection sleeps between reads.
const IDLE_READ_INTERVAL: Duration = Duration::from_millis(20);
/// How often a thread polls the connections that no server has flushed.
const POLL_INTERVAL: Duration = Duration::from_millis(30);

/// What the servers ask of a socket thread.
#[derive(Default)]
struct Signals {
    orders: Mutex<Orders>,
    stop: AtomicBool,
}

#[derive(Default)]
struct Orders {
    flush: Vec<ServerId>,
    close: Vec<ServerId>,
    conditions: Option<Conditions>,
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
    /// When a flush last woke the threads.
    woken: Mutex<Instant>,
}

impl QuicServer {
    fn start(address: SocketAddr, identity: &Identity, options: ListenOptions) -> io::Result<Self> {
        let ListenOptions { routes, max_connections, route_timeout, threads, conditions, recorder } =
            options;
        let quic = identity.server_config().map_err(io::Error::other)?;
        let woken = Instant::now().into();
        let mut server = Self { address, threads: Vec::new(), refusals: Arc::default(), woken };
        for (number, socket) in (0..).zip(socket::bind_many(address, threads)?) {
            server.address = socket.local_addr()?;
            let mut endpoint = settings::endpoint();
            endpoint.cid_generator(move || Box::new(SteeringIds::new(number, threads)));
            super::reset::enable(&mut endpoint, identity, server.address.port());
            let driver =
                Driver::new(Socket::new(socket, conditions)?, endpoint, Some(quic.clone()));
            let pipes =
                Pipes::new(routes.clone(), route_timeout, max_connections, server.refusals.clone());
            let signals = Arc::<Signals>::default();
            let shared = signals.clone();
            let thread = spawn_thread("net server", recorder, move || run(driver, pipes, &shared))?;
            server.threads.push((signals, thread));
        }
        Ok(server)
    }

    fn order(&self, give: impl Fn(&mut Orders)) {
        self.threads.iter().for_each(|(signals, _)| give(&mut signals.orders.lock()));
    }

    fn wake(&self) {
        self.threads.iter().for_each(|(_, thread)| thread.thread().unpark());
    }
}

impl ServerTransport for QuicServer {
    fn flush(&self, server: ServerId) {
        self.order(|Orders { flush, .. }| {
            flush.extend((!flush.contains(&server)).then_some(server))
        });
        // A thread with connections wakes by itself this often, so the flushes of many servers can
        // share their wake-ups and their calls to the socket.
        let (now, mut woken) = (Instant::now(), self.woken.lock());
        if now >= *woken + READ_INTERVAL {
            *woken = now;
            drop(woken);
            self.wake();
        }
    }

    fn close(&self, server: ServerId) {
        self.order(|orders| orders.close.push(server));
        self.wake();
    }

    fn check(&self) -> Result<(), Error> {
        // Only a panic ends a thread before this is dropped.
        match self.threads.iter().any(|(_, thread)| thread.is_finished()) {
            true => Err(Error::Invalid("a network thread has panicked: restart the server".into())),
            false => Ok(()),
        }
    }

    fn address(&self) -> SocketAddr {
        self.address
    }

    fn set_conditions(&self, conditions: Conditions) {
        self.order(|orders| orders.conditions = Some(conditions));
    }

    fn take_refusals(&self) -> u64 {
        self.refusals.swap(0, Relaxed)
    }
}

impl Drop for QuicServer {
    fn drop(&mut self) {
        self.threads.iter().for_each(|(signals, _)| signals.stop.store(true, Release));
        self.wake();
        for (_, thread) in self.threads.drain(..) {
            thread.join().unwrap_or_else(|_| tracing::error!("a network thread panicked"));
        }
    }
}

fn run(mut driver: Driver, mut pipes: Pipes, signals: &Signals) {
    #[cfg(target_os = "linux")]
    super::linux::lower_thread_priority();
    let (mut orders, mut polled) = (Orders::default(), Instant::now());
    while !signals.stop.load(Acquire) {
        let more = driver.receive(&mut pipes);
        std::mem::swap(&mut orders, &mut signals.orders.lock());
        if let Some(conditions) = orders.conditions.take() {
            driver.socket.set_conditions(conditions);
        }
        orders.flush.drain(..).for_each(|server| pipes.flush(server, &mut driver));
        orders.close.drain(..).for_each(|server| pipes.close(server, &mut driver));
        if polled.elapsed() > POLL_INTERVAL {
            pipes.poll_the_rest(&mut driver);
            polled = Instant::now();
        }
        driver.socket.flush(Instant::now());
        if !more {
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
