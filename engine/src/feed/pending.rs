//! The changes that one reader has yet to see.

use hecs::Entity;

use crate::id_set::IdSet;

/// A component that is gone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Removed<T> {
    /// The entity that had it.
    pub entity: Entity,
    /// Its last value.
    pub value: T,
    /// Whether the entity went with it.
    pub despawned: bool,
    /// Whether it left unseen: through a bare `hecs::World`, or with a [`World`](crate::World) that was
    /// replaced. `value` is then the last that the feed saw, and later changes may be missing from it.
    pub stale: bool,
}

/// What one reader has not seen. Changes to one entity coalesce, so it is bounded by the world.
pub(super) struct Pending<T> {
    /// False only if the rest is empty.
    pub any: bool,
    pub added: IdSet,
    /// Includes `added`.
    pub changed: IdSet,
    pub removed: Vec<Removed<T>>,
}

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self { any: false, added: IdSet::default(), changed: IdSet::default(), removed: Vec::new() }
    }
}

impl<T: Clone> Pending<T> {
    /// Adds changes that happened after these.
    pub fn append(&mut self, later: &Self) {
        self.any |= later.any;
        for removed in &later.removed {
            // A component that came and went unseen is not reported.
            if !self.added.contains(removed.entity.id()) {
                self.removed.push(removed.clone());
            }
            self.added.remove(removed.entity.id());
            self.changed.remove(removed.entity.id());
        }
        self.added.union_with(&later.added);
        self.changed.union_with(&later.changed);
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.any) {
            self.added.clear();
            self.changed.clear();
            self.removed.clear();
        }
    }
}
