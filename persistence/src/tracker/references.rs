//! Which saved values refer to which entities, so that they can follow a login or a logout.

use hecaton::hecs::Entity;

use super::multimap::Multimap;
use super::types::TypeIndex;

/// The holder of the values that are resources.
pub(crate) const RESOURCES: Entity = Entity::DANGLING;

#[derive(Default)]
pub(super) struct References {
    /// By the target, as the value in the world has it: an entity or a stand-in.
    to: Multimap<(Entity, TypeIndex)>,
    from: Multimap<(TypeIndex, Entity)>,
    /// By type, whether any of its values has held an entity. Most never do, and cost nothing here.
    ever: Vec<bool>,
}

impl References {
    /// Forgets what one of the holder's values refers to, or what all do.
    #[inline]
    pub fn forget(&mut self, holder: Entity, only: Option<TypeIndex>) {
        if only.is_some_and(|kind| self.ever.get(kind) != Some(&true)) {
            return;
        }
        let matches = |&(kind, _): &(TypeIndex, Entity)| only.is_none_or(|only| only == kind);
        for (kind, target) in self.from.get(holder).filter(matches).collect::<Vec<_>>() {
            self.unlink(holder, kind, target);
        }
    }

    pub fn referrers(&self, target: Entity) -> impl Iterator<Item = (Entity, TypeIndex)> {
        self.to.get(target)
    }

    pub fn link(&mut self, holder: Entity, kind: TypeIndex, target: Entity) {
        if target == Entity::DANGLING {
            return;
        }
        self.ever.resize(self.ever.len().max(kind + 1), false);
        self.ever[kind] = true;
        self.to.insert(target, (holder, kind));
        self.from.insert(holder, (kind, target));
    }

    pub fn unlink(&mut self, holder: Entity, kind: TypeIndex, target: Entity) {
        self.to.remove(target, (holder, kind));
        self.from.remove(holder, (kind, target));
    }
}
