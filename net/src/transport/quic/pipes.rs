//! The connections of one socket thread, grouped by the server that each belongs to.
//!
//! A server's flush polls only its own group. The connections of no server are one more group, which is
//! polled on a timer: those that are in their handshake, wait for a server, or have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ahash::AHashMap;

use super::connection::Handlers;
use super::driver::{Cadence, Driver};
use crate::transport::Handler;
use crate::transport::pipe::{Path, Pipe};
use crate::transport::routes::{Routes, ServerId, named_route};
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Disconnect};

/// A server's connections are polled this often while it does not tick.
const IDLE_SERVER_INTERVAL: Duration = Duration::from_millis(100);

/// The handler of one accepted connection.
#[derive(Default)]
pub struct Accepted {
    pipe: Pipe,
    /// Its connection's handle in the driver.
    handle: usize,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Handshake,
    /// Since when it has been open, and the route that its first packet named, once it has sent one.
    Unrouted(Instant, Option<String>),
    Routed(ServerId),
}

impl Handler for Accepted {
    fn opened(&mut self) {
        self.stage = Stage::Unrouted(Instant::now(), None);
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

struct Group {
    /// The index of each connection's handler, by its handle.
    members: BTreeMap<usize, usize>,
    cadence: Cadence,
}

impl Default for Group {
    fn default() -> Self {
        Self { members: BTreeMap::new(), cadence: Cadence::new(Instant::now()) }
    }
}

/// The handlers of one thread's connections.
pub struct Pipes {
    pipes: Vec<Accepted>,
    free: Vec<usize>,
    groups: AHashMap<ServerId, Group>,
    /// The handlers that have yet to get a server.
    unrouted: BTreeSet<usize>,
    /// The handles of the connections that have ended, until QUIC is done with them.
    ended: BTreeSet<usize>,
    /// That of the connections with no server.
    cadence: Cadence,
    /// The handles that are being polled, which may change their groups meanwhile.
    polled: Vec<usize>,
    routes: Arc<Routes>,
    route_timeout: Duration,
    max_connections: usize,
    refusals: Arc<AtomicU64>,
}

impl Pipes {
    pub fn new(
        routes: Arc<Routes>,
        route_timeout: Duration,
        max_connections: usize,
        refusals: Arc<AtomicU64>,
    ) -> Self {
        Self {
            pipes: Vec::new(),
            free: Vec::new(),
            groups: AHashMap::new(),
            unrouted: BTreeSet::new(),
            ended: BTreeSet::new(),
            cadence: Cadence::new(Instant::now()),
            polled: Vec::new(),
            routes,
            route_timeout,
            max_connections,
            refusals,
        }
    }

    /// Sends what one server has put in its pipes.
    pub fn flush(&mut self, server: ServerId, driver: &mut Driver) {
        let group = self.groups.entry(server).or_default();
        self.polled.extend(group.members.keys());
        let cadence = group.cadence.advance(Instant::now());
        self.poll(cadence, driver);
    }

    /// Ends the connections of a server that has gone, after what it has left in their pipes.
    pub fn close(&mut self, server: ServerId, driver: &mut Driver) {
        for &index in self.groups.get(&server).iter().flat_map(|group| group.members.values()) {
            self.pipes[index].closed(Disconnect::server_stopped());
        }
        self.flush(server, driver);
        self.groups.remove(&server);
    }

    /// Polls the connections that no flush has: those of no server, and those of one that is not ticking.
    pub fn poll_the_rest(&mut self, driver: &mut Driver) {
        let now = Instant::now();
        for index in Vec::from_iter(self.unrouted.iter().copied()) {
            self.route(index);
            let accepted = &mut self.pipes[index];
            if let Stage::Unrouted(since, route) = &accepted.stage
                && now.saturating_duration_since(*since) > self.route_timeout
            {
                accepted.closed(match route {
                    Some(_) => Disconnect::server_stopped(),
                    None => {
                        Disconnect::new(Cause::TimedOut, "the client did not say hello in time")
                    }
                });
            }
        }
        self.polled.extend(self.unrouted.iter().map(|&index| self.pipes[index].handle));
        self.polled.extend(&self.ended);
        let cadence = self.cadence.advance(now);
        self.poll(cadence, driver);
        self.ended.retain(|&handle| driver.has(handle));

        let idle = self.groups.iter().filter(|(_, group)| {
            !group.members.is_empty() && now > group.cadence.last + IDLE_SERVER_INTERVAL
        });
        for server in Vec::from_iter(idle.map(|(&server, _)| server)) {
            self.flush(server, driver);
        }
    }

    fn poll(&mut self, cadence: Cadence, driver: &mut Driver) {
        let mut handles = std::mem::take(&mut self.polled);
        driver.send_on(handles.drain(..), cadence, self);
        self.polled = handles;
    }

    /// Gives a connection to its server, if it has said which that is and that one is up.
    fn route(&mut self, index: usize) {
        let Accepted { pipe, handle, stage } = &mut self.pipes[index];
        let Stage::Unrouted(since, Some(route)) = stage else { return };
        pipe.lock().unrouted_for = since.elapsed();
        if let Some(server) = self.routes.hand_over(route, pipe) {
            *stage = Stage::Routed(server);
            self.groups.entry(server).or_default().members.insert(*handle, index);
            self.unrouted.remove(&index);
        }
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
            self.pipes.push(Accepted::default());
            self.pipes.len() - 1
        }))
    }

    fn accepted(&mut self, index: usize, handle: usize) {
        self.pipes[index].handle = handle;
        self.ended.remove(&handle);
        self.unrouted.insert(index);
    }

    #[inline]
    fn received(&mut self, index: usize) {
        if let Accepted { pipe, stage: Stage::Unrouted(_, route @ None), .. } =
            &mut self.pipes[index]
        {
            let named = |(_, packet): (Channel, &[u8])| named_route(packet).unwrap_or_default();
            *route = pipe.lock().inbound.iter().next().map(named);
            self.route(index);
        }
    }

    fn release(&mut self, index: usize) {
        // One that ends with no server still goes to the home zone, which logs and counts it.
        if let Stage::Unrouted(_, route) = &mut self.pipes[index].stage {
            route.get_or_insert_default();
            self.route(index);
        }
        let Accepted { handle, stage, .. } = std::mem::take(&mut self.pipes[index]);
        let had_connection = match stage {
            Stage::Routed(server) => {
                self.groups.get_mut(&server).and_then(|it| it.members.remove(&handle)).is_some()
            }
            _ => self.unrouted.remove(&index),
        };
        self.ended.extend(had_connection.then_some(handle));
        self.free.push(index);
    }
}
