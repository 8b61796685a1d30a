//! The statements of compaction.

use rusqlite::{Connection, Result, Row, TransactionBehavior};

use crate::store::LogRow;
use crate::store::log::{MAX_STEP_BYTES, MAX_STEP_RECORDS, span};

fn log_row(row: &Row) -> Result<LogRow> {
    let (number, zone, tick, unix_ms, name, about, value) = row.try_into()?;
    Ok(LogRow { number, zone, tick, unix_ms, name, about, value })
}

pub(super) fn read(db: &Connection, after: i64) -> Result<Vec<LogRow>> {
    let mut next =
        db.prepare_cached("SELECT * FROM log WHERE number > ?1 ORDER BY number LIMIT ?2")?;
    let (mut rows, mut bytes) = (Vec::new(), 0);
    for row in next.query_map([after, MAX_STEP_RECORDS], log_row)? {
        let row = row?;
        bytes += row.value.len() as i64;
        if bytes > MAX_STEP_BYTES && !rows.is_empty() {
            break;
        }
        rows.push(row);
    }
    Ok(rows)
}

pub(super) fn replace(db: &mut Connection, old: &[LogRow], new: &[LogRow]) -> Result<bool> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let run = "SELECT * FROM log WHERE number BETWEEN ?1 AND ?2 ORDER BY number";
    if db.prepare(run)?.query_map(span(old), log_row)?.collect::<Result<Vec<_>>>()? != old {
        return Ok(false);
    }
    db.execute("DELETE FROM log WHERE number BETWEEN ?1 AND ?2", span(old))?;
    for LogRow { number, zone, tick, unix_ms, name, about, value } in new {
        let mut add = db.prepare_cached("INSERT INTO log VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)")?;
        add.execute((number, zone, tick, unix_ms, name, about, value))?;
    }
    let index = [
        ("DELETE FROM log_index WHERE entity = ?1 AND number = ?2", old),
        ("INSERT OR IGNORE INTO log_index VALUES (?1, ?2)", new),
    ];
    for (statement, rows) in index {
        let mut statement = db.prepare_cached(statement)?;
        rows.iter().flat_map(LogRow::index).try_for_each(|row| statement.execute(row).map(drop))?;
    }
    db.commit().map(|()| true)
}
