//! The entities that are relevant to one client however far away they are.

use fearless_simd::{f32x16, prelude::*};
use hecaton::hecs::Entity;

use super::area::Area;
use super::positions::Positions;
use super::trees::Visited;
use crate::Viewer;
use crate::server::simd::{gather, load};
use crate::server::state::{Audience, Forest, Store};
use crate::server::view::FEW_INDICES;

/// The distance that an entity counts as if the client owns it, which sorts it first.
pub const OWNED: f32 = -1.0;
const NOT_PINNED: f32 = f32::NAN;

#[derive(Default)]
pub struct Pinned {
    pub indices: Vec<u32>,
    /// By index, the squared distance that it counts as for its priority.
    pub distances: Vec<f32>,
    /// The heads of the sections that are pinned whole.
    sections: Visited,
}

impl Pinned {
    /// Replaces them with those of `client`.
    pub fn collect(
        &mut self,
        (Store { entities, forest, .. }, positions): (&Store, &Positions),
        (client, viewer, area): (Entity, &Viewer, &Area),
    ) {
        self.indices.drain(..).for_each(|index| self.distances[index as usize] = NOT_PINNED);
        self.distances.resize(positions.by_index.len(), NOT_PINNED);
        if viewer.radius == f32::INFINITY {
            for index in entities.audiences.members(Audience::Nearby) {
                // With no eye the distance is NaN, which `max` turns into 0.
                self.pin(index, area.distance(positions.by_index[index as usize]).max(0.0));
            }
        }
        let groups = viewer.groups.iter().map(|&group| (Audience::Group(group), 0.0));
        let others = [(Audience::Everyone, 0.0), (Audience::Owner(client), OWNED)];
        for (audience, distance) in groups.chain(others) {
            entities.audiences.members(audience).for_each(|index| self.pin(index, distance));
        }
        if !forest.is_empty() {
            self.pin_trees(forest);
        }
    }

    /// Adds the section of each pinned entity, and those above it.
    fn pin_trees(&mut self, forest: &Forest) {
        self.sections.reset(self.distances.len());
        for at in 0..self.indices.len() {
            let index = self.indices[at];
            // To own one member is not to own the others.
            let distance = self.distances[index as usize].max(0.0);
            for head in forest.sections(index) {
                if !self.sections.insert(head) {
                    break;
                }
                for member in forest.members(head) {
                    if self.distances[member as usize].is_nan() {
                        self.pin(member, distance);
                    }
                }
            }
        }
    }

    #[inline]
    fn pin(&mut self, index: u32, distance: f32) {
        if std::mem::replace(&mut self.distances[index as usize], distance).is_nan() {
            self.indices.push(index);
        }
    }

    /// The distances of the first 16 `indices`, and NaN for those that are not pinned.
    #[inline(always)]
    pub fn distances_of<S: Simd>(&self, simd: S, indices: &[u32]) -> f32x16<S> {
        if self.indices.len() > FEW_INDICES {
            return f32x16::from_fn(simd, gather(simd, &self.distances, indices));
        }
        let (indices, mut found) = (load(simd, indices, 0), f32x16::splat(simd, NOT_PINNED));
        for &index in &self.indices {
            let distance = f32x16::splat(simd, self.distances[index as usize]);
            found = indices.simd_eq(index).select(distance, found);
        }
        found
    }
}
