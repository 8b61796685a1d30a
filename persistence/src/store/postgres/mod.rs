//! The PostgreSQL back end. Leases and claims are rows, and `format_1.sql` has the logic.

mod bulk;
mod pool;
mod url;

use std::time::Duration;

use bulk::Log;
use hecaton::Tick;
use pool::{Failure, Pool, Session};
use tokio_postgres::Row;

use super::rows::about_text;
use super::{Access, Entries, Gather, Rows, Store, Tenant, Visitor};
use crate::entry::Record;
use crate::ledger::messages::{Grant, Lease, Load, Loaded, Progress, StoredCharacter};
use crate::value::parse;
use crate::{Error, StableId};

/// Each takes a database to the next format.
const MIGRATIONS: &[&str] = &[include_str!("format_1.sql")];
const ENTITY_COLUMNS: &str = "SELECT id, root, name, value
    FROM hecaton.entities LEFT JOIN hecaton.components ON entity = id";
/// After this with no answer, the connection is given up and the request is sent again.
const REQUEST: Duration = Duration::from_secs(10);
const PER_ROW: Duration = Duration::from_micros(500);
const PER_KILOBYTE: Duration = Duration::from_millis(1);
const WHOLE_ZONE: Duration = Duration::from_secs(600);
const WHOLE_DATABASE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Postgres(Pool);

impl Postgres {
    pub fn open(url: &str, place: String, access: Access) -> Result<Self, Error> {
        let pool = Pool::new(url::parse(url, &place)?, place);
        pool.run(REQUEST, async |db| check_encoding(db, &pool.place).await)?;
        pool.run(WHOLE_ZONE, async |db| migrate(db, &pool.place, access).await)?;
        Ok(Self(pool))
    }
}

/// In an encoding that lacks some letters, one player's text could fail every save.
async fn check_encoding(db: &mut Session, place: &str) -> Result<(), Failure> {
    match db.query("SELECT current_setting('server_encoding')", &[]).await?[0].try_get(0)? {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => {
            let fix = "create a database with ENCODING 'UTF8'";
            Err(Error::Invalid(format!("{place} stores its text as {other}: {fix}")).into())
        }
    }
}

/// One transaction, under a lock that makes a second server wait and then find nothing to do.
async fn migrate(db: &mut Session, place: &str, access: Access) -> Result<(), Failure> {
    let begin = "BEGIN; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(1214477422, 0)";
    db.client.batch_execute(begin).await?;
    let tables = "SELECT c.relname FROM pg_namespace n
                  LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'hecaton'";
    let rows = db.query(tables, &[]).await?;
    let tables: Vec<&str> = rows.iter().filter_map(|row| row.get(0)).collect();
    let (place, supported) = (place.to_owned(), MIGRATIONS.len() as u32);
    let found = match tables.contains(&"format") {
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
        let create = rows.is_empty().then_some(&"CREATE SCHEMA hecaton");
        for statements in create.into_iter().chain(&MIGRATIONS[found as usize..]) {
            db.client.batch_execute(statements).await?;
        }
        db.query("UPDATE hecaton.format SET version = $1", &[&(supported as i32)]).await?;
    }
    Ok(db.client.batch_execute("COMMIT").await?)
}

/// Adds the entity, root, name and value that start at the column `first`.
fn gather(entities: &mut Gather, row: &Row, first: usize) -> Result<(), Failure> {
    let name: Option<&str> = row.try_get(first + 2)?;
    let value: Option<&str> = row.try_get(first + 3)?;
    entities.add(row.try_get(first)?, row.try_get(first + 1)?, name.zip(value.map(str::as_bytes)));
    Ok(())
}

impl Lease {
    fn columns(self) -> (i32, i64) {
        (self.zone as i32, self.epoch as i64)
    }
}

impl Store for Postgres {
    fn acquire(&self, tenant: &Tenant, is_starting: bool) -> Result<Grant, Error> {
        let (token, length) = (tenant.token as i64, tenant.lease.as_millis() as i64);
        let granted = self.0.run(WHOLE_ZONE, async |db| {
            let take =
                "SELECT id, epoch, batch, tick, last_id FROM hecaton.acquire($1, $2, $3, $4, $5)";
            let with: pool::Arguments =
                &[&tenant.zone, &token, &self.0.process, &length, &is_starting];
            let Some(row) = db.query(take, with).await?.pop() else { return Ok(None) };
            let number = |at| row.try_get::<_, i64>(at).map(|number| number as u64);
            let lease = Lease { zone: row.try_get::<_, i32>(0)? as u32, epoch: number(1)? };
            super::check_zone_number(lease.zone)?;
            let progress =
                Progress { batch: number(2)?, tick: Tick(number(3)?), last_id: number(4)? };
            let world = format!("{ENTITY_COLUMNS} WHERE root = $1 ORDER BY id");
            let (root, mut entities) = (StableId::new(lease.zone, 0).0 as i64, Gather::default());
            for row in db.client.query(&world, &[&root]).await? {
                gather(&mut entities, &row, 0)?;
            }
            Ok(Some(Grant { lease, progress, entities: entities.0 }))
        });
        granted?.ok_or_else(|| tenant.zone_in_use())
    }

    fn renew(&self, tenant: &Tenant, lease: Lease) -> Result<(), Error> {
        let renew = "UPDATE hecaton.zones SET renewed = clock_timestamp(), lease_ms = $3
                     WHERE id = $1 AND epoch = $2 RETURNING id";
        let ((zone, epoch), length) = (lease.columns(), tenant.lease.as_millis() as i64);
        let arguments: pool::Arguments = &[&zone, &epoch, &length];
        let renewed = self.0.run(REQUEST, async |db| db.query(renew, arguments).await)?;
        renewed.first().map(drop).ok_or_else(|| tenant.lease_lost())
    }

    fn release(&self, lease: Lease) -> Result<(), Error> {
        let end = "WITH ended AS (
                       UPDATE hecaton.zones SET epoch = epoch + 1, token = NULL
                       WHERE id = $1 AND epoch = $2 RETURNING id
                   ) DELETE FROM hecaton.claims WHERE zone IN (SELECT id FROM ended) AND epoch <= $2";
        let (zone, epoch) = lease.columns();
        self.0.run(REQUEST, async |db| db.query(end, &[&zone, &epoch]).await).map(drop)
    }

    fn save(&self, tenant: &Tenant, lease: Lease, rows: &Rows) -> Result<(), Error> {
        let Progress { batch, tick, last_id } = rows.progress;
        let ((zone, epoch), numbers) =
            (lease.columns(), [batch, tick.0, last_id, rows.void_load].map(|n| n as i64));
        let placed: (Vec<_>, Vec<_>) = rows.placed.iter().copied().collect();
        let removed: (Vec<_>, Vec<_>) = rows.removed.iter().copied().collect();
        let put: (Vec<_>, Vec<_>, Vec<_>) =
            rows.values.iter().map(|(id, name, value)| (*id, *name, rows.json(value))).collect();
        let characters: (Vec<_>, Vec<_>, Vec<_>) = rows.characters.iter().copied().collect();
        let mut log = Log::default();
        for it in &rows.records {
            let head = (tenant.zone.as_str(), it.tick, it.unix_ms, it.name);
            log.push(head, about_text(&it.about), rows.json(&it.value));
        }
        let save =
            "SELECT hecaton.save($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
                                        $15, $16, $17, $18, $19, $20, $21, $22, $23, $24)";
        #[rustfmt::skip]
        let arguments: pool::Arguments = &[
            &zone, &epoch, &numbers[0], &numbers[1], &numbers[2], &numbers[3], &rows.deleted,
            &placed.0, &placed.1, &removed.0, &removed.1, &put.0, &put.1, &put.2,
            &characters.0, &characters.1, &characters.2, &rows.released,
            &log.zones, &log.ticks, &log.times, &log.names, &log.abouts, &log.values,
        ];
        let limit =
            REQUEST + PER_ROW * rows.len() as u32 + PER_KILOBYTE * (rows.bytes() >> 10) as u32;
        let holds: bool =
            self.0.run(limit, async |db| Ok(db.query(save, arguments).await?[0].try_get(0)?))?;
        holds.then_some(()).ok_or_else(|| tenant.lease_lost())
    }

    fn load(&self, tenant: &Tenant, load: &Load) -> Result<Vec<Loaded>, Error> {
        let (zone, epoch) = load.lease.columns();
        let (number, recent) = (load.number as i64, i32::from(tenant.recent_records));
        let names: Vec<&str> = load.names.iter().map(|name| &**name).collect();
        self.0.run(REQUEST, async |db| {
            let load = "SELECT * FROM hecaton.load($1, $2, $3, $4, $5)";
            let mut answers: Vec<Loaded> = names.iter().map(|_| Ok(None)).collect();
            for row in db.query(load, &[&zone, &epoch, &number, &names, &recent]).await? {
                let place = row.try_get::<_, i32>(1)? as usize - 1;
                match (row.try_get::<_, i8>(0)? as u8, &mut answers[place]) {
                    (b'h', answer) => {
                        let (name, zone) = (names[place].to_owned(), row.try_get(4)?);
                        *answer = Err(Error::HeldElsewhere { name, zone });
                    }
                    (b'c', answer) => {
                        let id = StableId(row.try_get::<_, i64>(2)? as u64);
                        let (zone, bound_for) = (row.try_get(4)?, row.try_get(5)?);
                        let (entities, records) = (Vec::new(), Vec::new());
                        *answer =
                            Ok(Some(StoredCharacter { id, zone, bound_for, entities, records }));
                    }
                    (b'e', Ok(Some(character))) => {
                        let mut entities = Gather(std::mem::take(&mut character.entities));
                        gather(&mut entities, &row, 2)?;
                        character.entities = entities.0;
                    }
                    (b'r', Ok(Some(character))) => character.records.push(Record::stored(
                        (row.try_get(6)?, row.try_get(2)?, row.try_get(3)?, row.try_get(4)?),
                        row.try_get::<_, &str>(7)?.as_bytes(),
                        parse(row.try_get::<_, &str>(5)?.as_bytes()),
                    )),
                    (b'v', _) => return Err(super::too_late(&self.0.place).into()),
                    _ => return Err(tenant.lease_lost().into()),
                }
            }
            Ok(answers)
        })
    }

    fn scan(&self, visit: Visitor) -> Result<(), Error> {
        self.0.run(WHOLE_DATABASE, async |db| bulk::scan(db, visit).await)
    }

    fn fill(&self, entries: Entries) -> Result<(), Error> {
        self.0.run(WHOLE_DATABASE, async |db| bulk::fill(db, &self.0.place, entries).await)
    }
}
