//! Spends one client's bytes for a round: messages first, then a sweep over its slots.
//!
//! The sweep goes on from where the last one ran out of bytes, so nothing starves. While bytes are
//! short an entity must also save up a toll, which the near ones do sooner.

use hecaton::Tick;

use super::draft::{Draft, OwnRow, Run};
use super::mail::Postbox;
use super::plan::{CLASSES, PlannedRow, Plans, UNPLANNED};
use super::store::Store;
use super::survey::FULL_WEIGHT;
use super::view::{STREAMING, Slot, View};
use crate::link::pipe::Ends;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::columns::Action;
use crate::wire::frames::Channel;
use crate::wire::packets::{SNAPSHOT_BYTES, Snapshot};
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
    pub rows: [&'a [PlannedRow]; CLASSES],
    pub tick: Tick,
}

/// Space that one sweep after another uses.
#[derive(Default)]
pub struct Drafts {
    datagram: Draft,
    reliable: Draft,
    row: OwnRow,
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
    /// Rounds until an unacknowledged row that has not changed is sent again.
    pub patience: u32,
    /// The reliable bytes that the transport holds.
    pub queued: usize,
}

/// Why a run of planned rows ended.
enum Stop {
    End,
    Full,
    Unplanned,
}

impl Sweep<'_> {
    pub fn run(&mut self, postbox: &mut Postbox, drain_bytes: usize) {
        let span = self.view.slots.len();
        self.drafts.datagram.prepare(&self.round.plans.shapes, span);
        self.drafts.reliable.prepare(&self.round.plans.shapes, 1);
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
        let stopped = self.lap(start, span);
        let view = &mut *self.view;
        view.cursor = stopped.unwrap_or(0);
        view.toll = match stopped {
            Some(_) => FULL_WEIGHT.min(view.toll + 4),
            None if self.budget > whole_budget / 8 => view.toll.saturating_sub(1),
            None => view.toll,
        };
    }

    fn limit(&self) -> usize {
        self.budget.min(self.ends.path.datagram_bytes)
    }

    /// Visits each slot once from `start`, and returns the one at which the bytes ran out.
    fn lap(&mut self, start: usize, span: usize) -> Option<usize> {
        let limit = self.limit();
        self.drafts.datagram.set_limit(limit);
        // Slots are counted on past the span here, and `first` is the present datagram's.
        let (mut at, mut first) = (start, start);
        let wrap = |at: usize| at.checked_sub(span).unwrap_or(at);
        while at < start + span {
            let end = if at < span { span } else { start };
            let (stop, passed) = self.planned_rows(wrap(at)..end, at - first);
            at += passed;
            match stop {
                Stop::End => continue,
                Stop::Unplanned if self.own_row(wrap(at), at - first).is_some() => at += 1,
                Stop::Unplanned | Stop::Full => {
                    self.send_datagram(wrap(first));
                    if self.budget < LEAST_DATAGRAM_BYTES {
                        return Some(wrap(at));
                    }
                    first = at;
                }
            }
        }
        // Even an empty one tells the client that the tick has passed.
        self.send_datagram(wrap(first));
        None
    }

    /// The hot loop. It adds rows for `slots`, the first of which is at `offset` in the datagram,
    /// and returns why it stopped and how many it passed.
    #[inline(never)]
    fn planned_rows(&mut self, slots: std::ops::Range<usize>, offset: usize) -> (Stop, usize) {
        let Round { store, plans, rows, .. } = self.round;
        let (round, changed, toll) = (store.round, &store.entities.changed[..], self.view.toll);
        let (draft, slots) = (&mut self.drafts.datagram, &mut self.view.slots[slots]);
        let (mut plan_age, mut plan, patience) = (u32::MAX, &[][..], self.patience);
        let (mut run, mut stop) = (Run::none(), (Stop::End, slots.len()));
        for (passed, slot) in slots.iter_mut().enumerate() {
            if !slot.is_plain() {
                if slot.is_free() {
                    continue;
                }
                stop = (Stop::Unplanned, passed);
                break;
            }
            if !is_due(slot, changed[slot.index as usize], round, patience) {
                continue;
            }
            if toll > 0 && slot.credit.saturating_add(slot.weight) < toll {
                slot.credit += slot.weight;
                continue;
            }
            let age = round - slot.acked;
            if age != plan_age {
                let class = if age <= plans.rounds() { Plans::class(age) } else { CLASSES - 1 };
                self.drafts.wanted |= 1 << class;
                (plan_age, plan) = (age, rows[class]);
            }
            let row = plan.get(slot.index as usize).unwrap_or(&PlannedRow::UNPLANNED);
            if !run.push(row, offset + passed) {
                let end = run.end();
                draft.end_run(end);
                run = Run::none();
                if row.shape == UNPLANNED {
                    stop = (Stop::Unplanned, passed);
                    break;
                }
                let Some(next) = draft.begin_run(row, &plans.shapes, offset + passed) else {
                    return (Stop::Full, passed);
                };
                run = next;
            }
            (slot.sent, slot.credit) = (round, 0);
        }
        let end = run.end();
        draft.end_run(end);
        stop
    }

    /// Sends what a slot needs, if anything. `None` if the datagram is full.
    fn own_row(&mut self, at: usize, offset: usize) -> Option<()> {
        let (store, slot) = (self.round.store, &mut self.view.slots[at]);
        let (index, round, owned) = (slot.index as usize, store.round, slot.is_owned());
        if slot.is_visible() && !store.entities.records[index].alive {
            slot.leave(round);
            self.view.visible -= 1;
        }
        let changed = |number: usize| store.values[number].changed[index];
        let restructured = store.entities.restructured[index];
        let latest = store.components(index, owned).map(changed).fold(restructured, u32::max);
        let due = match (slot.is_confirmed(), slot.is_visible()) {
            (true, _) => is_due(slot, latest, round, self.patience),
            (false, true) => needs_sending(slot, latest, round, self.patience),
            (false, false) => needs_sending(slot, slot.acked, round, self.patience),
        };
        if !due {
            return Some(());
        }
        let (action, after) = match (slot.is_visible(), owned) {
            (false, _) => (Action::Leave, u32::MAX),
            _ if slot.is_confirmed() && restructured <= slot.acked => (Action::Update, slot.acked),
            (_, true) => (Action::ArriveOwned, 0),
            (_, false) => (Action::Arrive, 0),
        };
        let row = &mut self.drafts.row;
        row.make(
            store,
            index,
            action,
            store.components(index, owned).filter(|&n| changed(n) > after),
        );

        let size = row.size_alone() + 4;
        if size <= self.ends.path.datagram_bytes {
            self.drafts.datagram.push_own(row, offset)?;
            (slot.sent, slot.credit) = (round, 0);
        } else if size > MAX_PACKET_BYTES {
            let entity = store.entities.records[index].entity;
            let detail = format!("entity {entity:?} takes {size} bytes, over {MAX_PACKET_BYTES}");
            self.ends.close(Disconnect::new(Cause::Overflow, detail));
        } else if self.queued < MAX_QUEUED_RELIABLE_BYTES
            && self.view.streamed.len() < MAX_STREAMED_ROWS
        {
            self.drafts.reliable.push_own(row, 0);
            slot.sent = STREAMING;
            self.view.streamed.push_back((self.view.reliables, at as u32, round));
            self.send_reliable(at);
        }
        Some(())
    }

    fn header(&self, sequence: u32, first: usize) -> Snapshot<'static> {
        let (Tick(tick), view) = (self.round.tick, &self.view);
        Snapshot {
            sequence,
            round: self.round.store.round,
            tick: [tick as u32, (tick >> 32) as u32],
            visible: view.visible,
            first: first as u32,
            span: view.slots.len() as u32,
            columns: &[],
            data: &[],
        }
    }

    fn send_datagram(&mut self, first: usize) {
        let mask = self.drafts.datagram.mask();
        let sequence = self.view.log(self.round.store.round, first as u32, mask);
        let header = self.header(sequence, first);
        let size = self.drafts.datagram.finish(header, Channel::Datagram, &mut self.ends.outbound);
        self.budget = self.budget.saturating_sub(size);
        let limit = self.limit();
        self.drafts.datagram.set_limit(limit);
    }

    fn send_reliable(&mut self, first: usize) {
        let header = self.header(self.view.reliables, first);
        self.view.reliables = self.view.reliables.wrapping_add(1);
        self.queued +=
            self.drafts.reliable.finish(header, Channel::Reliable, &mut self.ends.outbound);
    }
}

/// Whether a confirmed slot whose entity last changed in the round `changed` needs a row.
#[inline(always)]
fn is_due(slot: &mut Slot, changed: u32, round: u32, patience: u32) -> bool {
    if changed <= slot.acked {
        // What the client holds is still true, so the next change can be a short delta.
        slot.acked = round;
        return false;
    }
    needs_sending(slot, changed, round, patience)
}

#[inline(always)]
fn needs_sending(slot: &Slot, changed: u32, round: u32, patience: u32) -> bool {
    changed > slot.sent || round.saturating_sub(slot.sent) >= patience
}
