//! Loading a child again after the engine has despawned it with its parent, such as a character who
//! logged out, although its owner is still here.

use ahash::AHashMap;
use hecaton::Edit;
use hecaton::hecs::Entity;

use super::Tracker;
use super::arrivals::fill;
use super::holdings::Node;
use super::source::Source;

impl Tracker {
    /// Copies its saved components, for the end of the round.
    pub(super) fn keep_dropped(&mut self, entity: Entity, tombstone: Source) {
        self.dropped.push((entity, self.types.values(tombstone)));
    }

    /// Loads each into a new entity with the same id, and adds that to `moves`. Returns the entities
    /// whose holder that changes.
    pub(super) fn revive(
        &mut self,
        moves: &mut AHashMap<Entity, Entity>,
        edit: &mut Edit,
    ) -> Vec<Entity> {
        let (dropped, mut affected) = (std::mem::take(&mut self.dropped), Vec::new());
        moves.extend(dropped.iter().map(|&(old, _)| (old, edit.spawn(()))));
        for (old, mut values) in dropped {
            let Some(Node { id: Some(id), root, .. }) = self.holdings.remove(old) else { continue };
            let new = moves[&old];
            affected.extend(self.holdings.held_by(old).filter(|&held| edit.contains(held)));
            affected.push(new);
            self.references.forget(old, None);
            for (kind, value) in &mut values {
                value.visit(&mut |target| {
                    *target = *moves.get(target).unwrap_or(target);
                    self.references.link(new, *kind, *target);
                });
            }
            let world_transform = self.carried.remove(&old).flatten();
            self.carried.insert(new, world_transform);
            fill(new, self.types.bundle(&values), world_transform, edit);
            self.holdings.nodes.insert(new, Node::new(Some(id), root, None));
            self.entities.insert(id, new);
            self.baselines.insert(new, values);
        }
        affected
    }
}
