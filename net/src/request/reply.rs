//! The server's right to answer one request, once.

use std::sync::Arc;

use hecaton::hecs::Entity;
use parking_lot::Mutex;

use super::Request;
use super::wire::{Body, Response};

/// A response that waits for the end of the tick.
pub struct Ready<R: Request> {
    /// Counts the requests of its type, as they arrived.
    pub arrival: u64,
    pub client: Entity,
    pub response: Response<R>,
}

/// Where replies leave their responses, from any thread.
pub type Outbox<R> = Arc<Mutex<Vec<Ready<R>>>>;

/// Answers one request. Keep it for as long as the answer takes: in a `Local`, a resource, a
/// component or a task. If it is dropped, the client gets
/// [`Unanswered`](crate::RequestError::Unanswered). Until then the request counts as pending.
#[must_use = "the request fails if its reply is dropped"]
pub struct Reply<R: Request> {
    pub(super) arrival: u64,
    pub(super) client: Entity,
    pub(super) id: u64,
    /// `None` once it has responded.
    pub(super) outbox: Option<Outbox<R>>,
}

impl<R: Request> Reply<R> {
    /// The [`Connection`](crate::Connection) entity that asked. It is despawned if the client has left.
    pub fn client(&self) -> Entity {
        self.client
    }

    /// Sends the answer or the game's error, at the end of this tick or else of the next. It goes
    /// nowhere if the client has left, and is ignored if the client has stopped waiting.
    pub fn send(mut self, result: Result<R::Answer, R::Error>) {
        self.respond(result.map_or_else(Body::Refused, Body::Answer));
    }

    fn respond(&mut self, body: Body<R::Answer, R::Error>) {
        if let Some(outbox) = self.outbox.take() {
            let response = Response { id: self.id, body };
            outbox.lock().push(Ready { arrival: self.arrival, client: self.client, response });
        }
    }
}

impl<R: Request> Drop for Reply<R> {
    fn drop(&mut self) {
        self.respond(Body::Unanswered);
    }
}

impl<R: Request> std::fmt::Debug for Reply<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Reply").field("client", &self.client).finish_non_exhaustive()
    }
}
