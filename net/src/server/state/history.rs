//! How far each field of a component has travelled since an earlier round.
//!
//! A delta needs a bound on how far a value is from any that it had since the baseline. Keeping the old
//! values would take a pass over every round in between. Instead each field keeps its *travel*, the
//! running sum of the sizes of its steps, and a copy of that sum from earlier rounds. The travel since a
//! round is one subtraction, and no value in between can be further away than that.
//!
//! Each field is a list of its own, so one instruction handles many entities, and a field that never
//! varies costs nothing.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use super::entities::Entities;
use super::values::Values;
use crate::server::simd::{CHUNK, later_than};
use crate::wire::bits;

/// A step this long is sent in full. Steps are capped to it, so a whole history's travel fits a `u32`.
pub const LONG_STEP: u32 = 1 << 23;
/// There is a checkpoint for each of this many latest rounds, and before them for one in this many.
const SPACING: u32 = 8;

/// A number for each entity, by index.
type Numbers = Vec<[u32; CHUNK]>;

#[derive(Clone, Default)]
pub struct FieldHistory {
    /// Its present values.
    pub values: Numbers,
    /// It wraps, and is empty until the field varies.
    travel: Numbers,
    /// Copies of `travel`: a ring for the latest rounds, and then a ring for the spaced ones.
    checkpoints: Vec<Numbers>,
}

impl FieldHistory {
    /// One entity's travel since a [`checkpoint`](History::checkpoint).
    #[inline(always)]
    pub fn travel(&self, checkpoint: usize, index: usize) -> u32 {
        let then = self.checkpoints[checkpoint].as_flattened()[index];
        self.travel.as_flattened()[index].wrapping_sub(then)
    }

    /// The same for each entity in a chunk.
    #[inline(always)]
    pub fn chunk_travel<S: Simd>(&self, simd: S, checkpoint: usize, chunk: usize) -> u32x16<S> {
        u32x16::from_slice(simd, &self.travel[chunk])
            - u32x16::from_slice(simd, &self.checkpoints[checkpoint][chunk])
    }

    /// A field wraps at `mask`, so a step is the shorter way round.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, chunk: usize, new: u32x16<S>, mask: u32) {
        let old = u32x16::from_slice(simd, &self.values[chunk]);
        new.store_slice(&mut self.values[chunk]);
        if let Some(travel) = self.travel.get_mut(chunk) {
            let step = ((new - old) & mask).min((old - new) & mask).min(LONG_STEP);
            (u32x16::from_slice(simd, travel) + step).store_slice(travel);
        }
    }
}

#[derive(Clone)]
pub struct History {
    /// There are none while nobody is connected.
    pub fields: Vec<FieldHistory>,
    spaced_checkpoints: u32,
}

impl History {
    /// One that reaches back `rounds`.
    pub fn new(rounds: u32) -> Self {
        Self { fields: Vec::new(), spaced_checkpoints: rounds / SPACING + 2 }
    }

    pub fn forget(&mut self) {
        self.fields = Vec::new();
    }

    /// Takes in the changes of `round`, for fields of these `widths`. A forgotten history starts there.
    pub fn advance(&mut self, values: &Values, widths: &[u8], entities: &Entities, round: u32) {
        let (is_new, chunks) = (self.fields.is_empty(), values.holders.len());
        self.fields.resize_with(widths.len(), FieldHistory::default);
        self.fields.iter_mut().for_each(|field| field.values.resize(chunks, [0; CHUNK]));
        if is_new && !widths.is_empty() {
            self.take_steps(values, widths, entities, 0);
        }
        for (field, &varies) in self.fields.iter_mut().zip(&values.varies) {
            if varies && field.travel.len() < chunks {
                field.checkpoints.resize((SPACING + self.spaced_checkpoints) as usize, Vec::new());
                let lists = field.checkpoints.iter_mut().chain([&mut field.travel]);
                lists.for_each(|list| list.resize(chunks, [0; CHUNK]));
            }
        }
        if values.last_change == round {
            self.take_steps(values, widths, entities, round - 1);
        }
    }

    fn take_steps(&mut self, values: &Values, widths: &[u8], entities: &Entities, since: u32) {
        dispatch!(Level::new(), simd => for (chunk, changed) in values.changed.chunks(CHUNK).enumerate() {
            if later_than(simd, changed, since) == 0 {
                continue;
            }
            // A new entity may differ in any field, even one that never varies.
            let has_new = later_than(simd, &entities.restructured[chunk * CHUNK..], since) != 0;
            for (at, field) in self.fields.iter_mut().enumerate() {
                if has_new || values.varies[at] {
                    let new = u32x16::from_fn(simd, values.field_in_chunk(chunk, at));
                    field.step(simd, chunk, new, bits::mask(widths[at].into()));
                }
            }
        });
    }

    /// The checkpoint of the round `since`, or of one a little earlier, as seen from `round`.
    pub fn checkpoint(&self, since: u32, round: u32) -> usize {
        match round - since <= SPACING {
            true => (since % SPACING) as usize,
            false => self.spaced(since),
        }
    }

    fn spaced(&self, round: u32) -> usize {
        (SPACING + round / SPACING % self.spaced_checkpoints) as usize
    }

    /// Ends `round`. Once a component has been still for a whole ring, the ring needs no more copies.
    pub fn save_checkpoints(&mut self, values: &Values, round: u32) {
        let still = round - values.last_change;
        let is_spaced = round.is_multiple_of(SPACING) && still <= SPACING * self.spaced_checkpoints;
        let latest = (still <= SPACING).then_some((round % SPACING) as usize);
        for checkpoint in latest.into_iter().chain(is_spaced.then(|| self.spaced(round))) {
            for field in self.fields.iter_mut().filter(|field| !field.checkpoints.is_empty()) {
                field.checkpoints[checkpoint].clone_from(&field.travel);
            }
        }
    }
}
