//! The slots that go ahead of the round robin while bytes are short.
//!
//! The client's own entities come first, in up to a quarter of a datagram. Those that it predicts follow in
//! every round, with what their jumps have carried along, and then those whose weight is above a near entity's,
//! as often as that entitles them to. Together they take up to half of the budget, so the round robin always moves.

use super::budget::LEAST_DATAGRAM_BYTES;
use super::schedule::Scheduler;
use super::{due, priority};
use crate::server::simd::ones;
use crate::server::view::{Block, LANES, View};

/// For this many rounds after a jump, what it has carried along may go ahead.
const CARRIED_ROUNDS: u32 = 8;

/// A slot that wants to go ahead. They sort in the order in which they do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    is_only_weighty: bool,
    sent: u32,
    slot: usize,
}

impl Scheduler<'_, '_> {
    /// Starts the first datagram. In the last round the round robin got past `advance` slots.
    pub(super) fn send_ahead(&mut self, advance: usize) {
        self.send_owned();
        self.list_candidates(advance);
        let reserve = self.packets.budget / 2;
        for at in 0..self.candidates.len() {
            let slot = self.candidates[at].slot;
            if self.packets.budget <= reserve + self.packets.datagram().size() {
                break;
            } else if !self.send_out_of_turn(slot) {
                if self.packets.budget < self.packets.limit() + reserve.max(LEAST_DATAGRAM_BYTES) {
                    break;
                }
                self.packets.send_datagram(self.view);
                self.packets.begin_datagram(self.packets.first);
                self.send_out_of_turn(slot);
            }
        }
    }

    fn send_owned(&mut self) {
        for at in 0..self.view.urgent.len() {
            let block = self.view.urgent[at] as usize;
            for lane in ones(self.view.blocks[block].owned) {
                if self.packets.datagram().size() > self.packets.limit() / 4 {
                    return;
                }
                self.send_out_of_turn(block * LANES + lane);
            }
        }
    }

    fn list_candidates(&mut self, advance: usize) {
        let (store, laps_per_round) = (self.round.store, advance as f32 / self.view.span as f32);
        self.candidates.clear();
        for number in self.view.urgent.iter().map(|&number| number as usize) {
            let block = &self.view.blocks[number];
            let paced = block.paced & block.patient();
            let weighty = ones(paced).filter(|&lane| {
                let laps = (store.round.saturating_sub(block.sent[lane])) as f32 * laps_per_round;
                priority::is_owed_a_turn((block, lane), &store.policies, laps)
                    && due::held_back(self.round, block, 1 << lane) == 0
            });
            let candidate = |is_only_weighty, lane: usize| Candidate {
                is_only_weighty,
                sent: block.sent[lane],
                slot: number * LANES + lane,
            };
            let predicted = ones(block.predicting & !block.owned);
            self.candidates.extend(predicted.map(|lane| candidate(false, lane)));
            self.candidates.extend(weighty.map(|lane| candidate(true, lane)));
        }
        if !store.forest.is_empty() {
            self.list_carried();
        }
        self.candidates.sort_unstable();
    }

    /// A client shows a jump only once it has heard from all below it, and what it predicts must not wait a lap.
    fn list_carried(&mut self) {
        let (store, View { blocks, urgent, .. }) = (self.round.store, &*self.view);
        let branch = |block: &Block, lane: usize| store.forest.branch(block.index[lane] as usize);
        let has_jumped = urgent.iter().map(|&number| &blocks[number as usize]).any(|block| {
            let mut branches = ones(block.predicting).filter_map(|lane| branch(block, lane));
            branches.any(|it| store.round - it.jumped < CARRIED_ROUNDS)
        });
        for (number, block) in blocks.iter().enumerate().filter(|_| has_jumped) {
            for lane in ones(block.visible & !block.predicting) {
                if branch(block, lane).is_some_and(|it| it.carried > block.baseline[lane]) {
                    let (sent, slot) = (block.sent[lane], number * LANES + lane);
                    self.candidates.push(Candidate { is_only_weighty: false, sent, slot });
                }
            }
        }
    }

    /// Returns `false` if the datagram is full.
    fn send_out_of_turn(&mut self, slot: usize) -> bool {
        let offset = (slot + self.view.span - self.packets.first) % self.view.span;
        let has_fitted = self.send_client_row(slot / LANES, slot % LANES, offset);
        self.packets.datagram().close_columns();
        has_fitted
    }
}
