//! `Persist` for the standard library's types.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::Persist;
use super::{Field, Mismatch, Value, Visit, Writer};

macro_rules! scalars {
    ($($T:ident)*) => {$(
        impl Persist for $T {
            fn write(&self, out: &mut Writer) {
                out.scalar(self);
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                Self::deserialize(value)
                    .map_err(|_| Mismatch::expected(concat!("of type ", stringify!($T)), value))
            }
        }
    )*};
}
scalars!(bool char String u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl Persist for f64 {
    fn write(&self, out: &mut Writer) {
        // JSON has no number for NaN or infinity.
        if self.is_finite() { out.scalar(self) } else { out.text(&self.to_string()) }
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        let named = || value.as_str()?.parse().ok().filter(|number: &f64| !number.is_finite());
        value.as_f64().or_else(named).ok_or_else(|| Mismatch::expected("a number", value))
    }
}

impl Persist for f32 {
    fn write(&self, out: &mut Writer) {
        // The shortest text of a tiny one can round to its neighbour when it is read as an `f64`.
        let is_plain = self.is_finite() && self.abs() > 1e-20;
        if is_plain { out.scalar(self) } else { f64::from(*self).write(out) }
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        f64::read(value).map(|number| number as f32)
    }
}

/// Saves a type as another that it converts to and from, and which holds no entity.
macro_rules! saved_as {
    ($($T:ty => $As:ty: $to:expr, $from:expr;)*) => {$(
        impl Persist for $T {
            fn write(&self, out: &mut Writer) {
                let to: fn(&$T) -> $As = $to;
                to(self).write(out);
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                <$As>::read(value).map($from)
            }
        }
    )*};
}
pub(super) use saved_as;

saved_as! {
    Arc<str> => String: |text| text.to_string(), Self::from;
    Box<str> => String: |text| text.to_string(), Self::from;
    Duration => (u64, u32): |time| (time.as_secs(), time.subsec_nanos()), |(seconds, nanos)| {
        Self::from_secs(seconds).saturating_add(Self::from_nanos(nanos.into()))
    };
}

impl<T: Persist> Persist for Box<T> {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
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

/// `None` is null. An option in an option is put in a list, which keeps the two apart.
impl<T: Persist> Persist for Option<T> {
    fn write(&self, out: &mut Writer) {
        match self {
            None => out.scalar(&()),
            Some(inner) if T::if_missing().is_some() => out.list(|out| inner.write(out)),
            Some(inner) => inner.write(out),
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

fn read_list<T: Persist, List: FromIterator<T>>(value: &Value) -> Result<List, Mismatch> {
    value
        .as_array()
        .ok_or_else(|| Mismatch::expected("a list", value))?
        .iter()
        .map(T::read)
        .collect()
}

impl<T: Persist, const N: usize> Persist for [T; N] {
    fn write(&self, out: &mut Writer) {
        out.list(|out| self.iter().for_each(|item| item.write(out)));
    }

    fn read(value: &Value) -> Result<Self, Mismatch> {
        let items: Vec<T> = read_list(value)?;
        items.try_into().map_err(|_| Mismatch::expected(&format!("a list of {N}"), value))
    }

    fn visit_entities(&mut self, visit: Visit) {
        self.iter_mut().for_each(|item| item.visit_entities(visit));
    }
}

/// A collection is a list of its items, and a map's items are pairs.
macro_rules! collections {
    ($(<$($P:ident $(: $first:ident $(+ $bound:ident)*)?),*> $Collection:ty, $Item:ty, $write:expr;)*) => {$(
        impl<$($P $(: $first $(+ $bound)*)?),*> Persist for $Collection {
            fn write(&self, out: &mut Writer) {
                out.list(|out| self.iter().for_each(|item| $write(item, out)));
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                read_list::<$Item, Self>(value)
            }

            fn visit_entities(&mut self, visit: Visit) {
                // It is rebuilt, as a key may change. A vector keeps its memory.
                let visited = |mut item: $Item| {
                    item.visit_entities(visit);
                    item
                };
                *self = std::mem::take(self).into_iter().map(visited).collect();
            }
        }
    )*};
}

fn write_pair<K: Persist, V: Persist>((key, value): (&K, &V), out: &mut Writer) {
    out.list(|out| {
        key.write(out);
        value.write(out);
    });
}

collections! {
    <T: Persist> Vec<T>, T, T::write;
    <T: Persist> VecDeque<T>, T, T::write;
    <T: Persist + Ord> BTreeSet<T>, T, T::write;
    <T: Persist + Eq + Hash, S: BuildHasher + Default> HashSet<T, S>, T, T::write;
    <K: Persist + Ord, V: Persist> BTreeMap<K, V>, (K, V), write_pair;
    <K: Persist + Eq + Hash, V: Persist, S: BuildHasher + Default> HashMap<K, V, S>, (K, V), write_pair;
}

macro_rules! tuples {
    ($(($($T:ident $at:tt)*))*) => {$(
        impl<$($T: Persist),*> Persist for ($($T,)*) {
            fn write(&self, out: &mut Writer) {
                out.list(|out| { $(self.$at.write(out);)* });
            }

            fn read(value: &Value) -> Result<Self, Mismatch> {
                Ok(($(Field::at(value, $at)?.read($T::read, $T::if_missing)?,)*))
            }

            fn visit_entities(&mut self, visit: Visit) {
                $(self.$at.visit_entities(visit);)*
            }
        }
    )*};
}
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4));
