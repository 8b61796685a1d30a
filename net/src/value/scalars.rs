//! `Replicate` for integers and other single values.

use std::time::Duration;

use hecaton::Tick;
use hecaton::hecs::Entity;

use super::{OpenLists, Precision, Reader, Replicate, Schema, Writer};
use crate::ids::NetId;

/// A type that is sent as its own bits: one field, or two if there are 64.
macro_rules! scalar {
    ($($T:ty, $bits:literal, $write:expr, $read:expr;)*) => {$(
        impl Replicate for $T {
            const FIELDS: usize = usize::div_ceil($bits, 32);

            fn describe(_: &mut OpenLists, _: Precision) -> Schema {
                Schema::Scalar(stringify!($T).into(), $bits)
            }

            #[inline(always)]
            fn write(&self, out: &mut Writer, _: Precision) {
                let bits = u64::from($write(*self));
                out.field(bits as u32, u32::min($bits, 32));
                if $bits > 32 {
                    out.field((bits >> 32) as u32, 32);
                }
            }

            #[inline(always)]
            fn read(input: &mut Reader, _: Precision) -> Option<Self> {
                let low = input.field(u32::min($bits, 32))?;
                let high = if $bits > 32 { input.field(32)? } else { 0 };
                $read(u64::from(low) | u64::from(high) << 32)
            }
        }
    )*};
}

scalar! {
    bool, 1, u8::from, |bits| Some(bits != 0);
    char, 21, u32::from, |bits| char::from_u32(bits as u32);
    u8, 8, u8::from, |bits| Some(bits as u8);
    u16, 16, u16::from, |bits| Some(bits as u16);
    u32, 32, u32::from, |bits| Some(bits as u32);
    u64, 64, u64::from, Some;
    i8, 8, i8::cast_unsigned, |bits| Some(bits as i8);
    i16, 16, i16::cast_unsigned, |bits| Some(bits as i16);
    i32, 32, i32::cast_unsigned, |bits| Some(bits as i32);
    i64, 64, i64::cast_unsigned, |bits| Some(bits as i64);
    usize, 64, |value| value as u64, |bits| usize::try_from(bits).ok();
    Tick, 64, |tick: Tick| tick.0, |bits| Some(Tick(bits));
}

/// Nanoseconds in 64 bits. A time of over 584 years is escaped.
impl Replicate for Duration {
    const FIELDS: usize = 2;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Duration
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        if out.escape.is_some() {
            return (self.as_secs(), self.subsec_nanos()).write(out, precision);
        }
        let nanos = u64::try_from(self.as_nanos());
        out.fits &= nanos.is_ok();
        nanos.unwrap_or(u64::MAX).write(out, precision);
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        if input.escape.is_some() {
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
        Some(id.and_then(|id| input.map.entity(id)).unwrap_or_else(|| input.absent_entity()))
    }
}
