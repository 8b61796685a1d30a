//! The stamp, which ties a SQLite file to its journal and to the server that writes it.
//!
//! SQLite lays any journal over any file, so a backup that is copied in beside an old `-wal` becomes
//! a mixture of two worlds. Each of our commits therefore rewrites one row with the file's random id,
//! a count of commits, and the count that the main file had reached without its journal. The journal
//! holds every change since then. So it belongs to the main file only if that file's own stamp has
//! the same id, and a count from there to the latest.

use rusqlite::{Connection, Result, ffi};

use super::schema::APPLICATION_ID;

const BYTES: usize = 32;

/// It is stored as four big-endian numbers. All zeros means that none has been written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stamp {
    file: u64,
    commit: u64,
    /// The main file's `commit` when this was written, or 0 if it had no stamp.
    checkpoint: u64,
    /// The page on which the main file had it. A `VACUUM` moves it.
    page: u64,
}

impl Stamp {
    /// The stamp of the last commit. A file in format 1 has none.
    pub fn latest(db: &Connection) -> Result<Self> {
        if root_page(db)?.is_none() {
            return Ok(Self::default());
        }
        db.prepare_cached("SELECT value FROM stamp")?
            .query_row([], |row| row.get(0).map(Self::read))
    }

    pub fn is_blank(self) -> bool {
        self.commit == 0
    }

    /// Whether it is the same file's, from an earlier commit.
    pub fn is_before(self, other: Self) -> bool {
        self.file == other.file && self.commit < other.commit
    }

    /// Whether the journal that has this stamp belongs to the main file.
    pub fn fits_main_file(self, db: &Connection) -> Result<bool> {
        let commits = self.checkpoint..=self.commit;
        let found = self.in_main_file(db)?;
        Ok(self.checkpoint == 0 || found.is_some_and(|(commit, _)| commits.contains(&commit)))
    }

    /// Writes the stamp that follows this one, unless another program has replaced it.
    pub fn advance(self, db: &Connection) -> Result<Option<Self>> {
        let (checkpoint, page) = self.in_main_file(db)?.unwrap_or((self.checkpoint, self.page));
        let file = if self.is_blank() { crate::store::random_token() } else { self.file };
        let next = Self { file, commit: self.commit + 1, checkpoint, page };
        // This puts the first page in every journal, so the stamp is found by the journal's schema.
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        let mut replace = db.prepare_cached("UPDATE stamp SET value = ?2 WHERE value = ?1")?;
        Ok((replace.execute([self.to_bytes(), next.to_bytes()])? == 1).then_some(next))
    }

    /// The commit that the main file has reached without its journal, and the page that says so.
    fn in_main_file(self, db: &Connection) -> Result<Option<(u64, u64)>> {
        let size = db.pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))?;
        let pages = root_page(db)?.into_iter().chain(u32::try_from(self.page));
        let found = pages.filter_map(|page| {
            let stamp = Self::read(only_value(&read_main_page(db, page, size)?)?);
            (stamp.file == self.file).then_some((stamp.commit, page.into()))
        });
        Ok(found.max())
    }

    pub fn read(bytes: [u8; BYTES]) -> Self {
        let [file, commit, checkpoint, page] =
            std::array::from_fn(|at| u64::from_be_bytes(bytes.as_chunks().0[at]));
        Self { file, commit, checkpoint, page }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        [self.file, self.commit, self.checkpoint, self.page].map(u64::to_be_bytes).concat()
    }
}

fn root_page(db: &Connection) -> Result<Option<u32>> {
    let mut find =
        db.prepare_cached("SELECT max(rootpage) FROM sqlite_schema WHERE name = 'stamp'")?;
    find.query_row([], |row| row.get(0))
}

/// The blob on a table's page that has one row. Bytes 8 and 9 point at the row, which begins with
/// a byte each for its length, its id, the length of its header and the blob's type.
fn only_value(page: &[u8]) -> Option<[u8; BYTES]> {
    let row = u16::from_be_bytes(*page.get(8..)?.first_chunk()?);
    page.get(usize::from(row) + 4..)?.first_chunk().copied()
}

/// Reads past the journal, through SQLite's own handle. Closing a second handle on the file would
/// drop every POSIX lock that this process has on it.
fn read_main_page(db: &Connection, page: u32, size: u32) -> Option<Vec<u8>> {
    let offset = i64::from(page.checked_sub(1)?) * i64::from(size);
    let (mut bytes, mut file) =
        (vec![0_u8; size as usize], std::ptr::null_mut::<ffi::sqlite3_file>());
    // SAFETY: the connection is not `Sync`, so no other thread uses it. The file control sets `file`
    // to its main file, which is open while it has methods, and `xRead` writes at most `size` bytes.
    let outcome = unsafe {
        let (main, control) = (c"main".as_ptr(), ffi::SQLITE_FCNTL_FILE_POINTER);
        ffi::sqlite3_file_control(db.handle(), main, control, (&raw mut file).cast());
        let read = file.as_ref()?.pMethods.as_ref()?.xRead?;
        read(file, bytes.as_mut_ptr().cast(), size as i32, offset)
    };
    (outcome == ffi::SQLITE_OK).then_some(bytes)
}
