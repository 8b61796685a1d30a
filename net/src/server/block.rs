//! A client's slots, 64 at a time, laid out so that one instruction judges many.
//!
//! A set of a block's slots is a `u64`, with a bit for each *lane*. Times are rounds.

use fearless_simd::{mask8x64, mask32x16, prelude::*, u8x64, u32x16};

use super::config::MAX_HISTORY_ROUNDS;

pub const LANES: usize = 64;
/// A slot's `sent` while its row is on the reliable channel, which needs no resending.
pub const STREAMING: u32 = u32::MAX;
/// The credit that a near entity gains each time that it has to wait.
pub const FULL_WEIGHT: u8 = 16;
/// Comparing slots with this many indices is quicker than looking their entities up.
pub const FEW_INDICES: usize = 4;

/// What one look tells of an entity: the rounds since it changed, above a bit for each plan.
#[derive(Clone, Copy)]
pub struct News(u32);

impl News {
    /// The longest history has this many plans.
    const PLANS: u32 = MAX_HISTORY_ROUNDS.ilog2() + 1;

    /// An age that does not fit counts as less, which at worst has a slot looked at more closely.
    pub fn new(age: u32) -> Self {
        Self(age.min(u32::MAX >> Self::PLANS) << Self::PLANS)
    }

    /// Notes whether the entity's row in a plan has that plan's usual shape.
    #[inline(always)]
    pub fn note_usual(&mut self, plan: usize, is_usual: bool) {
        self.0 |= u32::from(is_usual) << plan;
    }
}

/// What one client's slots are judged by.
#[derive(Clone, Copy)]
pub struct Terms {
    pub round: u32,
    /// An unacknowledged row from before this round is sent again, even if it has not changed.
    pub overdue: u32,
    /// The least and the greatest age of acknowledgement that the client's main plan serves.
    pub ages: [u32; 2],
    /// That plan's bit in the [`News`].
    pub usual: u32,
}

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Block {
    /// The index of each slot's entity, or of the last one there.
    pub index: [u32; LANES],
    /// The client holds the entity as it was in this round or a later one. Until the slot is
    /// confirmed, it is when it was filled or emptied: earlier packets say nothing about it.
    pub acked: [u32; LANES],
    /// 0 for never.
    pub sent: [u32; LANES],
    pub visible: u64,
    /// The client has not acknowledged that these were filled, or emptied.
    pub unconfirmed: u64,
    pub owned: u64,
    /// Being in either halves the weight.
    pub far: [u64; 2],
    credit: [u8; LANES],
}

/// The most rounds that a far entity has to save up for `toll`.
pub fn longest_wait(toll: u8) -> u32 {
    (toll.saturating_sub(1) / (FULL_WEIGHT / 4)).into()
}

/// The lanes in a set, from the lowest.
#[inline(always)]
pub fn lanes(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize % LANES);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The lanes below `end`, which may be past the last.
#[inline(always)]
pub fn below(end: usize) -> u64 {
    if end < LANES { (1 << end) - 1 } else { u64::MAX }
}

/// Looks up 16 lanes' entities in a table that is by index, with one check for them all.
#[inline(always)]
pub fn look_up<'a, T: Copy>(
    simd: impl Simd,
    table: &'a [T],
    indices: &'a [u32],
) -> impl Fn(usize) -> T + Copy + 'a {
    let indices = &indices[..16];
    assert!((u32x16::from_slice(simd, indices).reduce_max() as usize) < table.len());
    // Reading them again is quicker than taking them out of the vector.
    let indices: &[u32; 16] = std::hint::black_box(indices.first_chunk().expect("there are 16"));
    // SAFETY: the greatest of the indices is within the table.
    move |lane| unsafe { *table.get_unchecked(indices[lane] as usize) }
}

impl Block {
    pub const FREE: Self = Self {
        index: [0; LANES],
        acked: [0; LANES],
        sent: [0; LANES],
        visible: 0,
        unconfirmed: 0,
        owned: 0,
        far: [0; 2],
        credit: [0; LANES],
    };

    /// The slots that no newcomer may have.
    #[inline(always)]
    pub fn taken(&self) -> u64 {
        self.visible | self.unconfirmed
    }

    /// The slot that an entity has taken, if it is one of these.
    #[inline(always)]
    pub fn slots_of(&self, simd: impl Simd, index: u32) -> u64 {
        let mut found = 0;
        for at in [0, 16, 32, 48] {
            found |= u32x16::from_slice(simd, &self.index[at..at + 16]).simd_eq(index).to_bitmask()
                << at;
        }
        found & self.taken()
    }

    /// The slots that shared rows can serve.
    #[inline(always)]
    pub fn plain(&self) -> u64 {
        self.visible & !(self.unconfirmed | self.owned)
    }

    pub fn fill(&mut self, lane: usize, index: u32, round: u32) {
        self.empty(lane, round);
        self.index[lane] = index;
        self.visible |= 1 << lane;
    }

    pub fn empty(&mut self, lane: usize, round: u32) {
        (self.acked[lane], self.sent[lane], self.credit[lane]) = (round, 0, 0);
        self.visible &= !(1 << lane);
        self.owned &= !(1 << lane);
        self.unconfirmed |= 1 << lane;
    }

    /// Those of the confirmed slots in `among` that need a row, and those of them whose row is a
    /// usual one of the client's main plan. `news` is by index.
    #[inline(always)]
    pub fn due<S: Simd>(&mut self, simd: S, among: u64, news: &[News], terms: Terms) -> [u64; 2] {
        let Terms { round, overdue, ages: [least, greatest], usual } = terms;
        let (mut quiet, mut odd) = (0, 0);
        for at in [0, 16, 32, 48] {
            if (among >> at) as u16 == 0 {
                continue;
            }
            let news = look_up(simd, news, &self.index[at..]);
            let news = u32x16::from_fn(simd, |lane| news(lane).0);
            let latest = u32x16::splat(simd, round) - (news >> News::PLANS);
            let acked = u32x16::from_slice(simd, &self.acked[at..at + 16]);
            let sent = u32x16::from_slice(simd, &self.sent[at..at + 16]);
            let (still, said) =
                (latest.simd_le(acked), latest.simd_le(sent) & sent.simd_ge(overdue));
            // What the client holds is still true, so the next change can be a short delta.
            let current = still & mask32x16::from_bitmask(simd, among >> at);
            current
                .select(u32x16::splat(simd, round), acked)
                .store_slice(&mut self.acked[at..at + 16]);
            quiet |= (still | said).to_bitmask() << at;
            let beyond_least = u32x16::splat(simd, round.wrapping_sub(least)) - acked;
            let is_odd = beyond_least.simd_gt(greatest - least) | (news & usual).simd_eq(0);
            odd |= is_odd.to_bitmask() << at;
        }
        [among & !quiet, among & !quiet & !odd]
    }

    #[inline(always)]
    pub fn note_sent<S: Simd>(&mut self, simd: S, set: u64, round: u32) {
        for at in [0, 16, 32, 48] {
            let sent = &mut self.sent[at..at + 16];
            mask32x16::from_bitmask(simd, set >> at)
                .select(u32x16::splat(simd, round), u32x16::from_slice(simd, sent))
                .store_slice(sent);
        }
    }

    /// Takes in that the client has applied rows of `round` for the slots in `set`.
    #[inline(always)]
    pub fn acknowledge<S: Simd>(&mut self, simd: S, set: u64, round: u32) {
        for at in [0, 16, 32, 48] {
            let acked = u32x16::from_slice(simd, &self.acked[at..at + 16]);
            let news = acked.simd_le(round) & mask32x16::from_bitmask(simd, set >> at);
            news.select(u32x16::splat(simd, round), acked)
                .store_slice(&mut self.acked[at..at + 16]);
            self.unconfirmed &= !(news.to_bitmask() << at);
        }
    }

    /// Each slot's credit, once it has waited again.
    #[inline(always)]
    fn next_credit<S: Simd>(&self, simd: S) -> u8x64<S> {
        let [either, both] = [self.far[0] | self.far[1], self.far[0] & self.far[1]];
        let [full, half, quarter] = [1, 2, 4].map(|it| u8x64::splat(simd, FULL_WEIGHT / it));
        let weight = mask8x64::from_bitmask(simd, either).select(half, full);
        u8x64::from_slice(simd, &self.credit)
            + mask8x64::from_bitmask(simd, both).select(quarter, weight)
    }

    /// The slots that cannot pay `toll` yet.
    #[inline(always)]
    pub fn short_of(&self, simd: impl Simd, toll: u8) -> u64 {
        self.next_credit(simd).simd_lt(toll).to_bitmask()
    }

    /// Credits the slots that have had to wait, and charges those that were sent.
    #[inline(always)]
    pub fn settle_tolls<S: Simd>(&mut self, simd: S, waited: u64, sent: u64) {
        let credit = u8x64::from_slice(simd, &self.credit);
        let credit = mask8x64::from_bitmask(simd, waited).select(self.next_credit(simd), credit);
        mask8x64::from_bitmask(simd, sent)
            .select(u8x64::splat(simd, 0), credit)
            .store_slice(&mut self.credit);
    }
}
