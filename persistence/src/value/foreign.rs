//! Fields marked `#[persist(serde)]`. A value that JSON would change or refuse, such as NaN,
//! `Some(None)` or a map with tuples for keys, is stored as RON text: `{"@ron": "Some(NaN)"}`.

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer, ser};
use serde_json::{Value, json};

use super::reader::Mismatch;

const RON: &str = "@ron";

/// Implements `Serialize` with such a field's stored form. It fails unless that can be read back.
pub struct Foreign<'a, T>(pub &'a T);

impl<T: Serialize + DeserializeOwned> Serialize for Foreign<'_, T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        to_json(self.0).map_err(ser::Error::custom)?.serialize(out)
    }
}

fn to_json<T: Serialize + DeserializeOwned>(value: &T) -> Result<Value, String> {
    if let Some(json) = serde_json::to_value(value).ok().filter(|json| is_faithful(json, value)) {
        return Ok(json);
    }
    let text = ron::to_string(value).map_err(|cause| cause.to_string())?;
    ron::from_str::<T>(&text).map_err(|cause| format!("it would not read back: {}", cause.code))?;
    Ok(json!({ RON: text }))
}

/// Reads what [`Foreign`] wrote.
pub fn read_foreign<T: DeserializeOwned>(json: &Value) -> Result<T, Mismatch> {
    match ron_text(json) {
        Some(text) => ron::from_str(text).map_err(Mismatch::new),
        None => T::deserialize(json).map_err(Mismatch::new),
    }
}

fn ron_text(json: &Value) -> Option<&str> {
    json.as_object().filter(|fields| fields.len() == 1)?.get(RON)?.as_str()
}

/// Whether `json` reads back as `value`. JSON turns whatever it cannot hold into `null`, so only a
/// value with a `null` is compared. The type may lack `PartialEq`, so both sides are compared as RON
/// text, with the bytes sorted because a hash map has no fixed order.
fn is_faithful<T: Serialize + DeserializeOwned>(json: &Value, value: &T) -> bool {
    let sorted_text = |value: &T| {
        let mut bytes = ron::to_string(value).unwrap_or_default().into_bytes();
        bytes.sort_unstable();
        bytes
    };
    let is_same = |back: T| !has_null(json) || sorted_text(&back) == sorted_text(value);
    ron_text(json).is_none() && T::deserialize(json).is_ok_and(is_same)
}

fn has_null(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(fields) => fields.values().any(has_null),
        scalar => scalar.is_null(),
    }
}
