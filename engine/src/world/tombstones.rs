//! Tombstones: the components of despawned entities, kept for a system that needs their last state.

use std::any::TypeId;

use hecs::{Component, Entity, EntityBuilder};

use crate::{App, Edit};

/// All that an entity had when it was despawned. See [`App::keep_tombstones`].
#[non_exhaustive]
pub struct Tombstone {
    /// The entity, which is dead.
    pub entity: Entity,
    /// Whether it went only because its [`Parent`](crate::Parent) did.
    pub with_parent: bool,
    mark: TypeId,
    components: EntityBuilder,
}

impl Tombstone {
    pub(super) fn new(
        entity: Entity,
        mark: TypeId,
        with_parent: bool,
        components: EntityBuilder,
    ) -> Self {
        Self { entity, with_parent, mark, components }
    }

    /// One of its components.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.components.get::<&T>()
    }
}

impl App {
    /// Keeps a [`Tombstone`] for each despawned entity that has a `Mark`. Unlike
    /// [`Changes`](crate::Changes), this has all of an entity's components together, and also shows
    /// an entity that was spawned and despawned within one tick.
    ///
    /// They stay in memory until a system [takes](Edit::take_tombstones) them, so take them in
    /// every tick.
    ///
    /// [`World::take`](crate::World::take) leaves only the components that some `Changes` follows. An
    /// entity that `Changes<Alive>` reports as [stale](crate::Removed::stale) may have left none.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// struct Hero;
    /// let mut app = App::new();
    /// let hero = app.keep_tombstones::<Hero>().spawn((Hero, "last words"));
    /// let squire = app.spawn((Hero, Parent(hero)));
    /// let bystander = app.spawn((0_u8,));
    /// app.edit().despawn(hero)?;
    /// app.edit().despawn(bystander)?;
    /// app.tick()?;
    /// let tombstones = app.edit().take_tombstones::<Hero>();
    /// assert_eq!(tombstones[0].get(), Some(&"last words"));
    /// let ends: Vec<_> = tombstones.iter().map(|end| (end.entity, end.with_parent)).collect();
    /// assert_eq!(ends, [(hero, false), (squire, true)]);
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    pub fn keep_tombstones<Mark: Component>(&mut self) -> &mut Self {
        self.edit().0.remember(TypeId::of::<Mark>());
        self
    }
}

impl Edit<'_> {
    /// What [`App::keep_tombstones`] has kept since the last call, in the order of the despawns.
    pub fn take_tombstones<Mark: Component>(&mut self) -> Vec<Tombstone> {
        let all = self.0.tombstones().extract_if(.., |end| end.mark == TypeId::of::<Mark>());
        let mut taken = Vec::from_iter(all);
        // `spawn_at` can bring an entity back.
        taken.retain(|end| !self.contains(end.entity));
        taken
    }
}
