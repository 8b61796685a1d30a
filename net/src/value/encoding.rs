//! A float as an integer of few bits, and back.

use serde::{Deserialize, Serialize};

/// `f32`'s own 2π, so that its whole, half and quarter turns land exactly on steps.
const TURN: f64 = std::f32::consts::TAU as f64;
/// Beyond this an `f32` is too coarse to give a direction.
const MAX_ANGLE: f32 = 1e9;

/// How a float is quantised. Recordings store this, so a variant never changes its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// Its own 32 bits.
    Exact,
    /// A member's `range`, as it was written.
    Range { min: f64, max: f64, inclusive: bool, bits: u32 },
    /// `2^bits` steps of a turn.
    Angle { bits: u32 },
    /// `2^bits` equal steps up from `min`.
    Linear { min: f64, step: f64, bits: u32 },
    /// A sign and a size: below 2 a float with a mantissa of 10 bits, and then steps of 1/1024 up
    /// to 386.
    Scale,
}

impl Encoding {
    /// The bit width of its field.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Exact => 32,
            // Two ends and a zero are three values.
            Self::Range { min, max, bits: 1, .. } if (min as f32) < 0.0 && 0.0 < max as f32 => 2,
            Self::Range { bits, .. } | Self::Angle { bits } | Self::Linear { bits, .. } => bits,
            Self::Scale => scale::BITS,
        }
    }

    pub const fn is_valid(self) -> bool {
        let has_steps = match self {
            Self::Range { min, max, .. } => -1e38 < min && (min as f32) < max as f32 && max < 1e38,
            _ => true,
        };
        has_steps && 1 <= self.bits() && self.bits() <= 32
    }

    /// The least and the greatest value that a client may send.
    pub fn bounds(self) -> [f32; 2] {
        match self {
            Self::Range { min, max, .. } => [min as f32, max as f32],
            Self::Angle { .. } => [0.0, TURN as f32],
            _ => [f32::MIN, f32::MAX],
        }
    }
}

/// An encoding with its arithmetic worked out. It is a constant where it is used, so only one arm of
/// each match is left.
#[derive(Clone, Copy, Debug)]
pub struct Quantiser {
    pub encoding: Encoding,
    steps: Steps,
}

impl Quantiser {
    /// `encoding` is valid.
    pub const fn new(encoding: Encoding) -> Self {
        let count = (1_u64 << encoding.bits()) as f64;
        let steps = match encoding {
            Encoding::Range { min, max, inclusive, .. } => {
                Steps::spanning(min as f32 as f64, max as f32 as f64, inclusive, count)
            }
            Encoding::Angle { .. } => Steps::equal(0.0, TURN / count, count),
            Encoding::Linear { min, step, .. } => Steps::equal(min, step, count),
            Encoding::Exact | Encoding::Scale => Steps::equal(0.0, 0.0, count),
        };
        Self { encoding, steps }
    }

    /// The nearest code, and whether it stands for `value`. It does not if that is out of range or
    /// not finite.
    #[inline(always)]
    pub fn encode(&self, value: f32) -> (u32, bool) {
        let (steps, position) = (&self.steps, self.steps.position(value));
        match self.encoding {
            Encoding::Exact => (value.to_bits(), value.is_finite()),
            Encoding::Range { min, max, .. } => {
                let (min, max, before_last) = (min as f32, max as f32, steps.last - 1);
                let is_last = f64::from(value) >= steps.value(before_last).midpoint(max.into());
                let code = nearest(position, before_last).0 + u32::from(is_last);
                (code, (min <= value) & (value <= max))
            }
            Encoding::Angle { .. } => {
                let rounded = (position + 0.5_f64.copysign(position)) as i64;
                (rounded as u32 & steps.last, value.abs() <= MAX_ANGLE)
            }
            Encoding::Linear { .. } => nearest(position, steps.last),
            Encoding::Scale => scale::encode(value),
        }
    }

    /// What a code stands for. Only an exact one can be NaN or infinite.
    #[inline(always)]
    pub fn decode(&self, code: u32) -> f32 {
        match self.encoding {
            Encoding::Exact => f32::from_bits(code),
            Encoding::Range { max, .. } => {
                let value = self.steps.value(code) as f32;
                if code < self.steps.last { value } else { max as f32 }
            }
            Encoding::Angle { .. } | Encoding::Linear { .. } => self.steps.value(code) as f32,
            Encoding::Scale => scale::decode(code),
        }
    }
}

/// The nearest whole number from 0 to `last`, and whether `position` is within those.
#[inline(always)]
fn nearest(position: f64, last: u32) -> (u32, bool) {
    let within = if position > 0.0 { position } else { 0.0 };
    let within = if within < last.into() { within } else { last.into() };
    // SAFETY: it is from 0.5 to half more than a `u32`, even if `position` is NaN.
    (unsafe { (within + 0.5).to_int_unchecked::<i64>() } as u32, within == position)
}

/// Codes that count steps from an origin, with one size of step on each side of it.
#[derive(Clone, Copy, Debug)]
struct Steps {
    origin: f64,
    origin_code: f64,
    below: f64,
    above: f64,
    last: u32,
}

impl Steps {
    const fn equal(origin: f64, step: f64, count: f64) -> Self {
        Self { origin, origin_code: 0.0, below: step, above: step, last: (count - 1.0) as u32 }
    }

    /// At most `count` codes, of which the first is `min`, the last is `max`, and one is 0 if that
    /// lies between them.
    ///
    /// Equal steps cannot meet all three: `-10..=100` in 255 steps has 0 at 23.18. So 0 takes the
    /// nearest code, 23, and each side divides its own length. A half-open range is divided into
    /// `count` steps, which keeps the whole numbers of `0..1024` exact. Its last code is then a step
    /// short of `max`, and stands for `max` all the same.
    const fn spanning(min: f64, max: f64, inclusive: bool, count: f64) -> Self {
        // A symmetric range gives up a code, so that opposite values round alike.
        let count = if inclusive && min == -max { count - 1.0 } else { count };
        let steps = if inclusive { count - 1.0 } else { count };
        if min >= 0.0 || max <= 0.0 {
            return Self::equal(min, (max - min) / steps, count);
        }
        let origin_code = (-min / (max - min) * steps).round().clamp(1.0, count - 2.0);
        let (below, above) = (-min / origin_code, max / (steps - origin_code));
        Self { origin_code, below, ..Self::equal(0.0, above, count) }
    }

    /// The code of `value`, before it is rounded.
    #[inline(always)]
    fn position(&self, value: f32) -> f64 {
        let way = f64::from(value) - self.origin;
        let steps = way * if way < 0.0 { self.below.recip() } else { self.above.recip() };
        // The compiler may not drop the addition of a zero.
        if self.origin_code == 0.0 { steps } else { steps + self.origin_code }
    }

    #[inline(always)]
    fn value(&self, code: u32) -> f64 {
        let steps = f64::from(code) - self.origin_code;
        self.origin + steps * if steps < 0.0 { self.below } else { self.above }
    }
}

/// A small scale needs a relative precision, and a large one an absolute precision. From 1 to 2 a
/// mantissa of 10 bits has steps of 1/1024, so the two kinds of code join there with no gap.
mod scale {
    pub const BITS: u32 = 20;
    const SIGN: u32 = 1 << (BITS - 1);
    /// The bits of an `f32`'s mantissa that are left out.
    const DROPPED: u32 = 13;
    const TWO: u32 = 2_f32.to_bits() >> DROPPED;
    /// The code that 0 would have in steps of 1/1024.
    const ZERO: u32 = TWO - 2 * 1024;
    /// An `f32` has steps of 1/1024 from here, so adding this rounds to them.
    const ROUNDER: f32 = 8192.0;

    #[inline(always)]
    pub fn encode(value: f32) -> (u32, bool) {
        let size = value.abs();
        let small = (size.to_bits() + (1 << (DROPPED - 1))) >> DROPPED;
        let large = (size + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits() - ZERO);
        let code = if size < 2.0 { small } else { large };
        (code.min(SIGN - 1) | (value.to_bits() >> (32 - BITS)) & SIGN, code < SIGN)
    }

    #[inline(always)]
    pub fn decode(code: u32) -> f32 {
        let size = code & (SIGN - 1);
        let large = (size as i32 - ZERO as i32) as f32 / 1024.0;
        let size = if size < TWO { size << DROPPED } else { large.to_bits() };
        f32::from_bits(size | (code & SIGN) << (32 - BITS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every form and bit count of ranges with round, awkward and lopsided ends.
    fn for_each_range(mut check: impl FnMut(&Quantiser, [f32; 2], u32)) {
        let ends =
            [0.0, 1e-30, 0.001, 0.1, 0.7, 1.0, 3.0, 10.0, 100.0, 1024.0, 1e9, 1e9 + 64.0, 9e37];
        let ends = ends.map(|end| [end, -end]);
        for &min in ends.as_flattened() {
            for &max in ends.as_flattened().iter().filter(|&&max| min < max) {
                for (bits, inclusive) in (1..=32).flat_map(|bits| [(bits, false), (bits, true)]) {
                    let encoding = Encoding::Range { min, max, inclusive, bits };
                    assert!(encoding.is_valid());
                    check(&Quantiser::new(encoding), encoding.bounds(), encoding.bits());
                }
            }
        }
    }

    fn arrival(quantiser: &Quantiser, value: f32) -> Option<f32> {
        let (code, fits) = quantiser.encode(value);
        assert_eq!(u64::from(code) >> quantiser.encoding.bits(), 0);
        fits.then(|| quantiser.decode(code))
    }

    #[test]
    fn a_range_has_a_code_for_each_end_and_for_zero_and_none_for_what_is_beyond() {
        for_each_range(|quantiser, [min, max], _| {
            for value in [min, max, 0_f32.clamp(min, max)] {
                assert_eq!(arrival(quantiser, value), Some(value), "{quantiser:?}");
            }
            for value in [min.next_down(), max.next_up(), f32::NAN, f32::INFINITY, f32::MIN] {
                assert_eq!(arrival(quantiser, value), None, "{quantiser:?}");
            }
        });
    }

    #[test]
    fn a_value_in_a_range_takes_the_nearest_code_and_no_code_is_beyond_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for_each_range(|quantiser, [min, max], bits| {
            let (top, length) = (u32::MAX >> (32 - bits), f64::from(max) - f64::from(min));
            for _ in 0..8 {
                let value = ((f64::from(min) + length * random.f64()) as f32).clamp(min, max);
                let error = |code| (f64::from(quantiser.decode(code)) - f64::from(value)).abs();
                let (code, rounding) = (quantiser.encode(value).0, f64::from(value.abs()) * 3e-7);
                let others = [code.saturating_sub(1), code.saturating_add(1).min(top), top];
                for other in others.into_iter().chain([random.u32(..=top)]) {
                    assert!(error(code) <= error(other) + rounding, "{value} in {quantiser:?}");
                    assert!((min..=max).contains(&quantiser.decode(other)), "{quantiser:?}");
                }
                assert!(error(code) <= 1.25 * length / f64::from(top) + rounding, "{quantiser:?}");
            }
        });
    }

    #[test]
    fn opposite_values_round_alike_in_a_symmetric_inclusive_range() {
        let axis =
            Quantiser::new(Encoding::Range { min: -1.0, max: 1.0, inclusive: true, bits: 8 });
        for value in [0.01, 0.3, 0.707, 0.99] {
            assert_eq!(arrival(&axis, -value), arrival(&axis, value).map(|it| -it));
        }
    }

    #[test]
    fn every_code_of_a_scale_is_finite_and_is_the_code_of_its_value() {
        for code in 0..1 << scale::BITS {
            assert_eq!(scale::encode(scale::decode(code)), (code, true));
        }
    }
}
