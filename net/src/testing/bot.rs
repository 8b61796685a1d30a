//! A client with no app and no world, for load tests.

use std::time::{Duration, Instant};

use rkyv::util::AlignedVec;

use crate::client::replica::{Observer, Replica};
use crate::client::session::{Received, Session};
use crate::client::{ClientConfig, Status};
use crate::ids::Unmapped;
use crate::session::{Dialer, Goal};
use crate::transport::Handler;
use crate::transport::pipe::Path;
use crate::value::Reader;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::columns::Row;
use crate::wire::frames::{Channel, Frames};
use crate::wire::notices::Notices;
use crate::wire::packets::Valid;
use crate::{Cause, Content, Credentials, Disconnect, Error, NetId, Protocol, Replicate};

/// The most messages that a bot keeps between two sends.
const MAX_INBOX_BYTES: usize = 16 << 20;

/// A client that keeps only the quantised values. It validates, applies and acknowledges with the
/// same code as a [`Client`](crate::Client). A [`Swarm`](crate::Swarm) connects many over QUIC.
pub struct Bot {
    pub(crate) session: Session,
    round_trip: Duration,
    status: Status,
    notes: Notes,
    inbox: Vec<u8>,
    aligned: AlignedVec,
    notices: Notices,
    /// While it has a session, which only a swarm gives it.
    pub(crate) dialer: Option<Box<Dialer<()>>>,
    /// How many of its connections and attempts have been followed by another.
    pub(crate) epoch: u64,
    connections: u64,
    transfers: u64,
    rejoins: u64,
}

hecaton::opaque_debug!(Bot);

/// One entity that a [`Bot`] holds.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    session: &'a Session,
    slot: usize,
    id: NetId,
}

impl Sighting<'_> {
    /// The entity's id.
    pub fn id(&self) -> NetId {
        self.id
    }

    /// Decodes one of its components. Entities in it are [`NetId::as_entity`].
    pub fn get<T: Replicate>(&self) -> Option<T> {
        let number = self.session.protocol.kinds.component::<T>()?;
        let (fields, tail) = self.session.replica.values[number].get(self.slot)?;
        Reader::value(fields, tail, &Unmapped)
    }
}

/// What a bot keeps track of while it applies snapshots.
#[derive(Default)]
struct Notes {
    owned: Vec<usize>,
    /// A bit for each component.
    watched: u128,
    /// A slot, and whether its entity has just arrived.
    updates: Vec<(u32, bool)>,
}

impl Observer for Notes {
    fn left(&mut self, slot: usize) {
        self.owned.retain(|&owned| owned != slot);
    }

    fn arrived(&mut self, replica: &Replica, slot: usize) -> Result<(), Disconnect> {
        self.left(slot);
        self.owned.extend(replica.slots[slot].owned.then_some(slot));
        self.updates.extend((self.watched != 0).then_some((slot as u32, true)));
        Ok(())
    }

    fn updated(&mut self, _: &Replica, component: usize, rows: &[Row]) -> Result<(), Disconnect> {
        if self.watched >> component & 1 == 1 {
            self.updates.extend(rows.iter().map(|row| (row.slot, false)));
        }
        Ok(())
    }
}

impl Bot {
    /// A bot that has yet to connect.
    pub fn new(protocol: &Protocol, credentials: impl Into<Credentials>) -> Self {
        Self {
            session: Session::new(
                protocol,
                credentials.into(),
                ClientConfig::default().max_replica_bytes,
            ),
            round_trip: Duration::ZERO,
            status: Status::Connecting,
            notes: Notes::default(),
            inbox: Vec::new(),
            aligned: AlignedVec::new(),
            notices: Notices::default(),
            dialer: None,
            epoch: 0,
            connections: 0,
            transfers: 0,
            rejoins: 0,
        }
    }

    /// Where its connection stands.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// How many times it has been let in. Each time after the first, it starts with no entities.
    pub fn connections(&self) -> u64 {
        self.connections
    }

    /// How many of those followed a server's [`send_on`](crate::Server::send_on).
    pub fn transfers(&self) -> u64 {
        self.transfers
    }

    /// How many of those followed a lost link or a restart.
    pub fn rejoins(&self) -> u64 {
        self.rejoins
    }

    /// What has arrived on its present connection.
    pub fn received(&self) -> &Received {
        &self.session.received
    }

    /// The measured round trip to the server, once it is connected.
    pub fn round_trip(&self) -> Option<Duration> {
        self.session.is_connected().then_some(self.round_trip)
    }

    /// Every entity that it holds.
    pub fn entities(&self) -> impl Iterator<Item = Sighting<'_>> {
        self.session.replica.held().filter_map(|(slot, _)| self.sighting(slot))
    }

    /// The entities that it owns.
    pub fn owned(&self) -> impl Iterator<Item = Sighting<'_>> {
        self.notes.owned.iter().filter_map(|&slot| self.sighting(slot))
    }

    /// Starts to note the entities whose `T` is updated.
    pub fn watch<T: Replicate>(&mut self) {
        self.notes.watched |= self.session.protocol.kinds.component::<T>().map_or(0, |n| 1 << n);
    }

    /// Calls `each` for the [watched](Self::watch) updates since this was last called or the bot
    /// last sent, with `true` where the entity arrived whole.
    pub fn take_updates(&mut self, mut each: impl FnMut(Sighting, bool)) {
        for &(slot, whole) in &self.notes.updates {
            self.sighting(slot as usize).into_iter().for_each(|sighting| each(sighting, whole));
        }
        self.notes.updates.clear();
    }

    /// The server's messages of one type, since the bot last sent.
    pub fn messages<M: Replicate>(&self) -> impl Iterator<Item = M> {
        self.session.read(&self.inbox, &Unmapped)
    }

    /// Queues a message for the server.
    pub fn send<M: Replicate>(&mut self, message: &M) -> Result<(), Error> {
        self.session.send(message, &Unmapped)
    }

    /// Forgets its connection, apart from the last messages, and gets ready for another.
    pub(crate) fn restart(&mut self, credentials: Credentials) {
        let max_replica_bytes = ClientConfig::default().max_replica_bytes;
        self.session = Session::new(&self.session.protocol, credentials, max_replica_bytes);
        self.notes = Notes { watched: self.notes.watched, ..Notes::default() };
        self.status = Status::Connecting;
        self.epoch += 1;
    }

    /// Drops the messages and updates that the caller has had its chance to read.
    pub(crate) fn clear_inbox(&mut self) {
        self.inbox.clear();
        self.notes.updates.clear();
    }

    /// A bot loads nothing, so it takes any content once its first server has accepted its own.
    fn read_notice(&mut self, packet: &[u8]) -> Result<(), Disconnect> {
        self.notices.read(packet)?;
        let Some(servers) = self.notices.content.take() else { return Ok(()) };
        let own = self.session.protocol.content();
        if let (0, Some(difference)) =
            (self.epoch, Content::difference(servers.as_ref(), own.as_ref()))
        {
            return Err(Disconnect::new(Cause::Mismatch, difference));
        }
        self.session.greet_with(servers.as_ref());
        Ok(())
    }

    fn count_connection(&mut self) {
        let goal = self.dialer.as_ref().map(|dialer| dialer.goal());
        self.connections += 1;
        self.transfers += u64::from(goal == Some(Goal::Transfer));
        self.rejoins += u64::from(goal == Some(Goal::Rejoin));
    }

    fn sighting(&self, slot: usize) -> Option<Sighting<'_>> {
        Some(Sighting { session: &self.session, slot, id: self.session.replica.slots[slot].id? })
    }
}

impl Handler for Bot {
    fn deliver(&mut self, channel: Channel, packet: &[u8]) -> Result<(), Disconnect> {
        if let Status::Disconnected(reason) = &self.status {
            return Err(reason.clone());
        }
        if self.inbox.len() > MAX_INBOX_BYTES {
            return Err(Disconnect::new(Cause::Overflow, "the bot's messages were left unread"));
        }
        if Notices::is_notice(channel, packet) {
            return self.read_notice(packet);
        }
        let mut packet = packet;
        if !packet.as_ptr().cast::<u32>().is_aligned() {
            self.aligned.clear();
            self.aligned.extend_from_slice(packet);
            packet = &self.aligned;
        }
        let snapshot = Valid::check(packet, &self.session.protocol.kinds)?;
        self.session.apply((channel, snapshot, packet.len()), &mut self.notes, &mut self.inbox)?;
        if std::mem::replace(&mut self.status, Status::Connected) == Status::Connecting {
            self.count_connection();
        }
        Ok(())
    }

    fn collect(&mut self, path: Path, out: &mut Frames) -> Result<(), Disconnect> {
        self.round_trip = path.round_trip;
        if path.queued_reliable_bytes < MAX_PACKET_BYTES {
            self.clear_inbox();
            self.session.flush(out);
        }
        Ok(())
    }

    fn closed(&mut self, reason: Disconnect) {
        if matches!(self.status, Status::Disconnected(_)) {
            return;
        }
        let reason = self.notices.explain(reason);
        let told = (std::mem::take(&mut self.notices), self.status == Status::Connected);
        let outcome = match &mut self.dialer {
            Some(dialer) => dialer.handle_end(Instant::now(), reason, told),
            None => Err(reason),
        };
        match outcome {
            Ok(()) => self.restart("".into()),
            Err(reason) => (self.status, self.dialer) = (Status::Disconnected(reason), None),
        }
    }
}
