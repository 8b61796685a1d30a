//! Requests in a client's app: the parameter that makes them, and the systems that send and complete them.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::{CustomParam, Param};

use super::pending::Pending;
use super::registry::Uses;
use super::wire::{Call, Response};
use super::{Completed, Request, RequestId};
use crate::{Client, FromServer, Replication, ToServer};

/// The parameter with which a client's system makes requests of type `R`. Each ends in one
/// [`Completed`] event, in a later frame.
pub struct Requester<'a, R: Request>(&'a mut ClientRequests<R>);

impl<R: Request> Requester<'_, R> {
    /// Sends `request` at the end of this frame, and waits for its type's [timeout](Request::TIMEOUT).
    ///
    /// If a connection ends in this frame, the request is not sent, even if another one begins: it
    /// may have been meant for the old server, and name its entities.
    pub fn send(&mut self, request: R) -> RequestId {
        self.send_with_timeout(request, R::TIMEOUT)
    }

    /// The same, with a timeout of its own.
    pub fn send_with_timeout(&mut self, request: R, timeout: Duration) -> RequestId {
        self.0.pending.add(request, self.0.now.saturating_add(timeout))
    }

    /// How many requests of this type are waiting for the server.
    pub fn pending(&self) -> usize {
        self.0.pending.len()
    }
}

impl<R: Request> std::fmt::Debug for Requester<'_, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Requester").finish_non_exhaustive()
    }
}

impl<R: Request> CustomParam for Requester<'_, R> {
    type Parts = (ResMut<'static, ClientRequests<R>>, Uses<R>);
    type Item<'a> = Requester<'a, R>;

    fn assemble<'a>((requests, _): Param<'a, Self::Parts>) -> Requester<'a, R> {
        Requester(requests.into_inner())
    }
}

/// The resource behind a [`Requester`].
pub struct ClientRequests<R: Request> {
    pending: Pending<R>,
    /// The unscaled time of all frames so far.
    now: Duration,
    /// The connection that the pending requests belong to. With `None`, they take the next.
    epoch: Option<u64>,
}

impl<R: Request> ClientRequests<R> {
    /// Fails the pending requests unless their connection is still the client's.
    fn follow(&mut self, client: Option<&Client>) {
        // A recording's responses are to the requests of another run, which had the same ids.
        let epoch = client
            .filter(|client| client.session().is_some() && !client.is_playing_back())
            .map(Client::epoch);
        let before = std::mem::replace(&mut self.epoch, epoch);
        if epoch.is_none() || (before.is_some() && before != epoch) {
            self.pending.handle_disconnect();
        }
    }
}

/// Adds what must run before messages are sent.
pub fn add_sending<R: Request>(app: &mut App) {
    let (pending, now) = (Pending::<R>::default(), Duration::ZERO);
    app.insert_resource(ClientRequests { pending, now, epoch: None })
        .add_systems(Stage::Propagate, send_calls::<R>);
}

/// Adds what must run after messages have been delivered.
pub fn add_receiving<R: Request>(app: &mut App) {
    app.add_systems(Stage::Receive, complete_requests::<R>.in_set(Replication));
}

fn send_calls<R: Request>(
    client: Option<Res<Client>>,
    mut requests: ResMut<ClientRequests<R>>,
    mut calls: EventWriter<ToServer<Call<R>>>,
) {
    requests.follow(client.as_deref());
    calls.send_all(requests.pending.poll_calls().map(ToServer));
}

fn complete_requests<R: Request>(
    (clock, client): (Res<Clock>, Option<Res<Client>>),
    requests: ResMut<ClientRequests<R>>,
    mut responses: EventReader<FromServer<Response<R>>>,
    mut completed: EventWriter<Completed<R>>,
) {
    let requests = requests.into_inner();
    requests.follow(client.as_deref());
    // Responses go before timeouts, so that a long frame fails no request whose response is here.
    responses.read().iter().for_each(|response| requests.pending.handle_response(&response.0));
    requests.now = requests.now.saturating_add(clock.unscaled_delta());
    requests.pending.handle_time(requests.now);
    completed.send_all(requests.pending.poll_completed());
}
