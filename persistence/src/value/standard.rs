//! `Persist` for the types of the standard library.
//!
//! A container needs an implementation here, because its items may have only `Persist` and not
//! `Serialize`. Floats, maps and nested options also differ from serde's JSON, which would lose a NaN,
//! refuse a key that is not text, and read `Some(None)` as `None`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use hecaton::hecs::Entity;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::reader::{Field, Mismatch};
use super::writer::Stored;
use super::{Persist, Visit};
use crate::ids::StableId;

/// Stores these types exactly as serde does.
macro_rules! as_serde {
    ($($T:ty)*) => {$(
        impl Persist for $T {
            fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                self.serialize(out)
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                serde::Deserialize::deserialize(value)
                    .map_err(|_| Mismatch::expected(concat!("of type ", stringify!($T)), value))
            }
        }
    )*};
}
as_serde!(bool char String Box<str> u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// Stores a type as another one that it converts to and from. If it holds an entity, that field is named.
macro_rules! stored_as {
    ($($T:ty $(, named $name:literal)? => $As:ty $(, in field $field:tt)?: $to:expr, $from:expr;)*) => {$(
        impl $crate::value::Persist for $T {
            $(const NAME: &'static str = $name;)?

            fn write<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                let to: fn(&$T) -> $As = $to;
                to(self).write(out)
            }

            fn read(value: &serde_json::Value) -> Result<Self, $crate::value::Mismatch> {
                <$As>::read(value).map($from)
            }

            $(fn visit_entities(&mut self, visit: $crate::value::Visit) {
                visit(&mut self.$field);
            })?
        }
    )*};
}
pub(crate) use stored_as;

stored_as! {
    Arc<str> => String: |text| text.to_string(), Self::from;
    Duration => (u64, u32): |time| (time.as_secs(), time.subsec_nanos()), |(seconds, nanos)| {
        Self::from_secs(seconds).saturating_add(Self::from_nanos(nanos.into()))
    };
}

/// JSON has no number for NaN or infinity, so those are stored as text.
impl Persist for f64 {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.is_finite() { self.serialize(out) } else { out.collect_str(self) }
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        let named = || value.as_str()?.parse().ok().filter(|number: &f64| !number.is_finite());
        value.as_f64().or_else(named).ok_or_else(|| Mismatch::expected("a number", value))
    }
}

impl Persist for f32 {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // It is read as an `f64` first, which can round a tiny value's shortest text to its neighbour.
        let is_plain = self.is_finite() && self.abs() > 1e-20;
        if is_plain { self.serialize(out) } else { f64::from(*self).write(out) }
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        f64::read(value).map(|number| number as f32)
    }
}

impl<T: Persist> Persist for Box<T> {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Stored::<T>(self).serialize(out)
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        T::read(value).map(Self::new)
    }

    fn visit_entities(&mut self, visit: Visit) {
        T::visit_entities(self, visit);
    }

    fn if_missing() -> Option<Self> {
        T::if_missing().map(Self::new)
    }
}

/// `None` is null. An option inside another is wrapped in a list, so `Some(None)` is `[null]`.
impl<T: Persist> Persist for Option<T> {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Some(inner) if T::if_missing().is_some() => [Stored(inner)].serialize(out),
            _ => self.as_ref().map(Stored).serialize(out),
        }
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Null => Ok(None),
            _ if T::if_missing().is_some() => <(T,)>::read(value).map(|(inner,)| Some(inner)),
            _ => T::read(value).map(Some),
        }
    }

    fn visit_entities(&mut self, visit: Visit) {
        self.iter_mut().for_each(|inner| inner.visit_entities(visit));
    }

    fn if_missing() -> Option<Self> {
        Some(None)
    }
}

impl<T: Persist, const N: usize> Persist for [T; N] {
    fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.iter().map(Stored))
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        let wrong_length = |_| Mismatch::expected(&format!("a list of {N}"), value);
        Vec::read(value)?.try_into().map_err(wrong_length)
    }

    fn visit_entities(&mut self, visit: Visit) {
        self.iter_mut().for_each(|item| item.visit_entities(visit));
    }
}

/// Every entity that is not saved becomes `Entity::DANGLING`, so a map or a set would keep only one
/// such key. This gives each later one a dead entity of its own, which is also stored as null.
fn keep_distinct(key: &mut impl Persist, taken: &mut BTreeSet<Entity>) {
    key.visit_entities(&mut |entity| {
        let mut generation = taken.len() as u64;
        while entity.id() == u32::MAX
            && StableId::behind(*entity).is_none()
            && !taken.insert(*entity)
        {
            *entity =
                Entity::from_bits(generation << 32 | u64::from(u32::MAX)).expect("it is not 0");
            generation += 1;
        }
    });
}

/// A collection is a list of its items, and a map's items are pairs. `$key` binds an item's key.
macro_rules! collections {
    ($([$($parameters:tt)*] $Collection:ty, $Item:ty, $stored:expr $(, $key:ident in $item:tt)?;)*) => {$(
        #[allow(unused_mut, unused_variables, reason = "a list has no keys")]
        impl<$($parameters)*> Persist for $Collection {
            fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_seq(self.iter().map($stored))
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                let items = value.as_array().ok_or_else(|| Mismatch::expected("a list", value))?;
                let mut taken = BTreeSet::<Entity>::new();
                let read = |item| {
                    let mut item = <$Item>::read(item)?;
                    $(let $item = &mut item; keep_distinct($key, &mut taken);)?
                    Ok(item)
                };
                items.iter().map(read).collect()
            }

            fn visit_entities(&mut self, visit: Visit) {
                // The collection is rebuilt, because a key may change. A vector keeps its memory.
                let mut taken = BTreeSet::<Entity>::new();
                let visited = |mut item: $Item| {
                    item.visit_entities(visit);
                    $(let $item = &mut item; keep_distinct($key, &mut taken);)?
                    item
                };
                *self = std::mem::take(self).into_iter().map(visited).collect();
            }
        }
    )*};
}

collections! {
    [T: Persist] Vec<T>, T, Stored;
    [T: Persist] VecDeque<T>, T, Stored;
    [T: Persist + Ord] BTreeSet<T>, T, Stored, key in key;
    [T: Persist + Eq + Hash, H: BuildHasher + Default] HashSet<T, H>, T, Stored, key in key;
    [K: Persist + Ord, V: Persist]
        BTreeMap<K, V>, (K, V), |(k, v)| (Stored(k), Stored(v)), key in (key, _);
    [K: Persist + Eq + Hash, V: Persist, H: BuildHasher + Default]
        HashMap<K, V, H>, (K, V), |(k, v)| (Stored(k), Stored(v)), key in (key, _);
}

macro_rules! tuples {
    ($(($($T:ident $at:tt)*))*) => {$(
        impl<$($T: Persist),*> Persist for ($($T,)*) {
            fn write<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                ($(Stored(&self.$at),)*).serialize(out)
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                Ok(($(Field::At($at).read(value, $T::read, $T::if_missing)?,)*))
            }

            fn visit_entities(&mut self, visit: Visit) {
                $(self.$at.visit_entities(visit);)*
            }
        }
    )*};
}
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4));
