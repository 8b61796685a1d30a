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

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::Value;
use tree::Unknown;

use crate::value::erased::AnyValue;
use crate::value::{Encode, Json, MAX_VALUE_MIB, Visit, Writer, parse};

/// The unknown fields of one component or resource. Clones share them.
#[derive(Clone)]
pub(crate) struct UnknownFields(Arc<Mutex<Option<Unknown>>>);

impl UnknownFields {
    /// What `stored` has that `loaded`, which was decoded from it, lacks. `is_readable` says whether
    /// its type can decode some JSON.
    pub fn find(
        stored: &Value,
        loaded: &dyn AnyValue,
        is_readable: &dyn Fn(&Value) -> bool,
    ) -> Option<Self> {
        let search = || search::find(stored, &to_json(loaded).ok()?, is_readable);
        // A field's own serde code may panic, which must not stop the load or the tick.
        let unknown = catch_unwind(AssertUnwindSafe(search)).ok()??;
        Some(Self(Arc::new(Mutex::new(Some(unknown)))))
    }

    /// A copy of `value` that is encoded with these fields.
    pub fn added_to(&self, value: &dyn AnyValue) -> Box<dyn AnyValue> {
        Box::new(Completed { value: value.boxed(), fields: self.clone() })
    }
}

/// A value's JSON, or why it cannot be saved.
pub(crate) fn to_json(value: &dyn AnyValue) -> Result<Value, String> {
    let mut out = Writer::default();
    out.append(value, MAX_VALUE_MIB)?;
    Ok(parse(out.finish().as_bytes()))
}

/// A value on its way to the save, with its unknown fields.
#[derive(Clone)]
struct Completed {
    value: Box<dyn AnyValue>,
    fields: UnknownFields,
}

impl Encode for Completed {
    fn encode(&self, out: &mut Json) -> serde_json::Result<()> {
        // A value that cannot be encoded fails again in `out`, which reports it.
        let Ok(mut json) = to_json(&*self.value) else { return self.value.encode(out) };
        let mut unknown = self.fields.0.lock().unwrap_or_else(PoisonError::into_inner);
        *unknown = unknown.take().and_then(|unknown| unknown.add_to(&mut json));
        json.serialize(out)
    }
}

impl AnyValue for Completed {
    fn set_aside_name(&self) -> &'static str {
        self.value.set_aside_name()
    }

    fn visit(&mut self, visit: Visit) {
        self.value.visit(visit);
    }

    fn boxed(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }

    fn copy_to(&self, other: &mut dyn AnyValue) {
        self.value.copy_to(other);
    }

    fn equals(&self, other: &dyn AnyValue) -> bool {
        self.value.equals(other)
    }
}
