//! Instances: short-lived apps that share their home zone's port, a few threads and the database.
//! This is the table of those that exist, and `runner` opens, ticks and closes them.

mod runner;
mod running;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};
use hecaton_net::Zone;
use parking_lot::Mutex;
use runner::Chore;
pub use runner::run;
use running::Running;

/// One instance, which [`enter_instance`](crate::Travel::enter_instance) has opened. No other has the
/// same id, also after a restart. [`Departed`](crate::Departed) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId(pub(crate) u64);

#[derive(Clone, PartialEq)]
pub enum Phase {
    Opening,
    Open,
    /// With the reason, for a player who is on the way there.
    Over(&'static str),
}

/// What zones know of an instance. Its own app has it as a resource, in an `Arc`.
pub struct Handle {
    pub id: InstanceId,
    pub zone: Zone,
    /// Its zone's name in the database. That comes from its slot, so the database has no more names than
    /// there have been instances at once.
    pub save_name: String,
    pub phase: Mutex<Phase>,
    /// The players who have been sent there. A character may still be bound for the instance that had
    /// the slot before.
    pub guests: Mutex<BTreeSet<String>>,
    slot: usize,
}

pub struct Instances {
    most: usize,
    /// A slot is free once its instance's app has been dropped.
    slots: Mutex<BTreeMap<usize, Arc<Handle>>>,
    /// Those that no thread has, by when they are due and by slot.
    resting: Mutex<BTreeMap<(Instant, usize), Box<Running>>>,
    chores: (Sender<Chore>, Receiver<Chore>),
}

impl Instances {
    pub fn new(most: usize) -> Self {
        let (slots, resting) = Default::default();
        Self { most, slots, resting, chores: crossbeam_channel::unbounded() }
    }

    /// Begins to open one of this `kind`, on the port of `from`.
    pub fn open(&self, kind: &str, from: &Zone) -> Result<Arc<Handle>, &'static str> {
        let mut slots = self.slots.lock();
        let slot = (0..self.most).find(|slot| !slots.contains_key(slot));
        let slot = slot.ok_or("there are too many instances")?;
        let id = InstanceId(RandomState::new().hash_one(slot));
        let handle = Arc::new(Handle {
            id,
            zone: from.instance(kind, id.0),
            save_name: format!("{}/{slot}", from.home()),
            phase: Mutex::new(Phase::Opening),
            guests: Mutex::default(),
            slot,
        });
        slots.insert(slot, handle.clone());
        self.ask(Chore::Open(handle.clone()));
        Ok(handle)
    }

    pub fn find(&self, id: InstanceId) -> Option<Arc<Handle>> {
        self.slots.lock().values().find(|handle| handle.id == id).cloned()
    }

    /// The route of the instance that saves under this name, if it is open and expects `player`.
    pub fn route_for(&self, save_name: &str, player: &str) -> Option<String> {
        let slot: usize = save_name.split_once('/')?.1.parse().ok()?;
        let handle =
            self.slots.lock().get(&slot).cloned().filter(|it| it.save_name == save_name)?;
        let is_expected =
            *handle.phase.lock() == Phase::Open && handle.guests.lock().contains(player);
        is_expected.then(|| handle.zone.route().to_owned())
    }

    fn count(&self) -> usize {
        self.slots.lock().len()
    }

    fn free(&self, handle: &Handle) {
        self.slots.lock().remove(&handle.slot);
    }

    fn rest(&self, running: Box<Running>) {
        self.resting.lock().insert((running.due, running.handle.slot), running);
    }

    /// The one that has been due for longest.
    fn take_due(&self) -> Option<Box<Running>> {
        let mut resting = self.resting.lock();
        Some(resting.first_entry().filter(|first| first.key().0 <= Instant::now())?.remove())
    }

    fn ask(&self, chore: Chore) {
        // This holds the other end too.
        let _ = self.chores.0.send(chore);
    }
}
