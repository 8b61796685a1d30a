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

/// The rows for a viewer that has acknowledged an entity within the last `window` rounds.
#[derive(Default)]
struct Plan {
    window: u32,
    wanted: u32,
    rows: Vec<PlannedRow>,
    shapes: Shapes,
    usual: Option<u16>,
    scratch: Scratch,
    /// For each shape, how many rows of a sample have it.
    counts: Vec<u32>,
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
        let components = store.protocol.kinds.components.iter().zip(&store.values).enumerate();
        let changed = components.filter(|(_, it)| it.1.last_change > since && is_planned(it.0));
        let window = Window::new(since, &store.entities, changed.clone().map(|(_, it)| it.1));
        for (number, (kind, values)) in changed {
            let then = history[number].before(since, store.round);
            let component = Component { number: number as u8, kind, values, then };
            component.add_to(rows, &window, shapes, scratch);
        }
        self.usual = usual_shape(rows, shapes, &mut self.counts);
    }
}

/// The others change only for an owner, or with an entity's arrival.
fn is_planned(kind: &Kind) -> bool {
    !kind.owner_only && !kind.once
}

/// The shape that most of the rows that say something have.
fn usual_shape(rows: &[PlannedRow], shapes: &Shapes, counts: &mut Vec<u32>) -> Option<u16> {
    counts.clear();
    counts.resize(shapes.len(), 0);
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
    /// That shape.
    pub shape: Option<u16>,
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
            best.map(|(at, plan)| Served { rows: &plan.rows, usual: 1 << at, shape: plan.usual })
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
