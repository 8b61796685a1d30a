//! The lock that keeps a second server off a SQLite file, lets readers in, and ends with the process.
//!
//! It is on a file of its own, which someone may delete or replace while a server holds it. So a
//! lock file counts only once it holds its own identity. That is written after SQLite's locks, which
//! are on the database itself, have shown that no other program has the database open.
//!
//! While a server runs, the file also notes its last commit. So after a crash the next server can
//! tell that the journal, which has the latest saves, has been deleted or cut short.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};

use rusqlite::{Connection, ErrorCode};

use super::file::{DatabaseFile, Identity};
use super::stamp::Stamp;
use crate::Error;

pub(super) struct Lock {
    pub file: File,
    /// The first line. A stamp follows it.
    identity: String,
}

impl Lock {
    /// Locks the file, whether or not it counts yet.
    pub fn take(file: &DatabaseFile) -> Result<Self, Error> {
        let unusable = |error| Error::file(&file.place, error);
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let lock = options.open(file.beside("-lock")).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Error::InUse { place: file.place.clone() });
            }
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        let Identity(device, inode) = lock.metadata().map_err(unusable)?.into();
        Ok(Self { file: lock, identity: format!("{device} {inode}\n") })
    }

    /// Records the last commit that is on the disk. A blank stamp means that the file was closed. The
    /// note is not synced and may fail, which is safe: an old note only misses a loss.
    pub fn note(&self, last: Stamp) {
        let (mut file, note) = (&self.file, [self.identity.as_bytes(), &last.to_bytes()].concat());
        let _ = file.seek(SeekFrom::Start(0)).and_then(|_| file.write_all(&note));
    }
}

/// Closing is not enough: a child process that is being started shares the handle, and so the lock.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

pub(super) fn lock(file: &DatabaseFile, db: &Connection) -> Result<Lock, Error> {
    let (mut lock, mut written) = (Lock::take(file)?, Vec::new());
    lock.file.read_to_end(&mut written).map_err(|error| Error::file(&file.place, error))?;
    if let Some(note) = written.strip_prefix(lock.identity.as_bytes()) {
        let last = note.first_chunk().copied().map(Stamp::read).unwrap_or_default();
        if Stamp::latest(db).map_err(file.explain())?.is_before(last) {
            let cause = "its last server did not close it, and it lacks that server's latest saves";
            file.refuse_loss(cause)?;
            lock.note(Stamp::default());
        }
        return Ok(lock);
    }
    be_alone(file, db)?;
    lock.note(Stamp::default());
    Ok(lock)
}

/// Fails if another connection has the database open.
pub(super) fn be_alone(file: &DatabaseFile, db: &Connection) -> Result<(), Error> {
    let be_alone = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;
                    PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_schema WHERE false";
    db.execute_batch(be_alone).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Error::InUse { place: file.place.clone() },
        _ => file.explain()(error),
    })
}
