//! What one client holds: a slot for each relevant entity, with its baseline.
//!
//! Rows name an entity by its slot, which is a small number. `interest` fills and empties slots, and
//! `send` brings the client's copy of each up to date. A slot is reused only once the client has
//! acknowledged its emptying, so a late packet never lands on the wrong entity.
//!
//! Slots are kept in blocks of 64, one array for each property, so that one instruction tests many. A
//! set of a block's slots is a `u64` with a bit for each lane. Times are rounds.

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16};
use smallvec::SmallVec;

use super::simd::{CHUNK, QUARTERS, gather, load, ones};
use super::state::Role;

/// The slots in a block.
pub const LANES: usize = 64;
/// A slot's `sent` while its row is on the reliable channel, which needs no resending.
pub const SENT_RELIABLY: u32 = u32::MAX;
/// Comparing every slot with this many indices is quicker than looking each slot's entity up.
pub const FEW_INDICES: usize = 4;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Block {
    /// The index of each slot's entity, or of the last one there.
    pub index: [u32; LANES],
    /// The client holds the entity as it was in this round or a later one. While the slot is
    /// unconfirmed, it is when the slot was filled or emptied, or took its role: earlier packets say
    /// nothing about it.
    pub baseline: [u32; LANES],
    /// When a row was last sent, or 0.
    pub sent: [u32; LANES],
    /// The slots whose entity is relevant.
    pub visible: u64,
    /// The slots whose filling, emptying or role the client has not acknowledged.
    pub unconfirmed: u64,
    pub owned: u64,
    /// The slots whose entity the client predicts, which includes those that it owns.
    pub predicting: u64,
    /// The slots with group-only components that the client is sent as a member, and not as the owner.
    pub member: u64,
    /// The slots whose entity has a priority or a send rate, and is not the client's own.
    pub paced: u64,
    /// For each of the viewer's two distance bands, the slots that are beyond it.
    pub beyond: [u64; 2],
    /// What each slot has accumulated by waiting for bytes.
    pub priority: [u8; LANES],
}

impl Block {
    pub const FREE: Self = Self {
        index: [0; LANES],
        baseline: [0; LANES],
        sent: [0; LANES],
        visible: 0,
        unconfirmed: 0,
        owned: 0,
        predicting: 0,
        member: 0,
        paced: 0,
        beyond: [0; 2],
        priority: [0; LANES],
    };

    /// The slots that no other entity may have.
    #[inline(always)]
    pub fn taken(&self) -> u64 {
        self.visible | self.unconfirmed
    }

    /// The slots that a shared row can serve: the client has the entity, and sees what anyone does.
    #[inline(always)]
    pub fn shareable(&self) -> u64 {
        self.patient() & !self.member
    }

    /// The slots whose updates may have to wait, for their priority or their send rate.
    #[inline(always)]
    pub fn patient(&self) -> u64 {
        self.visible & !(self.unconfirmed | self.predicting)
    }

    #[inline]
    pub fn role(&self, lane: usize) -> Role {
        let [is_owner, is_predictor, is_member] =
            [self.owned, self.predicting, self.member].map(|set| set >> lane & 1 == 1);
        Role { is_owner, is_predictor, is_member }
    }

    /// Says whether a slot is beyond each distance band.
    #[inline]
    pub fn set_band(&mut self, lane: usize, is_beyond: [bool; 2]) {
        for (beyond, is_beyond) in self.beyond.iter_mut().zip(is_beyond) {
            *beyond = *beyond & !(1 << lane) | u64::from(is_beyond) << lane;
        }
    }

    pub fn fill(&mut self, lane: usize, index: u32, round: u32) {
        self.empty(lane, round);
        self.index[lane] = index;
        self.visible |= 1 << lane;
    }

    pub fn empty(&mut self, lane: usize, round: u32) {
        self.restart(lane, round);
        let Self { visible, owned, predicting, member, paced, .. } = self;
        for set in [visible, owned, predicting, member, paced] {
            *set &= !(1 << lane);
        }
    }

    /// Forgets what the client holds in a slot. Until it acknowledges a row of this round or a later one,
    /// every row is an arrival or a departure, so any of them may be lost.
    pub fn restart(&mut self, lane: usize, round: u32) {
        (self.baseline[lane], self.sent[lane], self.priority[lane]) = (round, 0, 0);
        self.unconfirmed |= 1 << lane;
    }

    /// Notes that the slots in `set` were sent rows in `round`.
    #[inline(always)]
    pub fn note_sent<S: Simd>(&mut self, simd: S, set: u64, round: u32) {
        for at in QUARTERS {
            mask32x16::from_bitmask(simd, set >> at)
                .select(u32x16::splat(simd, round), load(simd, &self.sent, at))
                .store_slice(&mut self.sent[at..at + CHUNK]);
        }
    }

    /// Moves the baselines of the slots in `set` up to `round`, whose rows the client has applied.
    #[inline(always)]
    pub fn acknowledge<S: Simd>(&mut self, simd: S, set: u64, round: u32) {
        for at in QUARTERS {
            let baseline = load(simd, &self.baseline, at);
            let is_newer = baseline.simd_le(round) & mask32x16::from_bitmask(simd, set >> at);
            (is_newer.select(u32x16::splat(simd, round), baseline))
                .store_slice(&mut self.baseline[at..at + CHUNK]);
            self.unconfirmed &= !(is_newer.to_bitmask() << at);
        }
    }
}

#[derive(Clone, Default)]
pub struct View {
    pub blocks: Vec<Block>,
    /// Every slot from here on is free.
    pub span: usize,
    /// How many entities are relevant.
    pub visible: u32,
    /// When its interest was last updated.
    pub updated: u32,
    /// The numbers of the blocks with a slot that may go ahead of the round robin.
    pub urgent: SmallVec<[u32; 4]>,
}

impl View {
    /// Drops the free blocks at the end, and works out `span` and `urgent`.
    pub fn tidy(&mut self) {
        while self.blocks.pop_if(|block| block.taken() == 0).is_some() {}
        let unused = self.blocks.last().map_or(0, |last| last.taken().leading_zeros() as usize);
        self.span = self.blocks.len() * LANES - unused;
        let urgent = (0..).zip(&self.blocks).filter(|(_, it)| it.predicting | it.paced != 0);
        self.urgent.clear();
        self.urgent.extend(urgent.map(|it| it.0));
    }

    /// The index of each relevant entity, and the client's role for it.
    pub fn entities(&self) -> impl Iterator<Item = (u32, Role)> {
        self.blocks
            .iter()
            .flat_map(|block| ones(block.visible).map(|lane| (block.index[lane], block.role(lane))))
    }

    /// Calls `each` with the block and lane of each taken slot whose entity is among `indices`. Just
    /// those entities have `stamp` in `stamps`, which is by index.
    pub fn find(
        &self,
        indices: &[u32],
        (stamps, stamp): (&[u32], u32),
        mut each: impl FnMut(&Block, usize),
    ) {
        dispatch!(Level::new(), simd => for block in &self.blocks {
            let mut found = 0;
            for at in QUARTERS {
                if indices.len() <= FEW_INDICES {
                    let held = load(simd, &block.index, at);
                    for &index in indices {
                        found |= held.simd_eq(index).to_bitmask() << at;
                    }
                } else {
                    let stamps = u32x16::from_fn(simd, gather(simd, stamps, &block.index[at..]));
                    found |= stamps.simd_eq(stamp).to_bitmask() << at;
                }
            }
            ones(found & block.taken()).for_each(|lane| each(block, lane));
        });
    }
}
