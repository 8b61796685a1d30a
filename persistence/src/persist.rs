//! Saved component types: their names, and their way to and from bytes.

use std::any::{Any, TypeId};

use ahash::AHashMap;
use hecaton::hecs::EntityBuilder;
use hecaton::{Tracked, Transform, short_type_name};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::messages::{Batch, Row, Stored};
use crate::{Error, StableId};

const MAX_VALUE_BYTES: usize = 16 << 20;

/// A component that can be saved. Turn saving on with [`persist`](crate::PersistApp::persist).
///
/// It is stored as CBOR with its field names, so a new field needs only `#[serde(default)]`. It
/// must not hold an `Entity`, which means nothing after a restart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no saved name",
    note = "write `impl Persist for {Self} {{ const NAME: &str = \"...\"; }}`"
)]
pub trait Persist: Tracked + Serialize + DeserializeOwned {
    /// Its name in the save. It must never change, though the type's name may.
    const NAME: &str;
}

impl Persist for Transform {
    const NAME: &str = "hecaton.transform";
}

/// The unsaved changes of one type: the latest for each entity, where `None` is a removal.
pub(crate) type Dirty<T> = AHashMap<StableId, Option<T>>;

pub(crate) trait Column: Any + Send + Sync {
    /// Moves the changes into `batch`. A value that cannot be encoded is left out, and reported.
    fn drain_into(&mut self, batch: &mut Batch) -> Result<(), Error>;
}

impl<T: Persist> Column for Dirty<T> {
    fn drain_into(&mut self, batch: &mut Batch) -> Result<(), Error> {
        let mut result = Ok(());
        for (entity, value) in self.drain() {
            match value.map(|value| encode(&value, &mut batch.bytes)).transpose() {
                Ok(value) => batch.rows.push(Row { entity, component: T::NAME, value }),
                Err(cause) => result = Err(Error::Unsavable { component: T::NAME.into(), cause }),
            }
        }
        result
    }
}

fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<std::ops::Range<usize>, String> {
    let start = bytes.len();
    let cause = match ciborium::into_writer(value, &mut *bytes) {
        Ok(()) if bytes.len() - start <= MAX_VALUE_BYTES => return Ok(start..bytes.len()),
        Ok(()) => "it is over 16 MiB: split it".to_owned(),
        Err(ciborium::ser::Error::Value(cause)) => cause,
        Err(ciborium::ser::Error::Io(cause)) => cause.to_string(),
    };
    bytes.truncate(start);
    Err(cause)
}

type Decode = fn(&[u8], &mut EntityBuilder) -> Result<(), String>;

fn decode<T: Persist>(bytes: &[u8], components: &mut EntityBuilder) -> Result<(), String> {
    components.add(ciborium::from_reader::<T, _>(bytes).map_err(|error| match error {
        ciborium::de::Error::Semantic(_, cause) => cause,
        _ => "it is not valid CBOR".to_owned(),
    })?);
    Ok(())
}

/// The resource that lists an app's saved types, by their saved names.
#[derive(Default)]
pub(crate) struct SavedTypes(AHashMap<&'static str, (TypeId, String, Decode)>);

impl SavedTypes {
    /// Returns whether the type is new.
    pub fn add<T: Persist>(&mut self) -> Result<bool, Error> {
        let (id, type_name) = (TypeId::of::<T>(), short_type_name::<T>());
        match self.0.get(T::NAME) {
            None => Ok(self.0.insert(T::NAME, (id, type_name, decode::<T>)).is_none()),
            Some((known, ..)) if *known == id => Ok(false),
            Some((_, other, _)) => Err(Error::Invalid(format!(
                "{other} and {type_name} are both saved as {:?}: change the NAME of the newer one",
                T::NAME
            ))),
        }
    }

    /// The components of `stored` whose types are known. The others stay in the save, untouched.
    pub fn decode(&self, name: &str, stored: &Stored) -> Result<EntityBuilder, Error> {
        let mut components = EntityBuilder::new();
        for (component, bytes) in &stored.components {
            if let Some((.., decode)) = self.0.get(component.as_str()) {
                decode(bytes, &mut components).map_err(|cause| Error::Unreadable {
                    name: name.to_owned(),
                    component: component.clone(),
                    cause,
                })?;
            }
        }
        Ok(components)
    }
}
