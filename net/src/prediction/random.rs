//! Random numbers that a server and a client draw alike.

use std::ops::Range;

use crate::Replicate;

/// A generator of random numbers for [shared](crate::NetApp::shared) systems. Make it a
/// [predicted](crate::ComponentOptions::predicted) component of the entity that draws from it. Its owner
/// then draws what the server does, and a rollback takes its draws back.
///
/// A client that has it knows every number to come. Draw secrets, such as loot, in a server system.
///
/// ```
/// # use hecaton_net::Random;
/// let mut dice = Random::with_seed(7);
/// let (spread, damage) = (dice.f32() - 0.5, dice.u32(10..20));
/// assert!(spread.abs() <= 0.5 && damage >= 10);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Replicate)]
pub struct Random(u64);

impl Random {
    /// The same seed gives the same numbers, on every platform and in every release.
    pub fn with_seed(seed: u64) -> Self {
        Self(seed)
    }

    /// 64 random bits, by SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
        mix(mix(mix(self.0, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
    }

    /// From 0 up to, but without, 1.
    pub fn f32(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    /// A number in `range`, or its start if it is empty.
    pub fn u32(&mut self, range: Range<u32>) -> u32 {
        range.start + ((u128::from(self.bits()) * range.len() as u128) >> 64) as u32
    }
}
