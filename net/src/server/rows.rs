//! The rows of one plan, and how each component's deltas are added to them.

use fearless_simd::{Level, dispatch, prelude::*};

use super::block::lanes;
use super::entities::Entities;
use super::history::{CHUNK, LONG_STEP, Lane, later_than};
use super::packing::{Packing, Words};
use super::store::Values;
use crate::protocol::Kind;
use crate::wire::bits;
use crate::wire::columns::{Action, DELTA};
use crate::wire::packets::COLUMN_BYTES;

/// Each plan numbers its shapes from a multiple of this.
pub const SHAPES_PER_PLAN: usize = 1024;
/// The shape of a row that has to be made for each viewer.
pub const UNPLANNED: u16 = u16::MAX;
/// About how many rows a datagram holds, and what a column with a few deltas adds to it.
const DATAGRAM_ROWS: usize = 128;
const COLUMN_BITS: usize = 8 * (COLUMN_BYTES + 16);

/// A row as it goes on the wire, with room for the gap in its first byte.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct PlannedRow {
    /// Little-endian already: converting a copy on its way out would stall on the stack.
    bytes: [u8; Self::BYTES],
    pub shape: u16,
    bits: u16,
}

impl PlannedRow {
    /// The bytes that are copied, whatever its length.
    pub const BYTES: usize = 28;

    pub const fn new(shape: u16) -> Self {
        Self { bytes: [0; Self::BYTES], shape, bits: 8 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.bits).div_ceil(8)
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8; Self::BYTES] {
        &self.bytes
    }

    /// Appends a value to its first `bits`, which are all that it has. The value must fit.
    #[inline(always)]
    fn put(&mut self, mut bits: u16, words: impl Iterator<Item = (u64, u16)>) {
        for (value, width) in words {
            let at = usize::from(bits / 8).min(Self::BYTES - 8);
            let word: &mut [u8; 8] = self.bytes[at..].first_chunk_mut().expect("8 bytes are left");
            *word =
                (u64::from_le_bytes(*word) | value << (usize::from(bits) - 8 * at)).to_le_bytes();
            bits += width;
        }
        self.bits = bits;
    }
}

/// The shapes of one plan's rows, as they go on the wire.
#[derive(Default)]
pub struct Shapes {
    /// The number of the first, which is that of a row with nothing in it yet.
    pub empty: u16,
    bytes: Vec<u8>,
    ranges: Vec<std::ops::Range<usize>>,
}

impl Shapes {
    pub fn new(empty: u16) -> Self {
        Self { empty, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn get(&self, shape: u16) -> &[u8] {
        &self.bytes[self.ranges[usize::from(shape - self.empty)].clone()]
    }

    pub fn reset(&mut self) {
        self.bytes.clear();
        self.bytes.push(Action::Update as u8);
        self.ranges.clear();
        self.ranges.push(0..1);
    }

    /// A new shape: `shape`, and then one more component.
    #[cold]
    fn extend(&mut self, shape: u16, tag: u8, widths: &[u8]) -> u16 {
        if self.ranges.len() == SHAPES_PER_PLAN {
            return UNPLANNED;
        }
        let start = self.bytes.len();
        self.bytes.extend_from_within(self.ranges[usize::from(shape - self.empty)].clone());
        self.bytes.push(tag);
        self.bytes.extend_from_slice(widths);
        self.ranges.push(start..self.bytes.len());
        self.empty + self.ranges.len() as u16 - 1
    }
}

#[derive(Default)]
pub struct Scratch {
    /// By chunk, the entities whose component changed within the window.
    movers: Vec<u16>,
    /// For each lane that ever changes, how many movers need each number of bits.
    needs: Vec<(usize, [u32; 33])>,
    widths: Vec<u8>,
    /// Each lane that can move further than its width says, and how far that is.
    reach: Vec<(usize, u32)>,
    delta: Packing,
    /// The deltas of one chunk.
    words: Vec<Words>,
    /// For each shape, the one that follows with a delta and with a full value.
    next: Vec<[Option<u16>; 2]>,
}

/// The rounds after `since`, and what changed in them.
pub struct Window<'a> {
    since: u32,
    entities: &'a Entities,
    /// How many entities changed.
    busy: usize,
    /// How many components changed in some of those and not in others. Each divides the columns.
    dividers: usize,
}

impl<'a> Window<'a> {
    pub fn new(
        since: u32,
        entities: &'a Entities,
        components: impl Iterator<Item = &'a Values>,
    ) -> Self {
        let count = |rounds: &[u32]| rounds.iter().map(|&it| u32::from(it > since)).sum::<u32>();
        let busy = count(&entities.changed) as usize;
        let some = busy / DATAGRAM_ROWS..busy - busy / DATAGRAM_ROWS;
        let dividers =
            components.filter(|it| some.contains(&(count(&it.changed) as usize))).count();
        Self { since, entities, busy, dividers }
    }
}

pub struct Component<'a> {
    pub number: u8,
    pub kind: &'a Kind,
    pub values: &'a Values,
    pub lanes: &'a [Lane],
    /// The moment at which the window starts, or one before.
    pub then: usize,
}

fn count(sets: &[u16]) -> usize {
    sets.iter().map(|set| set.count_ones() as usize).sum()
}

/// Every `step`th of the entities in `sets`, by index.
fn sample(sets: &[u16], step: usize, mut each: impl FnMut(usize)) {
    let mut skip = 0;
    for (chunk, &set) in sets.iter().enumerate().filter(|it| *it.1 != 0) {
        let len = if set == u16::MAX { CHUNK } else { set.count_ones() as usize };
        while skip < len {
            let lane = if set == u16::MAX { Some(skip) } else { lanes(set.into()).nth(skip) };
            lane.into_iter().for_each(|lane| each(chunk * CHUNK + lane));
            skip += step;
        }
        skip -= len;
    }
}

impl Component<'_> {
    /// Adds those that changed within the window and kept their components through it: the ones in
    /// which this component changed, or else the `BYSTANDERS` that have it.
    #[inline(always)]
    fn find<const BYSTANDERS: bool, S: Simd>(&self, simd: S, window: &Window, found: &mut [u16]) {
        let Window { since, entities, .. } = *window;
        for ((start, &holders), found) in (0..).step_by(CHUNK).zip(&self.values.holders).zip(found)
        {
            let moved = later_than(simd, &self.values.changed[start..], since);
            let set = match BYSTANDERS {
                true => later_than(simd, &entities.changed[start..], since) & !moved,
                false => moved,
            };
            *found |= set & holders & !later_than(simd, &entities.restructured[start..], since);
        }
    }

    /// Picks the bits to send of each lane, so that few are wasted and few values go in full.
    fn choose_widths(&self, moved: usize, scratch: &mut Scratch) {
        let Scratch { movers, needs, widths, reach, .. } = scratch;
        // A few hundred are enough to judge by.
        let step = (moved / 256) | 1;
        let (full, count) = (&self.kind.layout.widths, moved.div_ceil(step) as u32);
        needs.clear();
        needs.extend(
            (0..full.len()).filter(|&it| self.values.stirred[it] > 0).map(|it| (it, [0; 33])),
        );
        sample(movers, step, |index| {
            for (lane, needs) in &mut *needs {
                let way = self.lanes[*lane].way(self.then, index);
                let signed = (2 * way.min(LONG_STEP)).checked_ilog2().map_or(0, |log| log + 1);
                needs[if way < LONG_STEP { signed as usize } else { 32 }] += 1;
            }
        });
        // A value that goes in full also tends to open a column of its own.
        let column = 8 * (COLUMN_BYTES + 2 + full.len()) as u32;
        let penalty = column + full.iter().copied().map(u32::from).sum::<u32>();
        widths.clear();
        widths.resize(full.len(), 0);
        reach.clear();
        for &(lane, ref needs) in &*needs {
            let full = full[lane];
            let misfits = |width: u8| needs[usize::from(width) + 1..].iter().sum::<u32>();
            let cost = |&width: &u8| {
                count * u32::from(width) + if width < full { misfits(width) * penalty } else { 0 }
            };
            let width = (0..=full).min_by_key(cost).unwrap_or(full);
            let signed = (bits::mask(width.into()) >> 1).min(LONG_STEP - 1);
            widths[lane] = width;
            reach.extend((width < full).then_some((lane, signed)));
        }
    }

    /// Counts as movers the entities in which only something else changed, if repeating their values
    /// costs less than the columns of their own that they would need otherwise.
    fn add_bystanders(&self, moved: usize, window: &Window, scratch: &mut Scratch) {
        let Scratch { movers, widths, .. } = scratch;
        let bits = widths.iter().copied().map(usize::from).sum::<usize>();
        let bystanders = window.busy.saturating_sub(moved);
        let mixed_datagrams = moved.min(bystanders).min(window.busy / DATAGRAM_ROWS);
        if bystanders * bits >= mixed_datagrams * window.dividers * COLUMN_BITS {
            return;
        }
        dispatch!(Level::new(), simd => self.find::<true, _>(simd, window, movers));
    }

    pub fn add_to(
        &self,
        rows: &mut [PlannedRow],
        window: &Window,
        shapes: &mut Shapes,
        scratch: &mut Scratch,
    ) {
        scratch.movers.clear();
        scratch.movers.resize(self.values.holders.len(), 0);
        let moved = dispatch!(Level::new(), simd => {
            self.find::<false, _>(simd, window, &mut scratch.movers);
            count(&scratch.movers)
        });
        if self.kind.layout.has_tail {
            return sample(&scratch.movers, 1, |index| rows[index].shape = UNPLANNED);
        }
        if self.values.has_tails {
            let escaped = |&index: &usize| !self.values.tail(index).is_empty();
            let movers = scratch.movers.iter().enumerate();
            let movers = movers
                .flat_map(|(chunk, &set)| lanes(set.into()).map(move |at| chunk * CHUNK + at));
            movers.filter(escaped).for_each(|index| rows[index].shape = UNPLANNED);
        }
        self.choose_widths(moved, scratch);
        self.add_bystanders(moved, window, scratch);
        dispatch!(Level::new(), simd => self.add_movers(simd, rows, shapes, scratch));
    }

    #[inline(always)]
    fn add_movers(
        &self,
        simd: impl Simd,
        rows: &mut [PlannedRow],
        shapes: &mut Shapes,
        scratch: &mut Scratch,
    ) {
        let Scratch { movers, widths, reach, delta, words, next, .. } = scratch;
        next.clear();
        next.resize(shapes.ranges.len(), [None; 2]);
        delta.arrange(widths);
        let whole = &self.values.whole.packing;
        // The shape and the bits of the last row that took a delta, and the shape that it got. Where a
        // row is written then does not wait for reading it, which on some processors all loads would.
        let mut last: Option<(u16, u16, u16)> = None;
        for (chunk, &set) in movers.iter().enumerate().filter(|it| *it.1 != 0) {
            let mut too_far = 0;
            for &(lane, reach) in &*reach {
                too_far |=
                    self.lanes[lane].ways(simd, self.then, chunk).simd_gt(reach).to_bitmask();
            }
            delta.pack_chunk(self.lanes, chunk, words);
            let (rows, words) = (&mut rows[chunk * CHUNK..], &words[..]);
            for at in lanes(set.into()) {
                let (row, full) = (&mut rows[at], too_far >> at & 1 == 1);
                let deltas = words.iter().map(|(words, bits)| (words[at % CHUNK], *bits));
                if let Some((_, bits, shape)) = last.filter(|it| row.shape == it.0 && !full) {
                    row.put(bits, deltas);
                    row.shape = shape;
                    continue;
                }
                let (bits, before) = (if full { whole.bits } else { delta.bits }, row.shape);
                if before == UNPLANNED || usize::from(row.bits) + bits > 8 * PlannedRow::BYTES {
                    row.shape = UNPLANNED;
                    continue;
                }
                row.shape = *next[usize::from(before - shapes.empty)][usize::from(full)]
                    .get_or_insert_with(|| {
                        let (tag, widths) = if full { (0, &[][..]) } else { (DELTA, &widths[..]) };
                        shapes.extend(before, self.number | tag, widths)
                    });
                if full {
                    row.put(row.bits, whole.pack(self.values.lanes(chunk * CHUNK + at)));
                } else {
                    last = Some((before, row.bits, row.shape));
                    row.put(row.bits, deltas);
                }
            }
        }
    }
}
