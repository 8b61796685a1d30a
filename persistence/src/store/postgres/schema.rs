//! Telling a PostgreSQL database's format, and bringing its tables up to date.

use super::bulk::{CHUNK, take_names};
use super::session::{Failure, Session};
use crate::Error;
use crate::store::Access;

/// Each takes a database to the next format.
const MIGRATIONS: &[&str] = &[include_str!("format_1.sql"), include_str!("format_2.sql")];

/// In an encoding that lacks some letters, one player's text could fail every save.
pub(super) async fn check_encoding(db: &mut Session, place: &str) -> Result<(), Failure> {
    match &*db.ask("SHOW server_encoding").await? {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => {
            let fix = "create a database with ENCODING 'UTF8'";
            Err(Error::Invalid(format!("{place} stores its text as {other}: {fix}")).into())
        }
    }
}

/// Begins a transaction, under a lock that makes a second server wait and then find nothing to do.
pub(super) const BEGIN: &str =
    "BEGIN; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(1214477422, 0)";

pub(super) async fn migrate(db: &mut Session, place: &str, access: Access) -> Result<(), Failure> {
    db.client.batch_execute(BEGIN).await?;
    upgrade(db, place, access).await?;
    Ok(db.client.batch_execute("COMMIT").await?)
}

/// The names of what the schema has, if it exists.
pub(super) async fn tables(db: &mut Session) -> Result<Option<Vec<String>>, Failure> {
    let tables = "SELECT c.relname FROM pg_namespace n
                  LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'hecaton'";
    let rows = db.query(tables, &[]).await?;
    Ok((!rows.is_empty()).then(|| rows.iter().filter_map(|row| row.get(0)).collect()))
}

/// Call it after [`BEGIN`].
pub(super) async fn upgrade(db: &mut Session, place: &str, access: Access) -> Result<(), Failure> {
    let tables = tables(db).await?;
    let create = tables.is_none().then_some(&"CREATE SCHEMA hecaton");
    let tables = tables.unwrap_or_default();
    let (place, supported) = (place.to_owned(), MIGRATIONS.len() as u32);
    let found = match tables.iter().any(|table| table == "format") {
        true => db.query("SELECT max(version) FROM hecaton.format", &[]).await?[0].try_get(0)?,
        false => (tables.is_empty() && access == Access::Write).then_some(0_i32),
    };
    let Some(found) = found.and_then(|found| u32::try_from(found).ok()) else {
        return Err(Error::Foreign { place }.into());
    };
    if found > supported {
        return Err(Error::Newer { place, found, supported }.into());
    }
    if found < supported && access == Access::Write {
        for statements in create.into_iter().chain(&MIGRATIONS[found as usize..]) {
            db.client.batch_execute(statements).await?;
        }
        if found < 2 {
            take_every_name(db).await?;
        }
        db.query("UPDATE hecaton.format SET version = $1", &[&(supported as i32)]).await?;
    }
    Ok(())
}

async fn take_every_name(db: &mut Session) -> Result<(), Failure> {
    let next = "SELECT name FROM hecaton.characters WHERE name > $1 ORDER BY name LIMIT $2";
    let mut last = String::new();
    loop {
        let rows = db.query(next, &[&last, &(CHUNK as i64)]).await?;
        let mut names =
            rows.iter().map(|row| row.try_get(0)).collect::<Result<Vec<String>, _>>()?;
        take_names(db, &names).await?;
        let Some(name) = names.pop() else { return Ok(()) };
        last = name;
    }
}
