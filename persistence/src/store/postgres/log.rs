//! The statements of compaction.

use tokio_postgres::Row;

use super::session::{Failure, Session};
use crate::store::LogRow;
use crate::store::log::{MAX_STEP_BYTES, MAX_STEP_RECORDS, span};

fn log_row(row: &Row) -> Result<LogRow, Failure> {
    let (number, zone, tick) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
    let (unix_ms, name, about) = (row.try_get(3)?, row.try_get(4)?, row.try_get(5)?);
    Ok(LogRow { number, zone, tick, unix_ms, name, about, value: row.try_get(6)? })
}

pub(super) async fn read(db: &mut Session, after: i64) -> Result<Vec<LogRow>, Failure> {
    let next = "SELECT * FROM (
                    SELECT *, sum(octet_length(value)) OVER (ORDER BY number) AS bytes
                    FROM (SELECT * FROM hecaton.log WHERE number > $1 ORDER BY number LIMIT $2) step
                ) sized WHERE bytes <= $3 OR bytes = octet_length(value) ORDER BY number";
    db.query(next, &[&after, &MAX_STEP_RECORDS, &MAX_STEP_BYTES])
        .await?
        .iter()
        .map(log_row)
        .collect()
}

pub(super) async fn replace(
    db: &mut Session,
    old: &[LogRow],
    new: &[LogRow],
) -> Result<bool, Failure> {
    // Compactions take turns, and one that hangs in here must not keep the others out.
    db.ask(
        "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL enable_seqscan = off;
         SELECT pg_advisory_xact_lock(1214477422, 3)",
    )
    .await?;
    let take = "WITH taken AS (DELETE FROM hecaton.log WHERE number BETWEEN $1 AND $2 RETURNING *)
                SELECT * FROM taken ORDER BY number";
    let [first, last] = span(old);
    let taken = db.query(take, &[&first, &last]).await?;
    if taken.iter().map(log_row).collect::<Result<Vec<_>, _>>()? != old {
        return db.ask("ROLLBACK").await.map(|_| false);
    }
    let add = "INSERT INTO hecaton.log OVERRIDING SYSTEM VALUE SELECT * FROM
               unnest($1::int8[], $2::text[], $3::int8[], $4::int8[], $5::text[], $6::text[], $7::text[])";
    let it: (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (new.iter())
        .map(|it| (it.number, &it.zone, it.tick, it.unix_ms, &it.name, &it.about, &it.value))
        .collect();
    db.query(add, &[&it.0, &it.1, &it.2, &it.3, &it.4, &it.5, &it.6]).await?;
    let unlist =
        "DELETE FROM hecaton.log_index i USING unnest($1::int8[], $2::int8[]) o (entity, number)
                  WHERE i.entity = o.entity AND i.number = o.number";
    let list = "INSERT INTO hecaton.log_index SELECT * FROM unnest($1::int8[], $2::int8[])
                ON CONFLICT DO NOTHING";
    for (statement, rows) in [(unlist, old), (list, new)] {
        let (entities, numbers): (Vec<_>, Vec<_>) = rows.iter().flat_map(LogRow::index).collect();
        db.query(statement, &[&entities, &numbers]).await?;
    }
    db.ask("COMMIT").await.map(|_| true)
}
