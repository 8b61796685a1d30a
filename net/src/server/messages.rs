//! Messages between the server's game and its clients.

use std::ops::Range;

use hecaton::hecs::Entity;
use hecaton::{EventWriter, Res};
use parking_lot::Mutex;

use super::outbox::Outbox;
use super::state::{Entities, Store};
use super::view::View;
use crate::ids::EntityMap;
use crate::value::{Origin, Reader};
use crate::wire::MIN_DATAGRAM_BYTES;
use crate::wire::messages;
use crate::wire::packets::SNAPSHOT_BYTES;
use crate::{Error, Group, NetId, Replicate};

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

/// Whom a message is for, as one number, so that sorting and searching have no branches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Address(u128);

impl Address {
    const ALL: Self = Self(0);

    fn client(client: Entity) -> Self {
        Self(1 << 64 | u128::from(client.to_bits().get()))
    }

    fn group(group: Group) -> Self {
        Self(2 << 64 | u128::from(group.0))
    }

    fn viewers(index: u32) -> Self {
        Self(3 << 64 | u128::from(index))
    }
}

/// Where an encoded message is in the [`Outgoing`] bytes. They sort in the order of posting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posted {
    start: usize,
    end: usize,
    is_reliable: bool,
    /// Where the entities that it names start and end in [`Outgoing::named`].
    named: (u32, u32),
    /// The round in which the newest of those was spawned, or 0.
    pub newest: u32,
}

/// The messages of this round. Each is encoded once, and every client then finds its own.
#[derive(Default)]
pub struct Outgoing {
    bytes: Vec<u8>,
    posted: Vec<(Address, Posted)>,
    /// The indices of the entities that they name.
    named: Vec<u32>,
    /// The rounds in which the newest of those, and the newest subject, were spawned.
    pub newest_named: u32,
    pub newest_subject: u32,
    round: u32,
    /// The indices of the entities with a message to their viewers.
    subjects: Vec<u32>,
    /// By index, the last round in which the entity was one of those.
    subject_rounds: Vec<u32>,
    /// The subjects that have been despawned, sorted.
    despawned: Vec<u32>,
    /// A bit for each client with a message of its own, by the remainder of its id. It saves most a search.
    addressed: [u64; 32],
}

/// Lists the replicated entities that a message names, while it is written.
struct Naming<'a>(&'a Entities, Mutex<&'a mut Vec<u32>>);

impl EntityMap for Naming<'_> {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        self.0.net_id(entity).inspect(|id| self.1.lock().push(id.index() as u32))
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        self.0.entity(id)
    }
}

/// Encodes messages, and reports those that cannot be sent.
pub fn encode<M: Replicate>(
    events: &[ToClients<M>],
    store: &Store,
    outgoing: &mut Outgoing,
) -> Result<(), Error> {
    let Some(number) = store.protocol.kinds.message::<M>() else { return Ok(()) };
    let (kind, mut result) = (&store.protocol.kinds.messages[number], Ok(()));
    for ToClients(to, message) in events {
        let (start, first_named) = (outgoing.bytes.len(), outgoing.named.len());
        let (out, map) =
            (&mut outgoing.bytes, Naming(&store.entities, Mutex::new(&mut outgoing.named)));
        if let Err(fault) = messages::append(out, (number, message), Origin::Server, &map) {
            result = result.and(store.unsent.report(format_args!("a {}", kind.name), fault));
        } else if let Some(address) = outgoing.address(*to, store) {
            let end = outgoing.bytes.len();
            let is_reliable = !kind.unreliable || end - start + SNAPSHOT_BYTES > MIN_DATAGRAM_BYTES;
            let spawned = |&index: &u32| store.entities.records[index as usize].spawned;
            let newest = outgoing.named[first_named..].iter().map(spawned).max().unwrap_or(0);
            let named = (first_named as u32, outgoing.named.len() as u32);
            outgoing.newest_named = outgoing.newest_named.max(newest);
            outgoing.posted.push((address, Posted { start, end, is_reliable, named, newest }));
        }
    }
    result
}

impl Outgoing {
    /// Notes that `to` has a message. `None` for the viewers of an entity that is not replicated.
    fn address(&mut self, to: To, store: &Store) -> Option<Address> {
        Some(match to {
            To::All => Address::ALL,
            To::Group(group) => Address::group(group),
            To::Client(client) => {
                let (word, bit) = self.addressed_bit(client);
                self.addressed[word] |= bit;
                Address::client(client)
            }
            To::Viewers(entity) => {
                let index = store.entities.last_index(entity)?;
                self.round = store.round;
                self.newest_subject =
                    self.newest_subject.max(store.entities.records[index].spawned);
                self.subject_rounds.resize(store.entities.records.len(), 0);
                if std::mem::replace(&mut self.subject_rounds[index], self.round) != self.round {
                    self.subjects.push(index as u32);
                }
                Address::viewers(index as u32)
            }
        })
    }

    fn addressed_bit(&self, client: Entity) -> (usize, u64) {
        (client.id() as usize / 64 % self.addressed.len(), 1 << (client.id() % 64))
    }

    /// Gets ready to [`find`](Self::find).
    pub fn sort(&mut self) {
        self.posted.sort_unstable();
    }

    /// Gets ready for views whose interest will be updated to the store's round.
    pub fn follow(&mut self, store: &Store) {
        let records = &store.entities.records;
        self.subject_rounds.resize(records.len(), 0);
        self.despawned
            .extend(self.subjects.iter().filter(|&&index| !records[index as usize].alive));
        self.despawned.sort_unstable();
    }

    pub fn clear(&mut self) {
        self.posted.clear();
        self.named.clear();
        (self.newest_named, self.newest_subject) = (0, 0);
        self.subjects.clear();
        self.despawned.clear();
        self.addressed.fill(0);
        self.bytes.clear();
    }

    /// Adds the messages that were [found](Self::find) for a client to its `outbox`, and returns how many
    /// unreliable ones had no room. It stops once the reliable ones are over `limit`.
    ///
    /// An unreliable message goes reliably if it names an entity that `is_arriving`, by index.
    pub fn fill_outbox(
        &self,
        found: &[Posted],
        (outbox, limit): (&mut Outbox, usize),
        mut is_arriving: impl FnMut(u32) -> bool,
    ) -> u64 {
        let mut dropped = 0;
        for &Posted { start, end, is_reliable, named, .. } in found {
            let (bytes, named) =
                (&self.bytes[start..end], &self.named[named.0 as usize..named.1 as usize]);
            if is_reliable {
                if outbox.reliable_bytes() > limit {
                    break;
                }
                outbox.push_reliable(bytes, named);
            } else if named.iter().any(|&index| is_arriving(index)) {
                // It must not be what ends the connection for its backlog.
                match outbox.reliable_bytes() + bytes.len() <= MAX_UNRELIABLE_BYTES.min(limit / 2) {
                    true => outbox.push_reliable(bytes, named),
                    false => dropped += 1,
                }
            } else if outbox.unreliable.bytes() < MAX_UNRELIABLE_BYTES {
                outbox.unreliable.push(bytes);
            } else {
                dropped += 1;
            }
        }
        dropped
    }

    /// Lists a client's messages, in the order in which they were posted.
    pub fn find(&self, (client, groups, view): (Entity, &[Group], &View), found: &mut Vec<Posted>) {
        found.clear();
        if self.posted.is_empty() {
            return;
        }
        let mut add = |address: Address| {
            let from = &self.posted[self.posted.partition_point(|it| it.0 < address)..];
            found.extend(from.iter().take_while(|it| it.0 == address).map(|it| it.1));
        };
        if self.posted[0].0 == Address::ALL {
            add(Address::ALL);
        }
        let (word, bit) = self.addressed_bit(client);
        if self.addressed[word] & bit != 0 {
            add(Address::client(client));
        }
        groups.iter().for_each(|&group| add(Address::group(group)));
        if !self.subjects.is_empty() {
            view.find(&self.subjects, (&self.subject_rounds, self.round), |block, lane| {
                let index = block.index[lane];
                let has_just_died = || {
                    block.baseline[lane] == self.round
                        && self.despawned.binary_search(&index).is_ok()
                };
                if block.visible >> lane & 1 == 1 || has_just_died() {
                    add(Address::viewers(index));
                }
            });
        }
        found.sort_unstable();
        found.dedup();
    }
}
