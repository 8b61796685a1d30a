//! One age class's rows: a row for each entity, right for any baseline up to that age.

use super::encode::{ComponentDeltas, Scratch, Window};
use super::packing::Formats;
use super::row::{NOT_SHARED, SHAPES_PER_TABLE, Shapes, SharedRow};
use crate::protocol::Kind;
use crate::server::state::{History, Store};

/// A table is redundant if the next older one's rows are at most this much larger.
const REDUNDANT_PERCENT: usize = 3;
/// The size of the compact copies of short rows.
const SHORT_BYTES: usize = 8;

/// Whether a component's updates go in shared rows. The others are for some roles, or come with an arrival.
pub fn is_shared(kind: &Kind) -> bool {
    !kind.is_restricted() && !kind.once
}

/// A table, as a send reads it.
#[derive(Clone, Copy, Default)]
pub struct Rows<'a> {
    /// Empty if the table was not made in this round.
    pub by_index: &'a [SharedRow],
    /// The commonest shape, and the bytes in each of its rows.
    pub common: Option<(u16, usize)>,
    /// If those rows are short, the start of every row: a quarter as much to keep in the cache.
    pub short: &'a [[u8; SHORT_BYTES]],
    /// The bit of an entity's [`Summary`](super::Summary) that says that its row has that shape.
    pub summary_bit: u32,
}

#[derive(Default)]
pub struct Table {
    class: u32,
    /// The oldest baseline that it serves, in rounds.
    pub max_age: u32,
    /// When a client last wanted it.
    pub wanted_at: u32,
    /// When the next older table was last found to be as good.
    pub redundant_at: Option<u32>,
    /// Whether it is made in this round.
    pub is_due: bool,
    pub shapes: Shapes,
    rows: Vec<SharedRow>,
    common: Option<(u16, usize)>,
    short: Vec<[u8; SHORT_BYTES]>,
    scratch: Scratch,
    /// For each shape, how many rows of a sample have it, and their size.
    counts: Vec<(u32, usize)>,
}

impl Table {
    pub fn new(class: u32, max_age: u32) -> Self {
        let shapes = Shapes::new(class as u16 * SHAPES_PER_TABLE as u16);
        Self { class, max_age, shapes, ..Self::default() }
    }

    pub fn rows(&self) -> Rows<'_> {
        let summary_bit = 1 << self.class;
        Rows { by_index: &self.rows, common: self.common, short: &self.short, summary_bit }
    }

    pub fn release(&mut self) {
        (self.rows, self.short) = Default::default();
    }

    /// Starts every row empty, and appends one component after another to those in which it changed.
    pub fn encode(&mut self, store: &Store, histories: &[History], formats: &[Formats]) {
        self.rows.clear();
        self.short.clear();
        if !self.is_due {
            return;
        }
        self.shapes.reset();
        let (since, empty) = (store.round.saturating_sub(self.max_age), self.shapes.empty);
        let blank = |&round| SharedRow::new(if round > since { NOT_SHARED } else { empty });
        self.rows.extend(store.entities.restructured.iter().map(blank));

        let kinds = &store.protocol.kinds.components;
        let changed = (0..kinds.len())
            .filter(|&at| store.values[at].last_change > since && is_shared(&kinds[at]));
        let window =
            Window::new(since, &store.entities, changed.clone().map(|at| &store.values[at]));
        for at in changed {
            let component = ComponentDeltas {
                number: at as u8,
                kind: &kinds[at],
                values: &store.values[at],
                history: &histories[at].fields,
                checkpoint: histories[at].checkpoint(since, store.round),
                full: &formats[at].full.packing,
            };
            component.append_to(&mut self.rows, &window, &mut self.shapes, &mut self.scratch);
        }
        self.common = self.find_common_shape();
        if self.common.is_some_and(|(_, bytes)| bytes <= SHORT_BYTES) {
            self.short
                .extend(self.rows.iter().map(|row| std::array::from_fn(|at| row.bytes()[at])));
        }
    }

    /// The shape that most of the rows that say something have, and their size.
    fn find_common_shape(&mut self) -> Option<(u16, usize)> {
        let (step, Self { rows, shapes, counts, .. }) = (self.sample_step(), self);
        counts.clear();
        counts.resize(shapes.len(), (0, 0));
        for row in rows.iter().step_by(step) {
            if let Some(count) = counts.get_mut(usize::from(row.shape - shapes.empty)) {
                *count = (count.0 + 1, row.len());
            }
        }
        let commonest = (1..counts.len()).max_by_key(|&at| counts[at].0)?;
        let shape = shapes.empty + commonest as u16;
        // A sample can miss every row that says something.
        let search = || rows.iter().find(|row| row.shape == shape).map(SharedRow::len);
        Some((shape, Some(counts[commonest].1).filter(|&bytes| bytes > 0).or_else(search)?))
    }

    /// Whether its clients would be sent hardly more bytes from the rows of `older`.
    pub fn is_no_better_than(&self, older: &Self) -> bool {
        let bytes = |row: &SharedRow| match row.shape {
            NOT_SHARED => SharedRow::BYTES,
            _ => row.len(),
        };
        let pairs = self.rows.iter().zip(&older.rows).step_by(self.sample_step());
        let changed = pairs.filter(|(row, _)| row.shape != self.shapes.empty);
        let (own, other) =
            changed.fold((0, 0), |sum, it| (sum.0 + bytes(it.0), sum.1 + bytes(it.1)));
        own > 0 && other * 100 <= own * (100 + REDUNDANT_PERCENT)
    }

    /// Picks about 512 rows. It is odd, so as not to fall in step with a game's own patterns.
    fn sample_step(&self) -> usize {
        (self.rows.len() / 512) | 1
    }
}
