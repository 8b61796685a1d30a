//! Decides when the unsaved changes become a batch, and tracks which receipts are durable.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hecaton::Tick;

use super::messages::{Batch, Progress, SetAside};
use super::unsaved::Unsaved;
use crate::{Error, StableId};

/// The least time between two batches that someone waits for.
const HURRIED_INTERVAL: Duration = Duration::from_millis(50);

/// Stands for all changes up to the end of one tick. See [`Saves::receipt`](crate::Saves::receipt).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    lease_number: usize,
    round: u64,
}

/// What has become of a [`Receipt`]'s changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// They are on their way.
    Pending,
    /// They are on disk.
    Durable,
    /// The zone lost its lease before the database answered, or the database has since gone back to
    /// an earlier time. They were saved whole or not at all, and the reloaded world shows which.
    Abandoned,
}

struct InFlight {
    batch: Arc<Batch>,
    round: u64,
    oldest: Duration,
}

/// It counts in rounds. A round is one collection of changes at the end of a tick, and unlike the
/// game's ticks, round numbers never repeat or jump.
#[derive(Default)]
pub(crate) struct Batcher {
    pub unsaved: Unsaved,
    in_flight: Option<InFlight>,
    /// As of the last round, with the number of the last batch.
    pub progress: Progress,
    pub durable_tick: Tick,
    durable_batch: u64,
    round: u64,
    durable_round: u64,
    /// The latest round that a receipt waits for.
    wanted_round: u64,
    /// The latest round that should not wait for the interval.
    hurried_round: u64,
    /// The round of the last batch that could not be encoded.
    refused_round: u64,
    /// The values in the world that the save lacks, as they cannot be encoded.
    set_aside: BTreeMap<(StableId, &'static str), SetAside>,
    /// For each lease that was lost, the last round that is known to be saved.
    lost_leases: Vec<u64>,
    /// `unsaved` holds only part of a tick's changes, and must not be sent. It is set during a round,
    /// and stays set if a panic cuts the round short.
    pub is_torn: bool,
    oldest: Option<Duration>,
    last_cut: Duration,
}

impl Batcher {
    /// How many leases were lost before the current one.
    pub fn lease_number(&self) -> usize {
        self.lost_leases.len()
    }

    /// Goes on from the database's progress, under a new lease.
    pub fn resume(&mut self, progress: Progress) {
        if progress.batch < self.durable_batch {
            let (from, to) = (self.durable_tick.0, progress.tick.0);
            tracing::error!(
                "the database went back from tick {from} to {to}, and lost the saves between"
            );
            self.lost_leases.fill(0);
        }
        self.durable_batch = progress.batch;
        (self.progress, self.durable_tick) = (progress, progress.tick);
    }

    pub fn abandon(&mut self) {
        self.lost_leases.push(self.durable_round);
        (self.unsaved, self.in_flight, self.oldest) = (Unsaved::default(), None, None);
        (self.wanted_round, self.refused_round) = (0, 0);
        self.set_aside.clear();
    }

    pub fn end_round(&mut self, tick: Tick, now: Duration) {
        self.round += 1;
        self.is_torn = false;
        self.progress.tick = tick;
        if self.unsaved.len() > 0 {
            self.oldest.get_or_insert(now);
        }
    }

    pub fn receipt(&mut self, is_saving: bool) -> Receipt {
        if !is_saving {
            // A round that the last lease never reached, so the receipt is abandoned.
            let lease_number = self.lease_number().saturating_sub(1);
            return Receipt { lease_number, round: u64::MAX };
        }
        self.wanted_round = self.round + 1;
        Receipt { lease_number: self.lease_number(), round: self.wanted_round }
    }

    pub fn hurry(&mut self) {
        self.hurried_round = self.round + 1;
    }

    pub fn durability(&self, receipt: Receipt) -> Durability {
        match self.lost_leases.get(receipt.lease_number) {
            Some(&saved) if receipt.round > saved => Durability::Abandoned,
            None if receipt.round > self.durable_round => Durability::Pending,
            _ => Durability::Durable,
        }
    }

    /// Whether a receipt waits for a round that has ended. Without the `min`, a game that takes a
    /// receipt in every tick would never be idle.
    fn is_wanted(&self) -> bool {
        self.wanted_round.min(self.round) > self.durable_round
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_none() && self.unsaved.len() == 0 && !self.is_wanted()
    }

    /// Whether only a torn round is left, which can never be sent.
    pub fn is_stuck(&self) -> bool {
        self.is_torn && self.in_flight.is_none()
    }

    /// Whether a batch is still to be sent again, when no save is under way.
    pub fn has_failed_batch(&self) -> bool {
        self.in_flight.is_some() || self.refused_round > self.durable_round
    }

    pub fn backlog(&self) -> usize {
        self.unsaved.len() + self.in_flight.as_ref().map_or(0, |sent| sent.batch.changes.len())
    }

    pub fn lag(&self, now: Duration) -> Duration {
        let oldest = self.in_flight.as_ref().map(|sent| sent.oldest).or(self.oldest);
        now.saturating_sub(oldest.unwrap_or(now))
    }

    /// Whether the character's last changes have yet to be acknowledged.
    pub fn is_releasing(&self, name: &str) -> bool {
        let sent = self.in_flight.iter().map(|sent| &sent.batch.changes);
        sent.chain([&self.unsaved]).any(|changes| changes.released.contains(name))
    }

    /// The batch to send: the same one until it is acknowledged, and then a new one when it is due.
    pub fn next_batch(&mut self, now: Duration, mut interval: Duration) -> Option<Arc<Batch>> {
        if self.hurried_round > self.durable_round || !self.unsaved.released.is_empty() {
            interval = interval.min(HURRIED_INTERVAL);
        }
        let is_due = now.saturating_sub(self.last_cut) >= interval;
        if self.in_flight.is_none() && is_due && !self.is_idle() && !self.is_torn {
            self.progress.batch += 1;
            self.last_cut = now;
            let mut changes = self.unsaved.take_batch();
            for &SetAside { id, name, mark, .. } in self.set_aside.values() {
                if changes.has_change(id, name) {
                    *changes.slot(id, mark) = None;
                }
            }
            // A refusal gives the game one chance to correct a value, and then saving goes on.
            let may_set_aside =
                self.refused_round > self.durable_round || !self.set_aside.is_empty();
            let (progress, is_awaited) = (self.progress, interval <= HURRIED_INTERVAL);
            let batch = Arc::new(Batch { progress, changes, may_set_aside, is_awaited });
            let oldest = self.oldest.take().unwrap_or(now);
            self.in_flight = Some(InFlight { batch, round: self.round, oldest });
        }
        self.in_flight.as_ref().map(|sent| sent.batch.clone())
    }

    /// Merges a batch that could not be encoded back into the unsaved changes. Later changes win, so
    /// they may correct it.
    pub fn take_back(&mut self) {
        let Some(InFlight { batch, round, oldest }) = self.in_flight.take() else { return };
        let later = std::mem::replace(&mut self.unsaved, Arc::unwrap_or_clone(batch).changes);
        self.unsaved.absorb(later);
        self.progress.batch -= 1;
        (self.oldest, self.refused_round) = (Some(oldest), round);
        self.wanted_round = self.wanted_round.max(round);
        self.hurried_round = self.hurried_round.max(round);
    }

    /// Why the first value that is set aside cannot be saved.
    pub fn unsavable(&self) -> Option<&Error> {
        self.set_aside.values().next().map(|value| &value.error)
    }

    /// Forgets what was set aside of the entities that have left, once their last changes are sent.
    pub fn forget_departed(&mut self, is_here: impl Fn(StableId) -> bool) {
        self.set_aside.retain(|&(id, name), _| is_here(id) || self.unsaved.has_change(id, name));
    }

    pub fn acknowledge(&mut self, set_aside: Vec<SetAside>) {
        let Some(InFlight { batch, round, .. }) = self.in_flight.take() else { return };
        (self.durable_round, self.durable_tick) = (round, batch.progress.tick);
        self.durable_batch = batch.progress.batch;
        for value in set_aside.iter().filter(|it| !self.set_aside.contains_key(&(it.id, it.name))) {
            tracing::error!("{}. Until then the save lacks it", value.error);
        }
        self.set_aside.retain(|&(id, name), _| !batch.changes.has_change(id, name));
        self.set_aside.extend(set_aside.into_iter().map(|it| ((it.id, it.name), it)));
    }
}
