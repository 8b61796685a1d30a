//! Encodes a batch as the rows that a store writes, sorted by key. Numbers are signed, as in SQL.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashSet;

use crate::queue::messages::{Batch, Progress, SetAside, Written};
use crate::queue::unsaved::NewRecord;
use crate::value::unknown_fields::UnknownFields;
use crate::value::{Encode, MAX_VALUE_MIB, Writer};
use crate::{Error, StableId};

/// An entity, a component's name, and where its JSON is.
pub(crate) type ValueRow = (i64, &'static str, Range<usize>);

/// A record's place in its batch, and where its JSON is.
pub(crate) type RecordRow = (usize, Range<usize>);

#[derive(Default)]
pub(crate) struct Rows {
    batch: Arc<Batch>,
    pub progress: Progress,
    /// Each entity and its root.
    pub placed: Vec<(i64, i64)>,
    pub deleted: Vec<i64>,
    pub values: Vec<ValueRow>,
    pub removed: Vec<(i64, &'static str)>,
    /// These are among the `removed` too.
    pub set_aside: Vec<SetAside>,
    pub void_load: u64,
    pub records: Vec<RecordRow>,
    json: String,
}

impl Rows {
    /// A value that cannot be encoded fails the batch, or is set aside if the batch allows that. Its
    /// earlier value is then removed too, because it may hold what has since been given away.
    pub fn encode(batch: &Arc<Batch>) -> Result<Self, Error> {
        let Batch { progress, changes, may_set_aside, .. } = &**batch;
        let mut rows = Self { batch: batch.clone(), progress: *progress, ..Self::default() };
        let mut out = Writer::default();
        let mut encode = |value: &dyn Encode, unknown: Option<&UnknownFields>| {
            let append = || match unknown {
                Some(fields) => out.append(&fields.added_to(value)?, MAX_VALUE_MIB),
                None => out.append(value, MAX_VALUE_MIB),
            };
            catch_unwind(AssertUnwindSafe(append))
                .unwrap_or_else(|_| Err("its type panicked as it was written".into()))
        };
        let mut entities: Vec<_> = changes.entities.iter().map(|(&id, it)| (id, it)).collect();
        entities.sort_unstable_by_key(|&(id, _)| id);
        for (id, change) in entities {
            let (key, unknown) = (id.0 as i64, changes.unknown_fields.get(&id));
            if change.is_deleted {
                rows.deleted.push(key);
                continue;
            }
            rows.placed.extend(change.root.map(|root| (key, root.0 as i64)));
            for &(name, ref value) in &change.values {
                let Some(value) = value.as_deref() else {
                    rows.removed.extend((!change.is_new).then_some((key, name)));
                    continue;
                };
                match encode(value, unknown.and_then(|all| all.get(name))) {
                    Ok(at) => rows.values.push((key, name, at)),
                    Err(cause) if !may_set_aside => {
                        return Err(Error::unsavable_in_zone(id, name, cause));
                    }
                    Err(cause) => {
                        let (mark, error) =
                            (value.set_aside_name(), Error::unsavable_in_zone(id, name, cause));
                        rows.set_aside.push(SetAside { id, name, mark, error });
                        rows.removed.push((key, name));
                    }
                }
            }
        }
        let marks: AHashSet<_> =
            rows.set_aside.iter().map(|it| (it.id.0 as i64, it.mark)).collect();
        rows.removed.retain(|row| !marks.contains(row));
        for (record, NewRecord { name, value, .. }) in changes.records.iter().enumerate() {
            // It was encoded once when it was recorded, so this fails only if `Serialize` is erratic.
            match encode(&**value, None) {
                Ok(value) => rows.records.push((record, value)),
                Err(why) => {
                    tracing::error!("the log lacks a {name:?}, which cannot be saved: {why}")
                }
            }
        }
        Ok(Self { void_load: changes.void_load, json: out.finish(), ..rows })
    }

    /// Each name, id, and the zone that it is bound for.
    pub fn characters(&self) -> impl ExactSizeIterator<Item = (&str, i64, Option<&str>)> {
        let all = self.batch.changes.characters.iter();
        all.map(|(name, (id, bound_for))| (&**name, id.0 as i64, bound_for.as_deref()))
    }

    pub fn released(&self) -> impl Iterator<Item = &str> {
        self.batch.changes.released.iter().map(|name| &**name)
    }

    /// The record, and its JSON.
    pub fn record(&self, (at, value): &RecordRow) -> (&NewRecord, &str) {
        (&self.batch.changes.records[*at], self.json(value))
    }

    pub fn json(&self, value: &Range<usize>) -> &str {
        &self.json[value.clone()]
    }

    pub fn bytes(&self) -> usize {
        self.json.len()
    }

    pub fn len(&self) -> usize {
        let of_entities = self.placed.len() + self.deleted.len() + self.characters().len();
        of_entities + self.values.len() + self.removed.len() + self.records.len()
    }

    /// The reply, once they are saved.
    pub fn written(self, took: Duration) -> Written {
        Written { rows: self.len(), set_aside: self.set_aside, took }
    }
}

/// The `about` column: a JSON list of ids.
pub(super) fn about_text(ids: &[StableId]) -> String {
    serde_json::to_string(ids).unwrap_or_default()
}
