//! Leases and claims among the zones of one process, which is all that can have a SQLite file open.

use std::time::{Duration, Instant};

use ahash::AHashMap;

use crate::Error;
use crate::names::name_key;
use crate::queue::messages::{Lease, Name};
use crate::store::{Rows, ZoneServer};

struct ZoneLease {
    server: ZoneServer,
    epoch: u64,
    /// The last batch whose claims were given up.
    batch: u64,
    void_load: u64,
    renewed: Instant,
    length: Duration,
}

impl ZoneLease {
    fn has_run_out(&self) -> bool {
        self.renewed.elapsed() >= self.length
    }
}

#[derive(Default)]
pub(super) struct Leases {
    zones: AHashMap<u32, ZoneLease>,
    claims: AHashMap<Name, Lease>,
    /// By its key, the first spelling of each claimed name, which may not have been saved yet.
    spellings: AHashMap<String, Name>,
}

impl Leases {
    pub fn acquire(&mut self, zone: u32, server: &ZoneServer) -> Result<Lease, Error> {
        let last = self.zones.get(&zone);
        if last.is_some_and(|last| last.server.token != server.token && !last.has_run_out()) {
            return Err(server.zone_in_use());
        }
        let epoch = last.map_or(1, |last| last.epoch + 1);
        let (server, renewed, length) = (server.clone(), Instant::now(), server.lease);
        let held = ZoneLease { server, epoch, batch: 0, void_load: 0, renewed, length };
        self.zones.insert(zone, held);
        self.end_claims(|claim| claim.zone == zone);
        Ok(Lease { zone, epoch })
    }

    fn current(&mut self, lease: Lease) -> Option<&mut ZoneLease> {
        self.zones.get_mut(&lease.zone).filter(|held| held.epoch == lease.epoch)
    }

    /// A lease that has run out can still be renewed, unless another server has ended it.
    pub fn renew(&mut self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        let held = self.current(lease).ok_or_else(|| server.lease_lost())?;
        (held.renewed, held.length) = (Instant::now(), server.lease);
        Ok(())
    }

    /// Keeps a lease from running out until it is next renewed.
    pub fn hold(&mut self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        self.current(lease).ok_or_else(|| server.lease_lost())?.length = Duration::MAX;
        Ok(())
    }

    /// Returns whether it was still held.
    pub fn end(&mut self, lease: Lease) -> bool {
        let Some(held) = self.current(lease) else { return false };
        (held.epoch, held.length) = (held.epoch + 1, Duration::ZERO);
        self.end_claims(|claim| claim == lease);
        true
    }

    pub fn end_all(&mut self) {
        let leases = self.zones.iter().map(|(&zone, held)| Lease { zone, epoch: held.epoch });
        leases.collect::<Vec<_>>().into_iter().for_each(|lease| _ = self.end(lease));
    }

    fn end_claims(&mut self, has_ended: impl Fn(Lease) -> bool) {
        self.claims.retain(|_, claim| !has_ended(*claim));
        self.spellings.retain(|_, name| self.claims.contains_key(name));
    }

    pub fn is_void(&mut self, lease: Lease, load: u64) -> bool {
        self.current(lease).is_some_and(|held| load <= held.void_load)
    }

    /// Returns the spelling of `name` that was claimed first.
    pub fn claim(&mut self, server: &ZoneServer, lease: Lease, name: &Name) -> Result<Name, Error> {
        self.current(lease).ok_or_else(|| server.lease_lost())?;
        if let Some(&other) = self.claims.get(name).filter(|&&other| other != lease) {
            if let Some(holder) = self.current(other).filter(|holder| !holder.has_run_out()) {
                let (name, zone) = (name.to_string(), holder.server.zone.clone());
                return Err(Error::HeldElsewhere { name, zone });
            }
            self.end(other);
        }
        self.claims.insert(name.clone(), lease);
        Ok(self.spellings.entry(name_key(name)).or_insert_with(|| name.clone()).clone())
    }

    /// Gives up the claims that a batch releases, once: a retry must not undo a later claim.
    pub fn give_up(&mut self, lease: Lease, rows: &Rows) {
        let batch = rows.progress.batch;
        let Some(held) = self.current(lease).filter(|held| held.batch < batch) else { return };
        (held.batch, held.void_load) = (batch, held.void_load.max(rows.void_load));
        for name in rows.released() {
            if self.claims.get(name) == Some(&lease) {
                self.claims.remove(name);
                let key = name_key(name);
                if self.spellings.get(&key).is_some_and(|first| **first == *name) {
                    self.spellings.remove(&key);
                }
            }
        }
    }
}
