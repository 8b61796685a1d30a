//! Which due slots wait while bytes are short: a priority accumulator with a threshold.
//!
//! Each time that the schedule comes to a due slot, the slot's [`weight`] is added to its priority. If that
//! reaches the client's threshold, the slot is sent and starts again from 0, and otherwise it waits. So
//! entities are updated in proportion to their weights, nothing starves, and nothing is sorted. The
//! threshold rises while the budget runs out, and falls back to 0 when there are bytes to spare.
//!
//! The highest weight already passes at every turn. To be sent more often than that, an entity must go ahead
//! of the round robin, as those in `ahead` do. What a client predicts, arrivals and departures never wait.

use fearless_simd::{mask8x64, prelude::*, u8x64};

use crate::server::simd::ones;
use crate::server::state::Policies;
use crate::server::view::{Block, LANES};

/// The weights of entities within the first distance band, within the second, and beyond it.
const NEAR: u8 = 16;
const MIDDLE: u8 = NEAR / 2;
const FAR: u8 = NEAR / 4;
/// How much the threshold rises in a round that runs out of bytes.
const RISE: u8 = 4;

/// The weight of each slot of a block: the rule for what matters most to a client. None may be 0 or above
/// [`NEAR`].
#[inline(always)]
fn weight<S: Simd>(simd: S, block: &Block, policies: &Policies) -> u8x64<S> {
    let [first, second] = block.beyond;
    let within_second = mask8x64::from_bitmask(simd, first | second)
        .select(u8x64::splat(simd, MIDDLE), u8x64::splat(simd, NEAR));
    let by_distance =
        mask8x64::from_bitmask(simd, first & second).select(u8x64::splat(simd, FAR), within_second);
    if block.paced == 0 {
        return by_distance;
    }
    let mut weights = [0; LANES];
    by_distance.store_slice(&mut weights);
    for lane in ones(block.paced) {
        weights[lane] = ((scaled_weight((block, lane), policies) + 0.5) as u8).clamp(1, NEAR);
    }
    u8x64::from_slice(simd, &weights)
}

/// The weight of a slot's distance band, times its entity's priority.
fn scaled_weight((block, lane): (&Block, usize), policies: &Policies) -> f32 {
    let bands = block.beyond.iter().filter(|&&beyond| beyond >> lane & 1 == 1).count();
    f32::from([NEAR, MIDDLE, FAR][bands]) * policies.get(block.index[lane]).priority
}

/// Whether a slot that was last sent so many `laps` of the round robin ago should go ahead of it. A near
/// entity is sent once in a lap, so one with three times its weight is owed a turn after a third of one.
pub fn is_owed_a_turn(slot: (&Block, usize), policies: &Policies, laps: f32) -> bool {
    let turns_per_lap = scaled_weight(slot, policies) / f32::from(NEAR);
    turns_per_lap > 1.0 && laps * turns_per_lap >= 1.0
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

    /// The most turns that a slot with no priority of its own waits.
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
    pub fn must_wait(self, simd: impl Simd, block: &Block, policies: &Policies) -> u64 {
        let priority = u8x64::from_slice(simd, &block.priority) + weight(simd, block, policies);
        priority.simd_lt(self.0).to_bitmask()
    }
}

/// Ends a turn: raises the priority of the slots that `waited`, and resets that of those that were `sent`.
#[inline(always)]
pub fn accumulate<S: Simd>(
    simd: S,
    block: &mut Block,
    policies: &Policies,
    waited: u64,
    sent: u64,
) {
    let priority = u8x64::from_slice(simd, &block.priority);
    let priority = mask8x64::from_bitmask(simd, waited)
        .select(priority + weight(simd, block, policies), priority);
    mask8x64::from_bitmask(simd, sent)
        .select(u8x64::splat(simd, 0), priority)
        .store_slice(&mut block.priority);
}
