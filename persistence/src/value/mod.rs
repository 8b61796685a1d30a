//! The `Persist` trait, which converts a value to and from its stored JSON.
//!
//! serde writes the JSON and parses it. `Persist` adds what serde lacks: a stable name, versions with
//! migrations, and a way to find the entities in a value.

mod engine;
pub(crate) mod erased;
mod foreign;
mod reader;
mod standard;
pub(crate) mod unknown_fields;
mod writer;

pub use foreign::{Foreign, read_foreign};
pub use reader::{Field, Mismatch, unknown_variant, upgrade, variant};
use serde::Serializer;
use serde_json::{Value, json};
pub(crate) use standard::stored_as;
pub use writer::Stored;
pub(crate) use writer::{Encode, Writer, to_json};

pub(crate) const MAX_VALUE_MIB: usize = 16;
/// A record is checked before its entities have ids. The ids can make it four times as long.
pub(crate) const MAX_RECORD_MIB: usize = 1;

/// Is called with each entity in a value, and may replace it.
pub type Visit<'a> = &'a mut dyn FnMut(&mut hecaton::hecs::Entity);

/// A value that can be saved: a component, a resource, a record, or a part of one. Derive it.
///
/// It is implemented for numbers, text, `Duration`, `Entity`, glam's vectors, and the standard
/// tuples, arrays, boxes, options and collections.
///
/// | `#[persist(...)]` | On | Means |
/// | --- | --- | --- |
/// | `name = "x"` | anything | saved under this name, not its own |
/// | `was = "x"` | anything | also read under this earlier name |
/// | `default`, `default = 5` | a field | its value in a save that lacks it. An `Option` needs none |
/// | `skip` | a field | not saved, and loaded as its default |
/// | `serde` | a field | saved through serde, for a type of another crate |
/// | `version = 2, migrate = f` | a type | `f(from, &mut value)` upgrades a value by one version |
///
/// ```
/// use hecaton::prelude::*;
/// use hecaton_persistence::Persist;
///
/// #[derive(Clone, PartialEq, Persist)]
/// #[persist(was = "Dog")]
/// struct Pet {
///     master: Entity,
///     #[persist(default = 3)]
///     lives: u8,
///     #[persist(skip)]
///     path: Vec<Vec3>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved",
    note = "add `#[derive(Persist)]` to it, or mark the field `#[persist(serde)]` or `#[persist(skip)]`"
)]
pub trait Persist: Sized {
    /// The name that it is saved under. A type with none can only be part of another.
    const NAME: &'static str = "";
    /// The name of the row that marks it as set aside, and holds its last saved value. Only a
    /// derived type can fail to be encoded.
    #[doc(hidden)]
    const SET_ASIDE_NAME: &'static str = "@last";
    /// The names that it had before.
    #[doc(hidden)]
    const FORMER_NAMES: &'static [&'static str] = &[];
    /// The version that is written.
    #[doc(hidden)]
    const VERSION: u32 = 1;

    /// Serialises it without its version, which [`Stored`] adds.
    #[doc(hidden)]
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error>;

    /// Reads what this or an earlier version of the type wrote.
    #[doc(hidden)]
    fn read(value: &Value) -> Result<Self, Mismatch>;

    /// Visits every entity that it refers to.
    #[doc(hidden)]
    fn visit_entities(&mut self, _visit: Visit) {}

    /// What a field of this type is when the save lacks it.
    #[doc(hidden)]
    fn if_missing() -> Option<Self> {
        None
    }
}

/// Wraps stored text that is not JSON, so that only the load that needs this value fails.
const INVALID: &str = "@invalid";

pub(crate) fn parse(stored: &[u8]) -> Value {
    serde_json::from_slice(stored)
        .unwrap_or_else(|_| json!({ INVALID: String::from_utf8_lossy(stored) }))
}

pub(crate) fn decode<T: Persist>(value: &Value) -> Result<T, Mismatch> {
    match value.get(INVALID) {
        Some(_) => Err(Mismatch::new("it is not valid JSON: restore it from a backup")),
        None => T::read(value),
    }
}
