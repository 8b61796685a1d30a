//! A connection in memory, on a clock that the caller turns.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::conditions::{Conditions, DelayLine};
use super::pipe::{Path, Pipe};
use crate::client::inbound::Inbound;
use crate::wire::frames::{Channel, Frames};
use crate::{Bot, Cause, Disconnect, Server};

/// Which way a packet is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client.
    ToServer,
    /// From the server.
    ToClient,
}

type Tap = Box<dyn FnMut(Direction, Channel, &mut Vec<u8>) + Send>;

struct Way {
    line: DelayLine<(Channel, Vec<u8>)>,
    /// Reliable packets that an outage is holding up.
    stalled: VecDeque<Vec<u8>>,
    /// When the last reliable packet arrives. No later one arrives sooner.
    last_reliable: Duration,
}

/// Joins a [`Server`] to a [`Client`](crate::Client) or a [`Bot`] with no socket and no thread, for
/// tests and benchmarks. A seed always gives the same delays and losses. Dropping it breaks the
/// connection.
pub struct MemoryLink {
    /// Delay and loss. Reliable packets are late instead of lost.
    pub conditions: Conditions,
    /// While it is set, nothing gets through.
    pub outage: bool,
    /// The largest datagram. A larger one is lost. 1200 at first.
    pub datagram_bytes: usize,
    /// The congestion window that the server is told of. Unlimited at first.
    pub window_bytes: usize,
    pub(crate) client: Option<Arc<Inbound>>,
    pipe: Pipe,
    ways: [Way; 2],
    tap: Option<Tap>,
    frames: Frames,
}

hecaton::opaque_debug!(MemoryLink);

impl MemoryLink {
    /// A new connection to `server`.
    pub fn new(server: &Server, seed: u64) -> Self {
        let way = |seed| Way {
            line: DelayLine::new(seed),
            stalled: VecDeque::new(),
            last_reliable: Duration::ZERO,
        };
        let pipe = Pipe::default();
        server.arrivals.lock().push(pipe.clone());
        Self {
            conditions: Conditions::default(),
            outage: false,
            datagram_bytes: 1200,
            window_bytes: usize::MAX,
            client: None,
            pipe,
            ways: [way(seed), way(!seed)],
            tap: None,
            frames: Frames::default(),
        }
    }

    /// Shows `tap` each packet as it sets out, to look at or to damage.
    #[doc(hidden)]
    pub fn set_tap(&mut self, tap: impl FnMut(Direction, Channel, &mut Vec<u8>) + Send + 'static) {
        self.tap = Some(Box::new(tap));
    }

    /// Takes what the server and the [connected](crate::Client::connect_in_memory) client have sent,
    /// and delivers all that has arrived by `now`.
    pub fn carry(&mut self, now: Duration) {
        let Some(client) = self.client.clone() else { return };
        client.set_round_trip(self.conditions.lag);
        self.send_up(now, &mut client.outbound.lock());
        if let Some(reason) = client.closed() {
            self.pipe.lock().close(reason);
        }
        if let Some(reason) = self.send_down(now, |channel, packet| client.push(channel, packet)) {
            client.close(reason);
        }
    }

    /// The same for a bot: it sends, and then applies what has arrived.
    pub fn carry_bot(&mut self, now: Duration, bot: &mut Bot) {
        let mut frames = std::mem::take(&mut self.frames);
        bot.round_trip = self.conditions.lag;
        bot.flush(&mut frames);
        self.send_up(now, &mut frames);
        self.frames = frames;
        let mut received = Ok(());
        let closed = self.send_down(now, |channel, packet| {
            if received.is_ok() {
                received = bot.receive(channel, packet);
            }
        });
        if let Some(reason) = received.err().or(closed) {
            self.pipe.lock().close(reason.clone());
            bot.close(reason);
        }
    }

    fn send_up(&mut self, now: Duration, sent: &mut Frames) {
        let pipe = self.pipe.clone();
        let ends = &mut *pipe.lock();
        self.pass(Direction::ToServer, now, sent, |channel, packet| ends.deliver(channel, packet));
    }

    fn send_down(
        &mut self,
        now: Duration,
        arrive: impl FnMut(Channel, &[u8]),
    ) -> Option<Disconnect> {
        let pipe = self.pipe.clone();
        let ends = &mut *pipe.lock();
        self.pass(Direction::ToClient, now, &mut ends.outbound, arrive);
        let stalled = &self.ways[Direction::ToClient as usize].stalled;
        ends.path = Path {
            round_trip: self.conditions.lag,
            window_bytes: self.window_bytes,
            datagram_bytes: self.datagram_bytes,
            queued_datagram_bytes: 0,
            queued_reliable_bytes: stalled.iter().map(Vec::len).sum(),
        };
        ends.closed.clone()
    }

    fn pass(
        &mut self,
        direction: Direction,
        now: Duration,
        sent: &mut Frames,
        mut arrive: impl FnMut(Channel, &[u8]),
    ) {
        let (way, conditions) = (&mut self.ways[direction as usize], &self.conditions);
        let is_clear = *conditions == Conditions::default() && self.tap.is_none() && !self.outage;
        let is_direct = is_clear && way.stalled.is_empty() && way.line.is_empty();
        for (channel, packet) in sent.iter() {
            if channel == Channel::Datagram && (self.outage || packet.len() > self.datagram_bytes) {
                continue;
            } else if is_direct {
                arrive(channel, packet);
                continue;
            }
            let mut packet = packet.to_vec();
            self.tap.iter_mut().for_each(|tap| tap(direction, channel, &mut packet));
            match channel {
                Channel::Datagram => way.line.send(conditions, now, (channel, packet)),
                Channel::Reliable => way.stalled.push_back(packet),
            }
        }
        sent.clear();
        if self.outage {
            return;
        }
        for packet in way.stalled.drain(..) {
            let random = &mut way.line.random;
            let losses = (0..8).take_while(|_| random.f64() < conditions.loss).count() as u32;
            let arrival = now + conditions.delay(random) * (1 + 2 * losses);
            way.last_reliable = way.last_reliable.max(arrival);
            way.line.send_for(way.last_reliable, (Channel::Reliable, packet));
        }
        while let Some((channel, packet)) = way.line.receive(now) {
            arrive(channel, &packet);
        }
    }
}

impl Drop for MemoryLink {
    fn drop(&mut self) {
        let reason = Disconnect::new(Cause::TimedOut, "the link broke");
        self.pipe.lock().close(reason.clone());
        self.client.iter().for_each(|client| client.close(reason.clone()));
    }
}
