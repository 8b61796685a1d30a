//! The rows of one plan, and how each component's deltas are added to them.

use super::entities::Entities;
use super::store::{LONG_STEP, Values};
use crate::protocol::Kind;
use crate::wire::bits;
use crate::wire::columns::{Action, DELTA};
use crate::wire::packets::COLUMN_BYTES;

const ROW_WORDS: usize = 7;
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
    words: [[u8; 4]; ROW_WORDS],
    pub shape: u16,
    bits: u16,
}

impl PlannedRow {
    /// The bytes that are copied, whatever its length.
    pub const BYTES: usize = 4 * ROW_WORDS;

    pub const fn new(shape: u16) -> Self {
        Self { words: [[0; 4]; ROW_WORDS], shape, bits: 8 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        usize::from(self.bits).div_ceil(8)
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.words.as_flattened()
    }

    /// Appends values, each with its width. They must fit.
    #[inline(always)]
    fn put(&mut self, lanes: impl Iterator<Item = (u32, u8)>) {
        let word = |bits: u32| (bits as usize / 32).min(ROW_WORDS - 1);
        let mut bits = u32::from(self.bits);
        // The open word stays in a register, so that no lane waits for the store of the one before.
        let mut open = u64::from(u32::from_le_bytes(self.words[word(bits)]));
        for (value, width) in lanes {
            let (shift, width) = (bits % 32, u32::from(width));
            open |= u64::from(value & bits::mask(width)) << shift;
            self.words[word(bits)] = (open as u32).to_le_bytes();
            (open, bits) = (open >> ((shift + width) & 32), bits + width);
        }
        if !bits.is_multiple_of(32) {
            self.words[word(bits)] = (open as u32).to_le_bytes();
        }
        self.bits = bits as u16;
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
    /// The entities whose component changed within the window.
    movers: Vec<u32>,
    /// For each lane, how many movers need each number of bits.
    needs: Vec<[u32; 33]>,
    widths: Vec<u8>,
    /// For each lane, the longest way that its width can say.
    reach: Vec<u32>,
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
    /// Its odometers where the window starts, or before.
    pub then: &'a [u32],
}

impl Component<'_> {
    /// No value that a lane had within the window is further than this from its present one.
    #[inline(always)]
    fn ways(&self, index: usize) -> impl Iterator<Item = u32> {
        let width = self.kind.layout.lanes.len();
        let range = index * width..(index + 1) * width;
        let readings = self.values.odometers[range.clone()].iter().zip(&self.then[range]);
        readings.map(|(now, then)| now.wrapping_sub(*then))
    }

    /// Picks the bits to send of each lane, so that few are wasted and few values go in full.
    fn choose_widths(&self, Scratch { movers, needs, widths, reach, .. }: &mut Scratch) {
        // A few hundred are enough to judge by.
        let sample = movers.iter().step_by((movers.len() / 256) | 1);
        let (full, count) = (&self.kind.layout.lanes, sample.len() as u32);
        needs.clear();
        needs.resize(full.len(), [0; 33]);
        for &index in sample {
            for (needs, way) in needs.iter_mut().zip(self.ways(index as usize)) {
                let signed = (2 * way.min(LONG_STEP)).checked_ilog2().map_or(0, |log| log + 1);
                needs[if way < LONG_STEP { signed as usize } else { 32 }] += 1;
            }
        }
        // A value that goes in full also tends to open a column of its own.
        let column = 8 * (COLUMN_BYTES + 2 + full.len()) as u32;
        let penalty = column + full.iter().copied().map(u32::from).sum::<u32>();
        widths.clear();
        reach.clear();
        for (needs, &full) in needs.iter().zip(full) {
            let misfits = |width: u8| needs[usize::from(width) + 1..].iter().sum::<u32>();
            let cost = |&width: &u8| {
                count * u32::from(width) + if width < full { misfits(width) * penalty } else { 0 }
            };
            let width = (0..=full).min_by_key(cost).unwrap_or(full);
            let signed = (bits::mask(width.into()) >> 1).min(LONG_STEP - 1);
            widths.push(width);
            reach.push(if width == full { u32::MAX } else { signed });
        }
    }

    /// Counts as movers the entities in which only something else changed, if repeating their values
    /// costs less than the columns of their own that they would need otherwise.
    fn add_bystanders(&self, rows: &[PlannedRow], window: &Window, scratch: &mut Scratch) {
        let (Scratch { movers, widths, .. }, since) = (scratch, window.since);
        let bits = widths.iter().copied().map(usize::from).sum::<usize>();
        let bystanders = window.busy.saturating_sub(movers.len());
        let mixed_datagrams = movers.len().min(bystanders).min(window.busy / DATAGRAM_ROWS);
        if bystanders * bits >= mixed_datagrams * window.dividers * COLUMN_BITS {
            return;
        }
        let Entities { records, changed, .. } = window.entities;
        let is_bystander = |&index: &usize| {
            changed[index] > since
                && self.values.changed[index] <= since
                && rows[index].shape != UNPLANNED
                && records[index].components >> self.number & 1 == 1
        };
        movers.extend((0..rows.len()).filter(is_bystander).map(|index| index as u32));
    }

    pub fn add_to(
        &self,
        rows: &mut [PlannedRow],
        window: &Window,
        shapes: &mut Shapes,
        scratch: &mut Scratch,
    ) {
        let (has_tail, since) = (self.kind.layout.has_tail, window.since);
        scratch.movers.clear();
        for (index, (&changed, row)) in self.values.changed.iter().zip(&mut *rows).enumerate() {
            match changed > since && row.shape != UNPLANNED {
                true if has_tail => row.shape = UNPLANNED,
                true => scratch.movers.push(index as u32),
                false => {}
            }
        }
        self.choose_widths(scratch);
        self.add_bystanders(rows, window, scratch);
        let Scratch { movers, widths, reach, next, .. } = scratch;
        next.clear();
        next.resize(shapes.ranges.len(), [None; 2]);
        let choices = [&widths[..], &self.kind.layout.lanes[..]];
        let sizes = choices.map(|widths| widths.iter().copied().map(usize::from).sum::<usize>());
        for &index in &*movers {
            let (row, ways) = (&mut rows[index as usize], self.ways(index as usize));
            let full = ways.zip(&*reach).fold(false, |full, (way, &reach)| full | (way > reach));
            if usize::from(row.bits) + sizes[usize::from(full)] > ROW_WORDS * 32 {
                row.shape = UNPLANNED;
                continue;
            }
            row.shape = *next[usize::from(row.shape - shapes.empty)][usize::from(full)]
                .get_or_insert_with(|| {
                    let (tag, widths) = if full { (0, &[][..]) } else { (DELTA, &widths[..]) };
                    shapes.extend(row.shape, self.number | tag, widths)
                });
            let lanes = self.values.lanes(index as usize).iter().zip(choices[usize::from(full)]);
            row.put(lanes.map(|(&value, &width)| (value, width)).filter(|lane| lane.1 > 0));
        }
    }
}
