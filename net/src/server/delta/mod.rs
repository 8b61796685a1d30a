//! Delta encoding: each changed entity is encoded once a round, and all clients share the rows.
//!
//! A client's *baseline* for an entity is the last round that it has acknowledged. It holds the value of
//! that round or of any later one, since later packets may or may not have arrived. A delta is the low
//! bits of each field's new value, and the client takes the number with those bits that is nearest to
//! what it holds. That is right as long as the field's travel since the baseline, which the
//! [`History`] knows, is under half of what the bits can count.
//!
//! Say a field was 1000 at the baseline, then 1003 and 1001, and is now 1005. Its travel is 3 + 2 + 4 = 9,
//! so 5 bits, which reach 15 either way, are enough. We send 1005 mod 32 = 13, and a client that holds
//! any of the three older values arrives at 1005.
//!
//! Encoding for each client would cost clients times entities. But a row depends only on how *old* the
//! baseline is, and a row for an older baseline is also right for a newer one. So ages are rounded up to
//! a power of two, an *age class*, and there is one [`table`] of rows for each class in use. Sending is
//! then copying. What no shared row can say, such as an arrival or what only an owner sees, is a
//! [`ClientRow`].

mod client_row;
mod encode;
mod packing;
mod row;
mod table;
mod widths;

pub use client_row::ClientRow;
use hecaton::Parallel;
pub use row::{NOT_SHARED, SharedRow};
pub use table::Rows;

use self::packing::Formats;
use self::row::SHAPES_PER_TABLE;
use self::table::{Table, is_shared};
use super::config::MAX_HISTORY_ROUNDS;
use super::state::{History, Store};

/// The longest history has this many tables.
const MAX_TABLES: u32 = MAX_HISTORY_ROUNDS.ilog2() + 1;
/// A class for each table, and a last one for baselines that are older than the history.
pub const AGE_CLASSES: usize = MAX_TABLES as usize + 1;
/// A table is made for this many rounds after a client last wanted it.
const LINGER_ROUNDS: u32 = 4;
/// How often each table is compared with the next older one, which may do for both.
const COMPARED_ROUNDS: u32 = 32;

/// All that a send needs to know of an entity, in one word so that it is one load: the rounds since the
/// entity changed, above a bit for each table in which its row has the commonest shape.
#[derive(Clone, Copy)]
pub struct Summary(pub u32);

impl Summary {
    pub const AGE_SHIFT: u32 = MAX_TABLES;

    /// An age that does not fit counts as less, which at worst has a slot looked at more closely.
    fn new(age: u32) -> Self {
        Self(age.min(u32::MAX >> Self::AGE_SHIFT) << Self::AGE_SHIFT)
    }
}

/// This round's shared rows, and the history that they are made from.
pub struct Deltas {
    /// By index.
    pub summaries: Vec<Summary>,
    /// By age class.
    tables: Vec<Table>,
    /// These two are by component.
    histories: Vec<History>,
    formats: Vec<Formats>,
    history_rounds: u32,
    parallel: Parallel,
}

impl Deltas {
    pub fn new(store: &Store, history_rounds: u32) -> Self {
        let kinds = &store.protocol.kinds.components;
        let classes = 0..=history_rounds.next_power_of_two().ilog2();
        Self {
            summaries: Vec::new(),
            tables: classes
                .map(|class| Table::new(class, history_rounds.min(1 << class)))
                .collect(),
            histories: vec![History::new(history_rounds); kinds.len()],
            formats: (0..).zip(kinds).map(|(at, it)| Formats::new(at, &it.layout.widths)).collect(),
            history_rounds,
            parallel: Parallel::default(),
        }
    }

    /// Encodes the store's round, for each age class that clients have lately been in.
    pub fn encode(&mut self, store: &Store) {
        let kinds = &store.protocol.kinds.components;
        let shared = || (0..kinds.len()).filter(|&at| is_shared(&kinds[at]));
        for ((formats, kind), values) in self.formats.iter_mut().zip(kinds).zip(&store.values) {
            formats.follow(&kind.layout.widths, &values.varies);
        }
        for at in shared() {
            let widths = &kinds[at].layout.widths;
            self.histories[at].advance(&store.values[at], widths, &store.entities, store.round);
        }
        self.choose_tables(store.round);
        let Self { tables, histories, formats, parallel, .. } = self;
        parallel.for_each_mut(tables, |_, table| table.encode(store, histories, formats));
        if store.round.is_multiple_of(COMPARED_ROUNDS) {
            for at in 1..tables.len() {
                let is_redundant = tables[at - 1].is_no_better_than(&tables[at]);
                tables[at - 1].redundant_at = is_redundant.then_some(store.round);
            }
        }
        shared().for_each(|at| histories[at].save_checkpoints(&store.values[at], store.round));
        self.summarise(store);
    }

    /// A table is made if it is wanted, unless the next older one is made and was found to be as good.
    fn choose_tables(&mut self, round: u32) {
        let mut has_older = false;
        for table in self.tables.iter_mut().rev() {
            let is_redundant = table.redundant_at.is_some_and(|at| round - at < COMPARED_ROUNDS);
            table.is_due = round - table.wanted_at <= LINGER_ROUNDS && !(has_older && is_redundant);
            has_older = table.is_due;
        }
    }

    fn summarise(&mut self, store: &Store) {
        let ages = store.entities.changed.iter().map(|&changed| store.round - changed);
        self.summaries.clear();
        self.summaries.extend(ages.map(Summary::new));
        for rows in self.tables.iter().map(Table::rows) {
            let Some((common, _)) = rows.common else { continue };
            for (summary, row) in self.summaries.iter_mut().zip(rows.by_index) {
                summary.0 |= if row.shape == common { rows.summary_bit } else { 0 };
            }
        }
    }

    /// Notes the age classes that clients were in, a bit for each, so that the next rounds have them.
    pub fn note_wanted(&mut self, classes: u64, round: u32) {
        let wanted = self.tables.iter_mut().enumerate().filter(|(at, _)| classes >> at & 1 == 1);
        wanted.for_each(|(_, table)| table.wanted_at = round);
    }

    /// Frees what only clients need. One that comes later has no baseline from before.
    pub fn release(&mut self) {
        self.histories.iter_mut().for_each(History::forget);
        self.tables.iter_mut().for_each(Table::release);
    }

    /// The class of a baseline that is `age` rounds old, from 1.
    #[inline(always)]
    pub fn class(&self, age: u32) -> usize {
        let class = (u32::BITS - (age - 1).leading_zeros()) as usize;
        if age <= self.history_rounds { class } else { AGE_CLASSES - 1 }
    }

    /// The least and the greatest age in the class of `age`.
    pub fn ages_like(&self, age: u32) -> [u32; 2] {
        match self.tables.get(self.class(age)) {
            Some(table) => [table.max_age.next_power_of_two() / 2 + 1, table.max_age],
            None => [age; 2],
        }
    }

    /// The best rows that there are for each class: its own, or else the next older class's.
    pub fn by_class(&self) -> [Rows<'_>; AGE_CLASSES] {
        std::array::from_fn(|class| {
            let mut older = self.tables.iter().skip(class).map(Table::rows);
            older.find(|rows| !rows.by_index.is_empty()).unwrap_or_default()
        })
    }

    /// Every shared row's shape number is below this.
    pub fn shape_limit(&self) -> usize {
        self.tables.len() * SHAPES_PER_TABLE
    }

    /// The shape with this number, as it goes on the wire.
    pub fn shape(&self, number: u16) -> &[u8] {
        self.tables[usize::from(number) / SHAPES_PER_TABLE].shapes.get(number)
    }
}
