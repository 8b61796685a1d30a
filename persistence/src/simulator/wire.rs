//! A zone's link to the database, whose clock and queues the simulator holds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::Error;
use crate::link::Link;
use crate::queue::messages::{Lease, Reply, Request};

pub struct Queues {
    pub now: Duration,
    pub requests: Vec<Request>,
    pub replies: VecDeque<Reply>,
    /// The last one that the database gave this zone.
    pub lease: Lease,
}

#[derive(Clone)]
pub struct Wire(Arc<Mutex<Queues>>);

impl Wire {
    pub fn new(lease: Lease) -> Self {
        let (requests, replies) = Default::default();
        Self(Arc::new(Mutex::new(Queues { now: Duration::ZERO, requests, replies, lease })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Queues> {
        self.0.lock()
    }
}

impl Link for Wire {
    fn now(&self) -> Duration {
        self.lock().now
    }

    fn send(&mut self, request: Request) {
        self.lock().requests.push(request);
    }

    fn receive(&mut self, timeout: Duration) -> Option<Reply> {
        let mut queues = self.lock();
        queues.now += timeout;
        queues.replies.pop_front()
    }
}

/// What a zone hears when the connection breaks.
pub fn failure(request: &Request) -> Reply {
    let (place, cause) = ("the database".into(), "the connection was lost".into());
    request.failed(Error::Storage { place, cause, fix: "wait" })
}
