//! Reading a value from JSON, as this or an earlier version wrote it.

use std::borrow::Cow;
use std::fmt::Display;

use serde_json::Value;

/// Why a saved value does not fit its type, and how to make it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

impl Mismatch {
    /// A mismatch with this explanation.
    pub fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    /// A value of the wrong kind, or out of range.
    pub fn expected(wanted: &str, found: &Value) -> Self {
        let found: String = found.to_string().chars().take(40).collect();
        Self(format!("{found} is not {wanted}: raise the type's version, and migrate it"))
    }
}

/// One field of a saved struct or variant, which the save may lack.
pub struct Field<'a> {
    name: Result<&'static str, usize>,
    value: Option<&'a Value>,
}

impl<'a> Field<'a> {
    /// The field of an object with the first of these names that it has.
    pub fn named(object: &'a Value, names: &[&'static str]) -> Result<Self, Mismatch> {
        if !object.is_object() && !is_unit(object) {
            return Err(Mismatch::expected("a struct", object));
        }
        let value = names.iter().find_map(|name| object.get(name));
        Ok(Self { name: Ok(names.first().unwrap_or(&"")), value })
    }

    /// The field at this place in a list.
    pub fn at(list: &'a Value, place: usize) -> Result<Self, Mismatch> {
        if !list.is_array() && !is_unit(list) {
            return Err(Mismatch::expected("a tuple", list));
        }
        Ok(Self { name: Err(place), value: list.get(place) })
    }

    /// Its value, or else its default.
    pub fn read<T>(
        self,
        read: impl FnOnce(&Value) -> Result<T, Mismatch>,
        default: impl FnOnce() -> Option<T>,
    ) -> Result<T, Mismatch> {
        let missing = || Mismatch::new("it is missing: mark it #[persist(default)] or (was = ..)");
        self.value.map_or_else(|| default().ok_or_else(missing), read).map_err(|cause| {
            let name = self.name.map_or_else(|place| place.to_string(), str::to_owned);
            Mismatch(format!("field {name}: {cause}"))
        })
    }
}

/// What had no fields may gain either kind.
fn is_unit(value: &Value) -> bool {
    value.as_object().is_some_and(serde_json::Map::is_empty)
}

/// The name and the fields of a saved variant.
pub fn variant(value: &Value) -> Result<(&str, &Value), Mismatch> {
    static UNIT: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| serde_json::json!({}));
    let only = value.as_object().filter(|object| object.len() == 1).and_then(|o| o.iter().next());
    (value.as_str().map(|name| (name, &*UNIT)))
        .or(only.map(|(name, fields)| (name.as_str(), fields)))
        .ok_or_else(|| Mismatch::expected("a variant", value))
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
