//! The index, its queries, and the system that keeps it current.

use glam::Vec3;
use hecs::Entity;

use super::category::CATEGORIES;
use super::row::{Neighbor, Row};
use super::{Categories, Category, Grid};
use crate::{Changes, Hierarchy, Parent, Query, Res, ResMut, Transform, With, WorldTransforms};

#[derive(Clone, Copy)]
struct Place {
    category: u8,
    column: u16,
    row: u16,
    index: u32,
}

/// A resource that finds the entities with a [`Category`] by their place at the end of the last
/// tick. Queries allocate nothing, visit only the categories and sectors asked for, and return the
/// same order on every run.
pub struct SpatialIndex {
    grid: Grid,
    /// The rows of each category, made when it is first used.
    layers: [Vec<Row>; CATEGORIES],
    used: u32,
    /// By entity id.
    places: Vec<Option<Place>>,
}

crate::opaque_debug!(SpatialIndex);

impl SpatialIndex {
    pub(super) fn new(grid: Grid) -> Self {
        Self { grid, layers: Default::default(), used: 0, places: Vec::new() }
    }

    /// The sectors that it uses.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Where the index has `entity`.
    #[inline]
    pub fn position(&self, entity: Entity) -> Option<Vec3> {
        let place = (*self.places.get(entity.id() as usize)?)?;
        let found = self.layers[usize::from(place.category)][usize::from(place.row)].members
            [place.index as usize];
        (found.entity == entity).then_some(found.position)
    }

    /// Everything in the sectors that the box from `min` to `max` touches, as one slice for each
    /// row of sectors. It is what the other queries filter, for a loop that does its own test.
    #[inline]
    pub fn sectors(
        &self,
        min: Vec3,
        max: Vec3,
        categories: impl Into<Categories>,
    ) -> impl Iterator<Item = &[Neighbor]> {
        let ((left, top), (right, bottom)) = (self.grid.sector_of(min), self.grid.sector_of(max));
        (Categories(categories.into().0 & self.used).numbers())
            .flat_map(move |category| {
                self.layers[category].get(top..bottom + 1).unwrap_or_default()
            })
            .map(move |row| row.between(left, right))
    }

    /// Everything in the box from `min` to `max`, its faces included.
    #[inline]
    pub fn in_box(
        &self,
        min: Vec3,
        max: Vec3,
        categories: impl Into<Categories>,
    ) -> impl Iterator<Item = Neighbor> {
        let (low, high) = (glam::Vec3A::from(min), glam::Vec3A::from(max));
        let inside =
            move |position: glam::Vec3A| (position.cmpge(low) & position.cmple(high)).all();
        self.sectors(min, max, categories)
            .flatten()
            .copied()
            .filter(move |found| inside(found.position.into()))
    }

    /// Everything at most `radius` from `center`.
    #[inline]
    pub fn in_radius(
        &self,
        center: Vec3,
        radius: f32,
        categories: impl Into<Categories>,
    ) -> impl Iterator<Item = Neighbor> {
        let reach = radius * radius.abs();
        (self.sectors(center - radius, center + radius, categories).flatten().copied())
            .filter(move |found| found.position.distance_squared(center) <= reach)
    }

    /// The nearest entity within `radius` that `accept`s. Of two as near, it is the lower `Entity`.
    /// Only those that would be the nearest so far are put to `accept`.
    pub fn nearest(
        &self,
        center: Vec3,
        radius: f32,
        categories: impl Into<Categories>,
        mut accept: impl FnMut(Entity) -> bool,
    ) -> Option<Neighbor> {
        let categories = categories.into();
        let whole_grid = self.grid.sector * (self.grid.columns + self.grid.rows) as f32;
        let mut reach = self.grid.sector;
        loop {
            let last = reach >= radius || reach > whole_grid || radius.is_nan();
            let distance = |found: &Neighbor| {
                (found.position.distance_squared(center).to_bits(), found.entity)
            };
            let found = self.in_radius(center, if last { radius } else { reach }, categories);
            let mut least = (u32::MAX, Entity::DANGLING);
            let best = found.fold(None, |best, found| {
                if distance(&found) >= least || !accept(found.entity) {
                    return best;
                }
                least = distance(&found);
                Some(found)
            });
            if best.is_some() || last {
                return best;
            }
            reach *= 2.0;
        }
    }

    fn remove(&mut self, entity: Entity) {
        if self.position(entity).is_none() {
            return;
        }
        let Some(place) = self.places[entity.id() as usize].take() else { return };
        let row = &mut self.layers[usize::from(place.category)][usize::from(place.row)];
        row.remove(place.index as usize, place.column.into(), reindex(&mut self.places));
    }

    fn set(&mut self, entity: Entity, Category(category): Category, position: Vec3) {
        let (id, (column, row)) = (entity.id() as usize, self.grid.sector_of(position));
        if self.places.len() <= id {
            self.places.resize(id + 1, None);
        }
        let place = Place { category, column: column as u16, row: row as u16, index: 0 };
        let old = self.places[id].filter(|old| (old.category, old.row) == (category, place.row));
        if let Some(old) = old.filter(|old| old.column == place.column) {
            self.layers[usize::from(category)][row].members[old.index as usize].position = position;
            return;
        }
        if old.is_none() {
            self.remove(entity);
            self.used |= 1 << category;
            self.layers[usize::from(category)].resize_with(self.grid.rows, Row::default);
        }
        self.places[id] = Some(place);
        let (row, placed) =
            (&mut self.layers[usize::from(category)][row], reindex(&mut self.places));
        match old {
            Some(old) => {
                row.members[old.index as usize].position = position;
                row.shift(old.index as usize, old.column.into(), column, placed);
            }
            None => row.insert(Neighbor { position, entity }, column, self.grid.columns, placed),
        }
    }
}

fn reindex(places: &mut [Option<Place>]) -> impl FnMut(&Neighbor, usize) {
    |member, index| {
        if let Some(place) = &mut places[member.entity.id() as usize] {
            place.index = index as u32;
        }
    }
}

pub(super) fn update_spatial_index(
    categories: Changes<Category>,
    transforms: Changes<Transform>,
    parents: Changes<Parent>,
    hierarchy: Res<Hierarchy>,
    world: WorldTransforms,
    children: Query<(), (With<Category>, With<Parent>)>,
    mut index: ResMut<SpatialIndex>,
) {
    categories.removed().iter().for_each(|gone| index.remove(gone.entity));
    transforms.removed().iter().for_each(|gone| index.remove(gone.entity));
    let mut refresh = |entity: Entity| {
        if let (Some(&category), Some(local)) = (categories.get(entity), transforms.get(entity)) {
            let is_child = parents.get(entity).is_some();
            index.set(
                entity,
                category,
                if is_child { world.get(entity).translation.into() } else { local.translation },
            );
        }
    };
    let moved = (transforms.changed().map(|(entity, _)| entity))
        .chain(parents.changed().map(|(entity, _)| entity))
        .chain(parents.removed().iter().map(|gone| gone.entity))
        .chain(transforms.removed().iter().map(|gone| gone.entity));
    moved.for_each(|entity| {
        refresh(entity);
        // A parent that moved too refreshes this whole tree.
        if !children.is_empty()
            && !hierarchy.parent(entity).is_some_and(|parent| transforms.is_changed(parent))
        {
            hierarchy.descendants(entity).for_each(&mut refresh);
        }
    });
    categories.changed().for_each(|(entity, _)| refresh(entity));
}
