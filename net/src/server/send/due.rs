//! Which slots need a row.
//!
//! A slot is due if its entity has changed since the baseline, unless a row with that change was sent so
//! lately that it may still be acknowledged. If nothing has changed, what the client holds is still true,
//! so the baseline moves up to this round and the next change can be a short delta.

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::Round;
use crate::server::delta::Summary;
use crate::server::simd::{CHUNK, QUARTERS, gather, load, ones};
use crate::server::state::{ComponentSet, Store};
use crate::server::view::Block;
use crate::wire::columns::Action;

/// What one client's slots are tested against.
#[derive(Clone, Copy)]
pub struct Criteria {
    pub round: u32,
    pub resend_before: u32,
    /// The least and the greatest baseline age that the client's main table serves.
    pub ages: [u32; 2],
    /// That table's bit in a [`Summary`].
    pub summary_bit: u32,
}

/// Sets of one block's slots.
#[derive(Clone, Copy)]
pub struct Due {
    /// Those that may need a row. The ones that are not shareable are yet to be tested, by [`client_row`].
    pub any: u64,
    /// Those of them that need the main table's row, in its commonest shape.
    pub common: u64,
}

/// Tests the slots in `among`, 16 at a time. `summaries` is by index.
#[inline(always)]
pub fn in_block<S: Simd>(
    simd: S,
    block: &mut Block,
    among: u64,
    summaries: &[Summary],
    Criteria { round, resend_before, ages: [least, greatest], summary_bit }: Criteria,
) -> Due {
    let (shareable, now) = (among & block.shareable(), u32x16::splat(simd, round));
    let (mut quiet, mut uncommon) = (0, 0);
    for at in QUARTERS {
        if (shareable >> at) as u16 == 0 {
            continue;
        }
        let summary = gather(simd, summaries, &block.index[at..]);
        let summary = u32x16::from_fn(simd, |lane| summary(lane).0);
        let changed = now - (summary >> Summary::AGE_SHIFT);
        let (baseline, sent) = (load(simd, &block.baseline, at), load(simd, &block.sent, at));
        let is_current = changed.simd_le(baseline);
        let is_in_flight = changed.simd_le(sent) & sent.simd_ge(resend_before);
        (is_current & mask32x16::from_bitmask(simd, shareable >> at))
            .select(now, baseline)
            .store_slice(&mut block.baseline[at..at + CHUNK]);
        quiet |= (is_current | is_in_flight).to_bitmask() << at;
        // An age below the least wraps round, so one comparison tests both ends.
        let past_least = u32x16::splat(simd, round.wrapping_sub(least)) - baseline;
        let is_uncommon = past_least.simd_gt(greatest - least) | (summary & summary_bit).simd_eq(0);
        uncommon |= is_uncommon.to_bitmask() << at;
    }
    let due = shareable & !quiet;
    Due { any: due | among & block.taken() & !shareable, common: due & !uncommon }
}

/// Those of the slots in `among` whose entity's send rate allows no update yet. The time counts from the
/// slot's last row, so one whose turn comes late is not passed over again.
pub fn held_back(round: &Round, block: &Block, among: u64) -> u64 {
    let (store, mut held) = (round.store, 0);
    // A little more, so that a rate that divides the server's own is not missed by rounding.
    let round_secs = round.interval.as_secs_f32() * 1.001;
    for lane in ones(among & block.paced & block.patient()) {
        let (index, rounds) = (block.index[lane], store.round.saturating_sub(block.sent[lane]));
        let is_early = rounds as f32 * round_secs * store.policies.get(index).send_rate < 1.0;
        let is_update = store.entities.restructured[index as usize] <= block.baseline[lane];
        held |= u64::from(is_early && is_update) << lane;
    }
    held
}

/// Tests one slot that no shared row serves. Returns what its row must do, and with which components.
#[inline]
pub fn client_row(
    store: &Store,
    (block, lane): (&mut Block, usize),
    resend_before: u32,
) -> Option<(Action, ComponentSet)> {
    let (index, has) = (block.index[lane] as usize, |set: u64| set >> lane & 1 == 1);
    let (is_confirmed, role) = (!has(block.unconfirmed), block.role(lane));
    let (baseline, sent) = (block.baseline[lane], block.sent[lane]);
    let (action, components, changed) = if has(block.visible) {
        let (all, restructured) =
            (store.components(index, role), store.entities.restructured[index]);
        if is_confirmed && restructured <= baseline {
            let (components, changed) = store.changed_since(index, all, baseline);
            (Action::Update, components, changed)
        } else if role.is_predictor || role.is_member {
            let action = if role.is_owner { Action::ArriveOwned } else { Action::Arrive };
            (action, all, store.changed_since(index, all, 0).1.max(restructured))
        } else {
            (Action::Arrive, all, store.entities.changed[index])
        }
    } else {
        (Action::Leave, 0, baseline)
    };
    if is_confirmed && changed <= baseline {
        block.baseline[lane] = store.round;
        return None;
    }
    let is_in_flight = changed <= sent && sent >= resend_before;
    (!is_in_flight).then_some((action, components))
}
