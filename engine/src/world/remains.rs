//! Despawned entities that are kept whole, for a system that must see how they ended.

use std::any::TypeId;

use hecs::{Component, Entity, EntityBuilder, NoSuchEntity, World};

use crate::{App, Edit};

/// All that an entity had when it was despawned. See [`App::keep_remains`].
#[non_exhaustive]
pub struct Remains {
    /// The entity, which is dead.
    pub entity: Entity,
    /// Whether it went only because its [`Parent`](crate::Parent) did.
    pub with_parent: bool,
    components: EntityBuilder,
}

impl Remains {
    /// One of its components.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.components.get::<&T>()
    }
}

/// The remains that nobody has taken yet, by their mark.
#[derive(Default)]
pub(crate) struct Graves(Vec<(TypeId, Vec<Remains>)>);

impl Graves {
    pub fn despawn(
        &mut self,
        world: &mut World,
        entity: Entity,
        with_parent: bool,
    ) -> Result<(), NoSuchEntity> {
        let has = |mark| world.entity(entity).is_ok_and(|e| e.component_types().any(|t| t == mark));
        let Some((_, grave)) = self.0.iter_mut().find(|(mark, _)| has(*mark)) else {
            return world.despawn(entity);
        };
        let mut components = EntityBuilder::new();
        components.add_bundle(world.take(entity)?);
        grave.push(Remains { entity, with_parent, components });
        Ok(())
    }
}

impl App {
    /// Keeps the components of each despawned entity that has a `Mark`, until a system
    /// [takes](Edit::take_remains) them, which one must. Unlike [`Changes`](crate::Changes), this
    /// shows what came and went within a tick. Of several marks, the one named first counts. A
    /// despawn through `&mut World` leaves no remains.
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
        self.edit().0.graves.0.push((TypeId::of::<Mark>(), Vec::new()));
        self
    }
}

impl Edit<'_> {
    /// What [`App::keep_remains`] has kept since the last call, in the order of the despawns.
    #[doc(hidden)]
    pub fn take_remains<Mark: Component>(&mut self) -> Vec<Remains> {
        let grave = self.0.graves.0.iter_mut().find(|(mark, _)| *mark == TypeId::of::<Mark>());
        grave.map(|(_, remains)| std::mem::take(remains)).unwrap_or_default()
    }
}
