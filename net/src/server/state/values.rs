//! One component's quantised values, for all entities.

use std::cell::Cell;

use crate::protocol::Kind;
use crate::server::simd::CHUNK;

/// Lists are by index, and times are rounds.
#[derive(Clone, Default)]
pub struct Values {
    /// How many fields a value has.
    stride: usize,
    /// One value after another, padded to whole chunks of entities.
    fields: Vec<u32>,
    tails: Vec<Vec<u8>>,
    /// Whether `tails` is in use. For a type with no strings or lists, that waits for an escaped value.
    pub has_tails: bool,
    /// By chunk, a bit for each entity that has the component. A despawned one may keep its bit.
    pub holders: Vec<u16>,
    pub changed: Vec<u32>,
    /// When any value last changed.
    pub last_change: u32,
    /// By field, whether it has ever changed in an entity that kept the component. One that never has,
    /// such as most games' scale, is left out of updates.
    pub varies: Vec<bool>,
}

impl Values {
    pub(super) fn new(kind: &Kind) -> Self {
        let (stride, has_tails) = (kind.layout.widths.len(), kind.layout.has_tail);
        Self { stride, has_tails, varies: vec![false; stride], ..Self::default() }
    }

    #[inline]
    pub fn fields(&self, index: usize) -> &[u32] {
        &self.fields[index * self.stride..][..self.stride]
    }

    /// Gives one field of each entity in a chunk.
    #[inline(always)]
    pub fn field_in_chunk(&self, chunk: usize, field: usize) -> impl Fn(usize) -> u32 {
        let (stride, fields) = (self.stride, &self.fields[chunk * CHUNK * self.stride + field..]);
        move |lane| fields[lane * stride]
    }

    pub fn tail(&self, index: usize) -> &[u8] {
        self.tails.get(index).map_or(&[], Vec::as_slice)
    }

    pub(super) fn grow(&mut self, len: usize) {
        self.holders.resize(len.div_ceil(CHUNK), 0);
        self.changed.resize(len, 0);
        self.fields.resize(len.next_multiple_of(CHUNK) * self.stride, 0);
        self.tails.resize(if self.has_tails { len } else { 0 }, Vec::new());
    }

    /// Completes a value whose outcome was [`NeedsTail`](Outcome::NeedsTail).
    pub(super) fn set_tail(&mut self, index: usize, tail: Vec<u8>) {
        self.has_tails = true;
        self.grow(self.changed.len());
        self.tails[index] = tail;
    }

    pub(super) fn set_held(&mut self, index: usize, is_held: bool) {
        let (word, bit) = (&mut self.holders[index / CHUNK], index % CHUNK);
        *word = *word & !(1 << bit) | u16::from(is_held) << bit;
    }

    /// Also returns [`varies`](Self::varies), for each thread to add to.
    pub(super) fn setter(&mut self) -> (Setter<'_>, &mut [bool]) {
        fn cells<T>(items: &mut [T]) -> &[Cell<T>] {
            Cell::from_mut(items).as_slice_of_cells()
        }
        (
            Setter { fields: cells(&mut self.fields), tails: cells(&mut self.tails) },
            &mut self.varies,
        )
    }
}

/// What setting a value did.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Same,
    Changed,
    /// Its tail was empty and is not, or the other way round.
    TailToggled,
    /// Its fields are set, but the component has no tails yet, and one thread must make room for them.
    NeedsTail,
}

/// Lets several threads set the values of different entities.
pub struct Setter<'a> {
    fields: &'a [Cell<u32>],
    tails: &'a [Cell<Vec<u8>>],
}

// SAFETY: only `set` reaches the cells, and its callers keep each index to one thread.
unsafe impl Sync for Setter<'_> {}

impl Setter<'_> {
    /// Stores a value. If it replaces one, the bits that differ in each field are added to `flipped`.
    ///
    /// # Safety
    /// No other thread may set the same index.
    #[inline(always)]
    pub unsafe fn set(
        &self,
        index: usize,
        (fields, tail): (&[u32], &[u8]),
        is_replacing: bool,
        flipped: &mut [u32],
    ) -> Outcome {
        let stride = fields.len();
        let cells = &self.fields[index * stride..][..stride];
        // SAFETY: cells may be written through a shared reference, and nobody else has these.
        let stored = unsafe {
            std::slice::from_raw_parts_mut(cells.as_ptr().cast::<u32>().cast_mut(), stride)
        };
        let counted = if is_replacing { u32::MAX } else { 0 };
        let differs = overwrite(stored, fields, &mut flipped[..stride], counted);
        let of_fields = if differs { Outcome::Changed } else { Outcome::Same };
        let Some(stored) = self.tails.get(index) else {
            return if tail.is_empty() { of_fields } else { Outcome::NeedsTail };
        };
        let mut old = stored.take();
        let outcome = match (old.is_empty(), tail.is_empty()) {
            (true, true) => of_fields,
            (false, false) if old == tail => of_fields,
            (false, false) => Outcome::Changed,
            _ => Outcome::TailToggled,
        };
        if outcome != Outcome::Same {
            tail.clone_into(&mut old);
        }
        stored.set(old);
        outcome
    }
}

/// Returns whether any field differed. The slices are of one length, and are parameters so that the
/// compiler knows that they do not overlap, and uses vectors.
#[inline]
fn overwrite(stored: &mut [u32], new: &[u32], flipped: &mut [u32], counted: u32) -> bool {
    let mut differences = 0;
    for at in 0..new.len() {
        let difference = std::mem::replace(&mut stored[at], new[at]) ^ new[at];
        flipped[at] |= difference & counted;
        differences |= difference;
    }
    differences != 0
}
