//! Floats as steps of a range.

use super::{Layout, Reader, Replicate, Writer};

/// A type that is made of `f32`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised",
    note = "`range` and `angle` are for f32, Vec2, Vec3, and arrays, Options and Vecs of them"
)]
pub trait Quantize {}

/// How the floats of a field are sent.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    min: f64,
    step: f64,
    /// 0 for exact.
    bits: u32,
    wraps: bool,
    /// Whether the fields inside are exact too, whatever they ask for.
    pub(super) lossless: bool,
}

impl Precision {
    /// Bit for bit.
    pub const EXACT: Self = Self { min: 0.0, step: 0.0, bits: 0, wraps: false, lossless: false };
    pub(crate) const LOSSLESS: Self = Self { lossless: true, ..Self::EXACT };

    /// The precision of a field that asks for `own`, inside a value that is sent with this one.
    #[inline(always)]
    pub const fn field(self, own: Self) -> Self {
        if self.lossless { self } else { own }
    }

    /// `2^bits` steps from `min` up to `max`.
    pub const fn range<T: Quantize>(min: f64, max: f64, bits: u32) -> Self {
        assert!(1 <= bits && bits <= 32, "`bits` is from 1 to 32");
        assert!(-1e38 < min && min < max && max < 1e38, "a range is finite and not empty");
        Self { min, step: (max - min) / (1_u64 << bits) as f64, bits, ..Self::EXACT }
    }

    /// `2^bits` steps of a turn.
    pub const fn angle<T: Quantize>(bits: u32) -> Self {
        Self { wraps: true, ..Self::range::<T>(0.0, std::f64::consts::TAU, bits) }
    }
}

impl Quantize for f32 {}

impl Replicate for f32 {
    const LANES: usize = 1;

    fn describe(layout: &mut Layout, Precision { min, step, bits, wraps, .. }: Precision) {
        [min.to_bits(), step.to_bits(), wraps.into()].into_iter().for_each(|part| layout.mix(part));
        layout.lane("f32", if bits == 0 { 32 } else { bits });
    }

    #[inline(always)]
    fn write(&self, out: &mut Writer, Precision { min, step, bits, wraps, .. }: Precision) {
        if bits == 0 {
            return out.lane(if self.is_finite() { self.to_bits() } else { 0 }, 32);
        }
        let value = if self.is_nan() { 0.0 } else { f64::from(*self) };
        let (steps, top) = ((value - min) * step.recip(), u32::MAX >> (32 - bits));
        let nearest = match wraps {
            true => (steps + 0.5_f64.copysign(steps)) as i64 as u32 & top,
            false => {
                let within = if steps > 0.0 { steps } else { 0.0 };
                let within = if within < top.into() { within } else { top.into() };
                // SAFETY: it is from 0.5 to half more than a `u32`, even if `steps` is NaN.
                unsafe { (within + 0.5).to_int_unchecked::<i64>() as u32 }
            }
        };
        out.lane(nearest, bits);
    }

    #[inline(always)]
    fn read(input: &mut Reader, Precision { min, step, bits, .. }: Precision) -> Option<Self> {
        if bits == 0 {
            return Some(Self::from_bits(input.lane(32)?)).filter(|value| value.is_finite());
        }
        Some((min + f64::from(input.lane(bits)?) * step) as Self)
    }
}
