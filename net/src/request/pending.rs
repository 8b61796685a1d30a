//! The asking side's requests of one type, from when they are made until they have an outcome.

use std::time::Duration;

use super::wire::{self, Call, Response};
use super::{Completed, Request, RequestError, RequestId};
use crate::value::Origin;

struct Entry<R> {
    call: Call<R>,
    deadline: Duration,
    is_sent: bool,
}

/// Does no I/O and keeps no clock. A request is in `waiting` or in `completed`, never in both.
pub struct Pending<R: Request> {
    last_id: u64,
    /// In the order of their ids.
    waiting: Vec<Entry<R>>,
    completed: Vec<Completed<R>>,
    scratch: Vec<u8>,
}

impl<R: Request> Default for Pending<R> {
    fn default() -> Self {
        Self { last_id: 0, waiting: Vec::new(), completed: Vec::new(), scratch: Vec::new() }
    }
}

impl<R: Request> Call<R> {
    fn complete(self, result: Result<R::Answer, RequestError<R::Error>>) -> Completed<R> {
        Completed { id: RequestId(self.id), request: self.request, result }
    }
}

impl<R: Request> Pending<R> {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Takes a request, which fails at once if it cannot be encoded or there is no room.
    pub fn add(&mut self, request: R, deadline: Duration) -> RequestId {
        self.last_id += 1;
        let call = Call { id: self.last_id, request };
        if let Err(fault) = wire::check(&call, Origin::Client, &mut self.scratch) {
            self.completed.push(call.complete(Err(RequestError::Invalid(fault.to_string()))));
        } else if self.waiting.len() >= R::MAX_PENDING {
            self.completed.push(call.complete(Err(RequestError::Busy)));
        } else {
            self.waiting.push(Entry { call, deadline, is_sent: false });
        }
        RequestId(self.last_id)
    }

    /// The calls that have yet to be sent, oldest first.
    pub fn poll_calls(&mut self) -> impl Iterator<Item = Call<R>> {
        self.waiting.iter_mut().filter(|entry| !entry.is_sent).map(|entry| {
            entry.is_sent = true;
            Call { id: entry.call.id, request: entry.call.request.clone() }
        })
    }

    /// Ignores the response to a request that has its outcome already.
    pub fn handle_response(&mut self, response: &Response<R>) {
        if let Ok(at) = self.waiting.binary_search_by_key(&response.id, |entry| entry.call.id) {
            let result = response.body.clone().into_result();
            self.completed.push(self.waiting.remove(at).call.complete(result));
        }
    }

    pub fn handle_time(&mut self, now: Duration) {
        let late = self.waiting.extract_if(.., |entry| entry.deadline <= now);
        self.completed.extend(late.map(|entry| entry.call.complete(Err(RequestError::TimedOut))));
    }

    pub fn handle_disconnect(&mut self) {
        let cut = |entry: Entry<R>| entry.call.complete(Err(RequestError::Disconnected));
        self.completed.extend(self.waiting.drain(..).map(cut));
    }

    pub fn poll_completed(&mut self) -> impl Iterator<Item = Completed<R>> {
        self.completed.drain(..)
    }
}
