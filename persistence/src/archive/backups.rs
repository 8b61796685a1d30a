//! Copying a database to a SQLite file, and back.

use std::path::Path;

use crate::draft::{self, Draft};
use crate::store::{self, Access, Entries, Store};
use crate::{Error, Location};

/// Copies one moment of a database of either kind to a new SQLite file, which a server can run from
/// and which can be read on read-only storage. It never replaces a file.
pub fn backup(database: impl Into<Location>, file: impl AsRef<Path>) -> Result<(), Error> {
    let (source, file) = (store::open(&database.into(), Access::Read)?, file.as_ref());
    // A journal that has lost its file would be taken for the backup's.
    let mut journal = file.as_os_str().to_owned();
    journal.push("-wal");
    if let Some(taken) = [file, journal.as_ref()].iter().find(|it| it.symlink_metadata().is_ok()) {
        return Err(draft::exists(&draft::place(taken)));
    }
    let draft = Draft::new(file)?;
    copy(&*source, |entries| store::write_file(&draft.path(), entries))?;
    draft.create()
}

/// Makes a database of either kind a copy of a [`backup`], whole or not at all. It refuses a backup that
/// is damaged, and a database that is [in use](Error::InUse).
///
/// What the database held is kept, even if it is corrupt: as another file, or as another schema. This
/// returns where, in words, unless it held nothing.
pub fn restore(
    file: impl AsRef<Path>,
    database: impl Into<Location>,
) -> Result<Option<String>, Error> {
    let (file, database) = (file.as_ref(), database.into());
    if database.is_file(file) {
        let fix = "is both the backup and the database: name another database";
        return Err(Error::Invalid(format!("{database} {fix}")));
    }
    let source = store::open(&file.into(), Access::Read)?;
    copy(&*source, |entries| store::restore(&database, entries))
}

/// Gives `fill` all that `source` holds. The entries end in an error unless they are whole.
fn copy<T>(source: &dyn Store, fill: impl FnOnce(Entries) -> Result<T, Error>) -> Result<T, Error> {
    let (sender, receiver) = crossbeam_channel::bounded(1024);
    let stopped = || Error::Invalid("the copy was cut short".into());
    let scan = move || {
        let scanned = source.scan(&mut |entry| sender.send(Ok(Some(entry))).map_err(|_| stopped()));
        let _ = sender.send(scanned.map(|()| None));
    };
    std::thread::scope(|scope| {
        let reader = std::thread::Builder::new().name("save-backup".into());
        reader.spawn_scoped(scope, scan).map_err(|cause| Error::Invalid(cause.to_string()))?;
        let next = move || receiver.recv().unwrap_or_else(|_| Err(stopped())).transpose();
        fill(&mut std::iter::from_fn(next).fuse())
    })
}
