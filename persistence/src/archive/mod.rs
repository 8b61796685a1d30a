//! A whole database at once: backups, exports, imports and audits.
//!
//! Each call that reads sees one moment, and works while servers run. They all block.
//!
//! ```no_run
//! use hecaton_persistence::archive;
//!
//! archive::backup("world.db", "backups/monday.db")?;
//! archive::export("world.db", "world.jsonl")?;
//! archive::import("world.jsonl", "postgres://game@db.example/world")?;
//! # Ok::<(), hecaton_persistence::Error>(())
//! ```

pub(crate) mod lines;

use std::path::Path;

pub use crate::entry::{CharacterEntry, EntityEntry, Entry, Record, ZoneEntry};

use crate::store::{self, Access};
use crate::{Database, Error, Location};

/// Shows `visit` everything in a database: zones, characters, entities and then records, oldest
/// first. It stops at the first error. Memory does not grow with the database.
pub fn read(
    database: impl Into<Location>,
    mut visit: impl FnMut(Entry) -> Result<(), Error>,
) -> Result<(), Error> {
    store::open(&database.into(), Access::Read)?.scan(&mut visit)
}

/// Writes a database as JSON lines. An earlier export is replaced, whole or not at all.
pub fn export(database: impl Into<Location>, file: impl AsRef<Path>) -> Result<(), Error> {
    let database = store::open(&database.into(), Access::Read)?;
    lines::write(file.as_ref(), |visit| database.scan(visit))
}

/// Fills a new or empty database from an export or a saved world, whole or not at all.
pub fn import(file: impl AsRef<Path>, database: impl Into<Location>) -> Result<(), Error> {
    let mut entries = lines::read(file.as_ref())?;
    Database::open(database)?.store.fill(&mut entries)
}

/// Copies a database of either kind to a new SQLite file, which a server can run from.
pub fn backup(database: impl Into<Location>, file: impl AsRef<Path>) -> Result<(), Error> {
    let (source, file) = (store::open(&database.into(), Access::Read)?, file.as_ref());
    if file.exists() {
        let place = lines::place(file);
        return Err(Error::Invalid(format!("{place} exists: give the backup a new name")));
    }
    lines::replace(file, |draft| {
        let (copy, (sender, entries)) = (Database::open(draft)?, crossbeam_channel::bounded(1024));
        let scan = move || {
            let gone = |_| Error::Invalid("the backup has failed".into());
            let scanned = source.scan(&mut |entry| sender.send(Ok(entry)).map_err(gone));
            if let Err(error) = scanned {
                let _ = sender.send(Err(error));
            }
        };
        std::thread::scope(|scope| {
            let reader = std::thread::Builder::new().name("save-backup".into());
            reader.spawn_scoped(scope, scan).map_err(|cause| Error::Invalid(cause.to_string()))?;
            copy.store.fill(&mut entries.into_iter())
        })?;
        // Closing moves the journal into the file, and says nothing if it cannot.
        drop(copy);
        match Path::new(&format!("{}-wal", draft.display())).exists() {
            true => Err(Error::file(&lines::place(file), "it could not be finished")),
            false => Ok(()),
        }
    })
}
