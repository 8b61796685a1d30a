//! A map from entities that is indexed by their ids. The change feed lists entities in that order, so
//! following it reads memory in order, where a hash map would miss the cache for each.

use hecaton::hecs::Entity;

/// By id, the entities that have it. There may be several: a despawned one stays until its round ends.
#[derive(Default)]
pub(crate) struct Table<T>(Vec<Vec<(Entity, T)>>);

impl<T> Table<T> {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        let rows = self.0.get(entity.id() as usize)?;
        Some(&rows.iter().find(|row| row.0 == entity)?.1)
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let rows = self.0.get_mut(entity.id() as usize)?;
        Some(&mut rows.iter_mut().find(|row| row.0 == entity)?.1)
    }

    pub fn contains(&self, entity: Entity) -> bool {
        self.get(entity).is_some()
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().flatten().map(|row| row.0)
    }

    pub fn insert(&mut self, entity: Entity, value: T) -> &mut T {
        self.remove(entity);
        let id = entity.id() as usize;
        self.0.resize_with(self.0.len().max(id + 1), Vec::new);
        self.0[id].reserve_exact(1);
        &mut self.0[id].push_mut((entity, value)).1
    }

    pub fn remove(&mut self, entity: Entity) -> Option<T> {
        let rows = self.0.get_mut(entity.id() as usize)?;
        let (_, value) = rows.swap_remove(rows.iter().position(|row| row.0 == entity)?);
        rows.shrink_to_fit();
        Some(value)
    }
}

impl<T> std::ops::Index<Entity> for Table<T> {
    type Output = T;

    fn index(&self, entity: Entity) -> &T {
        self.get(entity).expect("the entity is in the table")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_map_while_generations_share_ids_and_frees_its_rows() {
        let entity =
            |number: u64| Entity::from_bits((1 + number / 5) << 32 | (number % 5)).unwrap();
        let (mut table, mut map) = (Table::default(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..2000 {
            let chosen = entity(random.u64(..20));
            if random.bool() {
                table.insert(chosen, step);
                map.insert(chosen, step);
            } else {
                assert_eq!(table.remove(chosen), map.remove(&chosen));
            }
            assert!((0..20).map(entity).all(|it| table.get(it) == map.get(&it)));
            assert_eq!(table.entities().count(), map.len());
        }
        assert_eq!(table.0.iter().map(Vec::capacity).sum::<usize>(), map.len());
    }
}
