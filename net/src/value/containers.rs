//! `Replicate` for arrays, tuples, options, lists and strings.

use super::{OpenLists, Precision, Quantize, Reader, Replicate, Schema, Writer};

impl<T: Quantize, const N: usize> Quantize for [T; N] {}
impl<T: Quantize> Quantize for Option<T> {}
impl<T: Quantize> Quantize for Vec<T> {}

impl<T: Replicate, const N: usize> Replicate for [T; N] {
    const FIELDS: usize = N * T::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Array(N, T::describe(lists, precision).into())
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        for item in self {
            item.write(out, precision);
        }
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        // Unlike a list that grows, this stays in registers.
        let mut items = [const { None }; N];
        for item in &mut items {
            *item = Some(T::read(input, precision)?);
        }
        Some(items.map(|item| item.expect("the loop fills every item")))
    }
}

impl Replicate for () {
    const FIELDS: usize = 0;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Tuple(Vec::new())
    }

    fn write(&self, _: &mut Writer, _: Precision) {}

    fn read(_: &mut Reader, _: Precision) -> Option<Self> {
        Some(())
    }
}

macro_rules! tuple {
    ($($($T:ident $index:tt)*;)*) => {$(
        impl<$($T: Replicate),*> Replicate for ($($T),*) {
            const FIELDS: usize = 0 $(+ $T::FIELDS)*;

            fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
                Schema::Tuple(vec![$($T::describe(lists, precision)),*])
            }

            #[inline(always)]
            fn write(&self, out: &mut Writer, precision: Precision) {
                $(self.$index.write(out, precision);)*
            }

            #[inline(always)]
            fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
                Some(($($T::read(input, precision)?),*))
            }
        }
    )*};
}

tuple!(A 0 B 1; A 0 B 1 C 2; A 0 B 1 C 2 D 3;);

impl<T: Replicate> Replicate for Option<T> {
    const FIELDS: usize = 1 + T::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Option(T::describe(lists, precision).into())
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        out.field(self.is_some().into(), 1);
        match self {
            Some(value) => value.write(out, precision),
            None => out.skip(T::FIELDS),
        }
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        match input.field(1)? {
            0 => input.skip(T::FIELDS).map(|()| None),
            _ => T::read(input, precision).map(Some),
        }
    }
}

impl<T: Replicate> Replicate for Vec<T> {
    const FIELDS: usize = 0;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        lists.list::<T>(|lists| T::describe(lists, precision))
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        out.list::<T>(self.len(), |out| {
            for item in self {
                out.cut();
                item.write(out, precision);
            }
        });
    }

    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        input.list::<T, _>(|input, len| {
            let mut items = Self::with_capacity(len);
            for _ in 0..len {
                items.push(T::read(input, precision)?);
            }
            Some(items)
        })
    }
}

impl Replicate for String {
    const FIELDS: usize = 0;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Text
    }

    fn write(&self, out: &mut Writer, _: Precision) {
        out.list::<u8>(self.len(), |out| out.tail.extend_from_slice(self.as_bytes()));
    }

    fn read(input: &mut Reader, _: Precision) -> Option<Self> {
        input.list::<u8, _>(|input, len| str::from_utf8(input.bytes(len)?).ok().map(Self::from))
    }
}
