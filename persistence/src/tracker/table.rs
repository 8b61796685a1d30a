//! A map from entities that is indexed by their ids. The change feed lists entities in that order, so
//! following it reads memory in order, where a hash map would miss the cache for each.

use hecaton::hecs::Entity;

const NONE: u32 = u32::MAX;

struct Row<T> {
    entity: Entity,
    /// Another row with the same id: a despawned entity stays until its round ends.
    next: u32,
    value: T,
}

pub(crate) struct Table<T> {
    /// By id, the newest row.
    first: Vec<u32>,
    rows: Vec<Option<Row<T>>>,
    free: Vec<u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { first: Vec::new(), rows: Vec::new(), free: Vec::new() }
    }
}

impl<T> Table<T> {
    /// The rows with the entity's id, and where each is.
    #[inline]
    fn chain(&self, entity: Entity) -> impl Iterator<Item = (usize, &Row<T>)> {
        let row = |at: u32| Some((at as usize, self.rows.get(at as usize)?.as_ref()?));
        let first = self.first.get(entity.id() as usize).and_then(|&at| row(at));
        std::iter::successors(first, move |(_, before)| row(before.next))
    }

    #[inline]
    fn find(&self, entity: Entity) -> Option<(usize, &Row<T>)> {
        self.chain(entity).find(|(_, row)| row.entity == entity)
    }

    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        Some(&self.find(entity)?.1.value)
    }

    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut T> {
        let (at, _) = self.find(entity)?;
        Some(&mut self.rows[at].as_mut()?.value)
    }

    pub fn contains(&self, entity: Entity) -> bool {
        self.find(entity).is_some()
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.rows.iter().flatten().map(|row| row.entity)
    }

    pub fn insert(&mut self, entity: Entity, value: T) -> &mut T {
        self.remove(entity);
        let id = entity.id() as usize;
        self.first.resize(self.first.len().max(id + 1), NONE);
        let at = self.free.pop().unwrap_or_else(|| {
            self.rows.push(None);
            self.rows.len() as u32 - 1
        });
        let next = std::mem::replace(&mut self.first[id], at);
        &mut self.rows[at as usize].insert(Row { entity, next, value }).value
    }

    pub fn remove(&mut self, entity: Entity) -> Option<T> {
        let (at, _) = self.find(entity)?;
        let before = self.chain(entity).find(|(_, row)| row.next == at as u32).map(|it| it.0);
        let Row { next, value, .. } = self.rows[at].take()?;
        match before.and_then(|before| self.rows[before].as_mut()) {
            Some(before) => before.next = next,
            None => self.first[entity.id() as usize] = next,
        }
        self.free.push(at as u32);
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
    fn it_agrees_with_a_map_while_generations_share_ids_and_reuses_its_rows() {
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
        assert!(table.rows.len() <= 20);
    }
}
