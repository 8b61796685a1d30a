//! A query's cache of the archetypes that it matches and where their columns are.

use std::any::TypeId;
use std::ops::Range;

use hecs::Archetype;
use smallvec::SmallVec;

use crate::world::Storage;
use crate::world::columns::{self, Columns, Selection};

/// One matching archetype that is not empty.
pub(super) struct Table<Q: hecs::Query> {
    pub archetype: u32,
    pub columns: Columns<Q>,
    /// Its place among the rows of all tables.
    pub rows: Range<usize>,
}

pub(super) struct Tables<Q: hecs::Query> {
    /// The storage's version and the marker for which the columns were found.
    current: Option<(u64, Option<TypeId>)>,
    epoch: Option<u64>,
    matches: Vec<(u32, Selection<Q>)>,
    pub(super) list: Vec<Table<Q>>,
    pub(super) by_archetype: Vec<Option<Columns<Q>>>,
    /// The marks of the tracked components that the query writes.
    pub(super) marks: SmallVec<[usize; 2]>,
}

impl<Q: hecs::Query> Tables<Q> {
    pub(super) fn new() -> Self {
        Self {
            current: None,
            epoch: None,
            matches: Vec::new(),
            list: Vec::new(),
            by_archetype: Vec::new(),
            marks: SmallVec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.list.last().map_or(0, |table| table.rows.end)
    }

    #[inline]
    pub(super) fn refresh(
        &mut self,
        storage: &Storage,
        only: Option<TypeId>,
        filter: fn(&Archetype) -> bool,
    ) {
        if self.current != Some((storage.version(), only)) {
            self.match_new_archetypes(storage, filter);
            self.find_columns(storage, only);
        }
    }

    fn match_new_archetypes(&mut self, storage: &Storage, filter: fn(&Archetype) -> bool) {
        if self.epoch.replace(storage.epoch()) != Some(storage.epoch()) {
            self.matches.clear();
            self.by_archetype.clear();
            self.marks.clear();
            columns::for_each_borrow::<Q>(|id, writes| {
                self.marks.extend(storage.marks().iter().position(|m| writes && m.component == id));
            });
        }
        let seen = self.by_archetype.len();
        for (index, archetype) in storage.world().archetypes().enumerate().skip(seen) {
            if let Some(selection) = Selection::of(archetype).filter(|_| filter(archetype)) {
                self.matches.push((index as u32, selection));
            }
            self.by_archetype.push(None);
        }
    }

    fn find_columns(&mut self, storage: &Storage, only: Option<TypeId>) {
        self.list.clear();
        let mut end = 0;
        for &(index, ref selection) in &self.matches {
            let found = storage.world().archetypes().nth(index as usize).filter(|archetype| {
                !archetype.is_empty() && only.is_none_or(|mark| archetype.has_dynamic(mark))
            });
            self.by_archetype[index as usize] = found.map(|archetype| {
                // SAFETY: within an epoch, an index always names an archetype of the same types.
                let columns = unsafe { selection.columns(archetype) };
                let rows = end..end + archetype.len() as usize;
                end = rows.end;
                self.list.push(Table { archetype: index, columns: columns.clone(), rows });
                columns
            });
        }
        self.current = Some((storage.version(), only));
    }
}
