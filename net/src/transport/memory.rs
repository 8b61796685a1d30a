//! The transport with no socket and no thread, for tests and benchmarks. It runs on the caller's clock.

use std::collections::VecDeque;
use std::time::Duration;

use crate::transport::conditions::{Conditions, DelayLine};
use crate::transport::pipe::{Arrivals, Path, Pipe};
use crate::transport::{CLOSE_TIMEOUT, ClientTransport, Handler};
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Disconnect};

/// A client's side of a connection in memory. It has nothing to do, because packets move only when the
/// owner of a [`MemoryLink`] carries them.
pub struct InMemory;

impl ClientTransport for InMemory {
    fn flush(&self) {}

    fn is_finished(&self) -> bool {
        true
    }
}

/// Which way a packet is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client.
    ToServer,
    /// From the server.
    ToClient,
}

type Tap = Box<dyn FnMut(Direction, Channel, &mut Vec<u8>) + Send>;

/// One direction of the link.
struct Way {
    line: DelayLine<(Channel, Vec<u8>)>,
    /// Reliable packets that an outage is holding up.
    stalled: VecDeque<Vec<u8>>,
    /// When the last reliable packet arrives. No later one arrives sooner.
    last_reliable: Duration,
    /// The reliable packets in `line`.
    reliable_in_flight: usize,
    /// When the sender ended the connection.
    closed_at: Option<Duration>,
}

impl Way {
    /// The sender's reason for ending the connection, once the receiver is to hear of it.
    fn pass_close(&mut self, now: Duration, reason: Option<Disconnect>) -> Option<Disconnect> {
        let reason = reason?;
        let is_late = now >= *self.closed_at.get_or_insert(now) + CLOSE_TIMEOUT;
        let is_delivered = self.stalled.is_empty() && self.reliable_in_flight == 0;
        (is_delivered || is_late || !reason.is_orderly()).then_some(reason)
    }
}

/// Joins a [`Server`](crate::Server) to a [`Client`](crate::Client) or a [`Bot`](crate::Bot) with no socket and no thread, for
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
    /// A client's handler. A bot is lent for each call instead.
    pub(crate) client: Option<Box<dyn Handler + Send>>,
    pipe: Pipe,
    ways: [Way; 2],
    tap: Option<Tap>,
    frames: Frames,
}

hecaton::opaque_debug!(MemoryLink);

impl MemoryLink {
    /// A new connection to the server that takes `arrivals`.
    pub(crate) fn open(arrivals: &Arrivals, seed: u64) -> Self {
        let way = |seed| Way {
            line: DelayLine::new(seed),
            stalled: VecDeque::new(),
            last_reliable: Duration::ZERO,
            reliable_in_flight: 0,
            closed_at: None,
        };
        let pipe = Pipe::default();
        arrivals.lock().push(pipe.clone());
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
        if let Some(mut client) = self.client.take() {
            self.exchange(now, &mut *client);
            self.client = Some(client);
        }
    }

    /// Carries the client's packets to the server, and then the server's to the client.
    pub(crate) fn exchange(&mut self, now: Duration, client: &mut (impl Handler + ?Sized)) {
        use Direction::{ToClient, ToServer};

        let (pipe, mut sent) = (self.pipe.clone(), std::mem::take(&mut self.frames));
        let left = client.collect(self.path(ToServer), &mut sent).err();
        let ends = &mut *pipe.lock();
        self.pass(ToServer, now, &mut sent, |channel, packet| ends.deliver(channel, packet));
        self.frames = sent;
        if let Some(reason) = self.ways[ToServer as usize].pass_close(now, left) {
            ends.close(reason);
        }

        let mut fault = None;
        self.pass(ToClient, now, &mut ends.outbound, |channel, packet| {
            if fault.is_none() {
                fault = client.deliver(channel, packet).err();
            }
        });
        ends.path = self.path(ToClient);
        let way = &mut self.ways[ToClient as usize];
        if let Some(reason) = fault.or_else(|| way.pass_close(now, ends.closed.clone())) {
            ends.close(reason.clone());
            client.closed(reason);
        }
    }

    fn path(&self, direction: Direction) -> Path {
        Path {
            round_trip: self.conditions.lag,
            window_bytes: self.window_bytes,
            datagram_bytes: self.datagram_bytes,
            queued_datagram_bytes: 0,
            queued_reliable_bytes: self.ways[direction as usize].stalled.iter().map(Vec::len).sum(),
        }
    }

    /// Puts what was `sent` on the link, and calls `arrive` with what reaches the other end by `now`.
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
        // A reliable packet takes a round trip longer for each time that it would have been lost.
        for packet in way.stalled.drain(..) {
            let random = &mut way.line.random;
            let losses = (0..8).take_while(|_| random.f64() < conditions.loss).count() as u32;
            let arrival = now + conditions.delay(random) * (1 + 2 * losses);
            way.last_reliable = way.last_reliable.max(arrival);
            way.reliable_in_flight += 1;
            way.line.send_for(way.last_reliable, (Channel::Reliable, packet));
        }
        while let Some((channel, packet)) = way.line.receive(now) {
            way.reliable_in_flight -= usize::from(channel == Channel::Reliable);
            arrive(channel, &packet);
        }
    }
}

impl Drop for MemoryLink {
    fn drop(&mut self) {
        let reason = Disconnect::new(Cause::TimedOut, "the link broke");
        self.pipe.lock().close(reason.clone());
        self.client.iter_mut().for_each(|client| client.closed(reason.clone()));
    }
}
