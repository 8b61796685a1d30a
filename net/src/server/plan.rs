//! Encodes each changed entity once a round for every age of acknowledgement that is in use, so that
//! what is left for each viewer is to copy a row.

use hecaton::Parallel;

use super::block::News;
use super::history::History;
use super::rows::{Component, PlannedRow, SHAPES_PER_PLAN, Scratch, Shapes, UNPLANNED, Window};
use super::store::Store;
use crate::protocol::Kind;

/// A plan is made for this many rounds after a viewer last wanted it.
const LINGER_ROUNDS: u32 = 4;
/// A plan is not made while the next longer one is, if that one's rows were at most this much larger
/// when they were last compared, which they are this often.
const SPARED_PERCENT: usize = 3;
const COMPARED_ROUNDS: u32 = 32;
/// The size of the copies of short rows.
const SHORT_BYTES: usize = 8;

/// The rows for a viewer that has acknowledged an entity within the last `window` rounds.
#[derive(Default)]
struct Plan {
    window: u32,
    wanted: u32,
    rows: Vec<PlannedRow>,
    shapes: Shapes,
    /// The commonest shape, and the size of its rows.
    usual: Option<(u16, usize)>,
    /// If those are short, the start of each row: a quarter as much to keep in the cache.
    short: Vec<[u8; SHORT_BYTES]>,
    is_due: bool,
    /// The round in which the next longer plan was last found to be as good.
    outdone: Option<u32>,
    scratch: Scratch,
    /// For each shape, how many rows of a sample have it, and their size.
    counts: Vec<(u32, usize)>,
}

impl Plan {
    fn prepare(&mut self, store: &Store, history: &[History]) {
        let Self { rows, shapes, scratch, .. } = self;
        rows.clear();
        self.short.clear();
        if !self.is_due {
            return;
        }
        shapes.reset();
        let (since, empty) = (store.round.saturating_sub(self.window), shapes.empty);
        let blank = |&changed| PlannedRow::new(if changed > since { UNPLANNED } else { empty });
        rows.extend(store.entities.restructured.iter().map(blank));
        let components = store.protocol.kinds.components.iter().zip(&store.values).enumerate();
        let changed = components.filter(|(_, it)| it.1.last_change > since && is_planned(it.0));
        let window = Window::new(since, &store.entities, changed.clone().map(|(_, it)| it.1));
        for (number, (kind, values)) in changed {
            let (lanes, then) =
                (&history[number].lanes, history[number].moment(since, store.round));
            let component = Component { number: number as u8, kind, values, lanes, then };
            component.add_to(rows, &window, shapes, scratch);
        }
        self.usual = usual_shape(rows, shapes, &mut self.counts);
        if self.usual.is_some_and(|(_, bytes)| bytes <= SHORT_BYTES) {
            self.short.extend(rows.iter().map(|row| std::array::from_fn(|at| row.bytes()[at])));
        }
    }

    /// Whether its viewers would be sent hardly more bytes from the rows of `longer`.
    fn is_outdone_by(&self, longer: &Self) -> bool {
        let bytes = |row: &PlannedRow| match row.shape {
            UNPLANNED => PlannedRow::BYTES,
            _ => row.len(),
        };
        let both = self.rows.iter().zip(&longer.rows).step_by(sample_step(&self.rows));
        let busy = both.filter(|(row, _)| row.shape != self.shapes.empty);
        let (own, other) = busy.fold((0, 0), |sum, it| (sum.0 + bytes(it.0), sum.1 + bytes(it.1)));
        own > 0 && other * 100 <= own * (100 + SPARED_PERCENT)
    }
}

/// The others change only for an owner, or with an entity's arrival.
fn is_planned(kind: &Kind) -> bool {
    !kind.owner_only && !kind.once
}

fn sample_step(rows: &[PlannedRow]) -> usize {
    (rows.len() / 512) | 1
}

/// The shape that most of the rows that say something have, and their size.
fn usual_shape(
    rows: &[PlannedRow],
    shapes: &Shapes,
    counts: &mut Vec<(u32, usize)>,
) -> Option<(u16, usize)> {
    counts.clear();
    counts.resize(shapes.len(), (0, 0));
    for row in rows.iter().step_by(sample_step(rows)) {
        let count = counts.get_mut(usize::from(row.shape - shapes.empty));
        count.into_iter().for_each(|count| *count = (count.0 + 1, row.len()));
    }
    let commonest = (1..counts.len()).max_by_key(|&at| counts[at].0)?;
    let shape = shapes.empty + commonest as u16;
    // A sample can miss every row that says something.
    let search = || rows.iter().find(|row| row.shape == shape).map(PlannedRow::len);
    Some((shape, Some(counts[commonest].1).filter(|&bytes| bytes > 0).or_else(search)?))
}

/// The rows that serve one class.
#[derive(Clone, Copy, Default)]
pub struct Served<'a> {
    pub rows: &'a [PlannedRow],
    /// The bit of the [`News`] that is set where a row has the usual shape. 0 with no rows.
    pub usual: u32,
    /// That shape, and the size of its rows.
    pub like: Option<(u16, usize)>,
    /// The same rows, if those are short.
    pub short: &'a [[u8; SHORT_BYTES]],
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
            shapes: Shapes::new(class as u16 * SHAPES_PER_PLAN as u16),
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
        self.plans[usize::from(shape) / SHAPES_PER_PLAN].shapes.get(shape)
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
            best.map(|(at, plan)| Served {
                rows: &plan.rows,
                usual: 1 << at,
                like: plan.usual,
                short: &plan.short,
            })
            .unwrap_or_default()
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
        self.plans.iter_mut().for_each(|plan| (plan.rows, plan.short) = Default::default());
    }

    pub fn prepare(&mut self, store: &Store) {
        let Self { news, plans, history, parallel, .. } = self;
        let kinds = store.protocol.kinds.components.iter();
        let planned = kinds.zip(&store.values).enumerate().filter(|(_, it)| is_planned(it.0));
        for (number, (kind, values)) in planned.clone() {
            history[number].follow(values, &kind.layout.widths, &store.entities, store.round);
        }
        let (round, mut has_longer) = (store.round, false);
        for plan in plans.iter_mut().rev() {
            let is_spared =
                has_longer && plan.outdone.is_some_and(|at| round - at < COMPARED_ROUNDS);
            plan.is_due = round - plan.wanted <= LINGER_ROUNDS && !is_spared;
            has_longer = plan.is_due;
        }
        parallel.for_each_mut(plans, |_, plan| plan.prepare(store, history));
        for at in (1..plans.len()).filter(|_| round.is_multiple_of(COMPARED_ROUNDS)) {
            plans[at - 1].outdone = plans[at - 1].is_outdone_by(&plans[at]).then_some(round);
        }
        planned.for_each(|(number, (_, values))| history[number].record(values, store.round));

        news.clear();
        news.extend(store.entities.changed.iter().map(|&changed| News::new(store.round - changed)));
        for (class, plan) in plans.iter().enumerate() {
            let Some((usual, _)) = plan.usual else { continue };
            for (news, row) in news.iter_mut().zip(&plan.rows) {
                news.note_usual(class, row.shape == usual);
            }
        }
    }
}
