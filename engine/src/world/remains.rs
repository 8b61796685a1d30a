//! Despawned entities that are kept whole, for a system that must see how they ended.

use std::any::TypeId;

use hecs::{Component, Entity, EntityBuilder};

use crate::{App, Edit};

/// All that an entity had when it was despawned. See [`App::keep_remains`].
#[non_exhaustive]
pub struct Remains {
    /// The entity, which is dead.
    pub entity: Entity,
    /// Whether it went only because its [`Parent`](crate::Parent) did.
    pub with_parent: bool,
    mark: TypeId,
    components: EntityBuilder,
}

impl Remains {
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
    /// Keeps the components of each despawned entity that has a `Mark`, until a system
    /// [takes](Edit::take_remains) them, which one must. Unlike [`Changes`](crate::Changes), this
    /// shows what came and went within a tick. Of several marks, the one named first counts.
    ///
    /// [`World::take`](crate::World::take) leaves only the components that some `Changes` follows. An
    /// entity that `Changes<Alive>` reports as [stale](crate::Removed::stale) may have left none.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// struct Hero;
    /// let mut app = App::new();
    /// let hero = app.keep_remains::<Hero>().spawn((Hero, "last words"));
    /// let squire = app.spawn((Hero, Parent(hero)));
    /// let bystander = app.spawn((0_u8,));
    /// app.edit().despawn(hero)?;
    /// app.edit().despawn(bystander)?;
    /// app.tick()?;
    /// let remains = app.edit().take_remains::<Hero>();
    /// assert_eq!(remains[0].get(), Some(&"last words"));
    /// let ends: Vec<_> = remains.iter().map(|end| (end.entity, end.with_parent)).collect();
    /// assert_eq!(ends, [(hero, false), (squire, true)]);
    /// # Ok::<(), hecaton::BoxError>(())
    /// ```
    #[doc(hidden)]
    pub fn keep_remains<Mark: Component>(&mut self) -> &mut Self {
        self.edit().0.remember(TypeId::of::<Mark>());
        self
    }
}

impl Edit<'_> {
    /// What [`App::keep_remains`] has kept since the last call, in the order of the despawns.
    #[doc(hidden)]
    pub fn take_remains<Mark: Component>(&mut self) -> Vec<Remains> {
        let all = self.0.remains().extract_if(.., |end| end.mark == TypeId::of::<Mark>());
        let mut taken = Vec::from_iter(all);
        // `spawn_at` can bring an entity back.
        taken.retain(|end| !self.contains(end.entity));
        taken
    }
}
