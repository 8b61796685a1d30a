//! Encodes each changed entity once a round for every age of acknowledgement that is in use, so that
//! what is left for each viewer is to copy a row.

use hecaton::Parallel;

use super::block::News;
use super::history::History;
use super::store::{LONG_STEP, Store, Values};
use crate::protocol::Kind;
use crate::wire::bits;
use crate::wire::columns::{Action, DELTA};
use crate::wire::packets::COLUMN_BYTES;

const ROW_WORDS: usize = 7;
/// Each plan numbers its shapes from a multiple of this.
const SHAPES_PER_PLAN: usize = 1024;
/// The shape of a row that has to be made for each viewer.
pub const UNPLANNED: u16 = u16::MAX;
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

/// The shapes of one plan's rows, as they go on the wire.
#[derive(Default)]
struct Shapes {
    /// The number of the first, which is that of a row with nothing in it yet.
    empty: u16,
    bytes: Vec<u8>,
    ranges: Vec<std::ops::Range<usize>>,
}

impl Shapes {
    fn reset(&mut self) {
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

/// The rows for a viewer that has acknowledged an entity within the last `window` rounds.
#[derive(Default)]
struct Plan {
    window: u32,
    wanted: u32,
    rows: Vec<PlannedRow>,
    shapes: Shapes,
    usual: Option<u16>,
    scratch: Scratch,
}

impl Plan {
    fn prepare(&mut self, store: &Store, history: &[History]) {
        let Self { rows, shapes, scratch, .. } = self;
        rows.clear();
        if store.round - self.wanted > LINGER_ROUNDS {
            return;
        }
        shapes.reset();
        let (since, empty) = (store.round.saturating_sub(self.window), shapes.empty);
        let blank = |&changed| PlannedRow::new(if changed > since { UNPLANNED } else { empty });
        rows.extend(store.entities.restructured.iter().map(blank));
        let components = store.protocol.kinds.components.iter().zip(&store.values);
        for (number, (kind, values)) in components.enumerate() {
            if values.last_change > since && is_planned(kind) {
                let then = history[number].before(since, store.round);
                let component = Component { number: number as u8, kind, values, then };
                component.add_to(rows, since, shapes, scratch);
            }
        }
        self.usual = usual_shape(rows, shapes, &mut scratch.counts);
    }
}

/// The others change only for an owner, or with an entity's arrival.
fn is_planned(kind: &Kind) -> bool {
    !kind.owner_only && !kind.once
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
    counts.resize(shapes.ranges.len(), 0);
    for row in rows.iter().step_by((rows.len() / 512) | 1) {
        let count = counts.get_mut(usize::from(row.shape - shapes.empty));
        count.into_iter().for_each(|count| *count += 1);
    }
    (1..counts.len()).max_by_key(|&at| counts[at]).map(|at| shapes.empty + at as u16)
}

/// The rows that serve one class.
#[derive(Clone, Copy, Default)]
pub struct Served<'a> {
    pub rows: &'a [PlannedRow],
    /// The bit of the [`News`] that is set where a row has the usual shape. 0 with no rows.
    pub usual: u32,
}

pub struct Plans {
    /// By index.
    pub news: Vec<News>,
    /// By the base-2 logarithm of the window, rounded up.
    plans: Vec<Plan>,
    /// By component.
    history: Vec<History>,
    rounds: u32,
    parallel: Parallel,
}

/// The most plans, and one for the ages that are beyond them all.
pub const CLASSES: usize = 34;

impl Plans {
    pub fn new(components: usize, rounds: u32) -> Self {
        let plan = |class: u32| Plan {
            window: rounds.min(1 << class),
            shapes: Shapes { empty: class as u16 * SHAPES_PER_PLAN as u16, ..Shapes::default() },
            ..Plan::default()
        };
        Self {
            news: Vec::new(),
            plans: (0..=rounds.next_power_of_two().ilog2()).map(plan).collect(),
            history: vec![History::new(rounds); components],
            rounds,
            parallel: Parallel::default(),
        }
    }

    /// Every shape's number is below this.
    pub fn shape_limit(&self) -> usize {
        self.plans.len() * SHAPES_PER_PLAN
    }

    pub fn shape(&self, shape: u16) -> &[u8] {
        let shapes = &self.plans[usize::from(shape) / SHAPES_PER_PLAN].shapes;
        &shapes.bytes[shapes.ranges[usize::from(shape) % SHAPES_PER_PLAN].clone()]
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

    /// Frees what only clients need. One that comes later has acknowledged nothing from before.
    pub fn rest(&mut self) {
        self.history.iter_mut().for_each(History::forget);
        self.plans.iter_mut().for_each(|plan| plan.rows = Vec::new());
    }

    pub fn prepare(&mut self, store: &Store) {
        let Self { news, plans, history, parallel, .. } = self;
        let kinds = store.protocol.kinds.components.iter();
        let planned = kinds.zip(&store.values).enumerate().filter(|(_, it)| is_planned(it.0));
        planned.clone().for_each(|(number, (_, values))| history[number].cover(values));
        parallel.for_each_mut(plans, |_, plan| plan.prepare(store, history));
        planned.for_each(|(number, (_, values))| history[number].record(values, store.round));

        news.clear();
        news.extend(store.entities.changed.iter().map(|&changed| News::new(store.round - changed)));
        for (class, plan) in plans.iter().enumerate() {
            let Some(usual) = plan.usual else { continue };
            for (news, row) in news.iter_mut().zip(&plan.rows) {
                news.note_usual(class, row.shape == usual);
            }
        }
    }
}

struct Component<'a> {
    number: u8,
    kind: &'a Kind,
    values: &'a Values,
    /// Its odometers where the window starts, or before.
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
            lanes.filter(|lane| *lane.1 > 0).for_each(|(&value, &width)| row.put(value, width));
        }
    }
}
