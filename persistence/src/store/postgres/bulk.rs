//! Reading and filling a whole PostgreSQL database, a few thousand rows at a time.

use tokio_postgres::types::ToSql;

use super::session::{Failure, Session};
use super::{ENTITY_COLUMNS, gather};
use crate::StableId;
use crate::entry::{CharacterEntry, Entry, Record, ZoneEntry};
use crate::names::name_key;
use crate::store::rows::about_text;
use crate::store::{Entries, Visitor, not_empty, pass_on};
use crate::value::parse;

pub(super) const CHUNK: usize = 4096;

/// The last six arguments of the functions `append` and `save`: each record's zone, tick, time, name,
/// entities and value.
pub(super) type Log<Text> = (Vec<Text>, Vec<i64>, Vec<i64>, Vec<Text>, Vec<String>, Vec<Text>);

pub(super) async fn append(db: &mut Session, log: &Log<impl ToSql + Sync>) -> Result<(), Failure> {
    let add = "SELECT hecaton.append($1, $2, $3, $4, $5, $6)";
    db.query(add, &[&log.0, &log.1, &log.2, &log.3, &log.4, &log.5]).await.map(drop)
}

/// Keeps other spellings of these names from becoming characters.
pub(super) async fn take_names(db: &mut Session, names: &[String]) -> Result<(), Failure> {
    let keys: Vec<_> = names.iter().map(|name| name_key(name)).collect();
    let take = "INSERT INTO hecaton.names SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING";
    db.query(take, &[&keys, &names]).await.map(drop)
}

pub(super) async fn scan(session: &mut Session, visit: Visitor<'_>) -> Result<(), Failure> {
    let reading = session.client.build_transaction().read_only(true);
    let db =
        reading.isolation_level(tokio_postgres::IsolationLevel::RepeatableRead).start().await?;
    let of_entities = format!("{ENTITY_COLUMNS} ORDER BY id");
    let queries = [
        "SELECT id, name, tick, last_id FROM hecaton.zones ORDER BY id",
        "SELECT name, id, zone, bound_for FROM hecaton.characters ORDER BY id",
        &of_entities,
        "SELECT zone, tick, unix_ms, name, about, value FROM hecaton.log ORDER BY number",
    ];
    for (table, query) in queries.into_iter().enumerate() {
        let (portal, mut entities) = (db.bind(query, &[]).await?, Vec::new());
        while let rows = db.query_portal(&portal, CHUNK as i32).await?
            && !rows.is_empty()
        {
            for row in rows {
                match table {
                    0 => visit(Entry::Zone(ZoneEntry::stored((
                        row.try_get::<_, i32>(0)? as u32,
                        row.try_get(1)?,
                        row.try_get(2)?,
                        row.try_get(3)?,
                    )))),
                    1 => visit(Entry::Character(CharacterEntry {
                        name: row.try_get(0)?,
                        id: StableId(row.try_get::<_, i64>(1)? as u64),
                        zone: row.try_get(2)?,
                        bound_for: row.try_get(3)?,
                    })),
                    2 => {
                        gather(&mut entities, &row, 0).map(|()| pass_on(&mut entities, 1, visit))?
                    }
                    _ => visit(Entry::Record(Record::stored(
                        (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?),
                        row.try_get::<_, &str>(4)?.as_bytes(),
                        parse(row.try_get::<_, &str>(5)?.as_bytes()),
                    ))),
                }?;
            }
        }
        pass_on(&mut entities, 0, visit)?;
    }
    Ok(db.commit().await?)
}

pub(super) async fn fill(
    db: &mut Session,
    place: &str,
    entries: Entries<'_>,
) -> Result<(), Failure> {
    db.client.batch_execute("BEGIN; LOCK hecaton.zones").await?;
    if !db.query("SELECT FROM hecaton.zones LIMIT 1", &[]).await?.is_empty() {
        return Err(not_empty(place).into());
    }
    insert(db, entries).await?;
    Ok(db.client.batch_execute("COMMIT").await?)
}

/// Call it in a transaction.
pub(super) async fn insert(db: &mut Session, entries: Entries<'_>) -> Result<(), Failure> {
    while let chunk = entries.take(CHUNK).collect::<Result<Vec<_>, _>>()?
        && !chunk.is_empty()
    {
        let mut characters: (Vec<String>, Vec<i64>, Vec<String>, Vec<Option<String>>) =
            Default::default();
        let mut entities: (Vec<i64>, Vec<i64>) = Default::default();
        let mut values: (Vec<i64>, Vec<String>, Vec<String>) = Default::default();
        let mut log = Log::default();
        for entry in chunk {
            match entry {
                Entry::Zone(ZoneEntry { id, name, tick, last_id }) => {
                    let add = "INSERT INTO hecaton.zones (id, name, tick, last_id) VALUES ($1, $2, $3, $4)";
                    db.query(add, &[&(id as i32), &name, &(tick.0 as i64), &(last_id as i64)])
                        .await?;
                }
                Entry::Character(it) => {
                    characters.extend([(it.name, it.id.0 as i64, it.zone, it.bound_for)]);
                }
                Entry::Entity(entity) => {
                    let id = entity.id.0 as i64;
                    entities.extend([(id, entity.root.0 as i64)]);
                    let components = entity.components.into_iter();
                    values.extend(components.map(|(name, value)| (id, name, value.to_string())));
                }
                Entry::Record(it) => {
                    let (about, value) = (about_text(&it.about), it.value.to_string());
                    let (tick, unix_ms) = (it.tick.0 as i64, it.unix_ms as i64);
                    log.extend([(it.zone, tick, unix_ms, it.name, about, value)]);
                }
            }
        }
        let add = "INSERT INTO hecaton.characters
                   SELECT * FROM unnest($1::text[], $2::int8[], $3::text[], $4::text[])";
        db.query(add, &[&characters.0, &characters.1, &characters.2, &characters.3]).await?;
        take_names(db, &characters.0).await?;
        let add = "INSERT INTO hecaton.entities SELECT * FROM unnest($1::int8[], $2::int8[])";
        db.query(add, &[&entities.0, &entities.1]).await?;
        let add = "INSERT INTO hecaton.components
                   SELECT * FROM unnest($1::int8[], $2::text[], $3::text[])";
        db.query(add, &[&values.0, &values.1, &values.2]).await?;
        append(db, &log).await?;
    }
    let finish = "ANALYZE hecaton.characters, hecaton.entities, hecaton.components, hecaton.log, \
                  hecaton.log_index";
    Ok(db.client.batch_execute(finish).await?)
}
