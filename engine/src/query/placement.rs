//! Finds the entities whose components have moved in memory, for caches that hold addresses.

use super::{Query, QueryData};

/// Rows are compared this many at a time, since few differ.
const BLOCK: usize = 256;

/// Where each entity of a query was.
#[derive(Default)]
pub(crate) struct Placement {
    epoch: u64,
    /// By archetype.
    tables: Vec<Rows>,
}

#[derive(Default)]
struct Rows {
    /// Those of the first row.
    addresses: [usize; 2],
    ids: Vec<u32>,
}

impl Placement {
    /// `addresses` gives those of the components that matter, in a row.
    ///
    /// # Safety
    /// No item of `query` is live.
    pub unsafe fn record<Q: QueryData>(
        &mut self,
        query: &Query<Q>,
        addresses: impl Fn(Q::Item<'_>) -> [usize; 2] + Copy,
    ) {
        self.epoch = query.storage.epoch();
        self.tables.resize_with(query.state.by_archetype.len(), Rows::default);
        for (index, rows) in self.tables.iter_mut().enumerate() {
            // SAFETY: by the caller's promise.
            let (now, ids) = unsafe { table(query, index, addresses) }.unwrap_or_default();
            rows.addresses = now;
            ids.clone_into(&mut rows.ids);
        }
    }

    /// Calls `moved` with each id that has come, gone or moved since [`record`](Self::record), maybe
    /// more than once.
    ///
    /// # Safety
    /// No item of `query` is live.
    pub unsafe fn for_each_moved<Q: QueryData>(
        &self,
        query: &Query<Q>,
        addresses: impl Fn(Q::Item<'_>) -> [usize; 2] + Copy,
        mut moved: impl FnMut(u32),
    ) {
        let none = Rows::default();
        for index in 0..self.tables.len().max(query.state.by_archetype.len()) {
            let was = self.tables.get(index).unwrap_or(&none);
            // SAFETY: by the caller's promise.
            let (now, ids) = unsafe { table(query, index, addresses) }.unwrap_or_default();
            if was.addresses == now && self.epoch == query.storage.epoch() {
                for_each_difference(&was.ids, ids, &mut moved);
            } else {
                was.ids.iter().chain(ids).copied().for_each(&mut moved);
            }
        }
    }
}

unsafe fn table<'a, Q: QueryData>(
    query: &'a Query<Q>,
    archetype: usize,
    addresses: impl Fn(Q::Item<'_>) -> [usize; 2] + Copy,
) -> Option<([usize; 2], &'a [u32])> {
    let columns = query.state.by_archetype.get(archetype)?.as_ref()?;
    let ids = query.storage.world().archetypes().nth(archetype)?.ids();
    // SAFETY: a table is never empty, and the caller rules out aliases.
    Some((addresses(unsafe { columns.row(query.storage.meta(), 0) }), ids))
}

/// Calls `each` with the values on both sides wherever two lists differ.
pub(crate) fn for_each_difference(old: &[u32], new: &[u32], mut each: impl FnMut(u32)) {
    let shared = old.len().min(new.len());
    let blocks = old[..shared].chunks(BLOCK).zip(new[..shared].chunks(BLOCK));
    for (old, new) in blocks.filter(|(old, new)| old != new) {
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            each(old);
            each(new);
        }
    }
    old[shared..].iter().chain(&new[shared..]).copied().for_each(each);
}
