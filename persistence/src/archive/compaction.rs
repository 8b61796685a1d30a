//! Folding the old part of the log into a summary.
//!
//! A *step* reads a run of neighbouring records, has the game fold it with no lock held, and swaps the run
//! for the result in one short transaction. The new records take the first of the old ones' numbers, and
//! so their place in the order. The swap happens only if the run is still as it was read, which makes two
//! compactions at once safe.
//!
//! A *pass* steps through all old records, and leaves a summary for each step. The next pass folds those
//! in turn. So no summary is rewritten at every step, which would take quadratic time.

use std::time::{Duration, Instant, SystemTime};

use crate::entry::Record;
use crate::store::{self, Access, LogRow, Store};
use crate::{Error, Location};

/// How a game folds a run of neighbouring records, oldest first, into those that take their place.
///
/// It returns no more records than it is given: see [`Record::with_value`]. A run may start anywhere in
/// the log, and may have records that this made earlier. Its result is not always used.
pub type Summary = dyn Fn(Vec<Record>) -> Result<Vec<Record>, Error> + Send + Sync;

/// Replaces the log's records with their `summary`, up to the first that is not `older_than` this. It
/// returns how many fewer the log then has. Servers may be running, and so may another compaction.
///
/// It works in steps of up to 1,000 records and 4 MiB, each of which is whole or absent after a failure.
///
/// ```no_run
/// # use std::time::Duration;
/// let month = Duration::from_secs(30 * 24 * 3600);
/// hecaton_persistence::archive::compact("world.db", month, &|_| Ok(Vec::new()))?;
/// # Ok::<(), hecaton_persistence::Error>(())
/// ```
pub fn compact(
    database: impl Into<Location>,
    older_than: Duration,
    summary: &Summary,
) -> Result<u64, Error> {
    let store = store::open(&database.into(), Access::Compact)?;
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let Some(cutoff) = since_1970.checked_sub(older_than) else { return Ok(0) };
    let mut total = 0;
    loop {
        let Pass { steps, removed } = pass(&*store, cutoff.as_millis() as i64, summary)?;
        total += removed;
        if steps <= 1 || removed == 0 {
            return Ok(total);
        }
    }
}

#[derive(Default)]
struct Pass {
    steps: u64,
    removed: u64,
}

fn pass(store: &dyn Store, cutoff_ms: i64, summary: &Summary) -> Result<Pass, Error> {
    let (mut pass, mut after) = (Pass::default(), 0);
    loop {
        let mut old = store.read_log(after)?;
        old.truncate(old.iter().take_while(|row| row.unix_ms <= cutoff_ms).count());
        let Some(last) = old.last() else { return Ok(pass) };
        if let Some(new) = fold(&old, summary)? {
            let start = Instant::now();
            let is_replaced = store.replace_log(&old, &new)?;
            // A server on SQLite cannot write meanwhile, so it gets half of the time.
            std::thread::sleep(start.elapsed());
            if !is_replaced {
                continue;
            }
            pass.removed += (old.len() - new.len()) as u64;
        }
        (pass.steps, after) = (pass.steps + 1, last.number);
    }
}

/// The rows that take the place of `old`, unless they would be the same.
fn fold(old: &[LogRow], summary: &Summary) -> Result<Option<Vec<LogRow>>, Error> {
    let records = Vec::from_iter(old.iter().map(LogRow::record));
    let new = summary(records.clone())?;
    if new.len() > old.len() {
        let (from, to) = (old.len(), new.len());
        let fix = "return no more than it is given";
        return Err(Error::Invalid(format!("the summary made {to} records of {from}: {fix}")));
    }
    if new == records {
        return Ok(None);
    }
    // A later time would keep the next compaction from getting past it.
    let latest_ms = records.iter().map(|it| it.unix_ms).max().unwrap_or_default();
    let row = |(record, old): (Record, &LogRow)| {
        LogRow::new(old.number, Record { unix_ms: record.unix_ms.min(latest_ms), ..record })
    };
    new.into_iter().zip(old).map(row).collect::<Result<_, _>>().map(Some)
}
