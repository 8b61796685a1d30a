//! The `Saves` resource: a game's view of the save queue, which it also connects to a database.

use std::time::{Duration, SystemTime};

use hecaton::hecs::Entity;
use hecaton::{Tick, Tracked};

use crate::link::Link;
use crate::queue::unsaved::NewRecord;
use crate::queue::{Durability, Receipt, SaveQueue};
use crate::tracker::Tracker;
use crate::value::erased::check_name;
use crate::value::{MAX_RECORD_MIB, Writer};
use crate::{Error, Persist, SaveStats, StableId};

pub(crate) const LAST_FLUSH: Duration = Duration::from_secs(10);
const RELEASE_ON_DROP: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// The resource that [`open_saves`](crate::PersistApp::open_saves) adds. Dropping it, or its app,
/// [flushes](Self::flush) for up to ten seconds and gives up the zone's lease.
pub struct Saves {
    pub(crate) queue: SaveQueue,
    pub(crate) tracker: Tracker,
    pub(crate) link: Box<dyn Link>,
    /// The entities that had a `Login` at the start of this round.
    pub(crate) logging_in: Vec<Entity>,
}

impl Saves {
    pub(crate) fn new(queue: SaveQueue, link: Box<dyn Link>) -> Self {
        let mut tracker = Tracker::default();
        tracker.is_new = queue.is_new_zone();
        Self { queue, tracker, link, logging_in: Vec::new() }
    }

    /// The zone's name.
    pub fn zone(&self) -> &str {
        &self.queue.settings.zone
    }

    /// Whether the app is an [instance](crate::SaveConfig::for_instance).
    pub fn is_instance(&self) -> bool {
        self.queue.settings.is_instance
    }

    /// Whether the zone had no save when it was loaded, so that the game must make its world. An
    /// instance never has one.
    pub fn is_new(&self) -> bool {
        self.tracker.is_new
    }

    /// The tick of the last save that is on disk, which may be from an earlier run. The clock goes
    /// on from it. It stands still while nothing changes: to wait for it, take a
    /// [`receipt`](Self::receipt).
    pub fn durable_tick(&self) -> Tick {
        self.queue.batcher.durable_tick
    }

    /// A receipt for all changes up to the end of this tick, or between frames the next. It does not
    /// cover a value that [cannot be saved](Error::Unsavable).
    pub fn receipt(&mut self) -> Receipt {
        let has_lease = self.queue.is_saving() || self.queue.batcher.lease_number() == 0;
        self.queue.batcher.receipt(has_lease)
    }

    /// Takes a [`receipt`](Self::receipt), and starts its save within 50 ms. That writes all that has
    /// changed in the zone, so keep it for what is rare.
    pub fn hurry(&mut self) -> Receipt {
        self.queue.batcher.hurry();
        self.receipt()
    }

    /// Whether a receipt's changes are on disk. It never blocks.
    pub fn durability(&self, receipt: Receipt) -> Durability {
        self.queue.batcher.durability(receipt)
    }

    /// Appends to the log, in the same transaction as this tick's changes. The record is indexed
    /// under each saved entity in `about`.
    ///
    /// It is refused while the backlog is full or the lease is lost, and if it is over 1 MiB or
    /// [cannot be encoded](Error::Unsavable). So record a trade first, and make it only if that worked.
    pub fn record<T: Persist + Tracked>(
        &mut self,
        about: &[Entity],
        record: T,
    ) -> Result<(), Error> {
        check_name::<T>()?;
        self.check_room()?;
        // Nothing could correct it later.
        (Writer::default().append(&record, MAX_RECORD_MIB))
            .map_err(|cause| Error::unsavable("the log", T::NAME, cause))?;
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (unix_ms, value) = (since_1970.as_millis() as u64, Box::new(record));
        let record = NewRecord { name: T::NAME, tick: Tick(0), unix_ms, about: Vec::new(), value };
        self.tracker.records.push((record, about.to_vec()));
        Ok(())
    }

    /// Whether the game should go on making things that must be saved: an error while the backlog
    /// is full or the lease is lost.
    pub fn check_room(&self) -> Result<(), Error> {
        self.queue.check_room(self.tracker.records.len())
    }

    /// Why saving is failing, or else a value that [cannot be saved](Error::Unsavable) and is left
    /// out, or else one that the zone was loaded without for that reason. A failed save is tried again.
    pub fn failure(&self) -> Option<&Error> {
        self.queue.failure().or(self.tracker.loss.as_ref())
    }

    /// Replaces a value that [cannot be saved](Error::Unsavable), of an entity that has since left
    /// with its character. One that is still [here](Self::entity) is corrected in the world.
    ///
    /// Call it in the first tick in which [`failure`](Self::failure) names the value, as the character
    /// is then saved without it. Returns `false` if no such value is waiting.
    pub fn correct<T: Persist + Tracked>(&mut self, id: StableId, mut value: T) -> bool {
        let Self { tracker, queue: SaveQueue { batcher, .. }, .. } = self;
        let waiting = batcher.unsaved.value_mut(id, T::NAME);
        let Some(waiting) = waiting.filter(|_| id == tracker.zone_id() || !tracker.is_here(id))
        else {
            return false;
        };
        value.visit_entities(&mut |entity| *entity = tracker.stand_in(*entity));
        *waiting = Box::new(value);
        true
    }

    /// The id of a saved entity, which it gets at the end of its first tick, or of a stand-in.
    pub fn id_of(&self, entity: Entity) -> Option<StableId> {
        self.tracker.id_of(entity)
    }

    /// The entity with this id, if it was in this world at the end of the last tick.
    pub fn entity(&self, id: StableId) -> Option<Entity> {
        self.tracker.entities.get(&id).copied()
    }

    /// The saved entities that `holder` held directly at the end of the last tick: those that
    /// [belong to](crate::BelongsTo) it, and its children that belong to nothing else.
    pub fn held_by(&self, holder: Entity) -> impl Iterator<Item = Entity> {
        self.tracker.holdings.held_by(holder)
    }

    /// The saved entities that the zone keeps, as of the end of the last tick, because they were given
    /// to a holder that is gone or is not saved. It visits every saved entity.
    pub fn strays(&self) -> impl Iterator<Item = Entity> {
        let nodes = &self.tracker.holdings.nodes;
        nodes.entities().filter(|&entity| nodes[entity].is_stray)
    }

    /// Saves everything up to the end of the last tick, and waits for up to `timeout` until it is on
    /// disk. It blocks, so call it at shutdown and not from a system. If a value
    /// [cannot be saved](Error::Unsavable), it saves the rest and returns that error.
    pub fn flush(&mut self, timeout: Duration) -> Result<(), Error> {
        let start = self.link.now();
        loop {
            let failure = self.queue.failure().cloned();
            self.send(true);
            if self.queue.batcher.is_idle() {
                // A renewal that failed has lost nothing.
                let loss = failure.filter(|failure| !matches!(failure, Error::Storage { .. }));
                return loss.or(self.queue.batcher.unsavable().cloned()).map_or(Ok(()), Err);
            }
            if self.queue.batcher.is_stuck() {
                let cause = "a panic cut the last tick short, so the save stays at an earlier one";
                return Err(Error::Invalid(cause.into()));
            }
            if self.link.now() - start >= timeout {
                return Err(failure.unwrap_or(Error::Timeout(timeout)));
            }
            self.receive(POLL);
        }
    }

    /// The figures as they are now. The resource [`SaveStats`] has them as of the last tick.
    pub fn stats(&self) -> SaveStats {
        self.queue.stats(self.link.now())
    }

    /// Waits up to `timeout` for one reply, and returns whether it came.
    pub(crate) fn receive(&mut self, timeout: Duration) -> bool {
        let Some(reply) = self.link.receive(timeout) else { return false };
        self.queue.handle(reply, self.link.now());
        true
    }

    pub(crate) fn send(&mut self, flushing: bool) {
        while let Some(request) = self.queue.poll(self.link.now(), flushing) {
            self.link.send(request);
        }
    }

    fn wait_until_quiet(&mut self) {
        let start = self.link.now();
        while !self.queue.is_quiet() && self.link.now() - start < RELEASE_ON_DROP {
            self.receive(POLL);
        }
    }
}

impl std::fmt::Debug for Saves {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut out = f.debug_struct("Saves");
        out.field("zone", &self.zone()).field("failure", &self.failure()).finish_non_exhaustive()
    }
}

impl Drop for Saves {
    fn drop(&mut self) {
        if let Err(error) = self.flush(LAST_FLUSH)
            && !self.queue.batcher.is_idle()
        {
            tracing::error!("the last changes were not saved: {error}");
        }
        self.wait_until_quiet();
        if let Some(release) = self.queue.close() {
            self.link.send(release);
            self.wait_until_quiet();
        }
    }
}
