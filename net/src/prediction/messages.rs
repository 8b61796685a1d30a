//! Messages that a client predicts, and the verdict on each.
//!
//! A shared system sends the same `ToClients` on both sides. The client delivers its own at once, and then
//! swallows the server's copy. To learn that there is none, it asks the server for a [`Fence`], which comes on
//! the same ordered stream: every message from before it has then arrived.

use std::collections::VecDeque;

use hecaton::prelude::*;

use super::rollback::GRACE;
use crate::client::EntityTable;
use crate::value::{Origin, Payload, Reader, Writer};
use crate::{
    Client, FromClient, FromServer, Owned, Replicate, Replication, Timeline, To, ToClients,
    ToServer,
};

/// The most of one type that wait for a verdict. Further ones are not predicted, and come from the server.
const MAX_UNCONFIRMED: usize = 4096;

/// The event that says what became of a [predicted](crate::MessageOptions::predicted) message. Each gets one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict<M> {
    /// The server sent it too.
    Confirmed(M),
    /// It did not, or the connection has ended. Stop the sound, or take the effect back.
    Cancelled(M),
}

/// From a client, a request for one. From the server, the last tick whose messages it has sent.
#[derive(Clone, Copy, Replicate)]
pub struct Fence(Tick);

/// A client's resource with how far the server's reliable messages are known to have arrived.
#[derive(Default)]
struct Fenced {
    connection: Option<u64>,
    tick: Tick,
    is_wanted: bool,
    is_asked: bool,
}

/// A client's resource with the messages that it has predicted, oldest first, each with its tick.
pub struct Unconfirmed<M> {
    messages: VecDeque<(Tick, M)>,
    /// So many of the first are from before the clock was set, and the server may send them in any tick.
    undated: usize,
    confirmed: Vec<M>,
    /// The timeline's count of resyncs when they were made.
    resyncs: Option<u64>,
    grace: u64,
    is_equal: fn(&M, &M) -> bool,
    scratch: Vec<u8>,
}

impl<M: Replicate> Unconfirmed<M> {
    /// Whether a message of the server's `tick` is one that was predicted, which is then confirmed.
    pub fn confirm(&mut self, payload: Payload, tick: Tick, table: &EntityTable) -> bool {
        let sent = Reader::message::<M>(payload, Origin::Server, table);
        let Self { messages, scratch, is_equal, grace, undated, .. } = self;
        // The client's is compared as it would have arrived.
        let mut arrives_as = |message: &M| {
            scratch.clear();
            let is_escaped = Writer::message(message, Origin::Server, scratch, table).ok()?;
            Reader::message::<M>(Payload { bytes: scratch, is_escaped }, Origin::Server, table)
        };
        let found = messages.iter().enumerate().position(|(at, (predicted, message))| {
            (at < *undated || predicted.0 <= tick.0.saturating_add(*grace))
                && arrives_as(message).zip(sent.as_ref()).is_some_and(|(a, b)| is_equal(&a, b))
        });
        *undated -= usize::from(found.is_some_and(|at| at < *undated));
        self.confirmed.extend(found.and_then(|at| messages.remove(at)).map(|(_, message)| message));
        found.is_some()
    }
}

pub fn install_fence_on_server(app: &mut App) {
    let answer = |time: Res<Time>,
                  mut asked: EventReader<FromClient<Fence>>,
                  mut out: EventWriter<ToClients<Fence>>| {
        out.send_all(
            asked.read().iter().map(|it| ToClients(To::Client(it.client), Fence(time.tick()))),
        );
    };
    app.add_systems(Stage::Receive, answer.named("answer fences").in_set(Replication));
}

pub fn install_fence_on_client(app: &mut App) {
    app.insert_resource(Fenced::default())
        .add_systems(Stage::Receive, follow_fences.in_set(Replication));
}

pub fn install<M: Replicate + Clone + PartialEq>(app: &mut App) {
    let (messages, confirmed, resyncs, grace, scratch) = Default::default();
    app.insert_resource(Unconfirmed::<M> {
        messages,
        undated: 0,
        confirmed,
        resyncs,
        grace,
        is_equal: M::eq,
        scratch,
    })
    .add_systems(Stage::Receive, give_verdicts::<M>.in_set(Replication))
    .add_systems(Stage::PostTick, predict::<M>);
}

fn follow_fences(
    client: Option<Res<Client>>,
    (mut answers, mut ask): (EventReader<FromServer<Fence>>, EventWriter<ToServer<Fence>>),
    mut fenced: ResMut<Fenced>,
) {
    let connection = client.filter(|it| it.session().is_some()).map(|it| it.epoch());
    if fenced.connection != connection {
        *fenced = Fenced { connection, ..Fenced::default() };
    }
    if let Some(&FromServer(Fence(tick))) = answers.read().last() {
        (fenced.tick, fenced.is_asked) = (tick, false);
    } else if std::mem::take(&mut fenced.is_wanted)
        && !std::mem::replace(&mut fenced.is_asked, true)
    {
        ask.send(ToServer(Fence(fenced.tick)));
    }
}

fn predict<M: Replicate + Clone>(
    (time, timeline): (Res<Time>, Res<Timeline>),
    own: Query<(), With<Owned>>,
    mut sent: EventReader<ToClients<M>>,
    mut unconfirmed: ResMut<Unconfirmed<M>>,
    mut events: EventWriter<FromServer<M>>,
) {
    for ToClients(to, message) in sent.read().iter().filter(|_| timeline.is_synced()) {
        // A client does not know its groups, so a group's messages come only from the server.
        let is_for_us = match *to {
            To::All | To::Viewers(_) => true,
            To::Client(client) => own.contains(client),
            To::Group(_) => false,
        };
        if is_for_us && unconfirmed.messages.len() < MAX_UNCONFIRMED {
            unconfirmed.messages.push_back((time.tick(), message.clone()));
            events.send(FromServer(message.clone()));
        }
    }
}

fn give_verdicts<M: Replicate>(
    timeline: Res<Timeline>,
    (unconfirmed, mut fenced): (ResMut<Unconfirmed<M>>, ResMut<Fenced>),
    mut verdicts: EventWriter<Verdict<M>>,
) {
    let Unconfirmed { messages, undated, confirmed, resyncs, grace, .. } = unconfirmed.into_inner();
    *grace = timeline.in_ticks(GRACE).ceil() as u64;
    verdicts.send_all(confirmed.drain(..).map(Verdict::Confirmed));
    if std::mem::replace(resyncs, timeline.resyncs()) != timeline.resyncs() {
        // Their ticks are of the old clock.
        messages.iter_mut().for_each(|(tick, _)| *tick = timeline.began.min(*tick));
        *undated = messages.len();
    }
    let dated = messages.len() - *undated;
    let is_wrong =
        |(tick, _): &mut (Tick, M)| resyncs.is_none() || tick.0 + *grace <= fenced.tick.0;
    verdicts.send_all(
        std::iter::from_fn(|| messages.pop_front_if(is_wrong)).map(|it| Verdict::Cancelled(it.1)),
    );
    *undated = messages.len().saturating_sub(dated);
    fenced.is_wanted |=
        messages.front().is_some_and(|(tick, _)| tick.0 + *grace < timeline.began.0);
}
