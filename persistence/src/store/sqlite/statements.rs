//! The SQL that reads and writes a SQLite file. Its integers are signed, and casts lose nothing.

use hecaton::Tick;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::entry::{CharacterEntry, EntityEntry, Entry, Record, ZoneEntry};
use crate::names::name_key;
use crate::queue::messages::{Progress, StoredCharacter};
use crate::store::rows::about_text;
use crate::store::{Rows, Visitor, add_row, pass_on};
use crate::value::parse;
use crate::{Error, StableId};

const FIND: &str = "SELECT name, id, zone, bound_for FROM characters WHERE name = ?1";
const SPELLING: &str = "SELECT name FROM names WHERE key = ?1";
const KEPT_WITH: &str = "SELECT id, root, name, value FROM entities
    LEFT JOIN components ON entity = id WHERE root = ?1 ORDER BY id";
const RECENT: &str = "SELECT zone, tick, unix_ms, name, about, value FROM log_index
    CROSS JOIN log USING (number) WHERE entity = ?1 ORDER BY log_index.number DESC LIMIT ?2";
const PLACE: &str = "INSERT INTO entities VALUES (?1, ?2) ON CONFLICT DO UPDATE SET root = ?2";
const PUT: &str = "INSERT INTO components VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3";
const REMOVE: &str = "DELETE FROM components WHERE entity = ?1 AND name = ?2";
const DELETE: [&str; 2] =
    ["DELETE FROM entities WHERE id = ?1", "DELETE FROM components WHERE entity = ?1"];

/// The statements that look rows up while a zone runs.
#[cfg(test)]
pub(super) const LOOKUPS: [&str; 7] =
    [FIND, SPELLING, KEPT_WITH, RECENT, REMOVE, DELETE[0], DELETE[1]];

/// The zone's number and progress.
pub(super) fn zone(db: &Connection, name: &str) -> Result<Option<(u32, Progress)>> {
    let found =
        db.query_row("SELECT id, batch, tick, last_id FROM zones WHERE name = ?1", [name], |row| {
            let (id, batch, tick, last_id) = <(u32, i64, i64, i64)>::try_from(row)?;
            let (batch, tick, last_id) = (batch as u64, Tick(tick as u64), last_id as u64);
            Ok((id, Progress { batch, tick, last_id }))
        });
    found.optional()
}

pub(super) fn add_zone(db: &Connection, name: &str) -> Result<()> {
    let add = "INSERT INTO zones SELECT coalesce(max(id) + 1, 0), ?1, 0, 0, 0 FROM zones";
    db.execute(add, [name]).map(drop)
}

/// Whether the zone has a saved world, and whether it has any entities.
pub(super) fn contents(db: &Connection, zone: u32) -> Result<(bool, bool)> {
    let find = "SELECT EXISTS (SELECT 1 FROM entities WHERE id = ?1),
                       EXISTS (SELECT 1 FROM entities WHERE root = ?1)";
    db.prepare_cached(find)?.query_row([StableId::new(zone, 0).0 as i64], |row| row.try_into())
}

/// Deletes a zone's own entities.
pub(super) fn clear(db: &Connection, zone: u32) -> Result<()> {
    let root = [StableId::new(zone, 0).0 as i64];
    let values = "DELETE FROM components WHERE entity IN (SELECT id FROM entities WHERE root = ?1)";
    db.execute(values, root)?;
    db.execute("DELETE FROM entities WHERE root = ?1", root).map(drop)
}

pub(super) fn write(db: &Connection, (zone, name): (u32, &str), rows: &Rows) -> Result<()> {
    let Progress { batch, tick, last_id } = rows.progress;
    let advance =
        "UPDATE zones SET batch = ?2, tick = ?3, last_id = ?4 WHERE id = ?1 AND batch < ?2";
    let progress = [zone.into(), batch as i64, tick.0 as i64, last_id as i64];
    if db.prepare_cached(advance)?.execute(progress)? == 0 {
        return Ok(());
    }
    for statement in DELETE {
        let mut delete = db.prepare_cached(statement)?;
        rows.deleted.iter().try_for_each(|id| delete.execute([id]).map(drop))?;
    }
    let mark = "INSERT OR REPLACE INTO components VALUES (?1, ?3, coalesce(
                    (SELECT value FROM components WHERE entity = ?1 AND name = ?2),
                    (SELECT value FROM components WHERE entity = ?1 AND name = ?3), 'null'))";
    for value in &rows.set_aside {
        db.execute(mark, (value.id.0 as i64, value.name, value.mark))?;
    }
    let (mut place, mut remove) = (db.prepare_cached(PLACE)?, db.prepare_cached(REMOVE)?);
    rows.placed.iter().try_for_each(|&row| place.execute(row).map(drop))?;
    rows.removed.iter().try_for_each(|&row| remove.execute(row).map(drop))?;
    let mut put = db.prepare_cached(PUT)?;
    for (id, name, value) in &rows.values {
        put.execute((id, name, rows.json(value)))?;
    }
    for (character, id, bound_for) in rows.characters() {
        let arrive = "INSERT INTO characters VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (name) DO UPDATE SET zone = ?3, bound_for = ?4";
        db.prepare_cached(arrive)?.execute((character, id, name, bound_for))?;
        take_name(db, character)?;
    }
    rows.records.iter().map(|row| rows.record(row)).try_for_each(|(it, value)| {
        append(db, (name, it.tick, it.unix_ms, it.name), &it.about, value)
    })
}

/// Keeps other spellings of `name` from becoming characters.
pub(super) fn take_name(db: &Connection, name: &str) -> Result<()> {
    let mut take = db.prepare_cached("INSERT OR IGNORE INTO names VALUES (?1, ?2)")?;
    take.execute((name_key(name), name)).map(drop)
}

/// The spelling of `name` that has been taken, if any.
pub(super) fn spelling(db: &Connection, name: &str) -> Result<Option<String>> {
    db.prepare_cached(SPELLING)?.query_row([name_key(name)], |row| row.get(0)).optional()
}

fn append(
    db: &Connection,
    (zone, tick, unix_ms, name): (&str, Tick, u64, &str),
    about: &[StableId],
    value: &str,
) -> Result<()> {
    let mut log = db.prepare_cached("INSERT INTO log VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)")?;
    let number =
        log.insert((zone, tick.0 as i64, unix_ms as i64, name, about_text(about), value))?;
    let mut index = db.prepare_cached("INSERT OR IGNORE INTO log_index VALUES (?1, ?2)")?;
    about.iter().try_for_each(|id| index.execute([id.0 as i64, number]).map(drop))
}

pub(super) fn insert(db: &Connection, entry: &Entry) -> Result<()> {
    let run = |statement, values: &[&dyn rusqlite::ToSql]| {
        db.prepare_cached(statement)?.execute(values).map(drop)
    };
    match entry {
        Entry::Zone(ZoneEntry { id, name, tick, last_id }) => run(
            "INSERT INTO zones VALUES (?1, ?2, 0, ?3, ?4)",
            params![id, name, tick.0 as i64, *last_id as i64],
        ),
        Entry::Character(CharacterEntry { name, id, zone, bound_for }) => {
            take_name(db, name)?;
            let add = "INSERT INTO characters VALUES (?1, ?2, ?3, ?4)";
            run(add, params![name, id.0 as i64, zone, bound_for])
        }
        Entry::Entity(EntityEntry { id, root, components }) => {
            let id = id.0 as i64;
            run("INSERT INTO entities VALUES (?1, ?2)", params![id, root.0 as i64])?;
            components.iter().try_for_each(|(name, it)| run(PUT, params![id, name, it.to_string()]))
        }
        Entry::Record(Record { zone, tick, unix_ms, name, about, value }) => {
            append(db, (zone, *tick, *unix_ms, name), about, &value.to_string())
        }
    }
}

fn character(row: &Row) -> Result<CharacterEntry> {
    let (name, id, zone, bound_for) = <(_, i64, _, _)>::try_from(row)?;
    Ok(CharacterEntry { name, id: StableId(id as u64), zone, bound_for })
}

fn record(row: &Row) -> Result<Record> {
    let (zone, tick, unix_ms, name) = row.try_into()?;
    let (about, value) = (row.get_ref(4)?.as_bytes()?, row.get_ref(5)?.as_bytes()?);
    Ok(Record::stored((zone, tick, unix_ms, name), about, parse(value)))
}

fn gather(entities: &mut Vec<EntityEntry>, row: &Row) -> Result<()> {
    let component = row.get_ref(2)?.as_str_or_null()?.zip(row.get_ref(3)?.as_bytes_or_null()?);
    add_row(entities, row.get(0)?, row.get(1)?, component);
    Ok(())
}

pub(super) fn kept_with(db: &Connection, root: StableId) -> Result<Vec<EntityEntry>> {
    let (mut statement, mut entities) = (db.prepare_cached(KEPT_WITH)?, Vec::new());
    let rows = statement.query_map([root.0 as i64], |row| gather(&mut entities, row))?;
    rows.collect::<Result<()>>()?;
    Ok(entities)
}

pub(super) fn load(db: &Connection, name: &str, recent: u16) -> Result<Option<StoredCharacter>> {
    let found = db.prepare_cached(FIND)?.query_row([name], character).optional()?;
    let Some(CharacterEntry { id, zone, bound_for, .. }) = found else { return Ok(None) };
    let mut records = db.prepare_cached(RECENT)?;
    let records = records.query_map((id.0 as i64, recent), record)?.collect::<Result<_>>()?;
    Ok(Some(StoredCharacter { id, zone, bound_for, entities: kept_with(db, id)?, records }))
}

pub(super) fn scan(
    db: &Connection,
    visit: Visitor,
    explain: impl Fn(rusqlite::Error) -> Error,
) -> Result<(), Error> {
    // The outer result is the database's, and the inner one the visitor's.
    let each = |query, visit: &mut dyn FnMut(&Row) -> Result<Result<(), Error>>| {
        let mut statement = db.prepare(query).map_err(&explain)?;
        let mut outcomes = statement.query_map([], visit).map_err(&explain)?;
        outcomes.try_for_each(|outcome| outcome.map_err(&explain)?)
    };
    let query = "SELECT id, name, tick, last_id FROM zones ORDER BY id";
    each(query, &mut |row| Ok(visit(Entry::Zone(ZoneEntry::stored(row.try_into()?)))))?;
    let query = "SELECT name, id, zone, bound_for FROM characters ORDER BY id";
    each(query, &mut |row| Ok(visit(Entry::Character(character(row)?))))?;
    let query = "SELECT id, root, name, value FROM entities
                 LEFT JOIN components ON entity = id ORDER BY id";
    let mut entities = Vec::new();
    each(query, &mut |row| gather(&mut entities, row).map(|()| pass_on(&mut entities, 1, visit)))?;
    pass_on(&mut entities, 0, visit)?;
    let query = "SELECT zone, tick, unix_ms, name, about, value FROM log ORDER BY number";
    each(query, &mut |row| Ok(visit(Entry::Record(record(row)?))))
}
