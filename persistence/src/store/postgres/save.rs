//! Writing a batch: as one statement, or as a transaction if it is too large for one message.

use std::time::Duration;

use super::bulk::{Log, append};
use super::session::{Arguments, Failure, Session};
use crate::queue::messages::Progress;
use crate::store::Save;
use crate::store::rows::{RecordRow, ValueRow, about_text};

const PER_ROW: Duration = Duration::from_micros(500);
const PER_KILOBYTE: Duration = Duration::from_millis(1);

/// Ends a statement whose commit does not wait for the disk, and which soon gives up on a lock.
macro_rules! unsynced {
    () => {
        " FROM set_config('synchronous_commit', 'off', true) a, set_config('lock_timeout', '100ms', true) b "
    };
}
pub(super) use unsynced;

macro_rules! save {
    () => {
        "SELECT hecaton.save($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,
                             $15, $16, $17, $18, $19, $20, $21, $22, $23, $24)"
    };
}

/// The values or records in one statement, which PostgreSQL limits to 1 GB.
const PART_BYTES: usize = 32 << 20;

impl<'a> Save<'a> {
    /// The time that it may take, on top of any request's.
    pub(super) fn time_limit(&self) -> Duration {
        PER_ROW * self.rows.len() as u32 + PER_KILOBYTE * (self.rows.bytes() >> 10) as u32
    }

    /// Commits a small batch with no wait for the disk, and returns whether the lease holds.
    pub(super) async fn write_unsynced(&self, db: &mut Session) -> Result<bool, Failure> {
        self.finish(db, concat!(save!(), unsynced!()), &self.rows.values, &self.rows.records).await
    }

    /// Returns whether the lease holds.
    pub(super) async fn write(&self, db: &mut Session) -> Result<bool, Failure> {
        let rows = self.rows;
        if rows.bytes() <= PART_BYTES && rows.set_aside.is_empty() {
            return self.finish(db, save!(), &rows.values, &rows.records).await;
        }
        // A zone that hangs in here must not keep its row locked.
        db.ask("BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'").await?;
        let ((zone, epoch), batch) = (self.lease.columns(), rows.progress.batch as i64);
        // The locks are those of `save`, in its order.
        db.query("SELECT pg_advisory_xact_lock(1214477423, $1)", &[&zone]).await?;
        let is_next =
            "SELECT FROM hecaton.zones WHERE id = $1 AND epoch = $2 AND batch + 1 = $3 FOR UPDATE";
        if !db.query(is_next, &[&zone, &epoch, &batch]).await?.is_empty() {
            self.write_parts(db).await?;
        }
        let holds = self.finish(db, save!(), &[], &[]).await?;
        db.ask("COMMIT").await.map(|_| holds)
    }

    async fn write_parts(&self, db: &mut Session) -> Result<(), Failure> {
        let mark = "INSERT INTO hecaton.components VALUES ($1, $3, coalesce(
                        (SELECT value FROM hecaton.components WHERE entity = $1 AND name = $2),
                        (SELECT value FROM hecaton.components WHERE entity = $1 AND name = $3), 'null'))
                    ON CONFLICT (entity, name) DO UPDATE SET value = excluded.value";
        for value in &self.rows.set_aside {
            db.query(mark, &[&(value.id.0 as i64), &value.name, &value.mark]).await?;
        }
        let put = "INSERT INTO hecaton.components SELECT * FROM unnest($1::int8[], $2::text[], $3::text[])
                   ON CONFLICT (entity, name) DO UPDATE SET value = excluded.value";
        for part in parts(&self.rows.values, |value| value.2.len()) {
            let (ids, names, values) = self.columns(part);
            db.query(put, &[&ids, &names, &values]).await?;
        }
        for part in parts(&self.rows.records, |record| record.1.len()) {
            append(db, &self.log(part)).await?;
        }
        Ok(())
    }

    /// Writes the rest of the batch, with these values and records.
    async fn finish(
        &self,
        db: &mut Session,
        save: &'static str,
        values: &[ValueRow],
        records: &[RecordRow],
    ) -> Result<bool, Failure> {
        let (rows, (zone, epoch)) = (self.rows, self.lease.columns());
        let Progress { batch, tick, last_id } = rows.progress;
        let numbers = [batch, tick.0, last_id, rows.void_load].map(|number| number as i64);
        let placed: (Vec<_>, Vec<_>) = rows.placed.iter().copied().collect();
        let removed: (Vec<_>, Vec<_>) = rows.removed.iter().copied().collect();
        let characters: (Vec<_>, Vec<_>, Vec<_>) = rows.characters().collect();
        let released = Vec::from_iter(rows.released());
        let (put, log) = (self.columns(values), self.log(records));
        #[rustfmt::skip]
        let arguments: Arguments = &[
            &zone, &epoch, &numbers[0], &numbers[1], &numbers[2], &numbers[3], &rows.deleted,
            &placed.0, &placed.1, &removed.0, &removed.1, &put.0, &put.1, &put.2,
            &characters.0, &characters.1, &characters.2, &released,
            &log.0, &log.1, &log.2, &log.3, &log.4, &log.5,
        ];
        Ok(db.query(save, arguments).await?[0].try_get(0)?)
    }

    fn columns(&self, values: &[ValueRow]) -> (Vec<i64>, Vec<&'a str>, Vec<&'a str>) {
        values.iter().map(|(id, name, value)| (*id, *name, self.rows.json(value))).collect()
    }

    fn log(&self, records: &[RecordRow]) -> Log<&'a str> {
        let row = |row| {
            let (it, value) = self.rows.record(row);
            let (zone, about) = (&*self.server.zone, about_text(&it.about));
            (zone, it.tick.0 as i64, it.unix_ms as i64, it.name, about, value)
        };
        records.iter().map(row).collect()
    }
}

/// Cuts `rows` after each that brings its part to [`PART_BYTES`].
fn parts<T>(rows: &[T], bytes: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let mut filled = 0;
    rows.split_inclusive(move |row| {
        filled = if filled < PART_BYTES { filled } else { 0 } + bytes(row);
        filled >= PART_BYTES
    })
}
