//! Appends one component's deltas to the rows of a table.

use fearless_simd::{Level, dispatch, prelude::*};

use super::packing::{ChunkWords, Packing};
use super::row::{NOT_SHARED, Shapes, SharedRow};
use super::widths::{Widths, for_every};
use crate::protocol::Kind;
use crate::server::simd::{CHUNK, later_than, ones};
use crate::server::state::{Entities, FieldHistory, Values};
use crate::wire::columns::DELTA;
use crate::wire::packets::COLUMN_BYTES;

/// About how many rows a datagram holds, and what one more column adds to it.
const DATAGRAM_ROWS: usize = 128;
const COLUMN_BITS: usize = 8 * (COLUMN_BYTES + 16);

#[derive(Default)]
pub struct Scratch {
    /// By chunk, the entities whose rows get this component.
    included: Vec<u16>,
    widths: Widths,
    delta: Packing,
    /// The deltas of one chunk.
    words: Vec<ChunkWords>,
    /// For each shape so far, the one that it becomes with a delta and with a full value.
    next_shapes: Vec<[Option<u16>; 2]>,
}

/// The rounds after a table's oldest baseline.
pub struct Window<'a> {
    since: u32,
    entities: &'a Entities,
    /// How many entities changed in them.
    changed: usize,
    /// How many components changed in some of those and not in others. Each splits the columns.
    splitting: usize,
}

impl<'a> Window<'a> {
    pub fn new(
        since: u32,
        entities: &'a Entities,
        components: impl Iterator<Item = &'a Values>,
    ) -> Self {
        let count = |rounds: &[u32]| rounds.iter().map(|&it| u32::from(it > since)).sum::<u32>();
        let changed = count(&entities.changed) as usize;
        let some = changed / DATAGRAM_ROWS..changed - changed / DATAGRAM_ROWS;
        let splitting =
            components.filter(|it| some.contains(&(count(&it.changed) as usize))).count();
        Self { since, entities, changed, splitting }
    }

    /// Whether to send a component that changed in `count` entities for the other changed entities too.
    /// Repeating `bits` for each can cost less than the extra columns that two shapes would need.
    fn pays_to_repeat(&self, count: usize, bits: usize) -> bool {
        let others = self.changed.saturating_sub(count);
        let mixed_datagrams = count.min(others).min(self.changed / DATAGRAM_ROWS);
        others * bits < mixed_datagrams * self.splitting * COLUMN_BITS
    }
}

/// What one component's deltas are made from.
pub struct ComponentDeltas<'a> {
    pub number: u8,
    pub kind: &'a Kind,
    pub values: &'a Values,
    pub history: &'a [FieldHistory],
    /// The history's checkpoint for the start of the window.
    pub checkpoint: usize,
    /// How a value goes in full.
    pub full: &'a Packing,
}

impl ComponentDeltas<'_> {
    pub fn append_to(
        &self,
        rows: &mut [SharedRow],
        window: &Window,
        shapes: &mut Shapes,
        scratch: &mut Scratch,
    ) {
        let (included, layout) = (&mut scratch.included, &self.kind.layout);
        included.clear();
        included.resize(self.values.holders.len(), 0);
        let count = dispatch!(Level::new(), simd => {
            self.include(simd, window, &self.values.changed, included);
            included.iter().map(|set| set.count_ones() as usize).sum()
        });
        // A shared row has no room for a tail.
        if self.values.has_tails {
            let has_tail = |index| layout.has_tail || !self.values.tail(index).is_empty();
            for_every(1, included, |index| {
                if has_tail(index) {
                    rows[index].shape = NOT_SHARED;
                }
            });
        }
        if layout.has_tail {
            return;
        }
        let fields = (&layout.widths[..], &self.values.varies[..]);
        scratch.widths.choose((included, count), fields, (self.history, self.checkpoint));
        scratch.delta.arrange(&scratch.widths.bits);
        if window.pays_to_repeat(count, scratch.delta.bits) {
            dispatch!(Level::new(), simd => self.include(simd, window, &window.entities.changed, included));
        }
        dispatch!(Level::new(), simd => self.append_included(simd, rows, shapes, scratch));
    }

    /// Includes the holders whose round in `changed` is in the window, if they can take a delta.
    #[inline(always)]
    fn include(&self, simd: impl Simd, window: &Window, changed: &[u32], included: &mut [u16]) {
        let chunks = (0..).step_by(CHUNK).zip(&self.values.holders);
        for ((start, &holders), included) in chunks.zip(included) {
            let restructured =
                later_than(simd, &window.entities.restructured[start..], window.since);
            *included |=
                later_than(simd, &changed[start..], window.since) & holders & !restructured;
        }
    }

    /// The entities of a chunk that have travelled too far for the widths, and so go in full.
    #[inline(always)]
    fn too_far(&self, simd: impl Simd, chunk: usize, widths: &Widths) -> u64 {
        let mut set = 0;
        for &(field, limit) in &widths.limits {
            let travel = self.history[field].chunk_travel(simd, self.checkpoint, chunk);
            set |= travel.simd_gt(limit).to_bitmask();
        }
        set
    }

    /// Appends a delta or a full value to each included row, and moves the row on to its new shape.
    #[inline(always)]
    fn append_included(
        &self,
        simd: impl Simd,
        rows: &mut [SharedRow],
        shapes: &mut Shapes,
        Scratch { included, widths, delta, words, next_shapes }: &mut Scratch,
    ) {
        next_shapes.clear();
        next_shapes.resize(shapes.len(), [None; 2]);
        // The last row that took a delta: its shape and bits before, and its shape after. Most are alike.
        let mut last: Option<(u16, u16, u16)> = None;
        for (chunk, &set) in included.iter().enumerate().filter(|it| *it.1 != 0) {
            let too_far = self.too_far(simd, chunk, widths);
            delta.pack_chunk(self.history, chunk, words);
            let (rows, words) = (&mut rows[chunk * CHUNK..], &words[..]);
            for lane in ones(set.into()) {
                let (row, is_full) = (&mut rows[lane], too_far >> lane & 1 == 1);
                let deltas = words.iter().map(|(words, bits)| (words[lane % CHUNK], *bits));
                if let Some((_, bits, after)) = last.filter(|it| row.shape == it.0 && !is_full) {
                    row.append(bits, deltas);
                    row.shape = after;
                    continue;
                }
                let (bits, before) = (if is_full { self.full.bits } else { delta.bits }, row.shape);
                if before == NOT_SHARED || usize::from(row.bits) + bits > 8 * SharedRow::BYTES {
                    row.shape = NOT_SHARED;
                    continue;
                }
                let after =
                    &mut next_shapes[usize::from(before - shapes.empty)][usize::from(is_full)];
                row.shape = *after.get_or_insert_with(|| match is_full {
                    true => shapes.extend(before, self.number, &[]),
                    false => shapes.extend(before, self.number | DELTA, &widths.bits),
                });
                if is_full {
                    row.append(row.bits, self.full.pack(self.values.fields(chunk * CHUNK + lane)));
                } else {
                    last = Some((before, row.bits, row.shape));
                    row.append(row.bits, deltas);
                }
            }
        }
    }
}
