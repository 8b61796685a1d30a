//! Fields that are saved through serde. One that JSON would change or refuse, such as NaN,
//! `Some(None)` or a map with tuples for keys, is stored as RON text: `{"@ron": "Some(NaN)"}`.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Mismatch;

const RON: &str = "@ron";

/// The field's stored form, or why neither format would give it back.
pub(super) fn to_json<T: Serialize + DeserializeOwned>(value: &T) -> Result<Value, String> {
    if let Some(json) = serde_json::to_value(value).ok().filter(|json| is_faithful(json, value)) {
        return Ok(json);
    }
    let text = ron::to_string(value).map_err(|cause| cause.to_string())?;
    ron::from_str::<T>(&text).map_err(|cause| format!("it would not read back: {}", cause.code))?;
    Ok(json!({ RON: text }))
}

/// Reads what [`Writer::serde`](super::Writer::serde) wrote.
pub fn read_serde<T: DeserializeOwned>(json: &Value) -> Result<T, Mismatch> {
    match ron_text(json) {
        Some(text) => ron::from_str(text).map_err(Mismatch::new),
        None => T::deserialize(json).map_err(Mismatch::new),
    }
}

fn ron_text(json: &Value) -> Option<&str> {
    json.as_object().filter(|fields| fields.len() == 1)?.get(RON)?.as_str()
}

/// Whatever JSON loses becomes a `null`. The type need not have `PartialEq`, so the value and what
/// is read back are then compared as RON, with the bytes sorted as a hash map has no order.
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
