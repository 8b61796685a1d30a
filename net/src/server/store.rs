//! Every replicated value, quantised once, and when each last changed.

use std::cell::Cell;

use super::block::lanes;
use super::entities::Entities;
use super::history::CHUNK;
use super::packing::Form;
use super::unsent::Unsent;
use crate::prefetch::Span;
use crate::protocol::Kind;
use crate::{IdPools, Protocol};

/// One component of all entities, by the index of the network id.
#[derive(Clone, Default)]
pub struct Values {
    width: usize,
    /// There are whole chunks of them.
    lanes: Vec<u32>,
    tails: Vec<Vec<u8>>,
    /// Whether there is a tail for each entity. For most types that waits for an escaped value.
    pub has_tails: bool,
    /// A bit for each that has the component, 16 to a word. One that is gone may keep its bit.
    pub holders: Vec<u16>,
    /// The round in which each last changed.
    pub changed: Vec<u32>,
    /// The round in which any last changed.
    pub last_change: u32,
    /// For each lane, its bits, or 0 while it has not changed in any entity that kept the component.
    pub stirred: Vec<u8>,
    pub whole: Form,
    /// It leaves out the lanes that are not stirred, where that pays for listing them.
    pub update: Form,
}

impl Values {
    fn new(number: usize, kind: &Kind) -> Self {
        let (width, whole) = (kind.layout.widths.len(), Form::whole(number, &kind.layout.widths));
        let (stirred, has_tails) = (vec![0; width], kind.layout.has_tail);
        let mut values = Self { width, has_tails, stirred, whole, ..Self::default() };
        values.arrange_update(number, kind);
        values
    }

    /// Call it when more lanes have been stirred.
    pub fn arrange_update(&mut self, number: usize, kind: &Kind) {
        let bits = |widths: &[u8]| widths.iter().copied().map(usize::from).sum::<usize>();
        self.update = match bits(&self.stirred) + 8 * self.width < bits(&kind.layout.widths) {
            true => Form::delta(number, &self.stirred),
            false => self.whole.clone(),
        };
    }

    /// One lane of each entity in a chunk.
    #[inline(always)]
    pub fn column(&self, chunk: usize, lane: usize) -> impl Fn(usize) -> u32 {
        let (width, lanes) = (self.width, &self.lanes[chunk * CHUNK * self.width + lane..]);
        move |at| lanes[at * width]
    }

    #[inline]
    pub fn lanes(&self, index: usize) -> &[u32] {
        &self.lanes[index * self.width..][..self.width]
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        hecaton::internal::prefetch(self.lanes.as_ptr().wrapping_add(index * self.width));
    }

    pub fn tail(&self, index: usize) -> &[u8] {
        self.tails.get(index).map_or(&[], Vec::as_slice)
    }

    pub fn grow(&mut self, len: usize) {
        self.holders.resize(len.div_ceil(CHUNK), 0);
        self.changed.resize(len, 0);
        self.lanes.resize(len.next_multiple_of(CHUNK) * self.width, 0);
        self.tails.resize(if self.has_tails { len } else { 0 }, Vec::new());
    }

    /// Sets a tail that a [`Setter`] had no room for.
    pub fn set_tail(&mut self, index: usize, tail: Vec<u8>) {
        self.has_tails = true;
        self.grow(self.changed.len());
        self.tails[index] = tail;
    }

    pub fn set_held(&mut self, index: usize, is_held: bool) {
        let word = &mut self.holders[index / 16];
        *word = *word & !(1 << (index % 16)) | u16::from(is_held) << (index % 16);
    }

    /// Also returns [`stirred`](Self::stirred), for each thread to add its own to.
    pub fn setter(&mut self) -> (Setter<'_>, &mut [u8]) {
        fn cells<T>(items: &mut [T]) -> &[Cell<T>] {
            Cell::from_mut(items).as_slice_of_cells()
        }
        let Self { width, lanes, tails, stirred, .. } = self;
        (Setter { width: *width, lanes: cells(lanes), tails: cells(tails) }, stirred)
    }
}

/// What setting a value did.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Same,
    Changed,
    /// Its tail was empty and is not, or the other way round.
    Reshaped,
    /// Its lanes are set, and there are no tails yet to put its own among.
    NeedsTail,
}

/// Lets several threads set the values of different entities.
pub struct Setter<'a> {
    width: usize,
    lanes: &'a [Cell<u32>],
    tails: &'a [Cell<Vec<u8>>],
}

// SAFETY: only `set` reaches the cells, and its callers keep each index to one thread.
unsafe impl Sync for Setter<'_> {}

impl Setter<'_> {
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        hecaton::internal::prefetch(self.lanes.as_ptr().wrapping_add(index * self.width));
    }

    /// If the entity had a value, the bits that differ are added to `stirred`.
    ///
    /// # Safety
    /// No other thread may set the same index.
    #[inline(always)]
    pub unsafe fn set(
        &self,
        index: usize,
        (lanes, tail): (&[u32], &[u8]),
        was_held: bool,
        stirred: &mut [u32],
    ) -> Outcome {
        let width = lanes.len();
        let cells = &self.lanes[index * width..][..width];
        // SAFETY: cells may be written through a shared reference, and nobody else has these.
        let stored = unsafe {
            std::slice::from_raw_parts_mut(cells.as_ptr().cast::<u32>().cast_mut(), width)
        };
        let counts = if was_held { u32::MAX } else { 0 };
        let differs = step(stored, lanes, &mut stirred[..width], counts);
        let of_lanes = if differs { Outcome::Changed } else { Outcome::Same };
        let Some(stored) = self.tails.get(index) else {
            return if tail.is_empty() { of_lanes } else { Outcome::NeedsTail };
        };
        let mut old = stored.take();
        let outcome = match (old.is_empty(), tail.is_empty()) {
            (true, true) => of_lanes,
            (false, false) if old == tail => of_lanes,
            (false, false) => Outcome::Changed,
            _ => Outcome::Reshaped,
        };
        if outcome != Outcome::Same {
            tail.clone_into(&mut old);
        }
        stored.set(old);
        outcome
    }
}

/// Moves one value's lanes to `new`, and returns whether any moved. The slices are of one length, and
/// are parameters so that the compiler knows them apart, and uses vectors.
#[inline]
fn step(lanes: &mut [u32], new: &[u32], stirred: &mut [u32], counts: u32) -> bool {
    let mut differences = 0;
    for at in 0..new.len() {
        let (old, new) = (std::mem::replace(&mut lanes[at], new[at]), new[at]);
        stirred[at] |= (old ^ new) & counts;
        differences |= old ^ new;
    }
    differences != 0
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
    pub unsent: Unsent,
}

impl Store {
    pub fn new(protocol: Protocol, ids: IdPools, is_live: bool) -> Self {
        let kinds = &protocol.kinds.components;
        let bit = |(number, kind): (usize, &Kind)| u128::from(kind.owner_only) << number;
        Self {
            round: 1,
            entities: Entities::new(ids),
            values: kinds
                .iter()
                .enumerate()
                .map(|(number, kind)| Values::new(number, kind))
                .collect(),
            owner_only: kinds.iter().enumerate().map(bit).sum(),
            unsent: Unsent::new(is_live),
            protocol,
        }
    }

    /// A bit for each component of several lanes that has changed in this round. The others are packed so
    /// closely that they are mostly in the cache.
    pub fn fresh(&self) -> u128 {
        (0..)
            .zip(&self.values)
            .map(|(at, it)| u128::from(it.last_change == self.round && it.width > 2) << at)
            .sum()
    }

    /// Lists what a row of this entity is made from, in a set of components.
    pub fn fetch(&self, index: usize, components: u128) {
        Span::of_range(&self.entities.records, index..index + 1).want();
        for values in numbers(components).map(|number| &self.values[number]) {
            Span::of_range(&values.lanes, index * values.width..(index + 1) * values.width).want();
        }
    }

    /// Those of an entity's `components` that changed after `round`, and when the last of them did.
    #[inline]
    pub fn changed_since(&self, index: usize, components: u128, round: u32) -> (u128, u32) {
        let (mut set, mut latest) = (0, 0);
        // Halves take far fewer instructions than the whole.
        for (shift, values) in [0, 64].into_iter().zip(self.values.chunks(64)) {
            let mut half = 0;
            for at in lanes((components >> shift) as u64) {
                if values[at].last_change > round {
                    let changed = values[at].changed[index];
                    (half, latest) = (half | u64::from(changed > round) << at, changed.max(latest));
                }
            }
            set |= u128::from(half) << shift;
        }
        (set, latest)
    }

    /// A bit for each component of an entity that a client is sent.
    #[inline]
    pub fn component_set(&self, index: usize, owned: bool) -> u128 {
        self.entities.records[index].components & !(if owned { 0 } else { self.owner_only })
    }

    /// Their numbers.
    #[inline]
    pub fn components(&self, index: usize, owned: bool) -> impl Iterator<Item = usize> + use<> {
        numbers(self.component_set(index, owned))
    }
}

/// The numbers in a set of components, from the lowest.
#[inline]
pub fn numbers(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
