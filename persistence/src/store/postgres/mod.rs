//! The PostgreSQL back end. Leases and claims are rows, and the `.sql` files have the logic.

mod bulk;
mod hosts;
mod log;
mod options;
mod pool;
mod restore;
mod rollback;
mod save;
mod schema;
mod session;
mod tls;

use std::time::Duration;

use hecaton::Tick;
pub(super) use options::Options;
use pool::{Pool, REQUEST};
pub(super) use restore::restore;
use rollback::RollbackCheck;
use save::unsynced;
use session::{Arguments, Failure, Session};
use tokio_postgres::Row;

use super::{Access, Entries, LogRow, Rows, Save, Store, Visitor, ZoneServer, add_row};
use crate::entry::{EntityEntry, Record};
use crate::names::name_key;
use crate::queue::messages::{Lease, LeasedZone, Load, Loaded, Progress, StoredCharacter};
use crate::value::parse;
use crate::{Error, StableId};

const ENTITY_COLUMNS: &str = "SELECT id, root, name, value
    FROM hecaton.entities LEFT JOIN hecaton.components ON entity = id";
const STEP: Duration = Duration::from_secs(60);
const WHOLE_ZONE: Duration = Duration::from_secs(600);
const WHOLE_DATABASE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Postgres {
    pool: Pool,
    rollback: RollbackCheck,
}

impl Postgres {
    pub fn open(options: Options, place: String, access: Access) -> Result<Self, Error> {
        let pool = Pool::open(options, place, access)?;
        pool.run(REQUEST, async |db| schema::check_encoding(db, pool.place()).await)?;
        pool.run(WHOLE_ZONE, async |db| schema::migrate(db, pool.place(), access).await)?;
        Ok(Self { pool, rollback: RollbackCheck::default() })
    }

    /// Runs a request that needs the zone's lease.
    fn run_leased<T>(
        &self,
        (server, lease): (&ZoneServer, Lease),
        limit: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, Failure>,
    ) -> Result<T, Error> {
        self.pool.run_for(server, limit, async |db| {
            self.rollback.check(db, server, lease).await?;
            work(db).await
        })
    }
}

/// Adds the entity, root, name and value that start at the column `first`.
fn gather(entities: &mut Vec<EntityEntry>, row: &Row, first: usize) -> Result<(), Failure> {
    let name: Option<&str> = row.try_get(first + 2)?;
    let value: Option<&str> = row.try_get(first + 3)?;
    let component = name.zip(value.map(str::as_bytes));
    add_row(entities, row.try_get(first)?, row.try_get(first + 1)?, component);
    Ok(())
}

impl Lease {
    fn columns(self) -> (i32, i64) {
        (self.zone as i32, self.epoch as i64)
    }
}

impl Store for Postgres {
    fn acquire(&self, server: &ZoneServer, is_starting: bool) -> Result<LeasedZone, Error> {
        let (token, length) = (server.token as i64, server.lease.as_millis() as i64);
        let acquired = self.pool.run_for(server, REQUEST, async |db| {
            let has_world = "SELECT FROM hecaton.zones WHERE name = $1 AND hecaton.has_world(id)";
            let take = match server.is_instance {
                false => {
                    "SELECT id, epoch, batch, tick, last_id FROM hecaton.acquire($1, $2, $3, $4, $5)"
                }
                // It does not wait for the disk. Its first login or save does, and so syncs this too.
                true if db.query(has_world, &[&server.zone]).await?.is_empty() => {
                    "SELECT id, epoch, batch, 0::int8, last_id, hecaton.clear_instance(id)
                     FROM hecaton.acquire($1, $2, $3, $4, $5), set_config('synchronous_commit', 'off', true)"
                }
                true => return Err(server.has_world().into()),
            };
            let with: Arguments =
                &[&server.zone, &token, &self.pool.process, &length, &is_starting];
            let Some(row) = db.query(take, with).await?.pop() else { return Ok(None) };
            let number = |at| row.try_get::<_, i64>(at).map(|number| number as u64);
            let lease = Lease { zone: row.try_get::<_, i32>(0)? as u32, epoch: number(1)? };
            let progress =
                Progress { batch: number(2)?, tick: Tick(number(3)?), last_id: number(4)? };
            self.rollback.acquired(db, server, lease, progress.batch);
            Ok(Some((lease, progress)))
        });
        let (lease, progress) = acquired?.ok_or_else(|| server.zone_in_use())?;
        super::check_zone_number(lease.zone)?;
        if server.is_instance {
            return Ok(LeasedZone { lease, progress, entities: Vec::new() });
        }
        self.run_leased((server, lease), WHOLE_ZONE, async |db| {
            let world = format!("{ENTITY_COLUMNS} WHERE root = $1 ORDER BY id");
            let (root, mut entities) = (StableId::new(lease.zone, 0).0 as i64, Vec::new());
            for row in db.client.query(&world, &[&root]).await? {
                gather(&mut entities, &row, 0)?;
            }
            Ok(LeasedZone { lease, progress, entities })
        })
    }

    fn renew(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        macro_rules! renew {
            ($from:expr) => {
                concat!(
                    "UPDATE hecaton.zones SET renewed = clock_timestamp(), lease_ms = $3 ",
                    $from,
                    "WHERE id = $1 AND epoch = $2 RETURNING id"
                )
            };
        }
        // A crash of the database may lose a renewal, as it gives each lease its whole time again.
        let renew = if server.is_instance { renew!(unsynced!()) } else { renew!("") };
        let ((zone, epoch), length) = (lease.columns(), server.lease.as_millis() as i64);
        let arguments: Arguments = &[&zone, &epoch, &length];
        let renewed =
            self.run_leased((server, lease), REQUEST, async |db| db.query(renew, arguments).await)?;
        renewed.first().map(drop).ok_or_else(|| server.lease_lost())
    }

    fn release(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error> {
        let end = "WITH ended AS (
                       UPDATE hecaton.zones SET epoch = epoch + 1, token = NULL
                       WHERE id = $1 AND epoch = $2 RETURNING id
                   ), freed AS (
                       DELETE FROM hecaton.claims WHERE zone IN (SELECT id FROM ended) AND epoch <= $2
                   ) SELECT hecaton.clear_instance(id) FROM ended WHERE $3";
        let (zone, epoch) = lease.columns();
        let arguments: Arguments = &[&zone, &epoch, &server.is_instance];
        self.rollback.released(lease);
        self.pool.run_for(server, REQUEST, async |db| db.query(end, arguments).await).map(drop)
    }

    fn save(&self, server: &ZoneServer, lease: Lease, rows: &Rows) -> Result<(), Error> {
        let save = Save { server, lease, rows };
        let limit = REQUEST + save.time_limit();
        let holds = self.run_leased((server, lease), limit, async |db| {
            self.rollback.saving(server, lease, rows);
            save.write(db).await
        })?;
        holds
            .then(|| self.rollback.saved(server, lease, rows.progress.batch))
            .ok_or_else(|| server.lease_lost())
    }

    /// Each batch is a transaction of its own, so that it holds its locks briefly and fails alone. None
    /// of those waits for the disk. One more write does, and the server syncs its log in order.
    fn save_group(&self, group: &[Save]) -> Result<Vec<Result<(), Error>>, Error> {
        let Some(first) = group.first() else { return Ok(Vec::new()) };
        let limit = REQUEST + group.iter().map(Save::time_limit).sum();
        self.pool.run_for(first.server, limit, async |db| {
            let mut outcomes = Vec::new();
            for save @ &Save { server, lease, rows } in group {
                let write = async {
                    self.rollback.check(db, server, lease).await?;
                    self.rollback.saving(server, lease, rows);
                    save.write_unsynced(db).await
                };
                outcomes.push(match write.await {
                    Ok(holds) => holds.then_some(()).ok_or_else(|| server.lease_lost()),
                    Err(failure) if failure.blames_host() => return Err(failure),
                    Err(failure) => Err(failure.explain(self.pool.place())),
                });
            }
            let saved = group.iter().zip(&outcomes).filter(|it| it.1.is_ok()).map(|it| it.0);
            if let Some(last) = saved.clone().next_back() {
                let sync = "UPDATE hecaton.zones SET renewed = renewed WHERE id = $1";
                db.query(sync, &[&last.lease.columns().0]).await?;
            }
            saved.for_each(|it| self.rollback.saved(it.server, it.lease, it.rows.progress.batch));
            Ok(outcomes)
        })
    }

    fn load(&self, server: &ZoneServer, load: &Load) -> Result<Vec<Loaded>, Error> {
        let (zone, epoch) = load.lease.columns();
        let (number, recent) = (load.number as i64, i32::from(server.recent_records));
        let names: Vec<&str> = load.names.iter().map(|name| &**name).collect();
        let keys: Vec<_> = names.iter().map(|name| name_key(name)).collect();
        self.run_leased((server, load.lease), REQUEST, async |db| {
            let log_in = "SELECT * FROM hecaton.log_in($1, $2, $3, $4, $5, $6)";
            let mut answers: Vec<Loaded> = names.iter().map(|_| Ok(None)).collect();
            for row in db.query(log_in, &[&zone, &epoch, &number, &names, &keys, &recent]).await? {
                let place = row.try_get::<_, i32>(1)? as usize - 1;
                match (row.try_get::<_, i8>(0)? as u8, &mut answers[place]) {
                    (b'h', answer) => {
                        let (name, zone) = (names[place].to_owned(), row.try_get(4)?);
                        *answer = Err(Error::HeldElsewhere { name, zone });
                    }
                    (b't', answer) => {
                        let (name, taken_by) = (names[place].to_owned(), row.try_get(4)?);
                        *answer = Err(Error::NameTaken { name, taken_by });
                    }
                    (b'c', answer) => {
                        let id = StableId(row.try_get::<_, i64>(2)? as u64);
                        let (zone, bound_for) = (row.try_get(4)?, row.try_get(5)?);
                        let (entities, records) = (Vec::new(), Vec::new());
                        *answer =
                            Ok(Some(StoredCharacter { id, zone, bound_for, entities, records }));
                    }
                    (b'e', Ok(Some(character))) => gather(&mut character.entities, &row, 2)?,
                    (b'r', Ok(Some(character))) => character.records.push(Record::stored(
                        (row.try_get(6)?, row.try_get(2)?, row.try_get(3)?, row.try_get(4)?),
                        row.try_get::<_, &str>(7)?.as_bytes(),
                        parse(row.try_get::<_, &str>(5)?.as_bytes()),
                    )),
                    (b'v', _) => return Err(super::too_late(self.pool.place()).into()),
                    _ => return Err(server.lease_lost().into()),
                }
            }
            self.rollback.loaded(server, load, &answers);
            Ok(answers)
        })
    }

    fn scan(&self, visit: Visitor) -> Result<(), Error> {
        self.pool.run(WHOLE_DATABASE, async |db| bulk::scan(db, visit).await)
    }

    fn fill(&self, entries: Entries) -> Result<(), Error> {
        self.pool.run(WHOLE_DATABASE, async |db| bulk::fill(db, self.pool.place(), entries).await)
    }

    fn read_log(&self, after: i64) -> Result<Vec<LogRow>, Error> {
        self.pool.run(STEP, async |db| log::read(db, after).await)
    }

    fn replace_log(&self, old: &[LogRow], new: &[LogRow]) -> Result<bool, Error> {
        self.pool.run(STEP, async |db| log::replace(db, old, new).await)
    }
}
