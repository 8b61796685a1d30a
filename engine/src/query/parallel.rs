//! A query's loops across the job threads.

use std::ops::Range;

use super::{Query, QueryData, QueryFilter, QueryIter};
use crate::{Gather, Parallel};

impl<Q: QueryData, F: QueryFilter> Query<'_, Q, F> {
    /// Calls `each` with every item: inline while that is cheap, and otherwise on idle threads too.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// fn sink(mut all: Query<&mut Transform>) {
    ///     all.par_for_each(|transform| transform.translation.y -= 0.1);
    /// }
    /// # App::new().run_once(sink).unwrap();
    /// ```
    pub fn par_for_each(&mut self, each: impl Fn(Q::Item<'_>) + Sync) {
        self.par_batches(|batch| for_each_item(batch, &each));
    }

    /// Like [`par_for_each`](Self::par_for_each), for work that sets something up for each batch.
    /// Where batches begin and end depends on timing, so the result must not.
    pub fn par_batches(&mut self, batch: impl Fn(QueryIter<'_, Q>) + Sync) {
        self.split(|parallel, len, rows| {
            parallel.for_each_range(len, |range| batch(rows.of(range)))
        });
    }

    /// Like [`par_for_each`](Self::par_for_each), with a list to push results to. They end up in
    /// `gather`, in the query's order.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// struct Health(i32);
    ///
    /// fn bury(mut all: Query<(Entity, &Health)>, mut dead: Local<Gather<Entity>>, mut commands: Commands) {
    ///     all.par_gather(&mut dead, |(entity, health), dead| dead.extend((health.0 <= 0).then_some(entity)));
    ///     dead.drain().for_each(|entity| commands.despawn(entity));
    /// }
    /// # let mut app = App::new();
    /// # app.spawn((Health(0),));
    /// # app.run_once(bury).unwrap();
    /// # assert!(app.world().is_empty());
    /// ```
    pub fn par_gather<T: Send>(
        &mut self,
        gather: &mut Gather<T>,
        each: impl Fn(Q::Item<'_>, &mut Vec<T>) + Sync,
    ) {
        self.split(|parallel, len, rows| {
            parallel
                .gather(len, gather, |range, out| rows.of(range).for_each(|item| each(item, out)));
        });
    }

    /// Maps every item and combines the results, grouped in the same way on any number of threads.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// fn centre(mut all: Query<&Transform>) -> Option<Vec3> {
    ///     Some(all.par_reduce(|transform| transform.translation, |a, b| a + b)? / all.len() as f32)
    /// }
    /// # assert_eq!(App::new().run_once(centre).unwrap(), None);
    /// ```
    pub fn par_reduce<T: Send>(
        &mut self,
        map: impl Fn(Q::Item<'_>) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Option<T> {
        self.split(|parallel, len, rows| {
            parallel.reduce(len, |range| rows.of(range).map(&map).reduce(&combine), &combine)
        })
    }

    /// `run` asks for each row at most once.
    fn split<T>(&mut self, run: impl FnOnce(&mut Parallel, usize, Rows<Q>) -> T) -> T {
        self.mark_all();
        let len = self.len();
        let rows = Rows { meta: self.storage.meta(), tables: &self.state.tables };
        run(&mut self.state.parallel, len, rows)
    }
}

/// Runs the loop with AVX2 and BMI2 where the processor has them. Rust never fuses or reorders floating-point
/// operations, so the results are the same.
#[inline]
fn for_each_item<'a, Q: QueryData>(items: QueryIter<'a, Q>, each: &impl Fn(Q::Item<'a>)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        // SAFETY: the processor has the features.
        return unsafe { for_each_with_avx2(items, each) };
    }
    items.for_each(each);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi2")]
fn for_each_with_avx2<'a, Q: QueryData>(items: QueryIter<'a, Q>, each: &impl Fn(Q::Item<'a>)) {
    items.for_each(each);
}

struct Rows<'a, Q: QueryData> {
    meta: crate::world::columns::Meta,
    tables: &'a [super::tables::Table<Q>],
}

impl<'a, Q: QueryData> Rows<'a, Q> {
    #[inline]
    fn of(&self, range: Range<usize>) -> QueryIter<'a, Q> {
        // SAFETY: the query is borrowed mutably, and `Parallel` hands out ranges that do not overlap.
        unsafe { QueryIter::new(self.meta, self.tables, range) }
    }
}
