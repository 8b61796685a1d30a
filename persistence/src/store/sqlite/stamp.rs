//! The version stamp: one row that ties a SQLite file to its journal (the `-wal`).
//!
//! SQLite replays any journal over any file, and opens a file without its journal too. Each of our
//! commits rewrites the stamp, so that both mistakes are found.
//!
//! **The wrong file.** The stamp has the file's random id, a count of commits, and the count that the
//! main file had reached without its journal. The journal holds every change since then. So it fits
//! only a main file with the same id, and with a count between those two. A copy made by `.backup` or
//! `VACUUM INTO` keeps the stamp but not SQLite's schema cookie, so the cookie is checked in the same way.
//!
//! **A missing journal.** Each save sets the flag `needs_journal`, and a small commit right after it
//! clears the flag again. Our checkpoints run between the two. So while a server runs, the main file has
//! the flag and the journal clears it. Closing the database, with any program, leaves it clear.

use rusqlite::{Connection, Result, ffi};

use super::schema::APPLICATION_ID;

const BYTES: usize = 32;

/// It is stored as big-endian numbers of 64 bits: `file`, `commit`, `checkpoint`, and then the rest
/// in 1, 31 and 32 bits. All zeros means that none has been written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stamp {
    file: u64,
    commit: u64,
    /// The main file's `commit` when this was written, or 0 if it had no stamp.
    checkpoint: u64,
    pub needs_journal: bool,
    /// The main file's schema cookie at that time.
    cookie: u32,
    /// The page on which the main file had its stamp. A `VACUUM` moves it.
    page: u32,
}

const COOKIE_BITS: u32 = u32::MAX >> 1;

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
        let found = self.in_main_file(db)?;
        let cookie = db.pragma_query_value(None, "schema_version", |row| row.get::<_, i32>(0))?;
        // In a restored copy, the stamp has the original's cookie until our first commit.
        let cookies = self.cookie.min(cookie as u32 & COOKIE_BITS)..=cookie as u32 & COOKIE_BITS;
        let fits = |main: Self| {
            (self.checkpoint..=self.commit).contains(&main.commit) && cookies.contains(&main.cookie)
        };
        Ok(self.checkpoint == 0 || found.is_some_and(fits))
    }

    /// Whether the main file, read without the journal, has the flag.
    pub fn main_file_needs_journal(self, db: &Connection) -> bool {
        self.in_main_file(db).is_ok_and(|main| main.is_some_and(|main| main.needs_journal))
    }

    /// Writes the stamp of the next commit. Returns `None` if another program has replaced this one.
    pub fn advance(self, db: &Connection) -> Result<Option<Self>> {
        let main =
            self.in_main_file(db)?.map_or(self, |main| Self { checkpoint: main.commit, ..main });
        let file = if self.is_blank() { crate::store::random_token() } else { self.file };
        self.replace(db, Self { file, commit: self.commit + 1, needs_journal: true, ..main })
    }

    /// Writes it again without `needs_journal`.
    pub fn seal(self, db: &Connection) -> Result<Option<Self>> {
        self.replace(db, Self { needs_journal: false, ..self })
    }

    fn replace(self, db: &Connection, next: Self) -> Result<Option<Self>> {
        // This puts the first page in every journal, so the stamp is found by the journal's schema.
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        let mut replace = db.prepare_cached("UPDATE stamp SET value = ?2 WHERE value = ?1")?;
        Ok((replace.execute([self.to_bytes(), next.to_bytes()])? == 1).then_some(next))
    }

    /// The stamp that the main file has without its journal, with that file's own cookie and page.
    fn in_main_file(self, db: &Connection) -> Result<Option<Self>> {
        let size = db.pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))?;
        let found = root_page(db)?.into_iter().chain([self.page]).filter_map(|page| {
            let stamp = Self::read(only_value(&read_main_page(db, page, size)?)?);
            // The file's header has the cookie at byte 40.
            let cookie = u32::from_be_bytes(*read_main_page(db, 1, size)?[40..].first_chunk()?);
            let cookie = cookie & COOKIE_BITS;
            // A copy that SQLite made has another cookie, and is whole even if it caught the flag.
            let needs_journal = stamp.needs_journal && stamp.cookie == cookie;
            (stamp.file == self.file).then_some(Self { needs_journal, cookie, page, ..stamp })
        });
        Ok(found.max_by_key(|stamp| (stamp.commit, stamp.page)))
    }

    pub fn read(bytes: [u8; BYTES]) -> Self {
        let [file, commit, checkpoint, rest] =
            std::array::from_fn(|at| u64::from_be_bytes(bytes.as_chunks().0[at]));
        let (needs_journal, cookie) = (rest >> 63 == 1, (rest >> 32) as u32 & COOKIE_BITS);
        Self { file, commit, checkpoint, needs_journal, cookie, page: rest as u32 }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let (flag, cookie) = (u64::from(self.needs_journal), u64::from(self.cookie));
        let rest = flag << 63 | cookie << 32 | u64::from(self.page);
        [self.file, self.commit, self.checkpoint, rest].map(u64::to_be_bytes).concat()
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
