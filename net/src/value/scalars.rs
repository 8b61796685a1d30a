//! `Replicate` for integers and other single values.

use std::time::Duration;

use hecaton::Tick;
use hecaton::hecs::Entity;

use super::{OpenLists, Precision, Reader, Replicate, Schema, Writer};
use crate::ids::NetId;

/// A type that is one field.
macro_rules! narrow {
    ($($T:ty, $bits:literal, $write:expr, $read:expr;)*) => {$(
        impl Replicate for $T {
            const FIELDS: usize = 1;

            fn describe(_: &mut OpenLists, _: Precision) -> Schema {
                Schema::Scalar(stringify!($T).into(), $bits)
            }

            #[inline(always)]
            fn write(&self, out: &mut Writer, _: Precision) {
                out.field($write(*self), $bits);
            }

            #[inline(always)]
            fn read(input: &mut Reader, _: Precision) -> Option<Self> {
                input.field($bits).and_then($read)
            }
        }
    )*};
}

narrow! {
    bool, 1, u32::from, |field| Some(field != 0);
    char, 21, u32::from, char::from_u32;
    u8, 8, u32::from, |field| Some(field as u8);
    u16, 16, u32::from, |field| Some(field as u16);
    u32, 32, u32::from, Some;
    i8, 8, |value| u32::from(value as u8), |field| Some(field as i8);
    i16, 16, |value| u32::from(value as u16), |field| Some(field as i16);
    i32, 32, |value| value as u32, |field| Some(field as i32);
}

/// A type that is two fields.
macro_rules! wide {
    ($($T:ty, $write:expr, $read:expr;)*) => {$(
        impl Replicate for $T {
            const FIELDS: usize = 2;

            fn describe(_: &mut OpenLists, _: Precision) -> Schema {
                Schema::Scalar(stringify!($T).into(), 64)
            }

            #[inline(always)]
            fn write(&self, out: &mut Writer, _: Precision) {
                let bits: u64 = $write(*self);
                out.field(bits as u32, 32);
                out.field((bits >> 32) as u32, 32);
            }

            #[inline(always)]
            fn read(input: &mut Reader, _: Precision) -> Option<Self> {
                $read(u64::from(input.field(32)?) | u64::from(input.field(32)?) << 32)
            }
        }
    )*};
}

wide! {
    u64, u64::from, Some;
    i64, |value| value as u64, |bits| Some(bits as i64);
    Tick, |tick: Tick| tick.0, |bits| Some(Tick(bits));
    usize, |value| value as u64, |bits| usize::try_from(bits).ok();
}

/// Nanoseconds in 64 bits. A time of over 584 years is escaped.
impl Replicate for Duration {
    const FIELDS: usize = 2;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Duration
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        if out.is_escaped {
            return (self.as_secs(), self.subsec_nanos()).write(out, precision);
        }
        let nanos = u64::try_from(self.as_nanos());
        out.fits &= nanos.is_ok();
        nanos.unwrap_or(u64::MAX).write(out, precision);
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        if input.is_escaped {
            let (seconds, nanos) = <(u64, u32)>::read(input, precision)?;
            return Self::from_secs(seconds).checked_add(Self::from_nanos(nanos.into()));
        }
        u64::read(input, precision).map(Self::from_nanos)
    }
}

impl Replicate for Entity {
    const FIELDS: usize = 2;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Scalar("Entity".into(), 64)
    }

    #[inline]
    fn write(&self, out: &mut Writer, precision: Precision) {
        out.map.net_id(*self).map_or(0, NetId::to_bits).write(out, precision);
    }

    #[inline]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let id = NetId::from_bits(u64::read(input, precision)?);
        Some(id.and_then(|id| input.map.entity(id)).unwrap_or(Self::DANGLING))
    }
}
