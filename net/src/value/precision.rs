//! The precision that a member asks for with `#[replicate(..)]`.

use super::encoding::{Encoding, Quantiser};

/// A type that is made of `f32`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised",
    note = "`range` and `angle` are for f32, Vec2, Vec3, and arrays, Options and Vecs of them"
)]
pub trait Quantize {}

/// How the floats of a member are sent.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    pub(super) quantiser: Quantiser,
    /// Whether nested members are exact too, whatever they ask for.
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

    /// The precision of a member that asks for `own`, inside a value that is sent with this one.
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
}
