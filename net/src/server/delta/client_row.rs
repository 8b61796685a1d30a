//! A row that is encoded for one client, where no shared row will do.

use super::Deltas;
use crate::server::state::{ComponentSet, Store, numbers};
use crate::wire::bits::Packer;
use crate::wire::columns::{ALL_TAILS, Action};
use crate::wire::packets::{COLUMN_BYTES, SNAPSHOT_BYTES};

/// Every field that it has is in full. A tail in an update may be a patch.
#[derive(Default)]
pub struct ClientRow {
    pub shape: Vec<u8>,
    /// The first is left for the gap from the slot before.
    pub bytes: Vec<u8>,
    pub tails: Vec<u8>,
}

impl ClientRow {
    /// Replaces it with the row that does `action` with these `components` of an entity, for a slot with
    /// this `baseline`.
    pub fn encode(
        &mut self,
        (store, deltas): (&Store, &Deltas),
        (index, baseline): (usize, u32),
        (action, components): (Action, ComponentSet),
    ) {
        let Self { shape, bytes, tails } = self;
        [&mut *shape, bytes, tails].into_iter().for_each(Vec::clear);
        shape.push(action as u8);
        bytes.push(0);
        if matches!(action, Action::Arrive | Action::ArriveOwned) {
            bytes.extend_from_slice(&store.entities.records[index].id.to_bits().to_le_bytes());
        }
        let baseline = (action == Action::Update).then_some(baseline);
        let (mut packer, mut is_escaped) = (Packer::default(), false);
        for number in numbers(components) {
            let (values, formats) = (&store.values[number], &deltas.formats[number]);
            let format = if action == Action::Update { &formats.update } else { &formats.full };
            match format.shape[..] {
                [tag] => shape.push(tag),
                _ => shape.extend_from_slice(&format.shape),
            }
            for (word, bits) in format.packing.pack(values.fields(index)) {
                packer.put(word, bits.into(), bytes);
            }
            if store.protocol.kinds.components[number].layout.has_tail {
                values.put_tail(index, baseline, store.round, tails);
            } else {
                is_escaped |= !values.tail(index).is_empty();
            }
        }
        packer.finish(bytes);
        if is_escaped {
            shape[0] |= ALL_TAILS;
            tails.clear();
            numbers(components).for_each(|number| {
                store.values[number].put_tail(index, baseline, store.round, tails)
            });
        }
    }

    /// The most bytes in a snapshot with only this in it. A long gap takes 4.
    pub fn size_alone(&self) -> usize {
        SNAPSHOT_BYTES + COLUMN_BYTES + self.shape.len() + self.bytes.len() + self.tails.len() + 4
    }
}
