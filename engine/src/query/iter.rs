//! The iterator over a query's rows.

use std::ops::Range;

use super::tables::Table;
use crate::world::columns::{Columns, Meta};

/// The items of a [`Query`](crate::Query), by archetype and then by row.
pub struct QueryIter<'a, Q: hecs::Query> {
    meta: Meta,
    columns: Columns<Q>,
    rows: Range<usize>,
    tables: std::slice::Iter<'a, Table<Q>>,
    /// Rows to yield from `tables`.
    later: usize,
}

impl<'a, Q: hecs::Query> QueryIter<'a, Q> {
    /// # Safety
    /// The tables and `meta` are current, `range` is within the tables' rows, and for `'a` nothing
    /// else uses those rows in a way that conflicts with `Q`.
    #[inline]
    pub(super) unsafe fn new(meta: Meta, tables: &'a [Table<Q>], range: Range<usize>) -> Self {
        let first = match range.start {
            0 => 0,
            start => tables.partition_point(|table| table.rows.end <= start),
        };
        let mut tables = tables[first..].iter();
        let (columns, rows) = tables.next().map_or((Columns::dangling(), 0..0), |table| {
            let Range { start, end } = table.rows;
            (table.columns.clone(), range.start - start..range.end.min(end) - start)
        });
        Self { meta, columns, later: range.len() - rows.len(), rows, tables }
    }

    #[inline]
    fn next_table(&mut self) -> Option<()> {
        let table = self.tables.next().filter(|_| self.later > 0)?;
        self.columns = table.columns.clone();
        self.rows = 0..table.rows.len().min(self.later);
        self.later -= self.rows.end;
        Some(())
    }
}

impl<'a, Q: hecs::Query> Iterator for QueryIter<'a, Q> {
    type Item = Q::Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(row) = self.rows.next() {
                // SAFETY: by the promise made to `new`, and each row is yielded once.
                return Some(unsafe { self.columns.row(self.meta, row) });
            }
            self.next_table()?;
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.rows.len() + self.later;
        (len, Some(len))
    }

    /// One counted loop for each table, which the compiler can vectorise.
    #[inline(always)]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(mut self, mut sum: B, mut each: F) -> B {
        loop {
            for row in self.rows.clone() {
                // SAFETY: as in `next`.
                sum = each(sum, unsafe { self.columns.row(self.meta, row) });
            }
            if self.next_table().is_none() {
                return sum;
            }
        }
    }
}

impl<Q: hecs::Query> ExactSizeIterator for QueryIter<'_, Q> {}
