//! The save queue, which decides what is asked of the database and when: batches, retries, logins
//! and the lease. It does no I/O. [`SaveQueue::handle`] takes replies, and [`SaveQueue::poll`] returns requests.

mod batcher;
mod logins;
pub(crate) mod messages;
pub(crate) mod unsaved;

use std::time::Duration;

use batcher::Batcher;
pub use batcher::{Durability, Receipt};
use logins::Logins;
pub(crate) use logins::MAX_LOADS;
use messages::{Lease, LeasedZone, Load, Reply, Request};

use crate::settings::Settings;
use crate::{Error, SaveStats, StableId};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LAST_RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
enum LeaseState {
    /// The lease is held, and the world has yet to be loaded.
    Acquired(LeasedZone),
    Saving(Lease),
    #[default]
    Lost,
    /// The world could not be loaded, so nothing is written.
    Halted(Lease),
}

/// At most `MAX_LOADS` loads are in flight, and one request of any other kind.
#[derive(Default)]
pub(crate) struct SaveQueue {
    pub settings: Settings,
    pub batcher: Batcher,
    pub logins: Logins,
    state: LeaseState,
    is_writing: bool,
    loads: usize,
    last_load: u64,
    failure: Option<Error>,
    /// The last reply was to a save that failed, which did not renew the lease.
    save_failed: bool,
    retry_at: Duration,
    backoff: Duration,
    renewed: Duration,
    stats: SaveStats,
}

impl SaveQueue {
    pub fn new(settings: Settings, leased: LeasedZone) -> Self {
        let mut batcher = Batcher::default();
        batcher.resume(leased.progress);
        let state = LeaseState::Acquired(leased);
        Self { settings, batcher, state, backoff: FIRST_RETRY, ..Self::default() }
    }

    pub fn is_saving(&self) -> bool {
        matches!(self.state, LeaseState::Saving(_))
    }

    /// Whether the lease was just acquired, and the zone has nothing saved.
    pub fn is_new_zone(&self) -> bool {
        matches!(&self.state, LeaseState::Acquired(leased) if leased.entities.is_empty())
    }

    pub fn is_halted(&self) -> bool {
        matches!(self.state, LeaseState::Halted(_))
    }

    /// Whether no request is waiting for its reply.
    pub fn is_quiet(&self) -> bool {
        !self.is_writing && self.loads == 0
    }

    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref().or(self.batcher.unsavable())
    }

    /// The world to load, once for each lease. Saving starts with it.
    pub fn take_leased_zone(&mut self) -> Option<LeasedZone> {
        let LeaseState::Acquired(leased) = &mut self.state else { return None };
        let leased = LeasedZone { entities: std::mem::take(&mut leased.entities), ..*leased };
        self.batcher.resume(leased.progress);
        let root = StableId::new(leased.lease.zone, 0);
        self.batcher.unsaved.instance = self.settings.is_instance.then_some(root);
        (self.state, self.failure) = (LeaseState::Saving(leased.lease), None);
        Some(leased)
    }

    /// Stops for good, and writes nothing more.
    pub fn halt(&mut self, error: Error) {
        if let LeaseState::Saving(lease) | LeaseState::Acquired(LeasedZone { lease, .. }) =
            self.state
        {
            self.batcher.abandon();
            (self.state, self.failure) = (LeaseState::Halted(lease), Some(error));
        }
    }

    /// Whether more may be added to the backlog, on top of `staged`.
    pub fn check_room(&self, staged: usize) -> Result<(), Error> {
        match &self.failure {
            Some(failure) if !self.is_saving() => Err(failure.clone()),
            _ => self.check_backlog(staged),
        }
    }

    pub fn check_backlog(&self, staged: usize) -> Result<(), Error> {
        let limit = self.settings.max_backlog;
        if self.batcher.backlog() + staged < limit { Ok(()) } else { Err(Error::Backlog { limit }) }
    }

    pub fn handle(&mut self, reply: Reply, now: Duration) {
        if !matches!(reply, Reply::Loaded { .. }) {
            self.save_failed = matches!(reply, Reply::Saved(Err(_)));
        }
        let outcome = match reply {
            Reply::Loaded { lease_number, number, answers, took } => {
                self.loads -= 1;
                self.stats.last_load = took;
                if lease_number != self.batcher.lease_number() {
                    return;
                }
                if answers.iter().any(|answer| matches!(answer.1, Err(Error::Storage { .. }))) {
                    self.batcher.unsaved.void_load = self.batcher.unsaved.void_load.max(number);
                }
                return match answers.first() {
                    Some((_, Err(lost @ Error::LeaseLost { .. }))) => self.lose(lost.clone()),
                    _ => self.logins.receive(answers),
                };
            }
            Reply::Acquired(leased) => {
                leased.map(|leased| self.state = LeaseState::Acquired(leased))
            }
            // A load found out that the lease was lost while this was on its way.
            Reply::Done(_) | Reply::Saved(_) if !self.is_saving() => Ok(()),
            Reply::Done(Ok(())) if self.batcher.has_failed_batch() => {
                (self.is_writing, self.renewed) = (false, now);
                return;
            }
            Reply::Done(done) => done.map(|()| self.report(None)),
            Reply::Saved(Err(refusal @ Error::Unsavable { .. })) => {
                self.batcher.take_back();
                Err(refusal)
            }
            Reply::Saved(saved) => saved.map(|written| {
                self.batcher.acknowledge(written.set_aside);
                self.stats.batches += 1;
                self.stats.rows += written.rows as u64;
                self.stats.last_save = written.took;
                self.report(None);
            }),
        };
        self.is_writing = false;
        match outcome {
            Ok(()) => (self.backoff, self.renewed) = (FIRST_RETRY, now),
            Err(lost @ Error::LeaseLost { .. }) => self.lose(lost),
            Err(error) => {
                self.stats.failures += 1;
                self.retry_at = now + self.backoff;
                self.backoff = (self.backoff * 2).min(LAST_RETRY);
                // A lost lease stays the reported failure until the world has been reloaded.
                if self.is_saving() {
                    self.report(Some(error));
                }
            }
        }
    }

    fn report(&mut self, failure: Option<Error>) {
        match &failure {
            _ if failure == self.failure => {}
            Some(error) => tracing::error!("saving failed: {error}"),
            None => tracing::info!("saving works again"),
        }
        self.failure = failure;
    }

    fn lose(&mut self, error: Error) {
        self.state = LeaseState::Lost;
        self.batcher.abandon();
        self.logins.lose_claims();
        self.stats.leases_lost += 1;
        self.report(Some(error));
    }

    /// The next request. With `flushing`, changes do not wait for the interval, and logins do wait.
    pub fn poll(&mut self, now: Duration, flushing: bool) -> Option<Request> {
        if !self.is_writing && now >= self.retry_at {
            let interval = if flushing { Duration::ZERO } else { self.settings.interval };
            let is_stale = now.saturating_sub(self.renewed) >= self.settings.lease / 4;
            let request = match self.state {
                LeaseState::Saving(lease) if self.save_failed && is_stale => {
                    Some(Request::Renew(lease))
                }
                LeaseState::Saving(lease) => (self.batcher.next_batch(now, interval))
                    .map(|batch| Request::Save(lease, batch))
                    .or((is_stale && !flushing).then_some(Request::Renew(lease))),
                LeaseState::Lost if !flushing => Some(Request::Acquire),
                _ => None,
            };
            if request.is_some() {
                self.is_writing = true;
                return request;
            }
        }
        match self.state {
            LeaseState::Saving(lease) if self.loads < MAX_LOADS && !flushing => {
                let names = self.logins.next_load(now, &self.batcher)?;
                self.loads += 1;
                self.last_load += 1;
                let (lease_number, number) = (self.batcher.lease_number(), self.last_load);
                Some(Request::Load(Load { lease, lease_number, number, names }))
            }
            _ => None,
        }
    }

    /// The last request, which lets other zones have the characters at once.
    pub fn close(&mut self) -> Option<Request> {
        match std::mem::replace(&mut self.state, LeaseState::Lost) {
            LeaseState::Saving(lease)
            | LeaseState::Halted(lease)
            | LeaseState::Acquired(LeasedZone { lease, .. }) => {
                self.is_writing = true;
                Some(Request::Release(lease))
            }
            LeaseState::Lost => None,
        }
    }

    pub fn stats(&self, now: Duration) -> SaveStats {
        SaveStats {
            durable_tick: self.batcher.durable_tick,
            lag: self.batcher.lag(now),
            backlog: self.batcher.backlog(),
            failing: self.failure().is_some(),
            characters: self.logins.playing(),
            logins_waiting: self.logins.waiting(),
            ..self.stats.clone()
        }
    }
}
