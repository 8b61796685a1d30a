//! Changes to one component of many entities, by handle.

use hecs::{ArchetypeColumnMut, Component, Entity, World};

use super::columns::locate;
use super::marks::MarkSet;

const CACHED_COLUMNS: usize = 8;
/// How many entities are found before any is written.
const BATCH: usize = 32;

/// [`Edit::get_mut`](super::Edit::get_mut) for a run of entities, several times faster: it
/// remembers where the columns are. It comes from [`Edit::writer`](super::Edit::writer).
pub struct ComponentWriter<'a, T: Component> {
    world: &'a World,
    written: Option<&'a mut MarkSet>,
    /// An archetype's index, and its column.
    columns: [Option<(usize, ArchetypeColumnMut<'a, T>)>; CACHED_COLUMNS],
}

impl<'a, T: Component> ComponentWriter<'a, T> {
    pub(super) fn new(world: &'a mut World, written: Option<&'a mut MarkSet>) -> Self {
        Self { world, written, columns: Default::default() }
    }

    /// The entity's `T`, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let (index, row) = locate(self.world, entity)?;
        let column = column(&mut self.columns, self.world, index)?;
        if let Some(written) = &mut self.written {
            written.insert(entity.id());
        }
        column.get_mut(row)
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
            let found = locate(world, entity_of(first))
                .and_then(|(index, _)| Some((index, column(&mut self.columns, world, index)?)));
            let Some((index, column)) = found else {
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
            let batch = &rest[..count];
            if let Some(written) = &mut self.written {
                batch.iter().for_each(|item| written.insert(entity_of(item).id()));
            }
            for (item, &row) in batch.iter().zip(&rows) {
                each(item, &mut column[row])?;
            }
            rest = &rest[count..];
        }
        Ok(())
    }
}

/// The `T`s of the archetype `index`, through the cache.
#[inline(always)]
fn column<'c, 'a, T: Component>(
    cache: &'c mut [Option<(usize, ArchetypeColumnMut<'a, T>)>; CACHED_COLUMNS],
    world: &'a World,
    index: usize,
) -> Option<&'c mut [T]> {
    let entry = &mut cache[index % CACHED_COLUMNS];
    if entry.as_ref().is_none_or(|(cached, _)| *cached != index) {
        std::hint::cold_path();
        *entry = Some((index, world.archetypes().nth(index)?.get::<&mut T>()?));
    }
    entry.as_mut().map(|(_, column)| &mut **column)
}
