//! Opening a SQLite file: telling whether it is ours, locking it, and bringing its tables up to date.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::Error;
use crate::store::Access;

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Hctn");
/// Each takes a file to the next format.
pub(super) const MIGRATIONS: &[&str] = &[include_str!("format_1.sql")];
const KEEP_JOURNAL: DbConfig = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
const BUSY_WHEN_OPENING: Duration = Duration::from_secs(5);
/// How long to wait for another program's write. After it the ledger retries.
const BUSY: Duration = Duration::from_millis(100);

pub(super) fn connect(path: &Path, place: &str, access: Access) -> Result<Connection, Error> {
    let flags = match access {
        Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
    };
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
    let connection = connection.map_err(|error| explain(place, &error))?;
    connection.busy_timeout(BUSY_WHEN_OPENING).map_err(|error| explain(place, &error))?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

/// Opens the file and checks every page. To write, it also takes a lock beside the file, which keeps
/// other servers out, lets readers in, and ends with the process.
pub(super) fn open(
    path: &Path,
    place: &str,
    access: Access,
) -> Result<(Connection, Option<File>), Error> {
    let failed = |error| explain(place, &error);
    let unusable = |error: std::io::Error| Error::file(place, error);
    let size = match access {
        Access::Read => Some(path.metadata().map_err(unusable)?),
        Access::Write => {
            path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unusable)?;
            path.metadata().ok()
        }
    };
    // SQLite would take a file of one byte for an empty one.
    if size.is_some_and(|file| file.is_file() && file.len() == 1) {
        return Err(Error::Foreign { place: place.into() });
    }
    let has_journal = beside(path, "-wal").is_ok_and(|journal| journal.exists());
    let mut connection = connect(path, place, access)?;
    // Closing would move the journal into a file that may yet be refused.
    connection.set_db_config(KEEP_JOURNAL, has_journal).map_err(failed)?;
    let found = format(&connection, place, MIGRATIONS)?;
    if access == Access::Read && found == 0 {
        return Err(Error::Foreign { place: place.into() });
    }
    let lock = (access == Access::Write).then(|| lock(path, place)).transpose()?;
    let verdict = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
    match verdict.map_err(failed)? {
        verdict if verdict == "ok" => {}
        cause => return Err(Error::Corrupt { place: place.into(), cause }),
    }
    if access == Access::Write {
        migrate(&mut connection, place, MIGRATIONS)?;
        let tables = "SELECT 1 FROM zones, characters, entities, components, log, log_index";
        connection.prepare(tables).map_err(failed)?;
        // The log only grows, so it fills a page cache of any size. This one holds a batch's pages.
        let durable = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
                       PRAGMA fullfsync = ON; PRAGMA cache_size = -4096; \
                       PRAGMA journal_size_limit = 16777216";
        connection.set_db_config(KEEP_JOURNAL, false).map_err(failed)?;
        connection.execute_batch(durable).and(connection.busy_timeout(BUSY)).map_err(failed)?;
    }
    Ok((connection, lock))
}

/// What tells a file from a copy of it, where an open file can be replaced.
pub(super) fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        path.metadata().map(|file| (file.dev(), file.ino()))
    }
    #[cfg(not(unix))]
    path.metadata().map(|_| (0, 0))
}

fn beside(path: &Path, suffix: &str) -> std::io::Result<PathBuf> {
    let mut name = path.canonicalize()?.into_os_string();
    name.push(suffix);
    Ok(name.into())
}

fn lock(path: &Path, place: &str) -> Result<File, Error> {
    let unusable = |error| Error::file(place, error);
    let name = beside(path, "-lock").map_err(unusable)?;
    let lock = File::options().append(true).create(true).read(true).open(name).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(Error::InUse { place: place.into() }),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}

/// The file's format, which is 0 if it is blank, or else why it is not ours to use.
fn format(connection: &Connection, place: &str, migrations: &[&str]) -> Result<usize, Error> {
    let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                    FROM pragma_application_id, pragma_user_version";
    let found = connection.query_row(identity, [], |row| <(i32, i32, i64)>::try_from(row));
    let (place, supported) = (place.to_owned(), migrations.len() as u32);
    match found.map_err(|error| explain(&place, &error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, found @ 1.., _) if found as u32 <= supported => Ok(found as usize),
        (APPLICATION_ID, found @ 1.., _) => {
            Err(Error::Newer { place, found: found as u32, supported })
        }
        _ => Err(Error::Foreign { place }),
    }
}

pub(super) fn migrate(
    connection: &mut Connection,
    place: &str,
    migrations: &[&str],
) -> Result<(), Error> {
    // Only the holder of the lock gets here, so the format cannot change meanwhile.
    let pending = &migrations[format(connection, place, migrations)?..];
    let mut apply = || {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()
    };
    if pending.is_empty() { Ok(()) } else { apply().map_err(|error| explain(place, &error)) }
}

pub(super) fn explain(place: &str, error: &rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::Foreign { place: place.into() },
        // The statements are fixed, so a missing table, column or row is the file's fault.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
            Error::Corrupt { place: place.into(), cause: error.to_string() }
        }
        Some(ErrorCode::ConstraintViolation) => {
            Error::storage(place, error, "remove the second use of that id or name")
        }
        Some(_) => Error::file(place, error),
    }
}
