//! Requests in a server's app: the parameter that takes them, and the systems that admit them and respond.

use ahash::AHashMap;
use hecaton::prelude::*;
use hecaton::{CustomParam, Param};

use super::registry::Uses;
use super::reply::{Outbox, Ready};
use super::wire::{self, Body, Call, Response};
use super::{Reply, Request};
use crate::value::Origin;
use crate::{FromClient, Replication, To, ToClients};

/// The most pending requests of one type from all clients, those that have left included. Without
/// it a client could get a new allowance by connecting again.
const MAX_TOTAL_PENDING: usize = 1 << 16;
/// The most `Busy` responses of one type that wait for a tick, for one client and for all. A paused
/// server has no tick, and goes on receiving.
const MAX_BUSY: usize = 1 << 10;
const MAX_TOTAL_BUSY: usize = 1 << 16;

/// The parameter with which a server's system takes the requests of type `R`, in the order in which
/// they arrived. One that no system has taken by the end of a frame with a tick is
/// [`Unanswered`](crate::RequestError::Unanswered).
///
/// A request is well formed, and that is all that is known of it.
pub struct Responder<'a, R: Request>(&'a mut ServerRequests<R>);

impl<R: Request> Responder<'_, R> {
    /// Answers each request now, with what `answer` returns for its client and itself.
    pub fn answer(&mut self, mut answer: impl FnMut(Entity, R) -> Result<R::Answer, R::Error>) {
        for (request, reply) in self.take() {
            let result = answer(reply.client(), request);
            reply.send(result);
        }
    }

    /// Takes each request with its [`Reply`], to answer now or later.
    pub fn take(&mut self) -> impl Iterator<Item = (R, Reply<R>)> {
        self.0.arrived.drain(..)
    }
}

impl<R: Request> std::fmt::Debug for Responder<'_, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}

impl<R: Request> CustomParam for Responder<'_, R> {
    type Parts = (ResMut<'static, ServerRequests<R>>, Uses<R>);
    type Item<'a> = Responder<'a, R>;

    fn assemble<'a>((requests, _): Param<'a, Self::Parts>) -> Responder<'a, R> {
        Responder(requests.into_inner())
    }
}

/// Counts something for each client and for all, within a limit on each.
#[derive(Default)]
struct Quota {
    by_client: AHashMap<Entity, usize>,
    total: usize,
}

impl Quota {
    fn try_take(&mut self, client: Entity, max_each: usize, max_total: usize) -> bool {
        let own = self.by_client.get(&client).copied().unwrap_or(0);
        let has_room = own < max_each && self.total < max_total;
        if has_room {
            self.by_client.insert(client, own + 1);
            self.total += 1;
        }
        has_room
    }

    fn release(&mut self, client: Entity) {
        self.total -= 1;
        if let Some(own @ 2..) = self.by_client.remove(&client) {
            self.by_client.insert(client, own - 1);
        }
    }
}

/// The resource behind a [`Responder`].
pub struct ServerRequests<R: Request> {
    /// Those that no system has taken yet. They all arrived after the tick `arrived_after`.
    arrived: Vec<(R, Reply<R>)>,
    arrived_after: Tick,
    arrivals: u64,
    outbox: Outbox<R>,
    /// Counts each request from its arrival until its response leaves the `outbox`.
    pending: Quota,
    /// The client and id of each request that `pending` had no room for.
    busy: Vec<(Entity, u64)>,
    busy_quota: Quota,
}

/// Adds what must run before messages are sent.
pub fn add_sending<R: Request>(app: &mut App) {
    app.insert_resource(ServerRequests::<R> {
        arrived: Vec::new(),
        arrived_after: Tick(0),
        arrivals: 0,
        outbox: Outbox::default(),
        pending: Quota::default(),
        busy: Vec::new(),
        busy_quota: Quota::default(),
    })
    .add_systems(Stage::PostTick, send_responses::<R>.in_set(Replication));
}

/// Adds what must run after messages have been delivered.
pub fn add_receiving<R: Request>(app: &mut App) {
    app.add_systems(Stage::Receive, admit_requests::<R>.in_set(Replication));
}

fn admit_requests<R: Request>(
    time: Res<Time>,
    mut calls: EventReader<FromClient<Call<R>>>,
    requests: ResMut<ServerRequests<R>>,
) {
    let requests = requests.into_inner();
    // After a frame with a tick, the systems of every stage have had their turn.
    if std::mem::replace(&mut requests.arrived_after, time.tick()) != time.tick() {
        requests.arrived.clear();
    }
    for &FromClient { client, message: Call { id, ref request } } in calls.read() {
        if requests.pending.try_take(client, R::MAX_PENDING, MAX_TOTAL_PENDING) {
            requests.arrivals += 1;
            let (arrival, outbox) = (requests.arrivals, Some(requests.outbox.clone()));
            requests.arrived.push((request.clone(), Reply { arrival, client, id, outbox }));
        } else if requests.busy_quota.try_take(client, MAX_BUSY, MAX_TOTAL_BUSY) {
            requests.busy.push((client, id));
        }
    }
}

fn send_responses<R: Request>(
    requests: ResMut<ServerRequests<R>>,
    mut responses: EventWriter<ToClients<Response<R>>>,
    mut scratch: Local<Vec<u8>>,
) {
    let ServerRequests { outbox, pending, busy, busy_quota, .. } = requests.into_inner();
    let mut send = |client, response| responses.send(ToClients(To::Client(client), response));
    let mut outbox = outbox.lock();
    // Threads fill it in any order, which must not show.
    outbox.sort_unstable_by_key(|ready| ready.arrival);
    for Ready { client, response, .. } in outbox.drain(..) {
        pending.release(client);
        let id = response.id;
        let is_sendable = wire::check(&response, Origin::Server, &mut scratch).is_ok();
        // One that is not sendable goes the same way, to be reported as any such message is.
        send(client, response);
        if !is_sendable {
            send(client, Response { id, body: Body::Unanswered });
        }
    }
    for (client, id) in busy.drain(..) {
        busy_quota.release(client);
        send(client, Response { id, body: Body::Busy });
    }
}
