//! Every replicated value, quantised once, and how far each has moved in recent rounds.

use std::cell::Cell;

use super::entities::Entities;
use crate::prefetch::prefetch_range;
use crate::protocol::Kind;
use crate::wire::bits;
use crate::{IdPools, Protocol};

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

    pub fn grow(&mut self, len: usize, kind: &Kind) {
        self.changed.resize(len, 0);
        self.lanes.resize(len * self.width, 0);
        self.odometers.resize(len * self.width, 0);
        self.tails.resize(if kind.layout.has_tail { len } else { 0 }, Vec::new());
    }

    /// Also returns [`stirred`](Self::stirred), for each thread to add its own to.
    pub fn setter(&mut self) -> (Setter<'_>, &mut [u8]) {
        fn cells<T>(items: &mut [T]) -> &[Cell<T>] {
            Cell::from_mut(items).as_slice_of_cells()
        }
        let Self { lanes, odometers, tails, stirred, .. } = self;
        (Setter { lanes: cells(lanes), odometers: cells(odometers), tails: cells(tails) }, stirred)
    }
}

/// Lets several threads set the values of different entities.
pub struct Setter<'a> {
    lanes: &'a [Cell<u32>],
    odometers: &'a [Cell<u32>],
    tails: &'a [Cell<Vec<u8>>],
}

// SAFETY: only `set` reaches the cells, and its callers keep each index to one thread.
unsafe impl Sync for Setter<'_> {}

impl Setter<'_> {
    /// Returns whether the value differs from the one before, which the entity had if `was_held`.
    ///
    /// # Safety
    /// No other thread may set the same index.
    #[inline(always)]
    pub unsafe fn set(
        &self,
        index: usize,
        (lanes, tail): (&[u32], &[u8]),
        kind: &Kind,
        was_held: bool,
        stirred: &mut [u8],
    ) -> bool {
        let range = index * lanes.len()..(index + 1) * lanes.len();
        let stored = self.lanes[range.clone()].iter().zip(&self.odometers[range]);
        let widths = kind.layout.lanes.iter().zip(stirred);
        let mut differs = false;
        for ((lane, odometer), (&new, (&bits, stirred))) in stored.zip(lanes.iter().zip(widths)) {
            let old = lane.replace(new);
            *stirred |= bits * u8::from(was_held & (old != new));
            let step = bits::difference(new, old, bits.into()).unsigned_abs();
            odometer.set(odometer.get().wrapping_add(step.min(LONG_STEP)));
            differs |= old != new;
        }
        if let Some(stored) = self.tails.get(index) {
            let mut old = stored.take();
            if old != tail {
                tail.clone_into(&mut old);
                differs = true;
            }
            stored.set(old);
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
