//! Lookup by entity id that is nearly free when ids follow each other as their rows do.

use super::{Query, QueryData};
use crate::prefetch::prefetch_ahead;
use crate::world::columns::{Columns, locate};

/// Remembers the table of the last lookup, and how its ids and rows lined up there.
pub(crate) struct Nearby<'a, Q: QueryData> {
    query: &'a Query<'a, Q>,
    columns: Columns<Q>,
    /// The ids of the table's rows. It is empty while lookups must mark what they hand out.
    ids: &'a [u32],
    id_of_row_0: u32,
}

impl<'a, Q: QueryData> Nearby<'a, Q> {
    #[inline]
    pub fn new(query: &'a Query<'a, Q>) -> Self {
        Self { query, columns: Columns::dangling(), ids: &[], id_of_row_0: 0 }
    }

    /// The item of the live entity with this id.
    ///
    /// # Safety
    /// As for [`Query::get_unchecked`].
    #[inline(always)]
    pub unsafe fn get(&mut self, id: u32) -> Option<Q::Item<'a>> {
        prefetch_ahead(self.ids.as_ptr().wrapping_add(self.row(id)));
        if self.ids.get(self.row(id)) != Some(&id) {
            std::hint::cold_path();
            *self = Self::around(self.query, id)?;
        }
        // SAFETY: the row of this table holds the entity, and the caller rules out aliases.
        Some(unsafe { self.columns.row(self.query.storage.meta(), self.row(id)) })
    }

    #[inline(always)]
    fn row(&self, id: u32) -> usize {
        id.wrapping_sub(self.id_of_row_0) as usize
    }

    /// It returns a new value, so that a caller's loop can keep the old one in registers.
    #[inline(never)]
    fn around(query: &'a Query<'a, Q>, id: u32) -> Option<Self> {
        let (world, entity) = (query.storage.world(), query.storage.entity_at(id)?);
        let (archetype, row) = locate(world, entity)?;
        let columns = query.state.by_archetype[archetype].clone()?;
        let table = world.archetypes().nth(archetype)?;
        let ids = if query.mark(archetype, entity) { &[] } else { table.ids() };
        Some(Self { query, columns, ids, id_of_row_0: id.wrapping_sub(row as u32) })
    }
}
