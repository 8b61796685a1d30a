//! The precision that a field asks for, and `Replicate` for the floats that it applies to.

use super::encoding::{Encoding, Quantiser};
use super::{Fault, OpenLists, Reader, Replicate, Schema, Writer};

/// Rounding can leave a client's value beyond its range by this share of the larger end.
const SLACK: f32 = 1e-6;

/// A type that is made of `f32`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised",
    note = "`range` and `angle` are for f32, Vec2, Vec3, and arrays, Options and Vecs of them"
)]
pub trait Quantize {}

/// How the floats of a field are sent.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    quantiser: Quantiser,
    /// Whether the fields inside are exact too, whatever they ask for.
    pub(super) lossless: bool,
}

impl Precision {
    /// Bit for bit.
    pub const EXACT: Self = Self::new(Encoding::Exact);
    pub(crate) const LOSSLESS: Self = Self { lossless: true, ..Self::EXACT };

    pub(crate) const fn new(encoding: Encoding) -> Self {
        assert!(
            encoding.is_valid(),
            "`bits` is from 1 to 32, and a `range` is finite and has two different f32s for its ends"
        );
        Self { quantiser: Quantiser::new(encoding), lossless: false }
    }

    /// The precision of a field that asks for `own`, inside a value that is sent with this one.
    #[inline(always)]
    pub const fn member(self, own: Self) -> Self {
        if self.lossless { self } else { own }
    }

    /// For `min..max`, or `min..=max` if it is `inclusive`.
    pub const fn range<T: Quantize>(min: f64, max: f64, inclusive: bool, bits: u32) -> Self {
        Self::new(Encoding::Range { min, max, inclusive, bits })
    }

    /// `2^bits` steps of a turn.
    pub const fn angle<T: Quantize>(bits: u32) -> Self {
        Self::new(Encoding::Angle { bits })
    }

    pub(super) fn encoding(self) -> Encoding {
        self.quantiser.encoding
    }
}

impl Quantize for f32 {}

impl Replicate for f32 {
    const FIELDS: usize = 1;

    fn describe(_: &mut OpenLists, precision: Precision) -> Schema {
        Schema::Float(precision.encoding())
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, Precision { quantiser, .. }: Precision) {
        if out.is_escaped {
            return write_escaped(*self, out, &quantiser);
        }
        let (code, fits) = quantiser.encode(*self);
        out.fits &= fits;
        out.field(code, quantiser.encoding.bits());
    }

    #[inline(always)]
    fn read(input: &mut Reader, Precision { quantiser, .. }: Precision) -> Option<Self> {
        if input.is_escaped {
            return read_escaped(input, quantiser.encoding);
        }
        let value = quantiser.decode(input.field(quantiser.encoding.bits())?);
        (!matches!(quantiser.encoding, Encoding::Exact) || value.is_finite()).then_some(value)
    }
}

/// A float that fits is still rounded, so that it arrives the same whatever is beside it.
#[cold]
fn write_escaped(value: f32, out: &mut Writer, quantiser: &Quantiser) {
    let [min, max] = quantiser.encoding.bounds();
    let (within, slack) = (value.clamp(min, max), SLACK * max.max(-min));
    let arrival = match quantiser.encode(value) {
        (code, true) => Ok(quantiser.decode(code)),
        _ if !value.is_finite() => Err(Fault::NotFinite(value.into())),
        _ if !out.is_from_client => Ok(value),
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
    let [min, max] = if input.is_from_client { encoding } else { Encoding::Exact }.bounds();
    Some(f32::from_bits(input.field(32)?)).filter(|value| (min..=max).contains(value))
}
