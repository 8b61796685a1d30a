//! Opening a SQLite file, and refusing one that is damaged, foreign or parted from its journal.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::errors::explain;
use super::schema::{format, migrate};
use super::stamp::Stamp;
use crate::Error;
use crate::store::Access;

/// Stops a connection from moving the journal into the main file as it closes.
pub(super) const KEEP_JOURNAL: DbConfig = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
const BUSY_WHEN_OPENING: Duration = Duration::from_secs(5);
/// How long to wait for another program's write. After it the save queue retries.
pub(super) const BUSY: Duration = Duration::from_millis(100);
const REUNITE: &str = "put back the file that its -wal belongs to. To go on without the saves in that \
                       -wal, as when restoring a backup, stop the server and move the -wal, -shm and \
                       -lock files away";

/// An empty file with this suffix lets one server open a database that lacks its latest saves.
pub(super) const ACCEPT_LOSS: &str = "-accept-loss";

/// A file's device and inode, which tell it from a copy. Windows does not let an open file be replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Identity(pub u64, pub u64);

impl From<Metadata> for Identity {
    #[cfg(unix)]
    fn from(file: Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(file.dev(), file.ino())
    }

    #[cfg(not(unix))]
    fn from(_: Metadata) -> Self {
        Self(0, 0)
    }
}

pub(super) struct DatabaseFile {
    path: PathBuf,
    /// What errors call it.
    pub place: String,
    /// When it last changed, if it is read as a file that cannot.
    frozen: Option<SystemTime>,
}

impl DatabaseFile {
    pub fn new(path: &Path) -> Result<Self, Error> {
        let place = crate::draft::place(path);
        // SQLite gives special meanings to some relative names.
        let path = std::path::absolute(path).map_err(|cause| Error::file(&place, cause))?;
        Ok(Self { path, place, frozen: None })
    }

    /// For reading. SQLite makes a journal's files even for that, and fails where it cannot. So a file with
    /// no saves in a journal is read without them, unless a server could start on it: that is, unless it
    /// has a lock file that can be written to.
    pub fn freeze_if_at_rest(&mut self) {
        let has_server = || std::fs::File::options().write(true).open(self.beside("-lock")).is_ok();
        let changed = self.changed();
        if self.bytes("-wal") + self.bytes("-journal") == 0 && !has_server() {
            self.frozen = changed;
        }
    }

    /// Fails if a frozen file has changed after all, as no lock has protected what was read.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        match self.frozen.is_none() || self.frozen == self.changed() {
            true => Ok(()),
            false => Err(Error::storage(&self.place, "it changed as it was read", "try again")),
        }
    }

    fn changed(&self) -> Option<SystemTime> {
        self.path.metadata().and_then(|file| file.modified()).ok()
    }

    /// The size of the file or of a companion, and 0 if that is missing.
    pub fn bytes(&self, suffix: &str) -> u64 {
        self.beside(suffix).metadata().map_or(0, |file| file.len())
    }

    /// The path of a companion file, such as the `-wal`. SQLite follows symbolic links first.
    pub fn beside(&self, suffix: &str) -> PathBuf {
        let mut name =
            self.path.canonicalize().unwrap_or_else(|_| self.path.clone()).into_os_string();
        name.push(suffix);
        name.into()
    }

    pub fn identity(&self, suffix: &str) -> Option<Identity> {
        self.beside(suffix).metadata().ok().map(Identity::from)
    }

    pub fn explain(&self) -> impl Fn(rusqlite::Error) -> Error {
        |error| explain(&self.place, &error)
    }

    pub fn connect(&self, access: Access) -> Result<Connection, Error> {
        let flags = match access {
            Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
            Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Access::Compact => OpenFlags::SQLITE_OPEN_READ_WRITE,
        } | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = if self.frozen.is_some() {
            let path = percent_encode(self.path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
            let uri = format!("file:{path}?immutable=1");
            Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_URI)
        } else {
            Connection::open_with_flags(&self.path, flags)
        };
        let db = db.map_err(self.explain())?;
        db.busy_timeout(BUSY_WHEN_OPENING).map_err(self.explain())?;
        db.set_prepared_statement_cache_capacity(32);
        Ok(db)
    }

    /// Makes it empty, for its owner alone. SQLite gives the journal the same permissions.
    fn create(&self) -> std::io::Result<()> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        match options.write(true).create_new(true).open(&self.path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    /// Connects, if the file is ours and its journal is its own. It changes neither.
    pub fn open(&self, access: Access) -> Result<Connection, Error> {
        let (place, unusable) = (&self.place, |error| Error::file(&self.place, error));
        let journal = self.beside("-wal").metadata().ok().map(|journal| journal.len());
        match self.path.metadata().map(|file| file.len()) {
            // SQLite would delete the journal, and start a new database.
            Ok(0) | Err(_) if journal > Some(0) => {
                let cause = "it is missing or empty, and its -wal holds saves";
                let fix = "put the file back. To start a new, empty world, move the -wal and -shm files away";
                return Err(Error::storage(place, cause, fix));
            }
            // SQLite would take it for an empty file.
            Ok(1) => return Err(Error::Foreign { place: place.clone() }),
            Ok(_) => {}
            Err(error) if access != Access::Write => return Err(unusable(error)),
            Err(_) => self.create().map_err(unusable)?,
        }
        let mut db = self.connect(access)?;
        db.set_db_config(KEEP_JOURNAL, journal.is_some()).map_err(self.explain())?;
        if format(&db, place)? == 0 && access != Access::Write {
            return Err(Error::Foreign { place: place.clone() });
        }
        if journal.is_some() {
            // While this transaction is open, no checkpoint can move the main file past it.
            let moment = db.transaction().map_err(self.explain())?;
            self.check_journal(&moment, Stamp::latest(&moment).map_err(self.explain())?)?;
        }
        Ok(db)
    }

    pub fn check_journal(&self, db: &Connection, latest: Stamp) -> Result<(), Error> {
        let fits = latest.fits_main_file(db).map_err(self.explain())?;
        let cause = "its -wal is from another file or another time";
        fits.then_some(()).ok_or_else(|| Error::storage(&self.place, cause, REUNITE))
    }

    /// Refuses a file that was left by a crash and has since been parted from its journal.
    pub fn check_has_journal(&self, db: &Connection) -> Result<(), Error> {
        let latest = Stamp::latest(db).map_err(self.explain())?;
        let is_parted =
            latest.needs_journal && self.bytes("-wal") == 0 && latest.main_file_needs_journal(db);
        let cause = "it was not closed, and its latest saves are in a -wal that is missing";
        if is_parted { self.refuse_loss(cause) } else { Ok(()) }
    }

    pub fn refuse_loss(&self, cause: &str) -> Result<(), Error> {
        let fix = "put its -wal beside it, under the file's name with -wal added. To go on without \
                   those saves, make an empty file there with -accept-loss added instead";
        let is_accepted = self.beside(ACCEPT_LOSS).exists();
        is_accepted.then_some(()).ok_or_else(|| Error::storage(&self.place, cause, fix))
    }

    pub fn check_pages(&self, db: &Connection) -> Result<(), Error> {
        let verdict = db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        match verdict.map_err(self.explain())? {
            verdict if verdict == "ok" => Ok(()),
            cause => Err(Error::Corrupt { place: self.place.clone(), cause }),
        }
    }

    /// Makes an open file ready for saving, and returns its stamp. The caller holds the lock.
    pub fn prepare(&self, db: &mut Connection) -> Result<Stamp, Error> {
        self.check_pages(db)?;
        let tables = "SELECT 1 FROM zones, characters, entities, components, log, log_index";
        if format(db, &self.place)? > 0 {
            db.prepare(tables).map_err(self.explain())?;
        }
        migrate(db, &self.place)?;
        let set_up = || {
            // The log grows, so it fills a page cache of any size. This one holds a batch's pages.
            db.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                 PRAGMA cache_size = -4096; PRAGMA journal_size_limit = 16777216",
            )?;
            let mut stamp = Stamp::latest(db)?;
            if stamp.is_blank() {
                stamp = stamp.advance(db)?.unwrap_or(stamp);
                db.execute_batch("PRAGMA wal_checkpoint(FULL)")?;
            }
            db.set_db_config(KEEP_JOURNAL, true)?;
            db.busy_timeout(BUSY).map(|()| stamp)
        };
        set_up().map_err(self.explain())
    }
}
