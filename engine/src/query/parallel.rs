//! A query's loops across the job threads.

use super::{Query, QueryData, QueryFilter, QueryIter, QueryState};
use crate::Gather;
use crate::cpu::for_each_with_avx2;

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
        self.par_batches(|batch| for_each_with_avx2(batch, &each));
    }

    /// Like [`par_for_each`](Self::par_for_each), for work that sets something up for each batch.
    /// Where batches begin and end depends on timing, so the result must not.
    pub fn par_batches(&mut self, batch: impl Fn(QueryIter<'_, Q>) + Sync) {
        self.mark_all();
        let (meta, QueryState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        parallel.for_each_range(tables.len(), |range| {
            // SAFETY: this borrows the query mutably, and `Parallel`'s ranges do not overlap.
            batch(unsafe { QueryIter::new(meta, list, range) })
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
        self.mark_all();
        let (meta, QueryState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        parallel.gather(tables.len(), gather, |range, out| {
            // SAFETY: as in `par_batches`.
            unsafe { QueryIter::new(meta, list, range) }.for_each(|item| each(item, out));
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
        self.mark_all();
        let (meta, QueryState { tables, parallel, .. }) = (self.storage.meta(), &mut *self.state);
        let list = &tables.list;
        // SAFETY: as in `par_batches`.
        let batch = |range| unsafe { QueryIter::new(meta, list, range) }.map(&map).reduce(&combine);
        parallel.reduce(tables.len(), batch, &combine)
    }
}
