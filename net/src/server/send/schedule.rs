//! The order in which a client's due slots are served.
//!
//! It is a round robin: each round goes on from the slot at which the last ran out of bytes, so nothing
//! starves. Two things go ahead of it while bytes are short. One is the slots that `ahead` picks. The other
//! is an extra turn for the slots of each lost datagram, so that the near ones among them need not wait
//! for the round robin to come back.
//!
//! With bytes to spare there are two passes over the slots. The first takes only the rows of the commonest
//! shape, which fill each datagram as one long column, and the second takes the rest.

use fearless_simd::{Level, Simd, dispatch};

use super::Round;
use super::ahead::Candidate;
use super::block_rows::BlockRows;
use super::budget::LEAST_DATAGRAM_BYTES;
use super::due::{self, Criteria, Due};
use super::packets::Packets;
use super::prefetch::Prefetch;
use super::priority::{self, Threshold};
use super::snapshot::Origin;
use crate::server::delta::{ClientRow, NOT_SHARED};
use crate::server::simd::below;
use crate::server::view::{LANES, View};

/// Where a client's round robin stands.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub slot: usize,
    /// Whether the last round had no room for that slot's row. What goes ahead, and the unreliable
    /// messages then give way for a round, as an empty datagram takes any row.
    pub is_stuck: bool,
    /// How many slots the last round got past, if it ran out of bytes.
    advance: usize,
}

/// How far a round's budget went.
pub enum Progress {
    /// Every due slot had its turn.
    Complete,
    Partial,
    /// Resends took it all, and the round robin did not move.
    OnlyResent,
}

/// The slot at which the bytes ran out.
struct OutOfBytes(usize);

/// The part of a pass that lies in one block.
#[derive(Clone, Copy)]
struct Segment {
    block: usize,
    lanes: u64,
    /// The position of the block's lane 0. A pass that wraps round counts its positions on past the span.
    base: usize,
}

impl Segment {
    fn out_of_bytes(self, lane: usize) -> OutOfBytes {
        OutOfBytes(self.block * LANES + lane)
    }
}

/// Covers each slot once: from `start` to the span, and then from 0 to `start`.
#[inline(always)]
fn pass(start: usize, span: usize) -> impl Iterator<Item = Segment> {
    let mut next = start;
    std::iter::from_fn(move || {
        let (wrapped, end) = if next < span { (0, span) } else { (span, start) };
        let slot = Some(next - wrapped).filter(|&slot| slot < end)?;
        let base = slot - slot % LANES;
        next = wrapped + end.min(base + LANES);
        let lanes = below(end - base) & !below(slot - base);
        Some(Segment { block: base / LANES, lanes, base: base + wrapped })
    })
}

/// One client's rows of one round, on their way into packets.
pub struct Scheduler<'a, 'p> {
    pub round: &'a Round<'a>,
    pub view: &'a mut View,
    pub packets: Packets<'a>,
    pub threshold: Threshold,
    pub resend_before: u32,
    pub row: &'a mut ClientRow,
    pub left_over: &'a mut Vec<u64>,
    pub candidates: &'a mut Vec<Candidate>,
    pub wanted_classes: &'a mut u64,
    pub next: &'a mut Prefetch<'p>,
}

impl Scheduler<'_, '_> {
    /// Serves slots from `cursor` on, and moves it.
    pub fn run(&mut self, cursor: &mut Cursor) -> Progress {
        let start = if cursor.slot < self.view.span { cursor.slot } else { 0 };
        // A cursor at 0 means that the last round served every slot, and this one is likely to as well.
        let resent = if start == 0 { None } else { self.resend_lost(*cursor) };
        let stopped = match resent {
            Some(Progress::OnlyResent) => return Progress::OnlyResent,
            Some(_) => None,
            None => self.serve_from(start, *cursor).err().map(|OutOfBytes(slot)| slot),
        };
        let advance = stopped.map_or(0, |slot| (slot + self.view.span - start) % self.view.span);
        *cursor = Cursor { slot: stopped.unwrap_or(0), is_stuck: stopped == Some(start), advance };
        if stopped.is_some() { Progress::Partial } else { Progress::Complete }
    }

    /// Fills one datagram from the first slot of each that was lost. Returns `None` if the round robin
    /// should follow: not if one datagram had room for every due slot, or if the budget is spent.
    fn resend_lost(&mut self, cursor: Cursor) -> Option<Progress> {
        loop {
            let first = self.packets.log.next_lost(self.view).filter(|&it| it < self.view.span)?;
            let beyond_one_datagram = self.packets.budget - self.packets.limit();
            self.packets.budget -= beyond_one_datagram;
            let has_served_all = self.serve_from(first, cursor).is_ok();
            self.packets.budget += beyond_one_datagram;
            if has_served_all {
                return Some(Progress::Complete);
            } else if self.packets.budget < LEAST_DATAGRAM_BYTES {
                return Some(Progress::OnlyResent);
            }
        }
    }

    /// Serves each slot once from `start`, and sends the last datagram even if the bytes run out.
    fn serve_from(&mut self, start: usize, cursor: Cursor) -> Result<(), OutOfBytes> {
        dispatch!(Level::new(), simd => self.make_passes(simd, start, cursor))
    }

    #[inline(always)]
    fn make_passes(
        &mut self,
        simd: impl Simd,
        start: usize,
        cursor: Cursor,
    ) -> Result<(), OutOfBytes> {
        let (span, has_two_passes) = (self.view.span, !self.threshold.is_raised());
        let (class, criteria) = self.main_class();
        self.packets.begin_datagram(start);
        if has_two_passes {
            self.left_over.clear();
            self.left_over.resize(self.view.blocks.len(), 0);
            for segment in pass(start, span) {
                let due = self.find_due(simd, segment, criteria);
                self.left_over[segment.block] |= due.any & !due.common;
                self.send_common(simd, segment, due.common, class)?;
            }
            self.packets.begin_pass(self.view);
        } else if !cursor.is_stuck {
            self.send_ahead(cursor.advance);
        }
        for segment in pass(self.packets.first, span) {
            let due = match has_two_passes {
                true => Due { any: self.left_over[segment.block] & segment.lanes, common: 0 },
                false => self.find_due(simd, segment, criteria),
            };
            if due.any != 0 {
                self.send_by_priority(simd, segment, due, class)?;
            }
        }
        // Even an empty one tells the client that the tick has passed.
        self.packets.send_datagram(self.view);
        Ok(())
    }

    /// The age class of most of the client's baselines. While slots wait, it is that of the ones that wait
    /// longest: one table then serves the near and the far alike, which saves columns.
    #[inline(always)]
    fn main_class(&self) -> (usize, Criteria) {
        let (round, deltas) = (self.round.store.round, self.round.deltas);
        let newest = round - self.packets.log.acked_round;
        let oldest = newest + self.threshold.longest_wait();
        let (class, [least, greatest]) = (deltas.class(oldest), deltas.ages_like(oldest));
        let (ages, summary_bit) =
            ([least.min(newest), greatest], self.round.rows[class].summary_bit);
        (class, Criteria { round, resend_before: self.resend_before, ages, summary_bit })
    }

    #[inline(always)]
    fn find_due(&mut self, simd: impl Simd, segment: Segment, criteria: Criteria) -> Due {
        self.next.step();
        let block = &mut self.view.blocks[segment.block];
        let due = due::in_block(simd, block, segment.lanes, &self.round.deltas.summaries, criteria);
        if block.paced == 0 {
            return due;
        }
        let held = due::held_back(self.round, block, due.any);
        Due { any: due.any & !held, common: due.common & !held }
    }

    /// Copies the rows of the slots in `common`, which all have the commonest shape of one table.
    #[inline(always)]
    fn send_common(
        &mut self,
        simd: impl Simd,
        segment: Segment,
        common: u64,
        class: usize,
    ) -> Result<(), OutOfBytes> {
        if common == 0 {
            return Ok(());
        }
        let (round, mut left) = (self.round, common);
        let outcome = loop {
            let (origin, indices) = (self.origin(segment), &self.view.blocks[segment.block].index);
            let rows = (&round.rows[class], indices);
            left = self.packets.datagram().push_common(origin, left, round.deltas, rows);
            if left == 0 {
                break Ok(());
            } else if let Err(out) = self.next_datagram(segment, left) {
                break Err(out);
            }
        };
        *self.wanted_classes |= 1 << class;
        self.view.blocks[segment.block].note_sent(simd, common & !left, round.store.round);
        outcome
    }

    /// Sends the due slots whose priority reaches the threshold, and raises that of the others.
    #[inline(always)]
    fn send_by_priority(
        &mut self,
        simd: impl Simd,
        segment: Segment,
        due: Due,
        class: usize,
    ) -> Result<(), OutOfBytes> {
        let (is_raised, block) = (self.threshold.is_raised(), &self.view.blocks[segment.block]);
        let (patient, policies) = (due.any & block.patient(), &self.round.store.policies);
        let waiting =
            if is_raised { self.threshold.must_wait(simd, block, policies) & patient } else { 0 };
        *self.wanted_classes |= u64::from(is_raised && patient != 0) << class;

        let chosen = Due { any: due.any & !waiting, ..due };
        let (copied, outcome) = self.send_mixed(simd, segment, chosen, class);

        let block = &mut self.view.blocks[segment.block];
        if copied != 0 {
            block.note_sent(simd, copied, self.round.store.round);
        }
        if is_raised {
            let reached = below(outcome.as_ref().err().map_or(LANES, |out| out.0 % LANES));
            let had_turn = patient & reached;
            priority::accumulate(
                simd,
                block,
                policies,
                had_turn & waiting,
                had_turn & !waiting | copied,
            );
        }
        outcome
    }

    /// Sends rows of any shape. The lowest slot always goes next, and takes along all whose rows have its
    /// shape. Also returns the slots that got a shared row.
    #[inline(always)]
    fn send_mixed(
        &mut self,
        simd: impl Simd,
        segment: Segment,
        due: Due,
        class: usize,
    ) -> (u64, Result<(), OutOfBytes>) {
        let (round, block) = (self.round, &self.view.blocks[segment.block]);
        let (main, mut found) = (&round.rows[class], BlockRows::NONE);
        let least_class =
            if self.threshold.is_raised() && !main.by_index.is_empty() { class } else { 0 };
        let unknown = due.any & block.shareable() & !due.common;
        *self.wanted_classes |= found.look_up(round, block, unknown, least_class);
        let common = due.common | main.common.map_or(0, |(shape, _)| found.with_shape(simd, shape));

        let (mut left, mut copied) = (due.any, 0);
        while left != 0 {
            let (lane, origin) = (left.trailing_zeros() as usize, self.origin(segment));
            let (datagram, shape) = (self.packets.datagram(), found.rows[lane].shape);
            let (tried, refused) = if common >> lane & 1 == 1 {
                let (alike, indices) = (common & left, &self.view.blocks[segment.block].index);
                (alike, datagram.push_common(origin, alike, round.deltas, (main, indices)))
            } else if shape != NOT_SHARED {
                let alike = found.with_shape(simd, shape) & left;
                (alike, datagram.push_alike(origin, alike, round.deltas, |it| Some(found.rows[it])))
            } else if self.send_client_row(segment.block, lane, origin.offset_of(lane)) {
                left &= !(1 << lane);
                continue;
            } else {
                (1 << lane, 1 << lane)
            };
            let fitted = tried & !refused;
            (copied, left) = (copied | fitted, left & !fitted);
            if refused != 0
                && let Err(out) = self.next_datagram(segment, left)
            {
                return (copied, Err(out));
            }
        }
        (copied, Ok(()))
    }

    /// Encodes and sends a slot's own row, if it needs one. It is `offset` slots after the datagram's
    /// first. Returns `false` if the datagram is full.
    pub(super) fn send_client_row(&mut self, number: usize, lane: usize, offset: usize) -> bool {
        let (store, block) = (self.round.store, &mut self.view.blocks[number]);
        let index = block.index[lane] as usize;
        // A despawn does not wait for the next update of the interest.
        if block.visible >> lane & 1 == 1 && !store.entities.records[index].alive {
            block.empty(lane, store.round);
            self.view.visible -= 1;
        }
        let Some(need) = due::client_row(store, (block, lane), self.resend_before) else {
            return true;
        };
        self.row.encode((store, self.round.deltas), (index, block.baseline[lane]), need);
        self.packets.push_client_row(self.view, self.row, number * LANES + lane, offset)
    }

    #[inline(always)]
    fn origin(&self, segment: Segment) -> Origin {
        Origin { block: segment.block, offset: segment.base.wrapping_sub(self.packets.first) }
    }

    /// Sends the full datagram, and begins another at the lowest of the lanes that are `left`.
    fn next_datagram(&mut self, segment: Segment, left: u64) -> Result<(), OutOfBytes> {
        let lane = left.trailing_zeros() as usize;
        self.packets.send_datagram(self.view);
        if self.packets.budget < LEAST_DATAGRAM_BYTES {
            return Err(segment.out_of_bytes(lane));
        }
        self.packets.begin_datagram(segment.base + lane);
        Ok(())
    }
}
