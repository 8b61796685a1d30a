//! The SQLite back end: the file's format, and the statements that read and write it.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hecaton::Tick;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use crate::messages::{Batch, Loaded, Progress, Stored};
use crate::{Error, StableId};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Hctn");
const FORMAT: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE progress (batch INTEGER NOT NULL, tick INTEGER NOT NULL) STRICT;
    CREATE TABLE characters (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE components (
        entity INTEGER NOT NULL, name TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (entity, name)
    ) STRICT, WITHOUT ROWID;
    INSERT INTO progress VALUES (0, 0);";
/// How long to wait for another program's write. After it the ledger retries.
const BUSY_TIMEOUT: Duration = Duration::from_millis(100);

pub(crate) struct Sqlite {
    path: PathBuf,
    connection: Connection,
    /// A lock beside the database keeps other servers out, lets readers in, and ends with the
    /// process. It is dropped after the connection.
    _lock: File,
}

impl Sqlite {
    /// Opens or creates the file. One that is refused is not written to.
    pub fn open(path: &Path) -> Result<(Self, Progress), Error> {
        let failed = |error| explain(path, &error);
        let unusable =
            |e: std::io::Error| Error::Storage { path: path.into(), cause: e.to_string() };
        // SQLite gives special meanings to some relative names.
        let absolute = std::path::absolute(path).map_err(unusable)?;
        absolute.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unusable)?;
        // SQLite would take a file of one byte for an empty one.
        if absolute.metadata().is_ok_and(|file| file.is_file() && file.len() == 1) {
            return Err(Error::Foreign { path: path.into() });
        }
        let mut connection = Connection::open(&absolute).map_err(failed)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        is_blank(&connection, path)?;

        let mut lock_path = absolute.canonicalize().map_err(unusable)?.into_os_string();
        lock_path.push("-lock");
        let lock = File::options().append(true).create(true).read(true).open(lock_path);
        let lock = lock.map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse { path: path.into() },
            TryLockError::Error(error) => unusable(error),
        })?;

        let check =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        match check.map_err(failed)? {
            verdict if verdict == "ok" => {}
            cause => return Err(Error::Corrupt { path: path.into(), cause }),
        }
        if is_blank(&connection, path)? {
            create(&mut connection).map_err(failed)?;
        }
        let progress = progress(&connection).map_err(failed)?;
        let durable = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
        connection.execute_batch(durable).map_err(failed)?;
        Ok((Self { path: path.into(), connection, _lock: lock }, progress))
    }

    /// Writes the batch in one transaction, unless it has been written before.
    pub fn save(&mut self, batch: &Batch) -> Result<(), Error> {
        write(&mut self.connection, batch).map_err(|error| explain(&self.path, &error))
    }

    /// Each name has its own answer, so one unreadable character does not stop the others.
    pub fn load(&mut self, names: Vec<Arc<str>>) -> Vec<(Arc<str>, Loaded)> {
        // It only saves taking a read lock for each statement.
        let _snapshot = self.connection.unchecked_transaction();
        let answer = |name: Arc<str>| {
            let stored = read(&self.connection, &name);
            (name, stored.map_err(|error| explain(&self.path, &error)))
        };
        names.into_iter().map(answer).collect()
    }
}

/// Whether the database has yet to be created, or else why it is not ours to use.
fn is_blank(connection: &Connection, path: &Path) -> Result<bool, Error> {
    let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                    FROM pragma_application_id, pragma_user_version";
    let found = connection.query_row(identity, [], |row| <(i32, i64, i64)>::try_from(row));
    match found.map_err(|error| explain(path, &error))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION_ID, found, _) if found == i64::from(FORMAT) => Ok(false),
        (APPLICATION_ID, found, _) if found > i64::from(FORMAT) => {
            Err(Error::Newer { path: path.into(), found: found as u32, supported: FORMAT })
        }
        _ => Err(Error::Foreign { path: path.into() }),
    }
}

fn create(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(SCHEMA)?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}

// SQLite's integers are signed, so numbers are cast on the way in and out, which loses nothing.
fn progress(connection: &Connection) -> rusqlite::Result<Progress> {
    let query = "SELECT batch, tick, (SELECT coalesce(max(id), 0) FROM characters) FROM progress";
    let (batch, tick, id) =
        connection.query_row(query, [], |row| <(i64, i64, i64)>::try_from(row))?;
    Ok(Progress { batch: batch as u64, tick: Tick(tick as u64), last_id: id as u64 })
}

fn write(connection: &mut Connection, batch: &Batch) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let advance = "UPDATE progress SET batch = ?1, tick = ?2 WHERE batch < ?1";
    if transaction.prepare_cached(advance)?.execute([batch.number as i64, batch.tick.0 as i64])? > 0
    {
        let mut create = transaction.prepare_cached("INSERT INTO characters VALUES (?1, ?2)")?;
        for (id, name) in &batch.created {
            create.execute(params![id.0 as i64, &**name])?;
        }
        let mut put = transaction.prepare_cached(
            "INSERT INTO components VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
        )?;
        let mut delete =
            transaction.prepare_cached("DELETE FROM components WHERE entity = ?1 AND name = ?2")?;
        for row in &batch.rows {
            let entity = row.entity.0 as i64;
            match row.value.clone() {
                Some(value) => put.execute(params![entity, row.component, &batch.bytes[value]]),
                None => delete.execute(params![entity, row.component]),
            }?;
        }
    }
    transaction.commit()
}

fn read(connection: &Connection, name: &str) -> rusqlite::Result<Option<Stored>> {
    let mut find = connection.prepare_cached("SELECT id FROM characters WHERE name = ?1")?;
    let Some(id) = find.query_row([name], |row| row.get::<_, i64>(0)).optional()? else {
        return Ok(None);
    };
    let mut list =
        connection.prepare_cached("SELECT name, value FROM components WHERE entity = ?1")?;
    let components = list.query_map([id], |row| row.try_into())?.collect::<Result<_, _>>()?;
    Ok(Some(Stored { id: StableId(id as u64), components }))
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let (path, cause) = (path.to_owned(), error.to_string());
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::Foreign { path },
        // The statements are fixed, so a missing table, column or row is the file's fault.
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => {
            Error::Corrupt { path, cause }
        }
        Some(_) => Error::Storage { path, cause },
    }
}
