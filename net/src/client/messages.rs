//! Messages between a client's game and the server.
//!
//! A message that names entities is about them, so it waits until they are shown as of its tick. The
//! server sends them first. Any other is delivered as it arrives, unless an earlier reliable one of its
//! type still waits.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use hecaton::prelude::*;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Client;
use super::mirror::Mirror;
use crate::ids::EntityMap;
use crate::prediction::Unconfirmed;
use crate::value::{Origin, Reader};
use crate::wire::messages;
use crate::{Error, NetId, Replicate};

/// The most messages of one type that wait. Past it, the oldest wait no longer.
const MAX_WAITING: usize = 1 << 16;

/// The event that the server's message becomes on a client.
#[derive(Clone, Debug)]
pub struct FromServer<M>(pub M);

/// The event that a client's game sends to reach the server. With no connection it goes nowhere.
#[derive(Clone, Debug)]
pub struct ToServer<M>(pub M);

/// The messages that have been applied in this frame.
#[derive(Default)]
pub struct Inbox {
    pub bytes: Vec<u8>,
    /// Where each packet's end, and its tick.
    ends: Vec<(usize, Tick)>,
    /// Whether any of an earlier frame are yet to be delivered.
    pub has_waiting: AtomicBool,
}

impl Inbox {
    pub fn end_packet(&mut self, tick: Tick) {
        if self.bytes.len() > self.ends.last().map_or(0, |last| last.0) {
            self.ends.push((self.bytes.len(), tick));
        }
    }

    fn packets(&self) -> impl Iterator<Item = (&[u8], Tick)> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&(end, tick)| (&self.bytes[std::mem::replace(&mut start, end)..end], tick))
    }
}

type Named = SmallVec<[Entity; 2]>;

/// Maps a message's entities, even those that have left and are still shown, and lists them.
struct Naming<'a>(&'a Mirror, Mutex<Named>);

impl EntityMap for Naming<'_> {
    fn net_id(&self, _: Entity) -> Option<NetId> {
        None
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        let entity = self.0.table.entity(id).or_else(|| self.0.structure.departing(id));
        entity.inspect(|&entity| self.1.lock().push(entity))
    }
}

pub struct Waiting<M> {
    /// The connection that they came on.
    epoch: u64,
    messages: VecDeque<(Tick, Named, M)>,
}

impl<M> Default for Waiting<M> {
    fn default() -> Self {
        Self { epoch: 0, messages: VecDeque::new() }
    }
}

pub fn deliver<M: Replicate>(
    (client, mirror): (Option<Res<Client>>, Res<Mirror>),
    mut predicted: Option<ResMut<Unconfirmed<M>>>,
    mut waiting: Local<Waiting<M>>,
    mut events: EventWriter<FromServer<M>>,
) {
    let Waiting { epoch, messages: waiting } = &mut *waiting;
    if std::mem::replace(epoch, mirror.epoch) != mirror.epoch {
        waiting.clear();
    }
    let Some(link) = client.as_ref().and_then(|client| client.link.as_ref()) else { return };
    if link.inbox.bytes.is_empty() && waiting.is_empty() {
        return;
    }
    let kinds = &link.session.protocol.kinds;
    let Some(number) = kinds.message::<M>() else { return };
    for (bytes, tick) in link.inbox.packets() {
        for (_, payload) in messages::split(bytes).filter(|message| message.0 == number) {
            if predicted.as_mut().is_some_and(|it| it.confirm(payload, tick, &mirror.table)) {
                continue;
            }
            let naming = Naming(&mirror, Mutex::default());
            let message = Reader::message(payload, Origin::Server, &naming);
            waiting.extend(message.map(|message| (tick, naming.1.into_inner(), message)));
        }
    }
    // Once the connection is ending, nothing more will be shown.
    let is_ready = |(tick, named, _): &(Tick, Named, M)| {
        let is_shown = |&it| mirror.gates.is_due(it, *tick) && mirror.gates.is_open(it, Tick(0));
        link.is_ending || named.iter().all(is_shown)
    };
    let mut excess = waiting.len().saturating_sub(MAX_WAITING);
    while let Some((.., message)) = waiting.pop_front_if(|next| excess > 0 || is_ready(next)) {
        events.send(FromServer(message));
        excess = excess.saturating_sub(1);
    }
    for _ in (0..waiting.len()).filter(|_| kinds.messages[number].unreliable) {
        match waiting.pop_front() {
            Some(next) if is_ready(&next) => events.send(FromServer(next.2)),
            next => waiting.extend(next),
        }
    }
    link.inbox.has_waiting.fetch_or(!waiting.is_empty(), Ordering::Relaxed);
}

pub fn clear_inbox(client: Option<ResMut<Client>>) {
    if let Some(link) = client.and_then(|client| client.into_inner().link.as_mut()) {
        link.inbox.bytes.clear();
        link.inbox.ends.clear();
    }
}

pub fn post<M: Replicate>(
    mut events: EventReader<ToServer<M>>,
    client: Option<ResMut<Client>>,
    mirror: Res<Mirror>,
) -> Result<(), Error> {
    let link =
        client.map(ResMut::into_inner).and_then(|it| it.link.as_mut().or(it.leaving.as_mut()));
    let Some(link) = link else { return Ok(()) };
    let table = link.last_table.as_ref().unwrap_or(&mirror.table);
    let sent = events.read().iter().map(|event| link.session.send(&event.0, table));
    sent.fold(Ok(()), Result::and)
}
