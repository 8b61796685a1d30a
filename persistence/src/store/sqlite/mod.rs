//! The SQLite back end. One process has the file, so its leases and claims live in memory.

mod errors;
mod file;
mod leases;
mod lock;
mod log;
mod restore;
mod schema;
mod stamp;
mod statements;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;

use file::{ACCEPT_LOSS, DatabaseFile};
use hecaton::Tick;
use leases::Leases;
use lock::Lock;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
pub(super) use restore::restore;
pub(crate) use restore::write_file;
use rusqlite::Connection;
use stamp::Stamp;
use writer::{Contents, Reader, Writer};

use super::{Access, Entries, LogRow, Rows, Save, Store, Visitor, ZoneServer};
use crate::queue::messages::{Lease, LeasedZone, Load, Loaded, Name, Progress};
use crate::{Error, StableId};

pub(super) struct Sqlite {
    file: DatabaseFile,
    /// A second connection, so that logins do not wait for a save to reach the disk. It is the only
    /// one of a database that is read or compacted.
    reader: Reader,
    writer: Mutex<Option<Writer>>,
    leases: Mutex<Leases>,
    /// It is dropped after the connections.
    lock: Option<Lock>,
}

impl Sqlite {
    pub fn open(path: &Path, access: Access) -> Result<Self, Error> {
        let mut file = DatabaseFile::new(path)?;
        if access == Access::Read {
            file.freeze_if_at_rest();
        }
        let db = file.open(access)?;
        file.check_has_journal(&db)?;
        let (lock, reader, writer) = match access {
            Access::Read | Access::Compact => {
                (None, file.check_pages(&db).map(|()| Some(db))?, None)
            }
            Access::Write => (Some(lock::lock(&file, &db)?), None, Some(Writer::new(&file, db)?)),
        };
        if writer.is_some() {
            let _ = std::fs::remove_file(file.beside(ACCEPT_LOSS));
        }
        let (reader, writer, leases) = (Mutex::new(reader), Mutex::new(writer), Mutex::default());
        Ok(Self { file, reader, writer, leases, lock })
    }

    fn reader(&self) -> Result<MappedMutexGuard<'_, Connection>, Error> {
        let mut reader = self.reader.lock();
        let db = reader.take().map_or_else(|| self.file.open(Access::Read), Ok)?;
        Ok(MutexGuard::map(reader, |reader| reader.insert(db)))
    }

    /// The writer, after a check that its files are still in place.
    fn writer(&self) -> Result<MappedMutexGuard<'_, Writer>, Error> {
        let writer = MutexGuard::try_map(self.writer.lock(), Option::as_mut);
        let mut writer = writer.map_err(|_| Error::Invalid("the database is read-only".into()))?;
        self.check_files(&mut writer).map(|()| writer)
    }

    /// If the database was replaced, ends every lease: the zones' worlds no longer match it.
    fn check_files(&self, writer: &mut Writer) -> Result<(), Error> {
        if writer.check_files(&self.file, &self.reader)? == Contents::Replaced {
            let place = &self.file.place;
            tracing::error!("{place} is no longer as it was saved, so its zones reload");
            self.leases.lock().end_all();
        }
        self.lock.iter().for_each(|lock| lock.note(writer.stamp()));
        Ok(())
    }

    /// Succeeds only if a restart would find what `work` wrote.
    fn write(&self, work: impl FnOnce(&Connection) -> Result<(), Error>) -> Result<(), Error> {
        let mut writer = self.writer()?;
        writer.commit(&self.file, work)?;
        self.check_files(&mut writer)
    }

    /// Deletes what characters have left in an instance. Most leave nothing, which takes no commit.
    fn clear_instance(&self, writer: &mut Writer, zone: u32) -> Result<(), Error> {
        let explain = self.file.explain();
        match statements::contents(writer.db(), zone).map_err(&explain)? {
            (false, true) => {
                writer.commit(&self.file, |db| statements::clear(db, zone).map_err(&explain))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        *self.reader.get_mut() = None;
        // The check keeps the journal out of a backup that someone has copied over the file.
        if let Ok(mut writer) = self.writer() {
            writer.close();
            self.lock.iter().for_each(|lock| lock.note(Stamp::default()));
        }
    }
}

impl Store for Sqlite {
    fn acquire(&self, server: &ZoneServer, _is_starting: bool) -> Result<LeasedZone, Error> {
        // With the writer held, no save can come between reading the progress and the new epoch.
        let mut writer = self.writer()?;
        let (name, explain) = (&server.zone, self.file.explain());
        let (zone, progress) = loop {
            if let Some(known) = statements::zone(writer.db(), name).map_err(&explain)? {
                break known;
            }
            writer.commit(&self.file, |db| statements::add_zone(db, name).map_err(&explain))?;
        };
        super::check_zone_number(zone)?;
        if server.is_instance && statements::contents(writer.db(), zone).map_err(&explain)?.0 {
            return Err(server.has_world());
        }
        let lease = self.leases.lock().acquire(zone, server)?;
        if server.is_instance {
            self.clear_instance(&mut writer, zone)?;
            let progress = Progress { tick: Tick(0), ..progress };
            return Ok(LeasedZone { lease, progress, entities: Vec::new() });
        }
        let entities = statements::kept_with(writer.db(), StableId::new(zone, 0));
        Ok(LeasedZone { lease, progress, entities: entities.map_err(explain)? })
    }

    /// Also checks the files, so that an idle zone notices when they are deleted or replaced.
    fn renew(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        self.leases.lock().hold(server, lease)?;
        let checked = self.writer().map(drop);
        self.leases.lock().renew(server, lease).and(checked)
    }

    fn release(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        let mut after_any_save = self.writer.lock();
        let was_held = self.leases.lock().end(lease);
        let Some(writer) = after_any_save.as_mut().filter(|_| was_held && server.is_instance)
        else {
            return Ok(());
        };
        self.check_files(writer).and_then(|()| self.clear_instance(writer, lease.zone))
    }

    fn save(&self, server: &ZoneServer, lease: Lease, rows: &Rows) -> Result<(), Error> {
        self.save_group(&[Save { server, lease, rows }])?.remove(0)
    }

    fn save_group(&self, group: &[Save]) -> Result<Vec<Result<(), Error>>, Error> {
        // A lease cannot run out in the middle of a write.
        let hold = |save: &&Save| self.leases.lock().hold(save.server, save.lease).is_ok();
        let written = match group.iter().filter(hold).count() {
            0 => Ok(()),
            _ => self.write(|db| {
                group.iter().filter(hold).try_for_each(|&Save { server, lease, rows }| {
                    let written = statements::write(db, (lease.zone, &server.zone), rows);
                    written.map_err(self.file.explain())
                })
            }),
        };
        let mut leases = self.leases.lock();
        let settle = |&Save { server, lease, rows }: &Save| {
            if written.is_ok() {
                leases.give_up(lease, rows);
            }
            leases.renew(server, lease).and(written.clone())
        };
        Ok(group.iter().map(settle).collect())
    }

    fn load(&self, server: &ZoneServer, load: &Load) -> Result<Vec<Loaded>, Error> {
        let Load { lease, number, ref names, .. } = *load;
        let mut leases = self.leases.lock();
        if leases.is_void(lease, number) {
            return Err(super::too_late(&self.file.place));
        }
        let claims: Vec<_> = names.iter().map(|name| leases.claim(server, lease, name)).collect();
        drop(leases);
        let mut reader = self.reader()?;
        let db = reader.transaction().map_err(self.file.explain())?;
        // Each name has its own answer, so one unreadable character does not stop the others.
        let read = |name: &Name, first_claimed: Name| {
            let stored = statements::load(&db, name, server.recent_records);
            if let Some(stored) = stored.map_err(self.file.explain())? {
                return Ok(Some(stored));
            }
            let saved = statements::spelling(&db, name).map_err(self.file.explain())?;
            let taken_by = saved.unwrap_or_else(|| first_claimed.to_string());
            match taken_by == **name {
                true => Ok(None),
                false => Err(Error::NameTaken { name: name.to_string(), taken_by }),
            }
        };
        Ok(names.iter().zip(claims).map(|(name, claim)| read(name, claim?)).collect())
    }

    fn scan(&self, visit: Visitor) -> Result<(), Error> {
        let mut reader = self.reader()?;
        let db = reader.transaction().map_err(self.file.explain())?;
        let scanned = statements::scan(&db, visit, self.file.explain());
        self.file.check_unchanged().and(scanned)
    }

    fn fill(&self, entries: Entries) -> Result<(), Error> {
        self.write(|db| {
            let any = db.prepare("SELECT 1 FROM zones").and_then(|mut zones| zones.exists([]));
            if any.map_err(self.file.explain())? {
                return Err(super::not_empty(&self.file.place));
            }
            for entry in entries {
                statements::insert(db, &entry?).map_err(self.file.explain())?;
            }
            Ok(())
        })
    }

    fn read_log(&self, after: i64) -> Result<Vec<LogRow>, Error> {
        log::read(&*self.reader()?, after).map_err(self.file.explain())
    }

    /// It leaves the stamp alone, so a server goes on as if only it had written.
    fn replace_log(&self, old: &[LogRow], new: &[LogRow]) -> Result<bool, Error> {
        log::replace(&mut *self.reader()?, old, new).map_err(self.file.explain())
    }
}
