//! Where in a value its unknown fields are, and putting them back after the value has changed.

use serde_json::Value;

use super::matching::match_items;

/// The parts of a JSON value that are unknown fields, or that lead to some.
pub(super) enum Unknown {
    /// A struct, or the object around a variant or a versioned value.
    Object { fields: Vec<(String, Value)>, inner: Vec<(String, Unknown)> },
    /// `fields` follow the known ones.
    Tuple { fields: Vec<Value>, inner: Vec<(usize, Unknown)> },
    /// A collection. `items` are all of its items as this build last wrote them, by which those
    /// with unknown fields are found again.
    List { items: Vec<Value>, inner: Vec<(usize, Unknown)> },
    /// A variant or a struct with no known field, which is `written` in another form than `stored`.
    Unit { written: Value, stored: Value },
}

impl Unknown {
    /// Adds the fields to `json`, which is the value as this build writes it now. Returns those
    /// that still have a place: a field goes when its item, variant or `Some` does.
    pub fn add_to(self, json: &mut Value) -> Option<Self> {
        match (self, json) {
            (Self::Object { fields, inner }, Value::Object(object)) => {
                let add = |(key, unknown): (String, Self)| {
                    let kept = unknown.add_to(object.get_mut(&key)?)?;
                    Some((key, kept))
                };
                let inner = inner.into_iter().filter_map(add).collect();
                for (key, value) in &fields {
                    object.entry(key).or_insert_with(|| value.clone());
                }
                Self::Object { fields, inner }.unless_empty()
            }
            (Self::Tuple { fields, inner }, Value::Array(tuple)) => {
                let inner = add_to_items(inner, tuple, Some);
                tuple.extend_from_slice(&fields);
                Self::Tuple { fields, inner }.unless_empty()
            }
            (Self::List { items: before, inner }, Value::Array(list)) => {
                let (places, items) = (match_items(&before, list), list.clone());
                let inner = add_to_items(inner, list, |index| places[index]);
                Self::List { items, inner }.unless_empty()
            }
            (Self::Unit { written, stored }, json) if *json == written => {
                json.clone_from(&stored);
                Some(Self::Unit { written, stored })
            }
            _ => None,
        }
    }

    pub fn unless_empty(self) -> Option<Self> {
        let is_empty = match &self {
            Self::Object { fields, inner } => fields.is_empty() && inner.is_empty(),
            Self::Tuple { fields, inner } => fields.is_empty() && inner.is_empty(),
            Self::List { inner, .. } => inner.is_empty(),
            Self::Unit { .. } => false,
        };
        (!is_empty).then_some(self)
    }
}

/// `place_of` says where the item that had an index is now.
fn add_to_items(
    inner: Vec<(usize, Unknown)>,
    items: &mut [Value],
    place_of: impl Fn(usize) -> Option<usize>,
) -> Vec<(usize, Unknown)> {
    let add = |(index, unknown): (usize, Unknown)| {
        let place = place_of(index)?;
        Some((place, unknown.add_to(items.get_mut(place)?)?))
    };
    inner.into_iter().filter_map(add).collect()
}
