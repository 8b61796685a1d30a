//! The lock that keeps a second server off a SQLite file, lets readers in, and ends with the process.
//!
//! It is on a file of its own, which someone may delete or replace while a server holds it. So a
//! lock file counts only once it holds its own identity. That is written after SQLite's locks, which
//! are on the database itself, have shown that no other program has the database open.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};

use rusqlite::{Connection, ErrorCode};

use super::file::{DatabaseFile, Identity};
use crate::Error;

pub(super) fn lock(file: &DatabaseFile, db: &Connection) -> Result<File, Error> {
    let unusable = |error| Error::file(&file.place, error);
    let in_use = || Error::InUse { place: file.place.clone() };
    let name = file.beside("-lock");
    let mut lock =
        File::options().append(true).create(true).read(true).open(name).map_err(unusable)?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Err(in_use()),
        Err(TryLockError::Error(error)) => return Err(unusable(error)),
    }
    let Identity(device, inode) = lock.metadata().map_err(unusable)?.into();
    let (identity, mut written) = (format!("{device} {inode}\n"), Vec::new());
    lock.read_to_end(&mut written).map_err(unusable)?;
    if written == identity.as_bytes() {
        return Ok(lock);
    }
    let be_alone = "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK;
                    PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_schema WHERE false";
    db.execute_batch(be_alone).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => in_use(),
        _ => file.explain()(error),
    })?;
    // Without the identity, as on a full disk, the next server only has to ask again.
    let _ = lock.set_len(0).and_then(|()| lock.write_all(identity.as_bytes()));
    Ok(lock)
}
