//! The core: who is logged in, what is unsaved, and what to ask of the database next.
//!
//! It does no I/O and reads no clock. Its invariants:
//! - One batch is in flight, and it is sent again unchanged until it is acknowledged.
//! - A name belongs to one entity at a time, and only a loaded entity is saved.
//! - A name is not loaded while any of its changes is unacknowledged.

mod outbox;
mod roster;
#[cfg(test)]
mod simulation;

use std::time::Duration;

pub(crate) use outbox::Outbox;
pub(crate) use roster::Roster;

use crate::messages::{Progress, Reply, Request};

pub(crate) struct Ledger {
    pub roster: Roster,
    pub outbox: Outbox,
}

impl Ledger {
    pub fn new(progress: Progress) -> Self {
        Self { roster: Roster::new(progress.last_id), outbox: Outbox::new(progress) }
    }

    pub fn handle(&mut self, reply: Reply, now: Duration) {
        match reply {
            Reply::Loaded(answers) => self.roster.handle_loaded(answers),
            Reply::Saved(result) => {
                if self.outbox.handle_saved(result, now) {
                    self.roster.handle_saved();
                }
            }
        }
    }

    /// The next thing to ask of the database. With `hurry`, changes do not wait for the interval.
    pub fn poll(&mut self, now: Duration, hurry: bool) -> Option<Request> {
        if self.outbox.is_due(now, hurry || self.roster.awaits_save()) {
            let (created, anyone_left) = self.roster.cut();
            self.outbox.cut(created, anyone_left, now);
        }
        let load = || self.roster.poll().map(Request::Load);
        self.outbox.poll(now).map(Request::Save).or_else(load)
    }
}
