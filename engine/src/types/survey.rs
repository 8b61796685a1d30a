//! Looks through any value that serde can write, for its fields' names and for a NaN.

use std::collections::BTreeSet;
use std::fmt::Error;

use serde::{Serialize, ser};

#[derive(Default)]
pub(super) struct Survey {
    /// Of every struct in it, at any depth.
    pub fields: BTreeSet<&'static str>,
    pub has_nan: bool,
}

impl Survey {
    /// A value that refuses to be written is surveyed up to that point.
    pub fn of(value: &impl Serialize) -> Self {
        let mut survey = Self::default();
        let _ = value.serialize(&mut survey);
        survey
    }
}

/// Methods whose arguments hold nothing of interest.
macro_rules! pass {
    ($($method:ident($($Argument:ty),*))*) => {$(
        fn $method(self, $(_: $Argument),*) -> Result<(), Error> {
            Ok(())
        }
    )*};
}

/// Methods that begin a compound value.
macro_rules! open {
    ($($Compound:ident: $method:ident($($Argument:ty),*))*) => {$(
        type $Compound = Self;

        fn $method(self, $(_: $Argument),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

/// Methods whose last argument is a value to look into.
macro_rules! enter {
    ($Receiver:ty; $($method:ident($($Argument:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(
            self: $Receiver,
            $(_: $Argument,)*
            value: &T,
        ) -> Result<(), Error> {
            let survey: &mut Survey = self;
            value.serialize(survey)
        }
    )*};
}

impl ser::Serializer for &mut Survey {
    type Ok = ();
    type Error = Error;

    pass! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128) serialize_none() serialize_unit()
        serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }
    enter! { Self;
        serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str)
    }
    open! {
        SerializeSeq: serialize_seq(Option<usize>)
        SerializeMap: serialize_map(Option<usize>)
        SerializeTuple: serialize_tuple(usize)
        SerializeStruct: serialize_struct(&str, usize)
        SerializeTupleStruct: serialize_tuple_struct(&str, usize)
        SerializeTupleVariant: serialize_tuple_variant(&str, u32, &str, usize)
        SerializeStructVariant: serialize_struct_variant(&str, u32, &str, usize)
    }

    fn serialize_f32(self, number: f32) -> Result<(), Error> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<(), Error> {
        self.has_nan |= number.is_nan();
        Ok(())
    }
}

macro_rules! lists {
    ($($Trait:ident: $($method:ident)*;)*) => {$(
        impl ser::$Trait for &mut Survey {
            type Ok = ();
            type Error = Error;

            enter!(&mut Self; $($method())*);
            pass!(end());
        }
    )*};
}

lists! {
    SerializeSeq: serialize_element;
    SerializeMap: serialize_key serialize_value;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
}

macro_rules! structs {
    ($($Trait:ident)*) => {$(
        impl ser::$Trait for &mut Survey {
            type Ok = ();
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), Error> {
                self.fields.insert(name);
                value.serialize(&mut **self)
            }

            fn skip_field(&mut self, name: &'static str) -> Result<(), Error> {
                self.fields.insert(name);
                Ok(())
            }

            pass!(end());
        }
    )*};
}

structs!(SerializeStruct SerializeStructVariant);
