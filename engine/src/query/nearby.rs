//! Lookup by entity id that is nearly free when ids follow each other as their rows do.

use hecs::Entity;

use super::{Query, QueryData};
use crate::world::columns::{Columns, Meta, locate};

/// Remembers the table of the last lookup, and how its ids and rows lined up there.
pub(crate) struct Nearby<'a, Q: QueryData> {
    query: &'a Query<'a, Q>,
    meta: Meta,
    columns: Columns<Q>,
    /// The ids of the table's rows. It is empty while lookups must mark what they hand out.
    ids: &'a [u32],
    id_of_row_0: u32,
}

impl<'a, Q: QueryData> Nearby<'a, Q> {
    pub fn new(query: &'a Query<'a, Q>) -> Self {
        Self {
            query,
            meta: query.storage.meta(),
            columns: Columns::dangling(),
            ids: &[],
            id_of_row_0: 0,
        }
    }

    /// The item of the live entity with this id, which `entity` names if the guess fails.
    ///
    /// # Safety
    /// As for [`Query::get_unchecked`].
    #[inline(always)]
    pub unsafe fn get(
        &mut self,
        id: u32,
        entity: impl FnOnce() -> Option<Entity>,
    ) -> Option<Q::Item<'a>> {
        let mut row = id.wrapping_sub(self.id_of_row_0) as usize;
        if self.ids.get(row) != Some(&id) {
            row = self.find(entity()?)?;
        }
        // SAFETY: the row of this table holds the entity, and the caller rules out aliases.
        Some(unsafe { self.columns.row(self.meta, row) })
    }

    #[inline(never)]
    fn find(&mut self, entity: Entity) -> Option<usize> {
        let world = self.query.storage.world();
        let (archetype, row) = locate(world, entity)?;
        let (columns, table) = (
            self.query.state.by_archetype[archetype].as_ref()?,
            world.archetypes().nth(archetype)?,
        );
        self.ids = if self.query.mark(archetype, entity) { &[] } else { table.ids() };
        (self.columns, self.id_of_row_0) = (columns.clone(), entity.id().wrapping_sub(row as u32));
        Some(row)
    }
}
