//! Telling a SQLite file's format, and bringing its tables up to date.

use rusqlite::{Connection, TransactionBehavior};

use super::errors::explain;
use super::statements;
use crate::Error;

pub(super) const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Hctn");

/// Takes a file to the next format.
type Migration = fn(&Connection) -> rusqlite::Result<()>;

const MIGRATIONS: &[Migration] =
    &[|db| db.execute_batch(include_str!("format_1.sql")), to_format_2];

fn to_format_2(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(include_str!("format_2.sql"))?;
    let mut characters = db.prepare("SELECT name FROM characters")?;
    let mut names = characters.query_map([], |row| row.get::<_, String>(0))?;
    names.try_for_each(|name| statements::take_name(db, &name?))
}

/// The file's format, which is 0 if it is blank, or else why it is not ours to use.
pub(super) fn format(db: &Connection, place: &str) -> Result<usize, Error> {
    let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                    FROM pragma_application_id, pragma_user_version";
    let found = db.query_row(identity, [], |row| <(i32, i32, i64)>::try_from(row));
    let (place, supported) = (place.to_owned(), MIGRATIONS.len() as u32);
    match found.map_err(|error| explain(&place, &error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, found @ 1.., _) if found as u32 <= supported => Ok(found as usize),
        (APPLICATION_ID, found @ 1.., _) => {
            Err(Error::Newer { place, found: found as u32, supported })
        }
        _ => Err(Error::Foreign { place }),
    }
}

pub(super) fn migrate(db: &mut Connection, place: &str) -> Result<(), Error> {
    // Only the holder of the lock gets here, so the format cannot change meanwhile.
    let pending = &MIGRATIONS[format(db, place)?..];
    let mut apply = || {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        pending.iter().try_for_each(|migration| migration(&transaction))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()
    };
    if pending.is_empty() { Ok(()) } else { apply().map_err(|error| explain(place, &error)) }
}
