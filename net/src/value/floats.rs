//! `Replicate` for `f32` and `f64`.

use super::encoding::{Encoding, Quantiser};
use super::{Fault, OpenLists, Origin, Precision, Quantize, Reader, Replicate, Schema, Writer};

/// Rounding can leave a client's value outside its range, by up to this share of the larger end.
const SLACK: f32 = 1e-6;
/// The largest size of an input's axis. Normalising a vector can leave a part just over 1.
const MAX_AXIS: f32 = 1.0001;

impl Quantize for f32 {}

impl Replicate for f32 {
    const FIELDS: usize = 1;

    fn describe(_: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Float(precision.quantiser.encoding)
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, Precision { quantiser, .. }: Precision) {
        if out.escape.is_some() {
            return write_escaped(*self, out, &quantiser);
        }
        let (code, fits) = quantiser.encode(*self);
        out.fits &= fits;
        out.has_valid_axes &=
            !matches!(quantiser.encoding, Encoding::Exact) || self.abs() <= MAX_AXIS;
        out.field(code, quantiser.encoding.bits());
    }

    #[inline(always)]
    fn read(input: &mut Reader, Precision { quantiser, .. }: Precision) -> Option<Self> {
        if input.escape.is_some() {
            return read_escaped(input, quantiser.encoding);
        }
        let value = quantiser.decode(input.field(quantiser.encoding.bits())?);
        (!matches!(quantiser.encoding, Encoding::Exact) || value.is_finite()).then_some(value)
    }
}

/// A float that is in range is still quantised here, so that its value does not depend on whether
/// another float made the value escape.
#[cold]
fn write_escaped(value: f32, out: &mut Writer, quantiser: &Quantiser) {
    let [min, max] = quantiser.encoding.bounds();
    let (within, slack) = (value.clamp(min, max), SLACK * max.max(-min));
    let arrival = match quantiser.encode(value) {
        (code, true) => Ok(quantiser.decode(code)),
        _ if !value.is_finite() => Err(Fault::NotFinite(value.into())),
        _ if out.escape == Some(Origin::Server) => Ok(value),
        _ if (value - within).abs() <= slack => Ok(within),
        _ => Err(Fault::OutOfRange { value, min, max }),
    };
    match arrival {
        Ok(arrival) => out.field(arrival.to_bits(), 32),
        Err(fault) => out.refuse(fault),
    }
}

#[cold]
fn read_escaped(input: &mut Reader, encoding: Encoding) -> Option<f32> {
    let is_from_client = input.escape == Some(Origin::Client);
    let [min, max] = if is_from_client { encoding } else { Encoding::Exact }.bounds();
    Some(f32::from_bits(input.field(32)?)).filter(|value| (min..=max).contains(value))
}

impl Replicate for f64 {
    const FIELDS: usize = 2;

    fn describe(_: &mut OpenLists, _: Precision) -> Schema {
        Schema::Scalar("f64".into(), 64)
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, precision: Precision) {
        if !self.is_finite() {
            out.refuse(Fault::NotFinite(*self));
        }
        out.has_valid_axes &= self.abs() <= MAX_AXIS.into();
        self.to_bits().write(out, precision);
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        u64::read(input, precision).map(Self::from_bits).filter(|value| value.is_finite())
    }
}
