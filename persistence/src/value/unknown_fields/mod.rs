//! Fields of a stored value that this build does not know, kept so that saving does not drop them.
//!
//! A newer build may add a field with no new version. If an older build then loaded the value and
//! wrote it back, as in a rollback, the field would be lost. It cannot refuse the value instead: a
//! field that was removed on purpose looks just the same.
//!
//! So each loaded value is encoded again and compared with what was stored. Nearly always the two
//! are equal, and nothing more happens. If not, [`search`] finds the fields that the type ignores.
//! They are kept beside the value, and added to its JSON on the writer's thread at every save.

mod matching;
mod search;
mod tree;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use tree::Unknown;

use super::writer::{Encode, to_json};

/// The unknown fields of an entity's components, by their saved names.
pub(crate) type UnknownByName = BTreeMap<&'static str, UnknownFields>;

/// The unknown fields of one component or resource. Clones share them.
#[derive(Clone)]
pub(crate) struct UnknownFields(Arc<Mutex<Option<Unknown>>>);

impl UnknownFields {
    /// What `stored` has that `loaded`, which was decoded from it, lacks. `is_readable` says whether
    /// its type can decode some JSON.
    pub fn find(
        stored: &Value,
        loaded: &dyn Encode,
        is_readable: &dyn Fn(&Value) -> bool,
    ) -> Option<Self> {
        let search = || search::find(stored, &to_json(loaded).ok()?, is_readable);
        // A field's own serde code may panic, which must not stop the load or the tick.
        let unknown = catch_unwind(AssertUnwindSafe(search)).ok()??;
        Some(Self(Arc::new(Mutex::new(Some(unknown)))))
    }

    /// The JSON of `value` with these fields, or why it cannot be saved.
    pub fn added_to(&self, value: &dyn Encode) -> Result<Value, String> {
        let mut json = to_json(value)?;
        let mut unknown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *unknown = unknown.take().and_then(|unknown| unknown.add_to(&mut json));
        Ok(json)
    }
}
