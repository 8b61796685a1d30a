//! Sends the entities that a message names ahead of it.
//!
//! A datagram may be lost or overtaken, so only the stream can put an arrival before a message. When a message
//! leaves the outbox, a copy of each arrival that it needs, and that the client has not acknowledged, goes on
//! the stream first. The slot is not marked as sent, so datagrams go on serving it. Whichever row is from the
//! later round wins on the client, and nothing waits for an acknowledgement.
//!
//! A client shows a tree only when it has all of it, so a message needs all that comes with what it names.

use super::Round;
use super::packets::Packets;
use crate::server::delta::ClientRow;
use crate::server::outbox::Outbox;
use crate::server::simd::ones;
use crate::server::state::Store;
use crate::server::view::{LANES, SENT_RELIABLY, View};
use crate::wire::columns::Action;

/// One client's unacknowledged arrivals in one round. They are listed only if a message asks.
#[derive(Default)]
pub struct Arriving {
    /// Sorted. Each is the head of the entity's section, or else its own index, and then its slot.
    slots: Vec<(u32, u32)>,
    is_listed: bool,
}

impl Arriving {
    /// Gets ready for another view.
    pub fn reset(&mut self) {
        self.is_listed = false;
    }

    /// The slots that must arrive before a message that names the entity with this `index`.
    pub fn needed_for<'a>(
        &'a mut self,
        store: &'a Store,
        view: &View,
        index: u32,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let (forest, records) = (&store.forest, &store.entities.records);
        if !std::mem::replace(&mut self.is_listed, true) {
            self.slots.clear();
            for (number, block) in view.blocks.iter().enumerate() {
                for lane in ones(block.visible & block.unconfirmed) {
                    let (index, slot) = (block.index[lane], (number * LANES + lane) as u32);
                    if records[index as usize].alive {
                        self.slots.push((forest.head(index).unwrap_or(index), slot));
                    }
                }
            }
            self.slots.sort_unstable();
        }
        let (slots, alone) = (&self.slots[..], forest.head(index).is_none().then_some(index));
        forest.sections(index).chain(alone).flat_map(move |head| {
            let from = &slots[slots.partition_point(|it| it.0 < head)..];
            from.iter().take_while(move |it| it.0 == head).map(|it| it.1 as usize)
        })
    }
}

/// By slot, the last round in which a copy of its arrival went on one client's stream.
#[derive(Default)]
pub struct Copies(Vec<u32>);

impl Copies {
    /// Sends the reliable messages that this round has room for, each after the arrivals that it needs.
    pub fn send_messages(
        &mut self,
        (round, packets): (&Round, &mut Packets),
        (view, outbox): (&mut View, &mut Outbox),
        (arriving, row): (&mut Arriving, &mut ClientRow),
    ) {
        if outbox.reliable_bytes() == 0 || !packets.has_reliable_room() {
            return;
        }
        let mut limit = Some(round.config.max_drain_bytes);
        while let Some((bytes_before, index)) = outbox.next_named(round.config.max_drain_bytes) {
            let mut needed = arriving.needed_for(round.store, view, index);
            if !needed.all(|slot| self.copy((round, packets), view, slot, row)) {
                limit = Some(bytes_before).filter(|&bytes| bytes > 0);
                break;
            }
            outbox.pop_named();
        }
        if let Some(limit) = limit {
            outbox.take_reliable(limit, packets.reliable_messages());
        }
        packets.finish_reliable(view);
    }

    /// Puts a slot's arrival on the stream, unless it is there. Returns `false` if the stream has no room.
    fn copy(
        &mut self,
        (round, packets): (&Round, &mut Packets),
        view: &mut View,
        slot: usize,
        row: &mut ClientRow,
    ) -> bool {
        let (block, lane) = (&view.blocks[slot / LANES], slot % LANES);
        self.0.resize(self.0.len().max(slot + 1), 0);
        // An unconfirmed slot's baseline is when it was filled.
        if self.0[slot] >= block.baseline[lane] || block.sent[lane] == SENT_RELIABLY {
            return true;
        } else if !packets.has_reliable_room() {
            return false;
        }
        let (index, role) = (block.index[lane] as usize, block.role(lane));
        let action = if role.is_owner { Action::ArriveOwned } else { Action::Arrive };
        row.encode(
            (round.store, round.deltas),
            (index, block.baseline[lane]),
            (action, round.store.components(index, role)),
        );
        packets.push_copy(view, row, slot);
        self.0[slot] = round.store.round;
        true
    }
}
