//! Lookup by entity id that is nearly free for entities that were spawned one after another.
//!
//! Such entities have consecutive ids and consecutive rows. So a lookup guesses the row from the last
//! one, checks the id in that row, and asks hecs only if the guess was wrong.

use super::{Query, QueryData};
use crate::cpu::prefetch_ahead;
use crate::world::columns::{Columns, locate};

/// Remembers the table of the last lookup, and how its ids and rows lined up there.
pub(crate) struct Nearby<'a, Q: QueryData> {
    rows: &'a Query<'a, Q>,
    columns: Columns<Q>,
    /// The ids of the table's rows. It is empty while lookups must mark what they hand out.
    ids: &'a [u32],
    id_of_row_0: u32,
}

impl<'a, Q: QueryData> Nearby<'a, Q> {
    #[inline]
    pub fn new(rows: &'a Query<'a, Q>) -> Self {
        Self { rows, columns: Columns::dangling(), ids: &[], id_of_row_0: 0 }
    }

    /// The item of the live entity with this id.
    ///
    /// # Safety
    /// If `Q` writes, no other item of this entity is live while the result is.
    #[inline(always)]
    pub unsafe fn get(&mut self, id: u32) -> Option<Q::Item<'a>> {
        prefetch_ahead(self.ids.as_ptr().wrapping_add(self.row(id)));
        if self.ids.get(self.row(id)) != Some(&id) {
            std::hint::cold_path();
            *self = Self::around(self.rows, id)?;
        }
        // SAFETY: the row of this table holds the entity, and the caller rules out aliases.
        Some(unsafe { self.columns.row(self.rows.storage.meta(), self.row(id)) })
    }

    #[inline(always)]
    fn row(&self, id: u32) -> usize {
        id.wrapping_sub(self.id_of_row_0) as usize
    }

    /// It returns a new value, so that a caller's loop can keep the old one in registers.
    #[inline(never)]
    fn around(rows: &'a Query<'a, Q>, id: u32) -> Option<Self> {
        let (world, entity) = (rows.storage.world(), rows.storage.entity_at(id)?);
        let (archetype, row) = locate(world, entity)?;
        let columns = rows.state.tables.by_archetype[archetype].clone()?;
        let table = world.archetypes().nth(archetype)?;
        let ids = if rows.mark(archetype, entity) { &[] } else { table.ids() };
        Some(Self { rows, columns, ids, id_of_row_0: id.wrapping_sub(row as u32) })
    }
}
