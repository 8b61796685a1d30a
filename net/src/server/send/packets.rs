//! Turns one client's rows and messages into packets, within its budget, and logs what each carried.

use hecaton::Tick;

use super::Round;
use super::acks::SentLog;
use super::snapshot::SnapshotBuilder;
use crate::server::delta::ClientRow;
use crate::server::outbox::Outbox;
use crate::server::view::{LANES, SENT_RELIABLY, View};
use crate::transport::pipe::Ends;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{SNAPSHOT_BYTES, Snapshot, Written};
use crate::{Cause, Disconnect};

/// Nothing more goes on the reliable channel while the transport holds this much of it.
const MAX_QUEUED_RELIABLE_BYTES: usize = 256 << 10;
/// The messages in each of a closing connection's last packets.
const FLUSHED_PACKET_BYTES: usize = 64 << 10;
/// The copies of arrivals in one packet.
const COPIED_PACKET_BYTES: usize = 16 << 10;

/// The snapshot that is being filled for each channel.
#[derive(Default)]
pub struct Builders {
    datagram: SnapshotBuilder,
    reliable: SnapshotBuilder,
}

pub struct Packets<'a> {
    /// The datagram bytes that are left.
    pub budget: usize,
    /// The position from which the rows of the present datagram count. It may be past the span.
    pub first: usize,
    pub log: &'a mut SentLog,
    round: &'a Round<'a>,
    ends: &'a mut Ends,
    builders: &'a mut Builders,
    queued_reliable_bytes: usize,
    /// The slot of the last copy of an arrival.
    last_copied: usize,
}

impl<'a> Packets<'a> {
    pub fn new(
        round: &'a Round<'a>,
        budget: usize,
        log: &'a mut SentLog,
        ends: &'a mut Ends,
        builders: &'a mut Builders,
    ) -> Self {
        // A thread's clients share the builders, so anything left in one would go to the wrong client.
        assert!(builders.datagram.is_empty() && builders.reliable.is_empty());
        builders.datagram.expect_shapes(round.deltas);
        let queued_reliable_bytes = ends.path.queued_reliable_bytes + ends.outbound.bytes();
        Self { budget, first: 0, log, round, ends, builders, queued_reliable_bytes, last_copied: 0 }
    }

    /// The most bytes in the next datagram.
    pub fn limit(&self) -> usize {
        self.budget.min(self.ends.path.datagram_bytes)
    }

    #[inline(always)]
    pub fn datagram(&mut self) -> &mut SnapshotBuilder {
        &mut self.builders.datagram
    }

    pub fn has_reliable_room(&self) -> bool {
        self.queued_reliable_bytes < MAX_QUEUED_RELIABLE_BYTES
    }

    /// The messages of the next reliable packet, which a client applies after its rows.
    pub fn reliable_messages(&mut self) -> &mut Vec<u8> {
        &mut self.builders.reliable.messages
    }

    /// Adds a copy of a slot's arrival to the next reliable packet. If no datagram could hold the row, the
    /// copy is the only one that the slot needs.
    pub fn push_copy(&mut self, view: &mut View, row: &ClientRow, slot: usize) {
        let size = row.size_alone();
        if size > self.ends.path.datagram_bytes {
            self.finish_reliable(view);
            self.send_large_row(view, row, slot, true);
            return;
        }
        let builder = &mut self.builders.reliable;
        if std::mem::replace(&mut self.last_copied, slot) > slot {
            builder.close_columns();
        }
        if builder.is_empty() {
            builder.set_limit(COPIED_PACKET_BYTES);
        }
        if builder.push_client_row(row, slot).is_none() {
            self.finish_reliable(view);
            self.builders.reliable.push_client_row(row, slot);
        }
    }

    /// Sends the copies and the messages that have been added, if any.
    pub fn finish_reliable(&mut self, view: &View) {
        if !self.builders.reliable.is_empty() {
            self.send_reliable(view, 0);
        }
    }

    /// They get up to half of the budget, and the last of them share a datagram with the first rows.
    pub fn send_unreliable_messages(&mut self, view: &View, outbox: &mut Outbox) {
        let half = self.budget / 2;
        loop {
            let room = self.limit().saturating_sub(SNAPSHOT_BYTES).min(half);
            outbox.unreliable.take(room, &mut self.builders.datagram.messages);
            if outbox.unreliable.bytes() == 0 || self.budget <= half + self.limit() {
                break;
            }
            self.send_datagram(view);
        }
    }

    /// Adds a slot's own row, `offset` slots after the datagram's first. One that no datagram could hold
    /// goes on the reliable channel. Returns `false` if the datagram is full.
    pub fn push_client_row(
        &mut self,
        view: &mut View,
        row: &ClientRow,
        slot: usize,
        offset: usize,
    ) -> bool {
        if row.size_alone() > self.ends.path.datagram_bytes {
            self.send_large_row(view, row, slot, false);
        } else if self.builders.datagram.push_client_row(row, offset).is_some() {
            self.builders.datagram.note_carried(slot / LANES, 1 << (slot % LANES));
            view.blocks[slot / LANES].sent[slot % LANES] = self.round.store.round;
        } else {
            return false;
        }
        true
    }

    /// Sends a row in a reliable packet of its own. Unless it `is_needed` now, it may be left for later.
    fn send_large_row(&mut self, view: &mut View, row: &ClientRow, slot: usize, is_needed: bool) {
        let (store, size) = (self.round.store, row.size_alone());
        let (block, lane) = (&mut view.blocks[slot / LANES], slot % LANES);
        if size > MAX_PACKET_BYTES {
            let entity = store.entities.records[block.index[lane] as usize].entity;
            let detail = format!("entity {entity:?} takes {size} bytes, over {MAX_PACKET_BYTES}");
            return self.ends.close(Disconnect::new(Cause::Overflow, detail));
        }
        let is_logged = self.has_reliable_room() && self.log.note_reliable_row(slot, store.round);
        if is_logged {
            block.sent[lane] = SENT_RELIABLY;
        }
        if is_logged || is_needed {
            self.builders.reliable.push_client_row(row, 0);
            self.send_reliable(view, slot);
        }
    }

    pub fn begin_datagram(&mut self, first: usize) {
        self.first = first;
        self.builders.datagram.set_limit(self.limit());
    }

    /// Lets another pass over the slots go into the present datagram, from its first slot again.
    pub fn begin_pass(&mut self, view: &View) {
        self.first = self.first_slot(view);
        self.builders.datagram.close_columns();
    }

    pub fn send_datagram(&mut self, view: &View) {
        let (first, round) = (self.first_slot(view), self.round.store.round);
        let sequence = self.log.note_datagram(round, first, &self.builders.datagram.carried);
        let header = self.header(view, sequence, first);
        let size =
            self.builders.datagram.finish(header, Channel::Datagram, &mut self.ends.outbound);
        self.budget = self.budget.saturating_sub(size);
    }

    fn send_reliable(&mut self, view: &View, first: usize) {
        let sequence = self.log.note_reliable();
        let header = self.header(view, sequence, first);
        self.queued_reliable_bytes +=
            self.builders.reliable.finish(header, Channel::Reliable, &mut self.ends.outbound);
    }

    fn first_slot(&self, view: &View) -> usize {
        self.first.checked_sub(view.span).unwrap_or(self.first)
    }

    fn header(&self, view: &View, sequence: u32, first: usize) -> Snapshot {
        header(view, (self.round.store.round, self.round.tick), sequence, first)
    }
}

/// Writes all the reliable messages as reliable snapshots with no rows, whatever the budget.
pub fn flush_messages(
    (view, log): (&View, &mut SentLog),
    outbox: &mut Outbox,
    now: (u32, Tick),
    out: &mut Frames,
) {
    let mut builder = Builders::default().reliable;
    while outbox.reliable_bytes() > 0 {
        outbox.take_reliable(FLUSHED_PACKET_BYTES, &mut builder.messages);
        builder.finish(header(view, now, log.note_reliable(), 0), Channel::Reliable, out);
    }
}

fn header(view: &View, (round, tick): (u32, Tick), sequence: u32, first: usize) -> Snapshot {
    Snapshot {
        sequence,
        round,
        tick: [tick.0 as u32, (tick.0 >> 32) as u32],
        visible: view.visible,
        first: first as u32,
        span: view.span as u32,
        columns: Written::new(0, 0),
        data: Written::new(0, 0),
    }
}
