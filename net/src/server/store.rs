//! Every replicated value, quantised once, and how far each has moved in recent rounds.

use hecaton::{Changes, Local, ResMut, Tracked};

use super::entities::Entities;
use crate::prefetch::prefetch_range;
use crate::protocol::Kind;
use crate::value::Writer;
use crate::wire::{MAX_VALUE_BYTES, bits};
use crate::{Error, IdPools, Protocol, Replicate};

/// A step this long is sent in full. The cap keeps a whole history's worth within a `u32`.
pub const LONG_STEP: u32 = 1 << 23;

/// One component of all entities, by the index of the network id.
#[derive(Clone, Default)]
pub struct Values {
    width: usize,
    lanes: Vec<u32>,
    tails: Vec<Vec<u8>>,
    /// The round in which each last changed.
    pub changed: Vec<u32>,
    /// The round in which any last changed.
    pub last_change: u32,
    /// For each lane, the sum of the sizes of all its steps. It wraps.
    pub odometers: Vec<u32>,
    /// For each lane, its bits, or 0 while it has not changed in any entity that kept the component.
    pub stirred: Vec<u8>,
}

impl Values {
    #[inline]
    pub fn lanes(&self, index: usize) -> &[u32] {
        &self.lanes[index * self.width..][..self.width]
    }

    pub fn tail(&self, index: usize) -> &[u8] {
        self.tails.get(index).map_or(&[], Vec::as_slice)
    }

    fn grow(&mut self, len: usize, kind: &Kind) {
        self.changed.resize(len, 0);
        self.lanes.resize(len * self.width, 0);
        self.odometers.resize(len * self.width, 0);
        self.tails.resize(if kind.layout.has_tail { len } else { 0 }, Vec::new());
    }

    /// Returns whether the value differs from the one before, which the entity had if `was_held`.
    #[inline(always)]
    fn set(
        &mut self,
        index: usize,
        (lanes, tail): (&[u32], &[u8]),
        kind: &Kind,
        was_held: bool,
    ) -> bool {
        let range = index * lanes.len()..(index + 1) * lanes.len();
        let stored = self.lanes[range.clone()].iter_mut().zip(&mut self.odometers[range]);
        let widths = kind.layout.lanes.iter().zip(&mut self.stirred);
        let mut differs = false;
        for ((old, odometer), (&new, (&bits, stirred))) in stored.zip(lanes.iter().zip(widths)) {
            *stirred |= bits * u8::from(was_held & (*old != new));
            let step = bits::difference(new, *old, bits.into()).unsigned_abs();
            *odometer = odometer.wrapping_add(step.min(LONG_STEP));
            differs |= std::mem::replace(old, new) != new;
        }
        if let Some(old) = self.tails.get_mut(index).filter(|old| *old != tail) {
            tail.clone_into(old);
            differs = true;
        }
        differs
    }
}

/// What the server has to say.
#[derive(Clone)]
pub struct Store {
    pub protocol: Protocol,
    /// The round that the next send will be. Changes are stamped with it.
    pub round: u32,
    pub entities: Entities,
    pub values: Vec<Values>,
    /// A bit for each component that only owners are sent.
    pub owner_only: u128,
}

impl Store {
    pub fn new(protocol: Protocol, ids: IdPools) -> Self {
        let kinds = &protocol.kinds.components;
        let values = |kind: &Kind| {
            let width = kind.layout.lanes.len();
            Values { width, stirred: vec![0; width], ..Values::default() }
        };
        let bit = |(number, kind): (usize, &Kind)| u128::from(kind.owner_only) << number;
        Self {
            round: 1,
            entities: Entities::new(ids),
            values: kinds.iter().map(values).collect(),
            owner_only: kinds.iter().enumerate().map(bit).sum(),
            protocol,
        }
    }

    /// Asks for what a row of this entity is made from, in the components that changed in this round.
    pub fn prefetch(&self, index: usize) {
        let one = index..index + 1;
        prefetch_range(&self.entities.records, one.clone());
        prefetch_range(&self.entities.restructured, one.clone());
        for values in &self.values {
            prefetch_range(&values.changed, one.clone());
            if values.last_change == self.round {
                prefetch_range(&values.lanes, index * values.width..one.end * values.width);
            }
        }
    }

    /// The components of an entity that a client is sent.
    #[inline]
    pub fn components(&self, index: usize, owned: bool) -> impl Iterator<Item = usize> + use<> {
        let hidden = if owned { 0 } else { self.owner_only };
        let mut left = self.entities.records[index].components & !hidden;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(lowest)
        })
    }
}

pub fn quantise<T: Replicate + Tracked>(
    changes: Changes<T>,
    store: ResMut<Store>,
    mut scratch: Local<(Vec<u32>, Vec<u8>, Vec<hecaton::hecs::Entity>)>,
) -> Result<(), Error> {
    let Store { protocol, round, entities, values, .. } = store.into_inner();
    let Some(number) = protocol.kinds.component::<T>() else { return Ok(()) };
    let (kind, values, round) = (&protocol.kinds.components[number], &mut values[number], *round);
    let (bit, (lanes, tail, unchanged)) = (1 << number, &mut *scratch);
    values.grow(entities.records.len(), kind);

    for gone in changes.removed() {
        if let Some(index) = entities.index(gone.entity) {
            entities.records[index].components &= !bit;
            entities.restructure(index, round);
        }
    }
    // A value that has not changed is still new to an entity that just got its id, and so is one
    // that refers to such an entity.
    unchanged.clone_from(&entities.added);
    if kind.layout.has_entities && !entities.added.is_empty() {
        let holders = entities.records.iter().filter(|record| record.components & bit != 0);
        unchanged.extend(holders.map(|record| record.entity));
    }
    let unchanged = unchanged.iter().filter(|&&entity| !changes.is_changed(entity));
    let unchanged = unchanged.filter_map(|&entity| Some((entity, changes.get(entity)?)));

    let mut too_large = None;
    changes.changed().chain(unchanged).for_each(|(entity, value)| {
        let Some(index) = entities.index(entity) else { return };
        lanes.clear();
        tail.clear();
        if !Writer::value(value, lanes, tail, entities) || tail.len() > MAX_VALUE_BYTES {
            too_large = Some((entity, tail.len()));
            return;
        }
        let was_held = entities.records[index].components & bit != 0;
        let differs = values.set(index, (&lanes[..T::LANES], tail), kind, was_held);
        if !was_held {
            entities.records[index].components |= bit;
            entities.restructure(index, round);
        } else if !differs || kind.once {
            return;
        }
        (values.changed[index], values.last_change) = (round, round);
        if !kind.owner_only {
            entities.changed[index] = round;
        }
    });
    too_large.map_or(Ok(()), |(entity, bytes)| {
        Err(Error::Invalid(format!(
            "the {} of entity {entity:?} is not replicated: its lists take {bytes} bytes, and must \
             be within {MAX_VALUE_BYTES}, 16 levels deep and not mostly empty values",
            kind.name
        )))
    })
}
