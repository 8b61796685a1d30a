//! A registered component as data, in any of serde's formats.

use std::any::Any;

use hecs::Component;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserializer, Serialize};

use super::Types;
use crate::App;

/// The [part](Types) that [`App::register`] attaches. It reads, writes and copies a component's values
/// for code that cannot name its type.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    read: fn(&mut dyn erased_serde::Deserializer) -> erased_serde::Result<Value>,
    write: fn(&dyn Any) -> Option<&dyn erased_serde::Serialize>,
    copy: fn(&dyn Any) -> Option<Value>,
}

type Value = Box<dyn Any + Send + Sync>;

impl Data {
    /// Reads a value, for [`TypeEntry::add_to`](super::TypeEntry::add_to).
    pub fn read<'de, D: Deserializer<'de>>(&self, from: D) -> Result<Value, D::Error> {
        (self.read)(&mut <dyn erased_serde::Deserializer>::erase(from)).map_err(D::Error::custom)
    }

    /// `value` as something that a serializer takes, or `None` if it has another type.
    pub fn as_serialize<'a>(&self, value: &'a dyn Any) -> Option<impl Serialize + use<'a>> {
        (self.write)(value)
    }

    /// A clone of `value`, or `None` if it has another type.
    pub fn copy(&self, value: &dyn Any) -> Option<Value> {
        (self.copy)(value)
    }
}

impl App {
    /// Lets levels and prefabs name the component `T`, and the inspector edit it.
    pub fn register<T: Component + Clone + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        self.resource_mut::<Types>().attach::<T, _>(Data {
            read: |from| Ok(Box::new(erased_serde::deserialize::<T>(from)?)),
            write: |value| Some(value.downcast_ref::<T>()?),
            copy: |value| Some(Box::new(value.downcast_ref::<T>()?.clone())),
        });
        self
    }
}
