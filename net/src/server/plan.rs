//! Encodes each changed entity once a round for every age of acknowledgement that is in use, so that
//! what is left for each viewer is to copy a row.

use super::block::News;
use super::store::{LONG_STEP, Store, Values};
use crate::protocol::Kind;
use crate::wire::bits;
use crate::wire::columns::{Action, DELTA};
use crate::wire::packets::COLUMN_BYTES;

const ROW_WORDS: usize = 7;
const MAX_SHAPES: usize = 4096;
/// The shape of a row that has to be made for each viewer.
pub const UNPLANNED: u16 = u16::MAX;
/// The shape of a row with nothing in it yet.
const EMPTY: u16 = 0;
/// A plan is made for this many rounds after a viewer last wanted it.
const LINGER_ROUNDS: u32 = 4;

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

    const fn new(shape: u16) -> Self {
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

    #[inline(always)]
    fn put(&mut self, value: u32, width: u8) {
        let (word, shift) = (usize::from(self.bits / 32), self.bits % 32);
        let shifted = u64::from(value & bits::mask(width.into())) << shift;
        let mut add = |at: usize, bits: u32| {
            self.words[at] = (u32::from_le_bytes(self.words[at]) | bits).to_le_bytes();
        };
        add(word, shifted as u32);
        add((word + 1).min(ROW_WORDS - 1), (shifted >> 32) as u32);
        self.bits += u16::from(width);
    }
}

/// The shapes of this round's rows, as they go on the wire.
#[derive(Default)]
pub struct Shapes {
    bytes: Vec<u8>,
    ranges: Vec<std::ops::Range<usize>>,
}

impl Shapes {
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    pub fn get(&self, shape: u16) -> &[u8] {
        &self.bytes[self.ranges[usize::from(shape)].clone()]
    }

    fn reset(&mut self) {
        self.bytes.clear();
        self.bytes.push(Action::Update as u8);
        self.ranges.clear();
        self.ranges.push(0..1);
    }

    /// A new shape: `shape`, and then one more component.
    #[cold]
    fn extend(&mut self, shape: u16, tag: u8, widths: &[u8]) -> u16 {
        if self.len() == MAX_SHAPES {
            return UNPLANNED;
        }
        let start = self.bytes.len();
        self.bytes.extend_from_within(self.ranges[usize::from(shape)].clone());
        self.bytes.push(tag);
        self.bytes.extend_from_slice(widths);
        self.ranges.push(start..self.bytes.len());
        self.len() as u16 - 1
    }
}

/// The rows for a viewer that has acknowledged an entity within the last `window` rounds.
struct Plan {
    window: u32,
    wanted: u32,
    rows: Vec<PlannedRow>,
}

#[derive(Default)]
struct Scratch {
    /// The entities whose component changed within the window.
    movers: Vec<u32>,
    /// For each lane, how many movers need each number of bits.
    needs: Vec<[u32; 33]>,
    widths: Vec<u8>,
    /// For each lane, the longest way that its width can say.
    reach: Vec<u32>,
    /// For each shape, the one that follows with a delta and with a full value.
    next: Vec<[Option<u16>; 2]>,
    /// For each shape, how many rows of a sample have it.
    counts: Vec<u32>,
}

/// The shape that most of the rows that say something have.
fn usual_shape(rows: &[PlannedRow], shapes: &Shapes, counts: &mut Vec<u32>) -> Option<u16> {
    counts.clear();
    counts.resize(shapes.len(), 0);
    for row in rows.iter().step_by((rows.len() / 512) | 1) {
        counts.get_mut(usize::from(row.shape)).into_iter().for_each(|count| *count += 1);
    }
    (EMPTY + 1..shapes.len() as u16).max_by_key(|&shape| counts[usize::from(shape)])
}

/// The rows that serve one class.
#[derive(Clone, Copy, Default)]
pub struct Served<'a> {
    pub rows: &'a [PlannedRow],
    /// The bit of the [`News`] that is set where a row has the usual shape. 0 with no rows.
    pub usual: u32,
}

pub struct Plans {
    pub shapes: Shapes,
    /// By index.
    pub news: Vec<News>,
    /// By the base-2 logarithm of the window, rounded up.
    plans: Vec<Plan>,
    /// For each component, its odometers at the end of each of the last rounds, as a ring.
    history: Vec<Vec<Vec<u32>>>,
    rounds: u32,
    scratch: Scratch,
}

/// The most plans, and one for the ages that are beyond them all.
pub const CLASSES: usize = 34;

impl Plans {
    pub fn new(components: usize, rounds: u32) -> Self {
        let plan =
            |class: u32| Plan { window: rounds.min(1_u32 << class), wanted: 0, rows: Vec::new() };
        Self {
            shapes: Shapes::default(),
            news: Vec::new(),
            plans: (0..=rounds.next_power_of_two().ilog2()).map(plan).collect(),
            history: vec![vec![Vec::new(); rounds as usize]; components],
            rounds,
            scratch: Scratch::default(),
        }
    }

    /// The class of an acknowledgement that is `age` rounds old, from 1.
    #[inline(always)]
    pub fn class(&self, age: u32) -> usize {
        let class = (u32::BITS - (age - 1).leading_zeros()) as usize;
        if age <= self.rounds { class } else { CLASSES - 1 }
    }

    /// The least and the greatest age in the class of `age`.
    pub fn ages_like(&self, age: u32) -> [u32; 2] {
        match self.plans.get(self.class(age)) {
            Some(plan) => [plan.window.next_power_of_two() / 2 + 1, plan.window],
            None => [age; 2],
        }
    }

    /// The best rows that there are for each class. A longer window serves a shorter one.
    pub fn by_class(&self) -> [Served<'_>; CLASSES] {
        std::array::from_fn(|class| {
            let mut longer = self.plans.iter().enumerate().skip(class);
            let best = longer.find(|(_, plan)| !plan.rows.is_empty());
            best.map(|(at, plan)| Served { rows: &plan.rows, usual: 1 << at }).unwrap_or_default()
        })
    }

    /// Notes the classes, a bit for each, that viewers were in.
    pub fn want(&mut self, classes: u64, round: u32) {
        let wanted = self.plans.iter_mut().enumerate().filter(|(at, _)| classes >> at & 1 == 1);
        wanted.for_each(|(_, plan)| plan.wanted = round);
    }

    pub fn prepare(&mut self, store: &Store) {
        let (round, kinds) = (store.round, &store.protocol.kinds.components);
        self.shapes.reset();
        self.news.clear();
        self.news.extend(store.entities.changed.iter().map(|&changed| News::new(round - changed)));
        for (class, plan) in self.plans.iter_mut().enumerate() {
            plan.rows.clear();
            if round - plan.wanted > LINGER_ROUNDS {
                continue;
            }
            let since = round.saturating_sub(plan.window);
            let blank = |&changed| PlannedRow::new(if changed > since { UNPLANNED } else { EMPTY });
            plan.rows.extend(store.entities.restructured.iter().map(blank));
            for (number, (kind, values)) in kinds.iter().zip(&store.values).enumerate() {
                if values.last_change > since && !kind.owner_only {
                    let then = &self.history[number][(since % self.rounds) as usize];
                    let component = Component { number: number as u8, kind, values, then };
                    component.add_to(&mut plan.rows, since, &mut self.shapes, &mut self.scratch);
                }
            }
            if let Some(usual) = usual_shape(&plan.rows, &self.shapes, &mut self.scratch.counts) {
                for (news, row) in self.news.iter_mut().zip(&plan.rows) {
                    news.note_usual(class, row.shape == usual);
                }
            }
        }
        for (values, ring) in store.values.iter().zip(&mut self.history) {
            if round - values.last_change <= self.rounds {
                ring[(round % self.rounds) as usize].clone_from(&values.odometers);
            }
        }
    }
}

struct Component<'a> {
    number: u8,
    kind: &'a Kind,
    values: &'a Values,
    /// Its odometers where the window starts.
    then: &'a [u32],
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

    fn add_to(
        &self,
        rows: &mut [PlannedRow],
        since: u32,
        shapes: &mut Shapes,
        scratch: &mut Scratch,
    ) {
        let has_tail = self.kind.layout.has_tail;
        scratch.movers.clear();
        for (index, (&changed, row)) in self.values.changed.iter().zip(&mut *rows).enumerate() {
            match changed > since && row.shape != UNPLANNED {
                true if has_tail => row.shape = UNPLANNED,
                true => scratch.movers.push(index as u32),
                false => {}
            }
        }
        self.choose_widths(scratch);
        let Scratch { movers, widths, reach, next, .. } = scratch;
        next.clear();
        next.resize(shapes.len(), [None; 2]);
        let choices = [&widths[..], &self.kind.layout.lanes[..]];
        let sizes = choices.map(|widths| widths.iter().copied().map(usize::from).sum::<usize>());
        for &index in &*movers {
            let (row, ways) = (&mut rows[index as usize], self.ways(index as usize));
            let full = ways.zip(&*reach).fold(false, |full, (way, &reach)| full | (way > reach));
            if usize::from(row.bits) + sizes[usize::from(full)] > ROW_WORDS * 32 {
                row.shape = UNPLANNED;
                continue;
            }
            row.shape = *next[usize::from(row.shape)][usize::from(full)].get_or_insert_with(|| {
                let (tag, widths) = if full { (0, &[][..]) } else { (DELTA, &widths[..]) };
                shapes.extend(row.shape, self.number | tag, widths)
            });
            let lanes = self.values.lanes(index as usize).iter().zip(choices[usize::from(full)]);
            lanes.filter(|lane| *lane.1 > 0).for_each(|(&value, &width)| row.put(value, width));
        }
    }
}
