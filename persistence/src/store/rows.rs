//! Encodes a batch as the rows that a store writes, sorted by key. Numbers are signed, as in SQL.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ahash::AHashSet;

use crate::queue::messages::{Batch, Progress, SetAside};
use crate::value::MAX_VALUE_MIB;
use crate::value::Writer;
use crate::value::erased::AnyValue;
use crate::{Error, StableId};

/// An entity, a component's name, and where its JSON is.
pub(crate) type ValueRow = (i64, &'static str, Range<usize>);

pub(crate) struct RecordRow {
    pub name: &'static str,
    pub tick: i64,
    pub unix_ms: i64,
    pub about: Vec<i64>,
    pub value: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Rows<'a> {
    pub progress: Progress,
    /// Each entity and its root.
    pub placed: Vec<(i64, i64)>,
    pub deleted: Vec<i64>,
    pub values: Vec<ValueRow>,
    pub removed: Vec<(i64, &'static str)>,
    /// These are among the `removed` too.
    pub set_aside: Vec<SetAside>,
    /// Each name, id, and the zone that it is bound for.
    pub characters: Vec<(&'a str, i64, Option<&'a str>)>,
    pub released: Vec<&'a str>,
    pub void_load: u64,
    pub records: Vec<RecordRow>,
    json: String,
}

impl<'a> Rows<'a> {
    /// A value that cannot be encoded fails the batch, or is set aside if the batch allows that. Its
    /// earlier value is then removed too, because it may hold what has since been given away.
    pub fn encode(Batch { progress, changes, may_set_aside }: &'a Batch) -> Result<Self, Error> {
        let (mut rows, mut out) = (Self::default(), Writer::default());
        let mut encode = |value: &dyn AnyValue| {
            catch_unwind(AssertUnwindSafe(|| out.append(value, MAX_VALUE_MIB)))
                .unwrap_or_else(|_| Err("its type panicked as it was written".into()))
        };
        let mut entities: Vec<_> =
            changes.entities.iter().map(|(id, it)| (id.0 as i64, it)).collect();
        entities.sort_unstable_by_key(|&(id, _)| id);
        for (id, change) in entities {
            if change.is_deleted {
                rows.deleted.push(id);
                continue;
            }
            rows.placed.extend(change.root.map(|root| (id, root.0 as i64)));
            for &(name, ref value) in &change.values {
                match value.as_deref().map(|value| encode(value).map_err(|cause| (cause, value))) {
                    Some(Ok(at)) => rows.values.push((id, name, at)),
                    Some(Err((cause, _))) if !may_set_aside => {
                        return Err(unsavable(id, name, cause));
                    }
                    Some(Err((cause, value))) => {
                        let (mark, error) = (value.set_aside_name(), unsavable(id, name, cause));
                        rows.set_aside.push(SetAside {
                            id: StableId(id as u64),
                            name,
                            mark,
                            error,
                        });
                        rows.removed.push((id, name));
                    }
                    None if change.is_new => {}
                    None => rows.removed.push((id, name)),
                }
            }
        }
        let marks: AHashSet<_> =
            rows.set_aside.iter().map(|it| (it.id.0 as i64, it.mark)).collect();
        rows.removed.retain(|row| !marks.contains(row));
        for record in &changes.records {
            // It was encoded once when it was recorded, so this fails only if `Serialize` is erratic.
            let Ok(value) = encode(&*record.value).inspect_err(|cause| {
                tracing::error!(
                    "the log lacks a {:?}, which cannot be saved: {cause}",
                    record.name
                );
            }) else {
                continue;
            };
            rows.records.push(RecordRow {
                name: record.name,
                tick: record.tick.0 as i64,
                unix_ms: record.unix_ms as i64,
                about: record.about.iter().map(|id| id.0 as i64).collect(),
                value,
            });
        }
        rows.characters = (changes.characters.iter())
            .map(|(name, (id, bound_for))| (&**name, id.0 as i64, bound_for.as_deref()))
            .collect();
        rows.released = changes.released.iter().map(|name| &**name).collect();
        rows.void_load = changes.void_load;
        Ok(Self { progress: *progress, json: out.finish(), ..rows })
    }

    pub fn json(&self, value: &Range<usize>) -> &str {
        &self.json[value.clone()]
    }

    #[cfg(feature = "postgres")]
    pub fn bytes(&self) -> usize {
        self.json.len()
    }

    pub fn len(&self) -> usize {
        let of_entities = self.placed.len() + self.deleted.len() + self.characters.len();
        of_entities + self.values.len() + self.removed.len() + self.records.len()
    }
}

fn unsavable(id: i64, component: &str, cause: String) -> Error {
    let id = Some(StableId(id as u64)).filter(|id| id.zone_and_count().1 != 0);
    let owner = id.map_or("the zone".into(), |id| format!("entity {}", id.0));
    Error::Unsavable { owner, id, component: component.into(), cause }
}

/// The `about` column: a JSON list of ids.
pub(super) fn about_text(ids: &[impl serde::Serialize]) -> String {
    serde_json::to_string(ids).unwrap_or_default()
}
