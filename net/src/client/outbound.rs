//! The packets that a client has written and its transport has yet to collect.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::session::Session;
use crate::wire::frames::Frames;

/// While this much is uncollected, messages stay in the session's outbox.
const MAX_UNCOLLECTED_BYTES: usize = 256 << 10;
/// A transport with this much of the stream unsent is given no more.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// The longest that a transport on a thread waits for a leaving client's last packets.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Outbound {
    pub frames: Frames,
    /// A leaving client's last packets. One batch is collected at a time, as if frames went on, so
    /// that the server's limit for one frame holds.
    last: VecDeque<Frames>,
    /// Whether the game may still add to `last`.
    pub expects_more: bool,
    deadline: Option<Instant>,
}

impl Outbound {
    /// Adds the packets that are due, and returns whether there are any to collect.
    pub fn fill(&mut self, session: &mut Session) -> bool {
        if self.frames.bytes() < MAX_UNCOLLECTED_BYTES {
            session.flush(&mut self.frames);
        }
        !self.frames.is_empty()
    }

    /// Keeps the connection open until [`drain`](Self::drain) has the last word. In real time it also
    /// has a deadline, since the app may never run another frame.
    pub fn begin_leaving(&mut self, session: &mut Session, is_real_time: bool) {
        self.drain(session);
        self.expects_more = true;
        self.deadline = is_real_time.then(|| Instant::now() + LEAVE_TIMEOUT);
    }

    /// Adds all that the session has left to send. Nothing follows it.
    pub fn drain(&mut self, session: &mut Session) {
        self.last.extend(std::iter::from_fn(|| {
            let mut batch = Frames::default();
            session.flush(&mut batch);
            (!batch.is_empty()).then_some(batch)
        }));
        self.expects_more = false;
    }

    /// Swaps the next packets into the empty `out`, if a transport with `queued_bytes` unsent has
    /// room. Returns whether a leaving client has more.
    pub fn take(&mut self, queued_bytes: usize, out: &mut Frames) -> bool {
        if queued_bytes < MAX_QUEUED_BYTES {
            std::mem::swap(&mut self.frames, out);
            if let Some(batch) = self.last.pop_front_if(|_| out.is_empty()) {
                *out = batch;
            }
        }
        (self.expects_more || !self.last.is_empty())
            && self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}
