//! The connection that writes, and its checks of the files. SQLite would go on committing to files
//! that have been deleted or replaced, where no restart finds the bytes.

use std::io::Read;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};

use super::file::{DatabaseFile, Identity, KEEP_JOURNAL};
use super::stamp::Stamp;
use crate::Error;
use crate::store::Access;

/// The connection for logins, if it is open. The writer closes it to open the files again.
pub(super) type Reader = Mutex<Option<Connection>>;

pub(super) struct Writer {
    /// It is closed only while the files cannot be opened again.
    db: Option<Connection>,
    main_file: Option<Identity>,
    journal_files: [Option<Identity>; 2],
    /// These two are as of our last commit.
    journal: Journal,
    stamp: Stamp,
}

/// What the database holds, compared with what this process last wrote.
#[derive(PartialEq)]
pub(super) enum Contents {
    AsWritten,
    /// Another program has put it back to another time, or destroyed its journal.
    Replaced,
}

fn journal_files(file: &DatabaseFile) -> [Option<Identity>; 2] {
    ["-wal", "-shm"].map(|suffix| file.identity(suffix))
}

/// Enough of the `-wal` to tell that it has been cut short or written over.
#[derive(Default)]
struct Journal {
    header: Vec<u8>,
    bytes: u64,
}

impl Journal {
    const MAGIC: [u8; 3] = [0x37, 0x7F, 0x06];

    fn read(file: &DatabaseFile) -> std::io::Result<Self> {
        let (journal, mut header) = (std::fs::File::open(file.beside("-wal"))?, Vec::new());
        let bytes = journal.metadata()?.len();
        journal.take(32).read_to_end(&mut header).map(|_| Self { header, bytes })
    }

    fn continues(&self, earlier: &Self) -> bool {
        let is_valid = self.bytes == 0 || self.header.starts_with(&Self::MAGIC);
        let has_grown = self.header == earlier.header && self.bytes >= earlier.bytes;
        is_valid && (has_grown || self.is_restart_of(earlier))
    }

    /// Once all of a journal is in the main file, the next writer starts it over, and adds 1 to the salt
    /// at byte 16. That may be a compaction, which does so often.
    fn is_restart_of(&self, earlier: &Self) -> bool {
        let salt = |it: &Self| Some(u32::from_be_bytes(*it.header.get(16..)?.first_chunk()?));
        let restarts = salt(self).zip(salt(earlier)).map(|(now, then)| now.wrapping_sub(then));
        restarts.is_some_and(|count| (1..=1024).contains(&count))
    }
}

impl Writer {
    pub fn new(file: &DatabaseFile, mut db: Connection) -> Result<Self, Error> {
        let stamp = file.prepare(&mut db)?;
        let (main_file, journal_files) = (file.identity(""), journal_files(file));
        let journal = Journal::default();
        let mut writer = Self { db: Some(db), main_file, journal_files, journal, stamp };
        writer.seal();
        Ok(Self { journal: Journal::read(file).unwrap_or_default(), ..writer })
    }

    /// Makes sure that a restart would find all that has been committed. If the journal has been
    /// deleted, its saves are moved into the main file, and a new one is begun.
    pub fn check_files(&mut self, file: &DatabaseFile, reader: &Reader) -> Result<Contents, Error> {
        let found = file.identity("");
        if found != self.main_file {
            let cause = found.map_or("it is gone", |_| "another file has taken its place");
            let fix = "move that very file back, and the saves that wait go on. Or else restart, which \
                       opens a file only with its own -wal";
            return Err(Error::storage(&file.place, cause, fix));
        }
        let Some(db) = &self.db else { return self.open_again(file, &mut reader.lock()) };
        let is_linked = journal_files(file) == self.journal_files;
        let latest = Stamp::latest(db).map_err(file.explain());
        if !latest.as_ref().is_ok_and(|latest| *latest != self.stamp) {
            let journal = || Journal::read(file).map_err(|cause| Error::file(&file.place, cause));
            if is_linked && !journal()?.continues(&self.journal) {
                // SQLite's index of the journal may be wrong now, and only opening makes it anew.
                return self.open_again(file, &mut reader.lock());
            }
            file.check_journal(db, latest?)?;
            if is_linked {
                return Ok(Contents::AsWritten);
            }
            tracing::warn!("the journal of {} was removed: beginning a new one", file.place);
        }
        let mut reader = reader.lock();
        let is_busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        if is_busy.map_err(file.explain())? {
            let (cause, fix) = ("its journal cannot be emptied", "close the programs that read it");
            return Err(Error::storage(&file.place, cause, fix));
        }
        *reader = None;
        self.close();
        self.open_again(file, &mut reader)
    }

    fn open_again(
        &mut self,
        file: &DatabaseFile,
        reader: &mut Option<Connection>,
    ) -> Result<Contents, Error> {
        (*reader, self.db) = (None, None);
        let written = std::mem::replace(self, Self::new(file, file.open(Access::Write)?)?).stamp;
        Ok(if self.stamp == written { Contents::AsWritten } else { Contents::Replaced })
    }

    /// Closes the file and moves the journal into it. Dropping the writer leaves the journal.
    pub fn close(&mut self) {
        self.seal();
        if let Some(db) = self.db.take() {
            let _ = db.set_db_config(KEEP_JOURNAL, self.stamp.needs_journal);
        }
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// The connection, once [`check_files`](Self::check_files) has succeeded.
    pub fn db(&mut self) -> &mut Connection {
        self.db.as_mut().expect("the files were checked")
    }

    /// Runs `work` in a transaction, and stamps it.
    pub fn commit(
        &mut self,
        file: &DatabaseFile,
        work: impl FnOnce(&Connection) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let last = self.stamp;
        self.db().pragma_update(None, "synchronous", "FULL").map_err(file.explain())?;
        let transaction = self.db().transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = transaction.map_err(file.explain())?;
        let replaced = || Error::storage(&file.place, "another program replaced it", "try again");
        let next = last.advance(&transaction).map_err(file.explain())?.ok_or_else(replaced)?;
        work(&transaction)?;
        transaction.commit().map_err(file.explain())?;
        if !next.main_file_needs_journal(self.db()) {
            // A reader can hold this back, and then the next commit tries again.
            let _ = self.db().execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        self.stamp = next;
        self.seal();
        self.journal = Journal::read(file).unwrap_or_default();
        Ok(())
    }

    /// Clears the stamp's `needs_journal` flag in a commit of its own. That commit holds no save, so it
    /// is not synced, and it may fail: a database with the flag still opens beside its journal.
    fn seal(&mut self) {
        let Some(db) = self.db.as_mut().filter(|_| self.stamp.needs_journal) else { return };
        let mut commit = || {
            db.pragma_update(None, "synchronous", "NORMAL")?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let Some(sealed) = self.stamp.seal(&transaction)? else { return Ok(self.stamp) };
            transaction.commit().map(|()| sealed)
        };
        self.stamp = commit().unwrap_or(self.stamp);
    }
}
