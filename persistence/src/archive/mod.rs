//! A whole database at once: backups, exports, imports, audits and compaction.
//!
//! Each call that reads sees one moment, and works while servers run. They all block.
//!
//! ```no_run
//! use hecaton_persistence::archive;
//!
//! archive::backup("world.db", "backups/monday.db")?;
//! archive::restore("backups/monday.db", "world.db")?;
//! archive::export("world.db", "world.jsonl")?;
//! archive::import("world.jsonl", "postgres://game@db.example/world")?;
//! # Ok::<(), hecaton_persistence::Error>(())
//! ```

mod backups;
mod compaction;
pub(crate) mod lines;

use std::path::Path;

pub use backups::{backup, restore};
pub use compaction::{Summary, compact};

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
