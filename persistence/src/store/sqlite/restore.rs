//! Making a whole SQLite file at once: as a backup, or in the place of a database.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Sqlite;
use super::file::{BUSY, DatabaseFile, KEEP_JOURNAL};
use super::lock::{Lock, be_alone};
use crate::Error;
use crate::draft::{Draft, place};
use crate::store::{Access, Entries, Store, kept_names};

/// The files that hold saves: the database, and SQLite's two kinds of journal.
const PARTS: [&str; 3] = ["", "-wal", "-journal"];

/// Makes a new file that needs no other beside it, even to be read.
pub(crate) fn write_file(path: &Path, entries: Entries) -> Result<(), Error> {
    Sqlite::open(path, Access::Write)?.fill(entries)?;
    let file = DatabaseFile::new(path)?;
    // This also moves into the file whatever closing has left in the journal.
    file.open(Access::Write)?.pragma_update(None, "journal_mode", "DELETE").map_err(file.explain())
}

/// The new file is made first, and takes the old one's name in the last step.
pub(in crate::store) fn restore(path: &Path, entries: Entries) -> Result<Option<String>, Error> {
    let file = DatabaseFile::new(path)?;
    check_is_ours(&file)?;
    let draft = Draft::new(path)?;
    let _lock = Lock::take(&file)?;
    check_is_closed(&file)?;
    write_file(&draft.path(), entries)?;
    absorb_journal(&file);
    let kept = keep_aside(&file).map_err(|cause| Error::file(&file.place, cause))?;
    draft.replace().map(|()| kept.as_deref().map(place))
}

/// A file whose start is damaged looks foreign, but has a lock file if a server has run on it.
fn check_is_ours(file: &DatabaseFile) -> Result<(), Error> {
    let is_foreign = file.bytes("") > 0
        && !file.beside("-lock").exists()
        && matches!(file.open(Access::Write), Err(Error::Foreign { .. }));
    if is_foreign || file.beside("").is_dir() {
        let fix = "choose another database, or move it away if it is a damaged one";
        let cause = "is not a Hecaton save, and was left as it is";
        return Err(Error::Invalid(format!("{} {cause}: {fix}", file.place)));
    }
    Ok(())
}

/// Finds a program that has the file open without its lock. One that is too damaged to ask is closed.
fn check_is_closed(file: &DatabaseFile) -> Result<(), Error> {
    // SQLite would take a shorter file for a new one, and delete its journal.
    if file.bytes("") <= 1 {
        return Ok(());
    }
    let db = file.connect(Access::Write)?;
    db.set_db_config(KEEP_JOURNAL, file.bytes("-wal") > 0).map_err(file.explain())?;
    db.busy_timeout(BUSY).map_err(file.explain())?;
    be_alone(file, &db)
        .err()
        .filter(|error| matches!(error, Error::InUse { .. }))
        .map_or(Ok(()), Err)
}

/// Makes a sound database one file, which a single rename then replaces. One that is not sound does not
/// open as it is, so a crash between two renames leaves it no worse.
fn absorb_journal(file: &DatabaseFile) {
    if file.bytes("-wal") > 0
        && let Ok(db) = file.open(Access::Write)
        && file.check_pages(&db).is_ok()
    {
        let _ = db.set_db_config(KEEP_JOURNAL, false);
    }
}

/// Gives the file a second name, and moves its journal there. Returns that name, if they hold anything.
fn keep_aside(file: &DatabaseFile) -> io::Result<Option<PathBuf>> {
    let paths = |name: String| PARTS.map(|part| file.beside(&format!(".{name}{part}")));
    let is_free = |paths: &[PathBuf; 3]| !paths.iter().any(|path| path.exists());
    let to = kept_names().map(paths).find(is_free).expect("the names never end");
    let (from, index) = (PARTS.map(|part| file.beside(part)), file.beside("-shm"));
    let is_kept = PARTS.map(|part| file.bytes(part) > 0);
    let remove = |path| match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    };
    // Not every file system has links.
    if is_kept[0] && fs::hard_link(&from[0], &to[0]).is_err() {
        fs::rename(&from[0], &to[0])?;
    }
    for part in 1..PARTS.len() {
        if is_kept[part] { fs::rename(&from[part], &to[part]) } else { remove(&from[part]) }?;
    }
    remove(&index)?;
    Ok(is_kept.contains(&true).then(|| to[0].clone()))
}
