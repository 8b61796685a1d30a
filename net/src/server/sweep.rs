//! Spends one client's bytes for a round: messages first, then a sweep over its slots.
//!
//! The sweep goes on from where the last one ran out of bytes, so nothing starves. While bytes are
//! short an entity must also save up a toll, which the near ones do sooner, and the client's own
//! entities go ahead of the sweep. So does a detour over the slots of a lost datagram, which would
//! otherwise wait a whole lap more.
//!
//! While they are not, the sweep makes two laps. The first takes only the rows of the commonest shape,
//! which fill datagrams as one long column each, and the second takes the rest.

use fearless_simd::{Level, Simd, dispatch};
use hecaton::Tick;

use super::block::{FULL_WEIGHT, LANES, STREAMING, Terms, below, lanes, longest_wait};
use super::draft::{Draft, OwnRow};
use super::found::Found;
use super::messages::Postbox;
use super::plan::{CLASSES, Plans, Served};
use super::rows::UNPLANNED;
use super::store::Store;
use super::view::View;
use crate::prefetch::fetch_some;
use crate::transport::pipe::Ends;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::columns::Action;
use crate::wire::frames::Channel;
use crate::wire::packets::{SNAPSHOT_BYTES, Snapshot, Written};
use crate::{Cause, Disconnect};

/// Nothing more goes on the reliable channel while the transport holds this much of it.
const MAX_QUEUED_RELIABLE_BYTES: usize = 256 << 10;
const MAX_STREAMED_ROWS: usize = 1024;
/// A round's last datagram is not started with less than this.
pub const LEAST_DATAGRAM_BYTES: usize = 256;

/// What all clients' sweeps read.
pub struct Round<'a> {
    pub store: &'a Store,
    pub plans: &'a Plans,
    pub rows: [Served<'a>; CLASSES],
    pub tick: Tick,
    /// What is [`fresh`](Store::fresh).
    pub fresh: u128,
}

/// Space that one sweep after another uses.
#[derive(Default)]
pub struct Drafts {
    datagram: Draft,
    reliable: Draft,
    row: OwnRow,
    /// By block, the slots that the first lap has left for the second.
    left: Vec<u64>,
    /// A bit for each class of plan that a viewer wanted.
    pub wanted: u64,
}

pub struct Sweep<'a> {
    pub round: &'a Round<'a>,
    pub view: &'a mut View,
    pub ends: &'a mut Ends,
    pub drafts: &'a mut Drafts,
    /// The datagram bytes that are left.
    pub budget: usize,
    /// An unacknowledged row from before this round is sent again, even if it has not changed.
    pub overdue: u32,
    /// The reliable bytes that the transport holds.
    pub queued: usize,
    /// Whether the toll is charged even with bytes to spare.
    pub thins_distant: bool,
}

/// One block's part of a lap.
#[derive(Clone, Copy)]
struct Stretch {
    number: usize,
    among: u64,
    /// What its lane 0 counts as. A lap counts its slots on past the span.
    base: usize,
}

/// Covers each slot once, from `start`.
#[inline(always)]
fn lap(start: usize, span: usize) -> impl Iterator<Item = Stretch> {
    let mut next = start;
    std::iter::from_fn(move || {
        let (turn, end) = if next < span { (0, span) } else { (span, start) };
        let slot = Some(next - turn).filter(|&slot| slot < end)?;
        let base = slot - slot % LANES;
        next = turn + end.min(base + LANES);
        let among = below(end - base) & !below(slot - base);
        Some(Stretch { number: base / LANES, among, base: base + turn })
    })
}

impl Sweep<'_> {
    pub fn run(&mut self, postbox: &mut Postbox, drain_bytes: usize) {
        let span = self.view.span;
        self.drafts.datagram.prepare(self.round.plans);
        if self.queued < MAX_QUEUED_RELIABLE_BYTES && postbox.reliable.bytes() > 0 {
            postbox.reliable.take(drain_bytes, &mut self.drafts.reliable.messages);
            self.send_reliable(0);
        }
        let whole_budget = self.budget;
        loop {
            let room = self.limit().saturating_sub(SNAPSHOT_BYTES);
            postbox.unreliable.take(room.min(whole_budget / 2), &mut self.drafts.datagram.messages);
            if postbox.unreliable.bytes() == 0 || self.budget <= whole_budget / 2 + self.limit() {
                break;
            }
            self.send_datagram(0);
        }
        let start = if self.view.cursor < span { self.view.cursor } else { 0 };
        if self.thins_distant {
            self.view.toll = FULL_WEIGHT;
        }
        let stopped = loop {
            let lost =
                (start != 0).then(|| self.view.next_lost()).flatten().filter(|&at| at < span);
            // A detour gets one datagram.
            let kept = lost.map_or(0, |_| self.budget - self.limit());
            self.budget -= kept;
            let from = lost.unwrap_or(start);
            let stopped = dispatch!(Level::new(), simd => self.send_rows(simd, from, span));
            self.budget += kept;
            if lost.is_none() || stopped.is_none() {
                break stopped;
            } else if self.budget < LEAST_DATAGRAM_BYTES {
                return;
            }
        };
        fetch_some();
        let view = &mut *self.view;
        (view.cursor, view.has_advanced) = (stopped.unwrap_or(0), stopped != Some(start));
        view.toll = match stopped {
            Some(_) => FULL_WEIGHT.min(view.toll + 4),
            None if self.budget > whole_budget / 8 => view.toll.saturating_sub(1),
            None => view.toll,
        };
    }

    fn limit(&self) -> usize {
        self.budget.min(self.ends.path.datagram_bytes)
    }

    /// Serves each slot once from `start`, and returns the one at which the bytes ran out.
    #[inline(always)]
    fn send_rows(&mut self, simd: impl Simd, start: usize, span: usize) -> Option<usize> {
        let Round { store, plans, rows, .. } = self.round;
        let (round, age) = (store.round, store.round - self.view.acked);
        // Under a toll one plan serves the near and the far alike, which saves columns.
        let (toll, has_two_laps) = (self.view.toll, self.view.toll == 0);
        let oldest = age + longest_wait(toll);
        let (class, [least, greatest]) = (plans.class(oldest), plans.ages_like(oldest));
        let (ages, usual) = ([least.min(age), greatest], rows[class].usual);
        let terms = Terms { round, overdue: self.overdue, ages, usual };
        // The slot from which the present datagram counts.
        let mut first = start;
        self.begin_datagram();
        if has_two_laps {
            self.drafts.left.clear();
            self.drafts.left.resize(self.view.blocks.len(), 0);
            for stretch in lap(start, span) {
                let (wanting, usual) = self.judge(simd, stretch, terms);
                self.drafts.left[stretch.number] |= wanting & !usual;
                if let Some(lane) = self.usual_rows(simd, stretch, usual, class, &mut first) {
                    return Some(stretch.number * LANES + lane);
                }
            }
            first = first.checked_sub(span).unwrap_or(first);
            self.drafts.datagram.seal();
        } else if self.view.has_advanced {
            self.owned_rows(start, span);
        }
        for stretch in lap(first, span) {
            let (wanting, usual) = match has_two_laps {
                true => (self.drafts.left[stretch.number] & stretch.among, 0),
                false => self.judge(simd, stretch, terms),
            };
            if wanting != 0
                && let Some(lane) =
                    self.any_rows(simd, stretch, (wanting, usual), class, &mut first)
            {
                return Some(stretch.number * LANES + lane);
            }
        }
        // Even an empty one tells the client that the tick has passed.
        self.send_datagram(first);
        None
    }

    /// Starts the first datagram with the client's own entities, up to a quarter of it.
    fn owned_rows(&mut self, first: usize, span: usize) {
        for at in 0..self.view.owning.len() {
            let number = self.view.owning[at] as usize;
            for lane in lanes(self.view.blocks[number].owned) {
                if self.drafts.datagram.size() > self.limit() / 4 {
                    return;
                }
                self.own_row(number, lane, (number * LANES + lane + span - first) % span);
                self.drafts.datagram.seal();
            }
        }
    }

    /// The slots that may need a row, and those of them that need a usual one.
    #[inline(always)]
    fn judge(&mut self, simd: impl Simd, stretch: Stretch, terms: Terms) -> (u64, u64) {
        fetch_some();
        let (block, among) = (&mut self.view.blocks[stretch.number], stretch.among);
        let [due, usual] = block.due(simd, among & block.plain(), &self.round.plans.news, terms);
        (due | among & block.taken() & !block.plain(), usual)
    }

    /// Copies the rows of `usual` from one plan. Returns the lane at which the bytes ran out.
    #[inline(always)]
    fn usual_rows(
        &mut self,
        simd: impl Simd,
        Stretch { number, base, .. }: Stretch,
        usual: u64,
        class: usize,
        first: &mut usize,
    ) -> Option<usize> {
        if usual == 0 {
            return None;
        }
        let Round { store, plans, rows, .. } = self.round;
        let (served, mut left) = (&rows[class], usual);
        let stopped = loop {
            let (draft, index) = (&mut self.drafts.datagram, &self.view.blocks[number].index);
            let origin = base.wrapping_sub(*first);
            let rest = draft.push_usual(left, origin, plans, (served, index));
            draft.carry(number, left & !rest);
            left = rest;
            let lane = left.trailing_zeros() as usize;
            if left == 0 || !self.next_datagram(first, base + lane) {
                break (left != 0).then_some(lane);
            }
        };
        self.drafts.wanted |= 1 << class;
        self.view.blocks[number].note_sent(simd, usual & !left, store.round);
        stopped
    }

    /// Sends what the slots of `wanting` need. Those of `usual` are known to take the usual rows of
    /// `class`. Returns the lane at which the bytes ran out.
    #[inline(always)]
    fn any_rows(
        &mut self,
        simd: impl Simd,
        Stretch { number, base, .. }: Stretch,
        (wanting, usual): (u64, u64),
        class: usize,
        first: &mut usize,
    ) -> Option<usize> {
        let (toll, block) = (self.view.toll, &self.view.blocks[number]);
        let due = wanting & block.plain();
        let waiting = if toll > 0 { block.short_of(simd, toll) & due } else { 0 };
        let (mut left, mut planned, mut stopped) = (wanting & !waiting, 0, None);
        let mut found = Found::NONE;
        let (plans, main) = (self.round.plans, &self.round.rows[class]);
        let least_class = if toll > 0 && !main.rows.is_empty() { class } else { 0 };
        self.drafts.wanted |= u64::from(toll > 0 && due != 0) << class
            | found.look_up(self.round, block, due & !waiting & !usual, least_class);
        let usual = usual | main.like.map_or(0, |(shape, _)| found.with_shape(simd, shape));
        // The lowest slot always goes next, and takes along all whose rows are like its own.
        while left != 0 {
            let lane = left.trailing_zeros() as usize;
            let (draft, origin) = (&mut self.drafts.datagram, base.wrapping_sub(*first));
            let pushed = if usual >> lane & 1 == 1 {
                let index = &self.view.blocks[number].index;
                Some((usual & left, draft.push_usual(usual & left, origin, plans, (main, index))))
            } else if found.rows[lane].shape != UNPLANNED {
                let alike = found.with_shape(simd, found.rows[lane].shape) & left;
                Some((alike, draft.push_alike(alike, origin, plans, |it| Some(found.rows[it]))))
            } else {
                None
            };
            let has_fitted = if let Some((alike, rest)) = pushed {
                draft.carry(number, alike & !rest);
                (planned, left) = (planned | alike & !rest, left & !alike | rest);
                rest == 0
            } else {
                let row = self.own_row(number, lane, base + lane - *first);
                row.inspect(|()| left &= left - 1).is_some()
            };
            let lowest = left.trailing_zeros() as usize;
            if !has_fitted && !self.next_datagram(first, base + lowest) {
                stopped = Some(lowest);
                break;
            }
        }
        fetch_some();
        let block = &mut self.view.blocks[number];
        if planned != 0 {
            block.note_sent(simd, planned, self.round.store.round);
        }
        if toll > 0 {
            let passed = due & below(stopped.unwrap_or(LANES));
            block.settle_tolls(simd, passed & waiting, passed & !waiting | planned);
        }
        stopped
    }

    /// Sends what a slot needs, if anything. `None` if the datagram is full.
    fn own_row(&mut self, number: usize, lane: usize, offset: usize) -> Option<()> {
        let (store, block) = (self.round.store, &mut self.view.blocks[number]);
        let (index, round, has) =
            (block.index[lane] as usize, store.round, |set: u64| set >> lane & 1 == 1);
        if has(block.visible) && !store.entities.records[index].alive {
            block.empty(lane, round);
            self.view.visible -= 1;
        }
        let (visible, confirmed, owned) =
            (has(block.visible), !has(block.unconfirmed), has(block.owned));
        let (acked, sent) = (block.acked[lane], block.sent[lane]);
        let held = if visible { store.component_set(index, owned) } else { 0 };
        let (action, components, latest) = match (visible, owned) {
            (false, _) => (Action::Leave, held, acked),
            _ if confirmed && store.entities.restructured[index] <= acked => {
                let (changed, latest) = store.changed_since(index, held, acked);
                (Action::Update, changed, latest)
            }
            (_, true) => {
                let latest = store.changed_since(index, held, 0).1;
                (Action::ArriveOwned, held, latest.max(store.entities.restructured[index]))
            }
            (_, false) => (Action::Arrive, held, store.entities.changed[index]),
        };
        if confirmed && latest <= acked {
            block.acked[lane] = round;
            return Some(());
        } else if latest <= sent && sent >= self.overdue {
            return Some(());
        }
        let row = &mut self.drafts.row;
        row.make(store, index, action, components);

        let size = row.size_alone() + 4;
        if size <= self.ends.path.datagram_bytes {
            self.drafts.datagram.push_own(row, offset)?;
            self.drafts.datagram.carry(number, 1 << lane);
            block.sent[lane] = round;
        } else if size > MAX_PACKET_BYTES {
            let entity = store.entities.records[index].entity;
            let detail = format!("entity {entity:?} takes {size} bytes, over {MAX_PACKET_BYTES}");
            self.ends.close(Disconnect::new(Cause::Overflow, detail));
        } else if self.queued < MAX_QUEUED_RELIABLE_BYTES
            && self.view.streamed.len() < MAX_STREAMED_ROWS
        {
            self.drafts.reliable.push_own(row, 0);
            block.sent[lane] = STREAMING;
            let at = number * LANES + lane;
            self.view.streamed.push_back((self.view.reliables, at as u32, round));
            self.send_reliable(at);
        }
        Some(())
    }

    fn header(&self, sequence: u32, first: usize) -> Snapshot {
        let (Tick(tick), view) = (self.round.tick, &self.view);
        Snapshot {
            sequence,
            round: self.round.store.round,
            tick: [tick as u32, (tick >> 32) as u32],
            visible: view.visible,
            first: first as u32,
            span: view.span as u32,
            columns: Written::new(0, 0),
            data: Written::new(0, 0),
        }
    }

    fn begin_datagram(&mut self) {
        let limit = self.limit();
        self.drafts.datagram.set_limit(limit);
    }

    /// Sends the full datagram, and begins one at `slot` if there are bytes for it.
    fn next_datagram(&mut self, first: &mut usize, slot: usize) -> bool {
        self.send_datagram(std::mem::replace(first, slot));
        let has_bytes = self.budget >= LEAST_DATAGRAM_BYTES;
        if has_bytes {
            self.begin_datagram();
        }
        has_bytes
    }

    /// `first` may have been counted on past the span.
    fn send_datagram(&mut self, first: usize) {
        let first = first.checked_sub(self.view.span).unwrap_or(first);
        let sequence = self.view.log(self.round.store.round, first, &self.drafts.datagram.carried);
        let header = self.header(sequence, first);
        let size = self.drafts.datagram.finish(header, Channel::Datagram, &mut self.ends.outbound);
        self.budget = self.budget.saturating_sub(size);
    }

    fn send_reliable(&mut self, first: usize) {
        let header = self.header(self.view.reliables, first);
        self.view.reliables = self.view.reliables.wrapping_add(1);
        self.queued +=
            self.drafts.reliable.finish(header, Channel::Reliable, &mut self.ends.outbound);
    }
}
