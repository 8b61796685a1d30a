//! A record exactly as it is stored, for compaction.

use super::rows::about_text;
use crate::entry::Record;
use crate::value::{MAX_VALUE_MIB, Writer, parse};
use crate::{Error, StableId};

/// The most that one step of compaction reads. It always has room for one record.
pub(super) const MAX_STEP_RECORDS: i64 = 1000;
pub(super) const MAX_STEP_BYTES: i64 = 4 << 20;

#[derive(PartialEq)]
pub(crate) struct LogRow {
    pub number: i64,
    pub zone: String,
    pub tick: i64,
    pub unix_ms: i64,
    pub name: String,
    pub about: String,
    pub value: String,
}

impl LogRow {
    pub fn new(number: i64, record: Record) -> Result<Self, Error> {
        let Record { zone, tick, unix_ms, name, about, value } = record;
        let mut json = Writer::default();
        (json.append(&value, MAX_VALUE_MIB))
            .map_err(|cause| Error::unsavable("the log", &name, cause))?;
        let (tick, unix_ms, about) = (tick.0 as i64, unix_ms as i64, about_text(&about));
        Ok(Self { number, zone, tick, unix_ms, name, about, value: json.finish() })
    }

    pub fn record(&self) -> Record {
        let head = (self.zone.clone(), self.tick, self.unix_ms, self.name.clone());
        Record::stored(head, self.about.as_bytes(), parse(self.value.as_bytes()))
    }

    /// Its rows in `log_index`: each entity, and its own number.
    pub(super) fn index(&self) -> impl Iterator<Item = (i64, i64)> {
        let about: Vec<StableId> = serde_json::from_str(&self.about).unwrap_or_default();
        about.into_iter().map(|id| (id.0 as i64, self.number))
    }
}

/// The first and last numbers of a run of rows.
pub(super) fn span(rows: &[LogRow]) -> [i64; 2] {
    [rows.first(), rows.last()].map(|row| row.map_or(0, |row| row.number))
}
