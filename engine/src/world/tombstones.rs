//! Tombstones: the components of despawned entities, kept for a system that needs their last state.

use std::any::TypeId;

use hecs::{Component, Entity, EntityBuilder};

/// All that an entity had when it was despawned. See [`App::keep_tombstones`](crate::App::keep_tombstones).
#[non_exhaustive]
pub struct Tombstone {
    /// The entity, which is dead.
    pub entity: Entity,
    /// Whether it went only because its [`Parent`](crate::Parent) did.
    pub with_parent: bool,
    pub(super) mark: TypeId,
    pub(super) components: EntityBuilder,
}

impl Tombstone {
    /// One of its components.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.components.get::<&T>()
    }
}
