//! `Replicate` for maps and sets. Each is a list in the order of its keys, so equal ones are equal
//! on the wire.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::{OpenLists, Precision, Reader, Replicate, Schema, Writer};

macro_rules! collection {
    ($([$($generics:tt)*] $Collection:ty: $Item:ty, $pattern:tt => $key:ident $($value:ident)?;)*) => {$(
        impl<$($generics)*> Replicate for $Collection {
            const FIELDS: usize = 0;

            fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
                Vec::<$Item>::describe(lists, precision)
            }

            fn write(&self, out: &mut Writer, precision: Precision) {
                let mut items = Vec::from_iter(self);
                #[allow(unused_variables)]
                items.sort_unstable_by_key(|&$pattern| $key);
                out.list::<$Item>(items.len(), |out| {
                    for $pattern in items {
                        out.cut();
                        $key.write(out, precision);
                        $($value.write(out, precision);)?
                    }
                });
            }

            fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
                input.list::<$Item, _>(|input, len| {
                    let (mut items, mut absent) = (Vec::with_capacity(len), 0);
                    for _ in 0..len {
                        let $key = input.key(&mut absent, precision)?;
                        $(let $value = Replicate::read(input, precision)?;)?
                        items.push($pattern);
                    }
                    Some(Self::from_iter::<Vec<$Item>>(items))
                })
            }
        }
    )*};
}

collection! {
    [K: Replicate + Ord, V: Replicate] BTreeMap<K, V>: (K, V), (key, value) => key value;
    [K: Replicate + Ord] BTreeSet<K>: K, key => key;
    [K: Replicate + Ord + Hash, V: Replicate, S: BuildHasher + Default + Send + Sync + 'static]
        HashMap<K, V, S>: (K, V), (key, value) => key value;
    [K: Replicate + Ord + Hash, S: BuildHasher + Default + Send + Sync + 'static]
        HashSet<K, S>: K, key => key;
}
