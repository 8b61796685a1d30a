//! Messages between the server's game and its clients.

use std::ops::Range;

use hecaton::hecs::Entity;
use hecaton::{EventReader, EventWriter, Res, ResMut};

use super::store::Store;
use super::view::View;
use super::{Group, Viewer};
use crate::value::{Origin, Reader};
use crate::wire::MIN_DATAGRAM_BYTES;
use crate::wire::messages::{self, Queue};
use crate::wire::packets::SNAPSHOT_BYTES;
use crate::{Error, Replicate};

/// Unreliable messages for one client beyond this are dropped, and counted.
const MAX_UNRELIABLE_BYTES: usize = 64 << 10;

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum To {
    /// Every client.
    All,
    /// The client with this [`Connection`](crate::Connection) entity.
    Client(Entity),
    /// The members of a group.
    Group(Group),
    /// All who see this entity, or did until it was despawned in this tick.
    Viewers(Entity),
}

impl To {
    /// A number to sort by, which is compared with no branch.
    #[inline]
    fn key(self) -> u128 {
        let (kind, which) = match self {
            Self::All => (0, 0),
            Self::Client(client) => (1, client.to_bits().get()),
            Self::Group(group) => (2, group.0),
            Self::Viewers(entity) => (3, entity.to_bits().get()),
        };
        kind << 64 | u128::from(which)
    }
}

/// The event that a server's game sends to reach clients.
#[derive(Clone, Debug)]
pub struct ToClients<M>(pub To, pub M);

/// The event that a client's message becomes on the server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FromClient<M> {
    /// The sender's [`Connection`](crate::Connection) entity.
    pub client: Entity,
    /// What it sent. It is well formed, and that is all that is known of it.
    pub message: M,
}

/// The messages that arrived in this frame.
#[derive(Default)]
pub struct Incoming {
    bytes: Vec<u8>,
    bundles: Vec<(Entity, Range<usize>)>,
}

impl Incoming {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.bundles.clear();
    }

    pub fn push(&mut self, client: Entity, bundle: &[u8]) {
        if !bundle.is_empty() {
            self.bundles.push((client, self.bytes.len()..self.bytes.len() + bundle.len()));
            self.bytes.extend_from_slice(bundle);
        }
    }
}

pub fn deliver<M: Replicate>(
    incoming: Res<Incoming>,
    store: Res<Store>,
    mut events: EventWriter<FromClient<M>>,
) {
    let wanted = store.protocol.kinds.message::<M>();
    for &(client, ref range) in &incoming.bundles {
        let own = messages::split(&incoming.bytes[range.clone()]).filter(|m| Some(m.0) == wanted);
        let read = own
            .filter_map(|(_, payload)| Reader::message(payload, Origin::Client, &store.entities));
        events.send_all(read.map(|message| FromClient { client, message }));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Letter {
    start: usize,
    end: usize,
    reliable: bool,
}

/// The messages of this round, each encoded once.
#[derive(Default)]
pub struct Outgoing {
    bytes: Vec<u8>,
    letters: Vec<(u128, Letter)>,
    /// By entity index, the last round with a letter to its viewers.
    announced: Vec<u32>,
    /// The indices with such a letter in this round.
    subjects: Vec<u32>,
    /// A bit for each client with a letter of its own, by the remainder of its id.
    addressed: [u64; 32],
}

pub fn post<M: Replicate>(
    mut events: EventReader<ToClients<M>>,
    store: Res<Store>,
    mut outgoing: ResMut<Outgoing>,
) -> Result<(), Error> {
    let Some(number) = store.protocol.kinds.message::<M>() else { return Ok(()) };
    let (kind, mut result) = (&store.protocol.kinds.messages[number], Ok(()));
    for ToClients(to, message) in events.read() {
        let start = outgoing.bytes.len();
        let (out, map) = (&mut outgoing.bytes, &store.entities);
        if let Err(fault) = messages::append(out, (number, message), Origin::Server, map) {
            result = result.and(store.unsent.report(format_args!("a {}", kind.name), fault));
            continue;
        }
        let end = outgoing.bytes.len();
        let reliable = !kind.unreliable || end - start + SNAPSHOT_BYTES > MIN_DATAGRAM_BYTES;
        outgoing.letters.push((to.key(), Letter { start, end, reliable }));
        if let To::Client(client) = *to {
            let (word, bit) = outgoing.address(client);
            outgoing.addressed[word] |= bit;
        } else if let To::Viewers(entity) = *to
            && let Some(index) = store.entities.last_index(entity)
        {
            outgoing.announced.resize(store.entities.records.len(), 0);
            if std::mem::replace(&mut outgoing.announced[index], store.round) != store.round {
                outgoing.subjects.push(index as u32);
            }
        }
    }
    result
}

/// One client's messages, until a send has room for them.
#[derive(Default)]
pub struct Postbox {
    pub reliable: Queue,
    pub unreliable: Queue,
}

impl Outgoing {
    fn address(&self, client: Entity) -> (usize, u64) {
        (client.id() as usize / 64 % self.addressed.len(), 1 << (client.id() % 64))
    }

    /// Gets ready to [`find`](Self::find).
    pub fn sort(&mut self, store: &Store) {
        self.announced.resize(store.entities.records.len(), 0);
        self.letters.sort_unstable();
    }

    pub fn clear(&mut self) {
        self.letters.clear();
        self.subjects.clear();
        self.addressed.fill(0);
        self.bytes.clear();
    }

    /// Lists a client's letters in `found`, in the order in which they were posted.
    pub fn find(
        &self,
        store: &Store,
        (client, viewer, view): (Entity, &Viewer, &View),
        found: &mut Vec<Letter>,
    ) {
        found.clear();
        if self.letters.is_empty() {
            return;
        }
        let mut add = |to: To| {
            let to = to.key();
            let from = &self.letters[self.letters.partition_point(|letter| letter.0 < to)..];
            found.extend(from.iter().take_while(|letter| letter.0 == to).map(|letter| letter.1));
        };
        if self.letters[0].0 == To::All.key() {
            add(To::All);
        }
        let (word, bit) = self.address(client);
        if self.addressed[word] & bit != 0 {
            add(To::Client(client));
        }
        viewer.groups.iter().for_each(|&group| add(To::Group(group)));
        if !self.subjects.is_empty() {
            view.find_stamped(&self.subjects, (&self.announced, store.round), |slot| {
                let record = &store.entities.records[slot.index()];
                if slot.is_visible() || (slot.was_emptied_in(store.round) && !record.alive) {
                    add(To::Viewers(record.entity));
                }
            });
        }
        found.sort_unstable();
        found.dedup();
    }

    /// Queues letters, and returns how many unreliable ones had no room. It stops once the reliable
    /// ones are over `limit`.
    pub fn copy(&self, letters: &[Letter], postbox: &mut Postbox, limit: usize) -> u64 {
        let mut dropped = 0;
        for &Letter { start, end, reliable } in letters {
            match reliable {
                true if postbox.reliable.bytes() > limit => break,
                true => postbox.reliable.push(&self.bytes[start..end]),
                false if postbox.unreliable.bytes() >= MAX_UNRELIABLE_BYTES => dropped += 1,
                false => postbox.unreliable.push(&self.bytes[start..end]),
            }
        }
        dropped
    }
}
