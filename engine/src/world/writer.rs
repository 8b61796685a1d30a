//! Changes to one component of many entities, by handle.

use hecs::{Component, Entity, World};

use super::columns::{Columns, Meta, Selection, locate};
use super::marks::MarkSet;

const REMEMBERED: usize = 8;
/// How many entities are found before any is written.
const BATCH: usize = 32;

/// [`Edit::get_mut`](super::Edit::get_mut) for a run of entities, several times faster: it
/// remembers where the columns are. It comes from [`Edit::writer`](super::Edit::writer).
pub struct ComponentWriter<'a, T: Component> {
    world: &'a World,
    written: Option<&'a mut MarkSet>,
    /// An archetype's index, and its column.
    columns: [(usize, Columns<&'static mut T>); REMEMBERED],
}

impl<'a, T: Component> ComponentWriter<'a, T> {
    pub(super) fn new(world: &'a mut World, written: Option<&'a mut MarkSet>) -> Self {
        let columns = std::array::from_fn(|_| (usize::MAX, Columns::dangling()));
        Self { world, written, columns }
    }

    /// The entity's `T`, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let (index, row) = locate(self.world, entity)?;
        self.find(index)?;
        if let Some(written) = &mut self.written {
            written.insert(entity.id());
        }
        // SAFETY: this holds the world mutably, so the columns are current, and hecs gave the row.
        Some(unsafe { self.columns[index % REMEMBERED].1.row(Meta::UNUSED, row) })
    }

    /// Calls `each` in order with every item whose entity has a `T`, until it fails. It is faster
    /// than [`get_mut`](Self::get_mut), because it finds many entities before it writes any.
    #[inline(always)]
    pub fn try_for_each<I, E>(
        &mut self,
        items: &[I],
        entity_of: impl Fn(&I) -> Entity,
        mut each: impl FnMut(&I, &mut T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (world, mut rest, mut rows) = (self.world, items, [0; BATCH]);
        while let Some(first) = rest.first() {
            let found = locate(world, entity_of(first)).map(|(index, _)| index);
            let Some(index) = found.filter(|&index| self.find(index).is_some()) else {
                rest = &rest[1..];
                continue;
            };
            let mut count = 0;
            for (row, item) in rows.iter_mut().zip(rest) {
                match locate(world, entity_of(item)) {
                    Some((archetype, found)) if archetype == index => *row = found,
                    _ => break,
                }
                count += 1;
            }
            let (batch, columns) = (&rest[..count], self.columns[index % REMEMBERED].1.clone());
            if let Some(written) = &mut self.written {
                batch.iter().for_each(|item| written.insert(entity_of(item).id()));
            }
            for (item, &row) in batch.iter().zip(&rows) {
                // SAFETY: as in `get_mut`, and each borrow ends before the next begins.
                each(item, unsafe { columns.row(Meta::UNUSED, row) })?;
            }
            rest = &rest[count..];
        }
        Ok(())
    }

    /// Makes sure that an archetype's column is remembered. `None` if it has no `T`.
    #[inline(always)]
    fn find(&mut self, index: usize) -> Option<()> {
        if self.columns[index % REMEMBERED].0 == index { Some(()) } else { self.remember(index) }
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
