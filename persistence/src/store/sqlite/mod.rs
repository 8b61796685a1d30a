//! The SQLite back end. One process has the file, so its leases and claims live in memory.

mod file;
mod leases;
mod statements;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use leases::Leases;
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

use super::{Access, Entries, Rows, Store, Tenant, Visitor};
use crate::ledger::messages::{Grant, Lease, Load, Loaded};
use crate::{Error, StableId};

pub(super) struct Sqlite {
    path: PathBuf,
    place: String,
    identity: (u64, u64),
    /// Logins do not wait for a save to reach the disk.
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
    leases: Mutex<Leases>,
    opened: Instant,
    /// It is dropped after the connections.
    _lock: Option<File>,
}

impl Sqlite {
    pub fn open(path: &Path, access: Access) -> Result<Self, Error> {
        let place = format!("\"{}\"", path.display());
        // SQLite gives special meanings to some relative names.
        let path = std::path::absolute(path).map_err(|cause| Error::file(&place, cause))?;
        let (writer, _lock) = file::open(&path, &place, access)?;
        let reader = Mutex::new(file::connect(&path, &place, Access::Read)?);
        let identity = file::identity(&path).map_err(|cause| Error::file(&place, cause))?;
        let (opened, leases) = (Instant::now(), Mutex::default());
        Ok(Self {
            path,
            place,
            identity,
            reader,
            writer: Mutex::new(writer),
            leases,
            opened,
            _lock,
        })
    }

    fn explain(&self) -> impl Fn(rusqlite::Error) -> Error {
        |error| file::explain(&self.place, &error)
    }

    fn write(&self, work: impl FnOnce(&Connection) -> Result<(), Error>) -> Result<(), Error> {
        // SQLite would go on writing to a file that nobody can open again.
        let lost =
            |cause: &str| Error::storage(&self.place, cause, "put that very file back, or restart");
        if file::identity(&self.path).map_err(|cause| lost(&cause.to_string()))? != self.identity {
            return Err(lost("another file has taken its place"));
        }
        let mut writer = self.writer.lock();
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = transaction.map_err(self.explain())?;
        work(&transaction)?;
        transaction.commit().map_err(self.explain())
    }
}

impl Store for Sqlite {
    fn acquire(&self, tenant: &Tenant, _is_starting: bool) -> Result<Grant, Error> {
        // With the writer held, no save can come between reading the progress and the new epoch.
        let writer = self.writer.lock();
        let (zone, progress) = statements::zone(&writer, &tenant.zone).map_err(self.explain())?;
        super::check_zone_number(zone)?;
        let lease = self.leases.lock().acquire(zone, tenant, self.opened.elapsed())?;
        let entities = statements::kept_with(&writer, StableId::new(zone, 0));
        Ok(Grant { lease, progress, entities: entities.map_err(self.explain())? })
    }

    fn renew(&self, tenant: &Tenant, lease: Lease) -> Result<(), Error> {
        self.leases.lock().extend(tenant, lease, self.opened.elapsed() + tenant.lease)
    }

    fn release(&self, lease: Lease) -> Result<(), Error> {
        let _after_any_save = self.writer.lock();
        self.leases.lock().end(lease);
        Ok(())
    }

    fn save(&self, tenant: &Tenant, lease: Lease, rows: &Rows) -> Result<(), Error> {
        // The lease cannot run out in the middle of a write.
        self.leases.lock().extend(tenant, lease, Duration::MAX)?;
        let zone = (lease.zone, tenant.zone.as_str());
        let written = self.write(|db| statements::write(db, zone, rows).map_err(self.explain()));
        if written.is_ok() {
            self.leases.lock().give_up(lease, rows);
        }
        written.and(self.renew(tenant, lease))
    }

    fn load(&self, tenant: &Tenant, load: &Load) -> Result<Vec<Loaded>, Error> {
        let Load { lease, number, ref names, .. } = *load;
        let (mut leases, now) = (self.leases.lock(), self.opened.elapsed());
        if leases.is_void(lease, number) {
            return Err(super::too_late(&self.place));
        }
        let claims: Vec<_> =
            names.iter().map(|name| leases.claim(tenant, lease, name, now)).collect();
        drop(leases);
        let mut reader = self.reader.lock();
        let db = reader.transaction().map_err(self.explain())?;
        // Each name has its own answer, so one unreadable character does not stop the others.
        let read =
            |name| statements::load(&db, name, tenant.recent_records).map_err(self.explain());
        Ok(names.iter().zip(claims).map(|(name, claim)| claim.and_then(|()| read(name))).collect())
    }

    fn scan(&self, visit: Visitor) -> Result<(), Error> {
        let mut reader = self.reader.lock();
        let db = reader.transaction().map_err(self.explain())?;
        statements::scan(&db, visit).map_err(self.explain())?
    }

    fn fill(&self, entries: Entries) -> Result<(), Error> {
        self.write(|db| {
            let any = db.prepare("SELECT 1 FROM zones").and_then(|mut zones| zones.exists([]));
            if any.map_err(self.explain())? {
                return Err(super::not_empty(&self.place));
            }
            for entry in entries {
                statements::insert(db, &entry?).map_err(self.explain())?;
            }
            Ok(())
        })
    }
}
