//! The client's side of one connection, without I/O: snapshots in, acknowledgements and messages out.

use hecaton::Tick;

use super::replica::{Applied, Observer, Replica};
use crate::ids::EntityMap;
use crate::value::{Origin, Reader};
use crate::wire::frames::{Channel, Frames};
use crate::wire::messages::{self, Queue};
use crate::wire::packets::{AckRun, Request, Valid};
use crate::wire::{FIRST_SEQUENCE, MAX_ACK_RUNS, VERSION};
use crate::{Content, Credentials, Error, Protocol, Replicate};

/// How many packets repeat each acknowledgement.
const ACK_REPEATS: u8 = 4;
/// The messages that fit in a datagram beside a full list of acknowledgements.
const DATAGRAM_MESSAGE_BYTES: usize = 680;
const RELIABLE_MESSAGE_BYTES: usize = 64 << 10;
const DATAGRAMS_PER_FLUSH: usize = 8;
/// The most messages that wait to be sent, on each channel.
const MAX_OUTBOX_BYTES: usize = 4 << 20;

/// What has arrived on one connection.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Received {
    /// The latest server tick.
    pub tick: Tick,
    /// How many different server ticks have had a snapshot arrive.
    pub ticks: u64,
    /// The bytes of all snapshots, without the transport's overhead.
    pub bytes: u64,
    /// The datagrams that have arrived.
    pub datagrams: u64,
    /// The datagrams that were sent, up to the latest to arrive.
    pub datagrams_sent: u64,
    /// Whether the first sync is complete: the client has held every entity that it could see, and
    /// there was at least one.
    pub synced: bool,
}

impl Received {
    /// The share of datagrams that have not arrived, or `None` until one has.
    pub fn loss(&self) -> Option<f64> {
        let lost = self.datagrams_sent.saturating_sub(self.datagrams);
        (self.datagrams_sent > 0).then(|| lost as f64 / self.datagrams_sent as f64)
    }
}

pub struct Session {
    pub protocol: Protocol,
    pub name: String,
    token: String,
    is_hello_due: bool,
    pub replica: Replica,
    pub received: Received,
    /// The latest round, and a bit for it and each of the 63 before it that has had a snapshot arrive.
    rounds: (u32, u64),
    /// The datagrams to acknowledge.
    acks: Vec<AckRun>,
    /// For each of `acks`, how many more times it is sent.
    repeats: Vec<u8>,
    /// Whether a datagram has arrived since the last flush.
    has_new_acks: bool,
    reliable_ack: Option<AckRun>,
    reliable: Queue,
    unreliable: Queue,
    scratch: Vec<u8>,
}

impl Session {
    pub fn new(protocol: &Protocol, credentials: Credentials, max_replica_bytes: usize) -> Self {
        Self {
            protocol: protocol.clone(),
            name: credentials.name,
            token: credentials.token,
            is_hello_due: true,
            replica: Replica::new(&protocol.kinds, max_replica_bytes),
            received: Received::default(),
            rounds: (0, 0),
            acks: Vec::new(),
            repeats: Vec::new(),
            has_new_acks: false,
            reliable_ack: None,
            reliable: Queue::default(),
            unreliable: Queue::default(),
            scratch: Vec::new(),
        }
    }

    #[cfg(feature = "quic")]
    pub fn credentials(&self) -> Credentials {
        Credentials { name: self.name.clone(), token: self.token.clone() }
    }

    /// Says hello again with other content, to a server that has asked for that.
    pub fn greet_with(&mut self, content: Option<&Content>) {
        self.protocol.set_content(content);
        self.is_hello_due = !self.is_connected();
    }

    /// Whether the server has let the client in.
    pub fn is_connected(&self) -> bool {
        self.rounds.0 > 0
    }

    /// Applies a snapshot of `bytes`, and appends its messages to `inbox`.
    pub fn apply(
        &mut self,
        (channel, snapshot, bytes): (Channel, Valid, usize),
        observer: &mut impl Observer,
        inbox: &mut Vec<u8>,
    ) -> Applied {
        inbox.extend_from_slice(self.replica.apply(snapshot, &self.protocol.kinds, observer)?);
        let (header, received) = (snapshot.get(), &mut self.received);
        let (sequence, round) = (header.sequence.to_native(), header.round.to_native());
        let (latest, arrived) = &mut self.rounds;
        if round > *latest {
            (*arrived, *latest) = (arrived.unbounded_shl(round - *latest), round);
            received.tick = snapshot.tick();
        }
        let bit = 1_u64.unbounded_shl(*latest - round);
        received.ticks += u64::from(bit & !*arrived != 0);
        *arrived |= bit;
        received.bytes += bytes as u64;
        received.synced |=
            (1..=self.replica.len()).contains(&(header.visible.to_native() as usize));
        match channel {
            Channel::Datagram => self.acknowledge_datagram(sequence),
            Channel::Reliable => {
                let run = self.reliable_ack.get_or_insert(AckRun { first: sequence, count: 0 });
                run.count = run.count.saturating_add(1);
            }
        }
        Ok(())
    }

    fn acknowledge_datagram(&mut self, sequence: u32) {
        let received = &mut self.received;
        let expected = FIRST_SEQUENCE.wrapping_add(received.datagrams_sent as u32);
        received.datagrams_sent +=
            u64::try_from(sequence.wrapping_sub(expected) as i32).map_or(0, |ahead| ahead + 1);
        received.datagrams += 1;
        self.has_new_acks = true;
        let continued =
            |run: &AckRun| run.first.wrapping_add(run.count) == sequence && run.count < 1024;
        if let Some(at) = self.acks.iter().rposition(continued) {
            (self.acks[at].count, self.repeats[at]) = (self.acks[at].count + 1, ACK_REPEATS);
            return;
        }
        if self.acks.len() == MAX_ACK_RUNS {
            self.acks.remove(0);
            self.repeats.remove(0);
        }
        self.acks.push(AckRun { first: sequence, count: 1 });
        self.repeats.push(ACK_REPEATS);
    }

    pub fn send<M: Replicate>(&mut self, message: &M, map: &dyn EntityMap) -> Result<(), Error> {
        let name = hecaton::short_type_name::<M>;
        let refused = |why: &str| Err(Error::Invalid(format!("a {} was not sent: {why}", name())));
        let Some(number) = self.protocol.kinds.message::<M>() else {
            return refused("register it with `message`, on both sides");
        };
        self.scratch.clear();
        if let Err(fault) =
            messages::append(&mut self.scratch, (number, message), Origin::Client, map)
        {
            return refused(&fault.to_string());
        }
        let unreliable = self.protocol.kinds.messages[number].unreliable
            && self.scratch.len() <= DATAGRAM_MESSAGE_BYTES;
        if unreliable && !self.is_connected() {
            // It could overtake the hello, and would be stale by the time of the answer.
            return Ok(());
        }
        let queue = if unreliable { &mut self.unreliable } else { &mut self.reliable };
        if queue.bytes() > MAX_OUTBOX_BYTES {
            return refused(&format!("{MAX_OUTBOX_BYTES} bytes are waiting already, so send less"));
        }
        queue.push(&self.scratch);
        Ok(())
    }

    /// The messages of one type in an inbox.
    pub fn read<'a, M: Replicate>(
        &self,
        inbox: &'a [u8],
        map: &'a dyn EntityMap,
    ) -> impl Iterator<Item = M> + use<'a, M> {
        let wanted = self.protocol.kinds.message::<M>();
        let own = messages::split(inbox).filter(move |message| Some(message.0) == wanted);
        own.filter_map(move |(_, payload)| Reader::message(payload, Origin::Server, map))
    }

    /// Appends the packets that are due.
    pub fn flush(&mut self, out: &mut Frames) {
        if std::mem::take(&mut self.is_hello_due) {
            let (name, token, manifest) = (&*self.name, &*self.token, &*self.protocol.manifest);
            let hello = Request::Hello { version: VERSION, name, token, manifest };
            out.archive(Channel::Reliable, &hello);
        }
        let messages = &mut self.scratch;
        if self.reliable_ack.is_some() || self.reliable.bytes() > 0 {
            messages.clear();
            self.reliable.take(RELIABLE_MESSAGE_BYTES, messages);
            let acks = self.reliable_ack.take();
            out.archive(Channel::Reliable, &Request::Update { acks: acks.as_slice(), messages });
        }
        for _ in 0..DATAGRAMS_PER_FLUSH {
            if !std::mem::take(&mut self.has_new_acks) && self.unreliable.bytes() == 0 {
                break;
            }
            messages.clear();
            self.unreliable.take(DATAGRAM_MESSAGE_BYTES, messages);
            out.archive(Channel::Datagram, &Request::Update { acks: &self.acks, messages });
            let mut repeats = self.repeats.iter();
            self.acks.retain(|_| repeats.next() > Some(&1));
            self.repeats.retain_mut(|left| std::mem::replace(left, *left - 1) > 1);
        }
    }
}
