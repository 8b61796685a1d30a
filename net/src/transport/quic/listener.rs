//! The threads that carry a server's pipes over QUIC.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hecaton::profiling::{Recorder, spawn_thread};
use parking_lot::Mutex;

use super::connection::{Host, Party};
use super::hub::Hub;
use super::shards::ShardIds;
use super::socket::{self, Socket};
use super::{Identity, settings};
use crate::transport::pipe::{Arrivals, Path, Pipe};
use crate::wire::MAX_CLIENT_PACKET_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Conditions, Disconnect, Error, ServerConfig};

/// How long packets gather in the socket between reads. A wake-up for each would cost more than they do.
const READ_INTERVAL: Duration = Duration::from_millis(2);
const IDLE_READ_INTERVAL: Duration = Duration::from_millis(20);
/// Connections are visited this often while the game does not tick.
const VISIT_INTERVAL: Duration = Duration::from_millis(100);

pub struct Guest {
    pipe: Pipe,
    arrivals: Arrivals,
}

impl Party for Guest {
    const MAX_PACKET_BYTES: usize = MAX_CLIENT_PACKET_BYTES;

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

pub struct Guests {
    guests: Vec<Guest>,
    free: Vec<usize>,
    arrivals: Arrivals,
    max_connections: usize,
    turned_away: Arc<AtomicU64>,
}

impl Guests {
    pub fn new(arrivals: Arrivals, max_connections: usize, turned_away: Arc<AtomicU64>) -> Self {
        Self { guests: Vec::new(), free: Vec::new(), arrivals, max_connections, turned_away }
    }
}

impl Host for Guests {
    type Party = Guest;

    fn party(&mut self, index: usize) -> &mut Guest {
        &mut self.guests[index]
    }

    fn admit(&mut self, connections: usize) -> Option<usize> {
        if connections >= self.max_connections {
            self.turned_away.fetch_add(1, Relaxed);
            return None;
        }
        Some(self.free.pop().unwrap_or_else(|| {
            self.guests.push(Guest { pipe: Pipe::default(), arrivals: self.arrivals.clone() });
            self.guests.len() - 1
        }))
    }

    fn release(&mut self, index: usize) {
        self.guests[index].pipe = Pipe::default();
        self.free.push(index);
    }
}

#[derive(Default)]
struct Signals {
    send: AtomicBool,
    stop: AtomicBool,
    conditions: Mutex<Option<Conditions>>,
}

pub struct Listener {
    address: SocketAddr,
    /// Each has a socket and connections of its own.
    shards: Vec<(Arc<Signals>, JoinHandle<()>)>,
    turned_away: Arc<AtomicU64>,
}

impl Listener {
    pub fn start(
        address: SocketAddr,
        identity: &Identity,
        config: &ServerConfig,
        arrivals: Arrivals,
        recorder: &Recorder,
    ) -> Result<Self, Error> {
        let start = || {
            let quic = settings::server(identity).map_err(std::io::Error::other)?;
            let mut listener = Self { address, shards: Vec::new(), turned_away: Arc::default() };
            for (shard, socket) in (0..).zip(socket::bind_many(address, config.socket_threads)?) {
                listener.address = socket.local_addr()?;
                let mut endpoint = settings::endpoint();
                if config.socket_threads > 1 {
                    endpoint.cid_generator(move || Box::new(ShardIds::new(shard)));
                }
                let socket = Socket::new(socket, config.conditions)?;
                let hub = Hub::new(socket, endpoint, Some(quic.clone()));
                let turned_away = listener.turned_away.clone();
                let guests = Guests::new(arrivals.clone(), config.max_connections, turned_away);
                let signals = Arc::<Signals>::default();
                let shared = signals.clone();
                let thread =
                    spawn_thread("net server", recorder, move || run(hub, guests, &shared))?;
                listener.shards.push((signals, thread));
            }
            Ok(listener)
        };
        start().map_err(|cause| Error::Socket { action: "listen on", address, cause })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn set_conditions(&self, conditions: Conditions) {
        self.shards.iter().for_each(|(signals, _)| *signals.conditions.lock() = Some(conditions));
    }

    /// How many have been refused for lack of room, before their handshake, since the last call.
    pub fn take_turned_away(&self) -> u64 {
        self.turned_away.swap(0, Relaxed)
    }

    /// Only a panic ends a thread before this is dropped.
    pub fn has_panicked(&self) -> bool {
        self.shards.iter().any(|(_, thread)| thread.is_finished())
    }

    /// Says that the pipes have been filled.
    pub fn wake(&self) {
        for (signals, thread) in &self.shards {
            signals.send.store(true, Release);
            thread.thread().unpark();
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shards.iter().for_each(|(signals, _)| signals.stop.store(true, Release));
        self.wake();
        for (_, thread) in self.shards.drain(..) {
            thread.join().unwrap_or_else(|_| tracing::error!("a network thread panicked"));
        }
    }
}

fn run(mut hub: Hub, mut guests: Guests, signals: &Signals) {
    #[cfg(target_os = "linux")]
    super::linux::give_way_to_the_tick();
    let mut visited = Instant::now();
    while !signals.stop.load(Acquire) {
        let more = hub.receive(&mut guests);
        if signals.send.swap(false, AcqRel) || visited.elapsed() > VISIT_INTERVAL {
            if let Some(conditions) = signals.conditions.lock().take() {
                hub.set_conditions(conditions);
            }
            hub.send(&mut guests);
            visited = Instant::now();
        } else if !more {
            std::thread::park_timeout(if hub.is_empty() {
                IDLE_READ_INTERVAL
            } else {
                READ_INTERVAL
            });
        }
    }
    hub.close_all(&mut guests, &Disconnect::new(Cause::Closed, "the server has stopped"));
}
