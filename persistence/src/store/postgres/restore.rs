//! Replacing a whole PostgreSQL database, in one transaction.

use super::pool::{Pool, REQUEST};
use super::session::{Failure, Session};
use super::{Options, WHOLE_DATABASE, bulk, schema};
use crate::Error;
use crate::store::{Access, Entries, kept_names};

const TABLES: [&str; 6] = ["zones", "characters", "entities", "components", "log", "log_index"];
/// How often to look for other programs, 100 ms apart. The server takes a moment to see one go.
const LOOKS: u32 = 10;

/// What is there is kept as another schema.
pub(in crate::store) fn restore(
    options: Options,
    place: String,
    entries: Entries,
) -> Result<Option<String>, Error> {
    let pool = Pool::open(options, place, Access::Write)?;
    let place = pool.place();
    pool.run(REQUEST, async |db| schema::check_encoding(db, place).await)?;
    pool.run(WHOLE_DATABASE, async |db| {
        db.ask(schema::BEGIN).await?;
        let tables = schema::tables(db).await?.unwrap_or_default();
        let has = |table: &str| tables.iter().any(|it| it == table);
        if !has("format") && !TABLES.into_iter().all(has) && !tables.is_empty() {
            return Err(Error::Foreign { place: place.into() }.into());
        }
        check_is_unused(db, place, has("zones")).await?;
        let is_whole = has("format") && TABLES.into_iter().all(has);
        let is_blank = tables.is_empty() || is_whole && is_empty(db).await?;
        let kept = if is_blank { None } else { Some(keep_aside(db).await?) };
        schema::upgrade(db, place, Access::Write).await?;
        bulk::insert(db, entries).await?;
        db.ask("COMMIT").await?;
        Ok(kept.map(|name| format!("the schema {name} of {place}")))
    })
}

/// Each connection holds a shared lock, and from now on new ones wait for it. A server that runs on
/// format 1 holds only its process's.
async fn check_is_unused(db: &mut Session, place: &str, has_zones: bool) -> Result<(), Failure> {
    let is_alone = "SELECT pg_try_advisory_xact_lock(1214477422, 2)";
    let has_server = "SELECT EXISTS (SELECT FROM hecaton.zones
        WHERE CASE WHEN token IS NOT NULL THEN NOT pg_try_advisory_xact_lock(process) END)";
    for _ in 0..LOOKS {
        if db.ask(is_alone).await? == "t" && !(has_zones && db.ask(has_server).await? == "t") {
            return Ok(());
        }
        db.ask("SELECT pg_sleep(0.1)").await?;
    }
    Err(Error::InUse { place: place.into() }.into())
}

async fn is_empty(db: &mut Session) -> Result<bool, Failure> {
    let any = TABLES.map(|table| format!("EXISTS (SELECT FROM hecaton.{table})")).join(" OR ");
    Ok(db.ask(&format!("SELECT {any}")).await? == "f")
}

/// Renames the schema, and returns its new name.
async fn keep_aside(db: &mut Session) -> Result<String, Failure> {
    let rows = db.query("SELECT nspname::text FROM pg_namespace", &[]).await?;
    let is_free = |name: &String| rows.iter().all(|row| row.get::<_, &str>(0) != name);
    let mut names = kept_names().map(|name| format!("hecaton_{name}"));
    let name = names.find(is_free).expect("the names never end");
    db.ask(&format!("ALTER SCHEMA hecaton RENAME TO {name}")).await.map(|_| name)
}
