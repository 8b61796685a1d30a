//! Reads the fields, variants and versions of a stored value.
//!
//! A value is read from a `serde_json::Value`, which is what a migration edits. serde's derive is not
//! used, because it refuses changes to a type that we allow: a tuple that lost its last field, a unit
//! struct or variant that gained or lost fields, and a field stored under both its names.

use std::borrow::Cow;
use std::fmt::Display;

use serde_json::{Map, Value};

/// Why a stored value does not fit its type, and how to fix that.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

impl Mismatch {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn expected(wanted: &str, found: &Value) -> Self {
        let found = found.to_string();
        Self(format!("{found:.40} is not {wanted}: raise the type's version, and migrate it"))
    }
}

/// Where a field is stored.
pub enum Field {
    /// In an object, under the first of these names that is present.
    Named(&'static [&'static str]),
    /// At this place in a list.
    At(usize),
}

impl Field {
    /// Reads the field from `parent`, or calls `default` if it is missing.
    pub fn read<T>(
        self,
        parent: &Value,
        read: impl FnOnce(&Value) -> Result<T, Mismatch>,
        default: impl FnOnce() -> Option<T>,
    ) -> Result<T, Mismatch> {
        let (found, name): (_, &dyn Display) = match (&self, parent) {
            (Self::Named(names), Value::Object(all)) => {
                (names.iter().find_map(|name| all.get(*name)), &names[0])
            }
            (Self::At(place), Value::Array(all)) => (all.get(*place), place),
            // A unit struct is stored as `{}`, and may since have become a tuple.
            (Self::At(place), Value::Object(all)) if all.is_empty() => (None, place),
            (Self::Named(_), _) => return Err(Mismatch::expected("a struct", parent)),
            (Self::At(_), _) => return Err(Mismatch::expected("a tuple", parent)),
        };
        let missing = || Mismatch::new("it is missing: mark it #[persist(default)] or (was = ..)");
        let value = found.map_or_else(|| default().ok_or_else(missing), read);
        value.map_err(|cause| Mismatch(format!("field {name}: {cause}")))
    }
}

/// The name and the fields of a stored variant.
pub fn variant(value: &Value) -> Result<(&str, Cow<'_, Value>), Mismatch> {
    let only = value.as_object().filter(|object| object.len() == 1).and_then(|o| o.iter().next());
    match (value, only) {
        (Value::String(name), _) => Ok((name, Cow::Owned(Map::new().into()))),
        (_, Some((name, fields))) => Ok((name, Cow::Borrowed(fields))),
        _ => Err(Mismatch::expected("a variant", value)),
    }
}

/// The mismatch for a variant that the type does not have.
pub fn unknown_variant(name: &str) -> Mismatch {
    Mismatch(format!("there is no variant {name:?}: mark its successor #[persist(was = {name:?})]"))
}

/// Brings a value to the version `current`. `migrate` is called with each version that it leaves.
pub fn upgrade(
    saved: &Value,
    current: u32,
    migrate: fn(u32, &mut Value) -> hecaton::Result,
) -> Result<Cow<'_, Value>, Mismatch> {
    let (version, value) = match saved.get("@version") {
        None => (1, saved),
        Some(version) => (version.as_u64().filter(|&version| version > 0).zip(saved.get("value")))
            .ok_or_else(|| Mismatch::expected("a versioned value", saved))?,
    };
    if version > u64::from(current) {
        return Err(Mismatch(format!(
            "it has version {version}, and this build reads up to {current}: run the newer build"
        )));
    }
    let mut value = Cow::Borrowed(value);
    for from in version as u32..current {
        migrate(from, value.to_mut())
            .map_err(|cause| Mismatch(format!("migrating from version {from} failed: {cause}")))?;
    }
    Ok(value)
}
