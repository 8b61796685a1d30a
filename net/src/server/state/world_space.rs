//! The transforms of the children whose parents are not sent, which go in world space.

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Changes, Hierarchy, Parent, Transform, WorldTransforms};

use super::Entities;

/// Values that are sent in place of the entities' own.
#[derive(Clone)]
pub struct Substitutes<T> {
    pub values: AHashMap<Entity, T>,
    /// The entities whose substitute has come, changed or gone in this tick.
    pub changed: Vec<Entity>,
}

pub type WorldSpace = Substitutes<Transform>;

impl Default for WorldSpace {
    fn default() -> Self {
        Self { values: AHashMap::new(), changed: Vec::new() }
    }
}

impl WorldSpace {
    /// Says whether a replicated entity goes in world space.
    pub(super) fn set(
        &mut self,
        entities: &mut Entities,
        index: usize,
        is_on: bool,
        world: &WorldTransforms,
    ) {
        let record = &mut entities.records[index];
        if std::mem::replace(&mut record.is_in_world_space, is_on) != is_on {
            self.changed.push(record.entity);
            match is_on {
                true => self.values.insert(record.entity, place(world, record.entity)),
                false => self.values.remove(&record.entity),
            };
        }
    }

    /// Follows the moves of those entities and their ancestors. It looks upwards from each of them, so
    /// that the rest of the world pays nothing.
    pub(super) fn follow(
        &mut self,
        (transforms, parents): (&Changes<Transform>, &Changes<Parent>),
        (hierarchy, world): (&Hierarchy, &WorldTransforms),
    ) {
        if self.values.is_empty() || (transforms.is_empty() && parents.is_empty()) {
            return;
        }
        // The feed cannot be asked about one entity's removal.
        let has_removals = transforms.removed().iter().any(|gone| !gone.despawned)
            || parents.removed().iter().any(|gone| !gone.despawned);
        let has_moved = |entity| transforms.is_changed(entity) || parents.is_changed(entity);
        for (&entity, value) in &mut self.values {
            if has_removals || has_moved(entity) || hierarchy.ancestors(entity).any(has_moved) {
                *value = place(world, entity);
                self.changed.push(entity);
            }
        }
    }
}

fn place(world: &WorldTransforms, entity: Entity) -> Transform {
    Transform::from_affine(world.get(entity))
}
