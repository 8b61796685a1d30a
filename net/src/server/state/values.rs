//! One component's quantised values, for all entities.

use std::cell::Cell;

use super::weave::{self, MIN_WOVEN_BYTES, Weave};
use crate::protocol::Kind;
use crate::server::simd::CHUNK;
use crate::wire::columns::{put_patch, put_tail};

#[derive(Clone, Default)]
struct Tail {
    bytes: Vec<u8>,
    /// `None` if it always goes whole.
    weave: Option<Box<Weave>>,
}

/// A tail that is to be stored.
pub struct NewTail<'a> {
    pub bytes: &'a [u8],
    pub cuts: &'a [u32],
    pub scratch: &'a mut weave::Scratch,
}

/// Lists are by index, and times are rounds.
#[derive(Clone, Default)]
pub struct Values {
    /// How many fields a value has.
    stride: usize,
    /// One value after another, padded to whole chunks of entities.
    fields: Vec<u32>,
    tails: Vec<Tail>,
    /// Whether `tails` is in use. For a type with no strings or lists, that waits for an escaped value.
    pub has_tails: bool,
    /// Whether its long tails have weaves.
    is_patched: bool,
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
        let is_patched = has_tails && !kind.once;
        Self { stride, has_tails, is_patched, varies: vec![false; stride], ..Self::default() }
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
        self.tails.get(index).map_or(&[], |tail| &tail.bytes)
    }

    /// Appends a tail to the extras of a row of `round`: as a patch, if it has one for the `baseline`.
    pub fn put_tail(&self, index: usize, baseline: Option<u32>, round: u32, extras: &mut Vec<u8>) {
        let (tail, weave) =
            (self.tail(index), self.tails.get(index).and_then(|it| it.weave.as_ref()));
        let is_patched = weave.zip(baseline).is_some_and(|(weave, baseline)| {
            put_patch(extras, |out| weave.put_patch((tail, round), baseline, out))
        });
        if !is_patched {
            put_tail(tail, extras);
        }
    }

    pub(super) fn grow(&mut self, len: usize) {
        self.holders.resize(len.div_ceil(CHUNK), 0);
        self.changed.resize(len, 0);
        self.fields.resize(len.next_multiple_of(CHUNK) * self.stride, 0);
        self.tails.resize(if self.has_tails { len } else { 0 }, Tail::default());
    }

    /// Completes a value whose outcome was [`NeedsTail`](Outcome::NeedsTail).
    pub(super) fn set_tail(&mut self, index: usize, tail: Vec<u8>) {
        self.has_tails = true;
        self.grow(self.changed.len());
        self.tails[index].bytes = tail;
    }

    pub(super) fn set_held(&mut self, index: usize, is_held: bool) {
        let (word, bit) = (&mut self.holders[index / CHUNK], index % CHUNK);
        *word = *word & !(1 << bit) | u16::from(is_held) << bit;
    }

    /// Also returns [`varies`](Self::varies), for each thread to add to.
    pub(super) fn setter(&mut self, round: u32) -> (Setter<'_>, &mut [bool]) {
        fn cells<T>(items: &mut [T]) -> &[Cell<T>] {
            Cell::from_mut(items).as_slice_of_cells()
        }
        let (fields, tails) = (cells(&mut self.fields), cells(&mut self.tails));
        (Setter { fields, tails, is_patched: self.is_patched, round }, &mut self.varies)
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
    tails: &'a [Cell<Tail>],
    is_patched: bool,
    round: u32,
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
        (fields, tail): (&[u32], NewTail),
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
            return if tail.bytes.is_empty() { of_fields } else { Outcome::NeedsTail };
        };
        let mut old = stored.take();
        let of_tail = match (old.bytes.is_empty(), tail.bytes.is_empty()) {
            (true, true) => None,
            (false, false) => (old.bytes != tail.bytes).then_some(Outcome::Changed),
            _ => Some(Outcome::TailToggled),
        };
        if of_tail.is_some() {
            self.change_tail(&mut old, tail, is_replacing);
        }
        stored.set(old);
        of_tail.unwrap_or(of_fields)
    }

    #[inline(never)]
    fn change_tail(&self, old: &mut Tail, new: NewTail, is_replacing: bool) {
        let NewTail { bytes, cuts, scratch } = new;
        match &mut old.weave {
            weave if !self.is_patched || bytes.len() < MIN_WOVEN_BYTES => *weave = None,
            Some(weave) if is_replacing => {
                weave.record(&old.bytes, (bytes, cuts), self.round, scratch)
            }
            weave => *weave = Some(Box::new(Weave::new((bytes, cuts), self.round))),
        }
        bytes.clone_into(&mut old.bytes);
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
