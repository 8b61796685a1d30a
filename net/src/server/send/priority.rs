//! Which due slots wait while bytes are short: a priority accumulator with a threshold.
//!
//! Each time that the schedule comes to a due slot, the slot's [`weight`] is added to its priority. If that
//! reaches the client's threshold, the slot is sent and starts again from 0, and otherwise it waits. So
//! entities are updated in proportion to their weights, nothing starves, and nothing is sorted. The
//! threshold rises while the budget runs out, and falls back to 0 when there are bytes to spare.
//!
//! The highest weight already passes at every turn. To be sent more often than that, an entity must go ahead
//! of the round robin, as a client's own do in `schedule`. Those, arrivals and departures never wait.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use crate::server::view::Block;

/// The weights of entities within the first distance band, within the second, and beyond it.
const NEAR: u8 = 16;
const MIDDLE: u8 = NEAR / 2;
const FAR: u8 = NEAR / 4;
/// How much the threshold rises in a round that runs out of bytes.
const RISE: u8 = 4;

/// The weight of each slot of a block: the rule for what matters most to a client. None may be below
/// [`FAR`] or above [`NEAR`].
#[inline(always)]
fn weight<S: Simd>(simd: S, block: &Block) -> u8x64<S> {
    let [first, second] = block.beyond;
    let within_second = mask8x64::from_bitmask(simd, first | second)
        .select(u8x64::splat(simd, MIDDLE), u8x64::splat(simd, NEAR));
    mask8x64::from_bitmask(simd, first & second).select(u8x64::splat(simd, FAR), within_second)
}

/// The priority that a slot needs to be sent.
#[derive(Clone, Copy, Default)]
pub struct Threshold(u8);

impl Threshold {
    /// The nearest entities still reach it at once.
    pub const HIGHEST: Self = Self(NEAR);

    /// Whether anything has to wait.
    pub fn is_raised(self) -> bool {
        self.0 > 0
    }

    /// The most turns that a slot waits.
    pub fn longest_wait(self) -> u32 {
        (self.0.saturating_sub(1) / FAR).into()
    }

    /// After a round that ran out of bytes.
    pub fn raise(&mut self) {
        self.0 = Self::HIGHEST.0.min(self.0 + RISE);
    }

    /// After a round with bytes to spare.
    pub fn lower(&mut self) {
        self.0 = self.0.saturating_sub(1);
    }

    /// The slots that do not reach it in this turn.
    #[inline(always)]
    pub fn must_wait(self, simd: impl Simd, block: &Block) -> u64 {
        let priority = u8x64::from_slice(simd, &block.priority) + weight(simd, block);
        priority.simd_lt(self.0).to_bitmask()
    }
}

/// Ends a turn: raises the priority of the slots that `waited`, and resets that of those that were `sent`.
#[inline(always)]
pub fn accumulate<S: Simd>(simd: S, block: &mut Block, waited: u64, sent: u64) {
    let priority = u8x64::from_slice(simd, &block.priority);
    let priority =
        mask8x64::from_bitmask(simd, waited).select(priority + weight(simd, block), priority);
    mask8x64::from_bitmask(simd, sent)
        .select(u8x64::splat(simd, 0), priority)
        .store_slice(&mut block.priority);
}
