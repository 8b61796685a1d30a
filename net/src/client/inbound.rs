//! One connection's two bounded queues, and the worker that validates packets between them.
//!
//! A full second queue stops the worker, which fills the first. There a datagram is dropped and
//! counted, and the server sends its contents again. Reliable data ends the connection.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::profiling::zone;
use parking_lot::{Condvar, Mutex, MutexGuard};
use rkyv::util::AlignedVec;

use super::outbound::Outbound;
use super::{ClientConfig, ClientStats};
use crate::transport::Handler;
use crate::transport::pipe::Path;
use crate::wire::frames::{Channel, Frames};
use crate::wire::notices::Notices;
use crate::wire::packets::Valid;
use crate::{Cause, Disconnect, Protocol};

/// Buffers are reused up to this size, and this many.
const SPARE_BYTES: usize = 2048;
const SPARES: usize = 512;

struct Packet {
    channel: Channel,
    bytes: AlignedVec,
    arrived: Instant,
}

/// A packet that has passed validation.
pub struct Checked(Packet);

impl Checked {
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub fn view(&self) -> (Channel, Valid<'_>, usize) {
        // SAFETY: only packets that `validate_one` has checked are wrapped, and nothing writes to
        // or moves their bytes afterwards.
        (self.0.channel, unsafe { Valid::assume(&self.0.bytes) }, self.0.bytes.len())
    }
}

#[derive(Default)]
struct Queue {
    packets: VecDeque<Packet>,
    bytes: usize,
}

impl Queue {
    fn push(&mut self, packet: Packet) {
        self.bytes += packet.bytes.len();
        self.packets.push_back(packet);
    }

    fn pop(&mut self) -> Option<Packet> {
        self.packets.pop_front().inspect(|packet| self.bytes -= packet.bytes.len())
    }
}

#[derive(Default)]
struct Queues {
    raw: Queue,
    valid: Queue,
    spare: Vec<AlignedVec>,
    /// Whether a packet is between the two.
    validating: bool,
    arrivals: u64,
    dropped: u64,
    round_trip: Duration,
    closed: Option<Disconnect>,
}

/// What a client shares with its transport and its worker. Each connection has its own, so nothing
/// of one can reach the next.
pub struct Inbound {
    queues: Mutex<Queues>,
    work: Condvar,
    protocol: Protocol,
    has_worker: bool,
    max_packets: usize,
    max_bytes: usize,
    pub outbound: Mutex<Outbound>,
    pub notices: Mutex<Notices>,
}

impl Inbound {
    /// Without a worker, packets are validated as they are taken.
    pub fn new(protocol: &Protocol, config: &ClientConfig, has_worker: bool) -> Self {
        Self {
            queues: Mutex::default(),
            work: Condvar::new(),
            protocol: protocol.clone(),
            has_worker,
            max_packets: config.max_queued_packets,
            max_bytes: config.max_queued_bytes,
            outbound: Mutex::default(),
            notices: Mutex::default(),
        }
    }

    fn has_room(&self, queue: &Queue, bytes: usize) -> bool {
        queue.packets.len() < self.max_packets && queue.bytes + bytes <= self.max_bytes
    }

    /// Takes a packet that nobody would send again, or returns `false` if it must wait for room.
    pub fn offer(&self, channel: Channel, packet: &[u8]) -> Result<bool, Disconnect> {
        let has_room = self.has_room(&self.queues.lock().raw, packet.len());
        if has_room {
            self.push(channel, packet);
        } else if !self.has_room(&Queue::default(), packet.len()) {
            let detail = format!(
                "a packet takes {} bytes: raise the queue limits of ClientConfig",
                packet.len()
            );
            return Err(Disconnect::new(Cause::Overflow, detail));
        }
        Ok(has_room)
    }

    fn push(&self, channel: Channel, packet: &[u8]) {
        zone!("enqueue");
        let queues = &mut *self.queues.lock();
        queues.arrivals += 1;
        if queues.closed.is_some() {
            return;
        }
        if self.has_room(&queues.raw, packet.len()) {
            let mut bytes =
                queues.spare.pop().unwrap_or_else(|| AlignedVec::with_capacity(SPARE_BYTES));
            bytes.extend_from_slice(packet);
            queues.raw.push(Packet { channel, bytes, arrived: Instant::now() });
            self.work.notify_one();
        } else if channel == Channel::Datagram {
            queues.dropped += 1;
        } else {
            let detail = format!(
                "the client's inbound queue overflowed at sequence number {}, a payload of {} bytes \
                 of kind {channel:?}, with a depth of {} packets and {} bytes: raise the apply \
                 budget or the queue limits of ClientConfig",
                queues.arrivals,
                packet.len(),
                queues.raw.packets.len(),
                queues.raw.bytes,
            );
            self.fail(queues, Disconnect::new(Cause::Overflow, detail));
        }
    }

    /// Moves one packet from the first queue to the second, if there is one and there is room.
    fn validate_one(&self, queues: &mut MutexGuard<Queues>) -> bool {
        let fits = |next: &Packet| self.has_room(&queues.valid, next.bytes.len());
        let Some(packet) =
            queues.raw.packets.front().is_some_and(fits).then(|| queues.raw.pop()).flatten()
        else {
            return false;
        };
        queues.validating = true;
        let checked = MutexGuard::unlocked(queues, || {
            zone!("validate");
            Valid::check(&packet.bytes, &self.protocol.kinds).map(drop)
        });
        queues.validating = false;
        match checked {
            Ok(()) => queues.valid.push(packet),
            Err(reason) => self.fail(queues, reason),
        }
        true
    }

    /// The worker's life. It sleeps while idle, and returns when the connection has ended.
    #[cfg(feature = "quic")]
    pub fn validate_until_closed(&self) {
        let mut queues = self.queues.lock();
        while queues.closed.is_none() || !queues.raw.packets.is_empty() {
            if !self.validate_one(&mut queues) {
                self.work.wait(&mut queues);
            }
        }
    }

    /// The next packet, in exchange for the one before. Once the connection has ended and all that
    /// came before the end has been taken, the reason.
    pub fn next(&self, done: Option<Checked>) -> Result<Option<Checked>, Disconnect> {
        let mut queues = self.queues.lock();
        Self::keep(&mut queues, done);
        if !self.has_worker {
            self.validate_one(&mut queues);
        }
        if let Some(packet) = queues.valid.pop() {
            self.work.notify_one();
            return Ok(Some(Checked(packet)));
        }
        let drained = queues.raw.packets.is_empty() && !queues.validating;
        queues.closed.clone().filter(|_| drained).map_or(Ok(None), Err)
    }

    /// Takes back the frame's last packet, and notes what is left in `stats`.
    pub fn finish(&self, done: Option<Checked>, stats: &mut ClientStats) {
        let queues = &mut *self.queues.lock();
        Self::keep(queues, done);
        let Queues { raw, valid, .. } = queues;
        let oldest = valid.packets.front().or(raw.packets.front());
        stats.queued_packets = raw.packets.len() + valid.packets.len();
        stats.queued_bytes = raw.bytes + valid.bytes;
        stats.backlog_age = oldest.map_or(Duration::ZERO, |packet| packet.arrived.elapsed());
        stats.dropped_datagrams = queues.dropped;
        stats.round_trip = Some(queues.round_trip);
    }

    fn keep(queues: &mut Queues, done: Option<Checked>) {
        if let Some(Checked(Packet { mut bytes, .. })) = done
            && bytes.capacity() <= SPARE_BYTES
            && queues.spare.len() < SPARES
        {
            bytes.clear();
            queues.spare.push(bytes);
        }
    }

    pub fn ended(&self) -> Option<Disconnect> {
        self.queues.lock().closed.clone()
    }

    /// Ends the connection, and leaves what has arrived to be applied.
    pub fn close(&self, reason: Disconnect) {
        self.queues.lock().closed.get_or_insert(reason);
        self.work.notify_one();
    }

    /// Ends the connection, and drops what has arrived.
    pub fn abort(&self, reason: Disconnect) {
        self.fail(&mut self.queues.lock(), reason);
    }

    fn fail(&self, queues: &mut Queues, reason: Disconnect) {
        queues.closed.get_or_insert(reason);
        (queues.raw, queues.valid, queues.spare) = Default::default();
        self.work.notify_one();
    }
}

impl Handler for Arc<Inbound> {
    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect> {
        if Notices::is_notice(channel, packet) {
            return self.notices.lock().read(packet);
        }
        self.push(channel, packet);
        Ok(())
    }

    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect> {
        // The lock is held throughout, so that no last packet slips in between the two steps.
        let mut outbound = self.outbound.lock();
        let has_more = outbound.take(path.queued_reliable_bytes, out);
        let mut queues = self.queues.lock();
        queues.round_trip = path.round_trip;
        queues.closed.clone().filter(|_| !has_more).map_or(Ok(()), Err)
    }

    fn closed(&mut self, reason: Disconnect) {
        let reason = self.notices.lock().explain(reason);
        self.close(reason);
    }
}
