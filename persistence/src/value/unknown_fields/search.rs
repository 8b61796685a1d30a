//! Finds the unknown fields of a value that has just been loaded.
//!
//! A field that is stored and not written back may still have been read, under a former name. And
//! JSON does not say whether an array is a tuple, which can gain fields, or a list. So the type is
//! asked: nonsense is put in the field, or after the array's end, and if the value still decodes,
//! that place is ignored. The answer holds for all items of a list, so it is asked once.

use ahash::AHashMap;
use serde_json::{Map, Value, json};

use super::matching::match_items;
use super::tree::Unknown;

const VERSION: &str = "@version";

/// `written` is how this build encodes the value that it decoded from `stored`.
pub(super) fn find(
    stored: &Value,
    written: &Value,
    is_readable: &dyn Fn(&Value) -> bool,
) -> Option<Unknown> {
    let (path, ignored) = (Vec::new(), AHashMap::default());
    Search { whole: stored, is_readable, path, ignored }.compare(stored, written)
}

/// One step from a JSON value to a part of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step<'a> {
    Key(&'a str),
    TupleField(usize),
    ListItem(usize),
    /// The place after an array's last item.
    End,
}

struct Search<'a> {
    whole: &'a Value,
    is_readable: &'a dyn Fn(&Value) -> bool,
    /// From `whole` to the part that is being compared.
    path: Vec<Step<'a>>,
    /// The type's answers so far, by paths in which each list item has the index 0.
    ignored: AHashMap<Vec<Step<'a>>, bool>,
}

impl<'a> Search<'a> {
    fn compare(&mut self, stored: &'a Value, written: &Value) -> Option<Unknown> {
        // A migration has had its say on every field of the earlier version.
        if stored == written || stored.get(VERSION) != written.get(VERSION) {
            return None;
        }
        let unit = || Some(Unknown::Unit { written: written.clone(), stored: stored.clone() });
        match (stored, written) {
            (Value::Object(stored), Value::Object(written)) => {
                self.compare_objects(stored, written)
            }
            (Value::Array(stored), Value::Array(written)) => self.compare_arrays(stored, written),
            (Value::Array(_), Value::Object(written)) if written.is_empty() => unit(),
            (Value::Object(stored), Value::String(variant)) if stored.contains_key(variant) => {
                unit()
            }
            _ => None,
        }
    }

    fn compare_objects(
        &mut self,
        stored: &'a Map<String, Value>,
        written: &Map<String, Value>,
    ) -> Option<Unknown> {
        let (mut fields, mut inner) = (Vec::new(), Vec::new());
        for (key, value) in stored {
            if let Some(written) = written.get(key) {
                let found = self.compare_at(Step::Key(key), value, written);
                inner.extend(found.map(|found| (key.clone(), found)));
            } else if self.is_ignored(Step::Key(key)) {
                fields.push((key.clone(), value.clone()));
            }
        }
        Unknown::Object { fields, inner }.unless_empty()
    }

    fn compare_arrays(&mut self, stored: &'a [Value], written: &[Value]) -> Option<Unknown> {
        let is_flat = !stored.iter().any(|item| item.is_object() || item.is_array());
        if is_flat && stored.len() <= written.len() {
            return None;
        }
        if self.is_ignored(Step::End) {
            let inner = stored.iter().zip(written).enumerate().filter_map(|(at, (old, new))| {
                Some((at, self.compare_at(Step::TupleField(at), old, new)?))
            });
            let fields = stored.get(written.len()..).unwrap_or_default().to_vec();
            return Unknown::Tuple { fields, inner: inner.collect() }.unless_empty();
        }
        // A hash map is written in another order than it was read.
        let places = match_items(stored, written).into_iter().enumerate();
        let inner = Vec::from_iter(places.filter_map(|(from, to)| {
            Some((to?, self.compare_at(Step::ListItem(from), &stored[from], &written[to?])?))
        }));
        (!inner.is_empty()).then(|| Unknown::List { items: written.to_vec(), inner })
    }

    fn compare_at(
        &mut self,
        step: Step<'a>,
        stored: &'a Value,
        written: &Value,
    ) -> Option<Unknown> {
        self.path.push(step);
        let found = self.compare(stored, written);
        self.path.pop();
        found
    }

    /// Whether the type ignores what is one step from here.
    fn is_ignored(&mut self, last: Step<'a>) -> bool {
        let general = self.path.iter().map(|&step| match step {
            Step::ListItem(_) => Step::ListItem(0),
            other => other,
        });
        *self.ignored.entry(general.chain([last]).collect()).or_insert_with(|| {
            // No type reads both. The first is refused before any migration could be called with it.
            [json!({ VERSION: 0 }), json!(true)].into_iter().all(|nonsense| {
                let mut whole = self.whole.clone();
                let steps = self.path.iter().chain([&last]);
                *steps.fold(&mut whole, |value, &step| match (step, value) {
                    (Step::Key(key), value) => &mut value[key],
                    (Step::TupleField(index) | Step::ListItem(index), value) => &mut value[index],
                    (Step::End, Value::Array(items)) => items.push_mut(Value::Null),
                    (Step::End, value) => value,
                }) = nonsense;
                (self.is_readable)(&whole)
            })
        })
    }
}
