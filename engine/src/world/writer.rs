//! Changes to one component of many entities, by handle.

use hecs::{Component, Entity, World};

use super::columns::{Columns, Meta, Selection, locate};
use super::marks::MarkSet;

const REMEMBERED: usize = 8;

/// [`Edit::get_mut`](super::Edit::get_mut) for a run of entities, several times faster: it
/// remembers where the columns are. It comes from [`Edit::writer`](super::Edit::writer).
pub struct ComponentWriter<'a, T: Component> {
    world: &'a World,
    meta: Meta,
    written: Option<&'a mut MarkSet>,
    /// An archetype's index, and its column.
    columns: [(usize, Columns<&'static mut T>); REMEMBERED],
}

impl<'a, T: Component> ComponentWriter<'a, T> {
    pub(super) fn new(world: &'a mut World, written: Option<&'a mut MarkSet>) -> Self {
        let columns = std::array::from_fn(|_| (usize::MAX, Columns::dangling()));
        Self { meta: Meta::of(world), world, written, columns }
    }

    /// The entity's `T`, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let (index, row) = locate(self.world, entity)?;
        if self.columns[index % REMEMBERED].0 != index {
            self.remember(index)?;
        }
        if let Some(written) = &mut self.written {
            written.insert(entity.id());
        }
        // SAFETY: this holds the world mutably, so the columns are current, and hecs gave the row.
        Some(unsafe { self.columns[index % REMEMBERED].1.row(self.meta, row) })
    }

    #[cold]
    fn remember(&mut self, index: usize) -> Option<()> {
        let archetype = self.world.archetypes().nth(index)?;
        // SAFETY: the selection was made from this archetype.
        let columns = unsafe { Selection::of(archetype)?.columns(archetype) };
        self.columns[index % REMEMBERED] = (index, columns);
        Some(())
    }
}
