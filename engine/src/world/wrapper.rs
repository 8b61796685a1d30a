//! The world that games get: hecs's, with hooks that run just before a despawn or a removal.

use std::any::TypeId;
use std::ops::{Deref, DerefMut};

use hecs::{
    BuiltEntity, Bundle, Component, ComponentError, DynamicBundle, Entity, EntityBuilder,
    NoSuchEntity,
};

use super::Tombstone;
use super::bundles::{Bundles, assert_distinct, is_cloned};
use super::columns::{self, Meta, Row};
use super::last_values::KeepLast;
use crate::identity::Identity;

/// A [`hecs::World`], to which it dereferences, that lets no change get lost with its entity.
///
/// hecs tells nobody of a despawn. So the methods here stand in for those of hecs that take an entity
/// or a component away, and first keep its last value for [`Changes`](crate::Changes) and for saves.
///
/// ```
/// # use hecaton::prelude::*;
/// #[derive(Clone, PartialEq)]
/// struct Gold(u32);
///
/// fn pay_and_leave(world: &mut World) {
///     let guests: Vec<_> = world.query_mut::<Entity>().with::<&Gold>().into_iter().collect();
///     for guest in guests {
///         world.get::<&mut Gold>(guest).unwrap().0 -= 3;
///         world.despawn(guest).unwrap();
///     }
/// }
///
/// fn audit(gold: Changes<Gold>) {
///     assert!(gold.removed().iter().all(|gone| gone.value.0 == 7 && !gone.stale));
/// }
/// # let mut app = App::new();
/// # app.add_systems(Stage::Tick, (audit, pay_and_leave, audit)).spawn((Gold(10),));
/// # app.tick().unwrap();
/// ```
///
/// Code that is given the `&mut hecs::World` inside, such as [`hecs::CommandBuffer::run_on`], goes
/// around these methods. What it removes is reported as [stale](crate::Removed::stale). So is every
/// entity of a world that is replaced or swapped, and those of the new one are reported as added.
#[derive(Default)]
pub struct World {
    pub(super) hecs: hecs::World,
    /// The storage that the next three fields are for. A game can move a world to another.
    pub(super) owner: Identity,
    /// For each tracked component, in the order of the storage's marks.
    pub(super) last_values: Vec<(TypeId, Box<dyn KeepLast>)>,
    /// The components whose entities leave tombstones.
    pub(super) tombstoned: Vec<TypeId>,
    pub(super) tombstones: Vec<Tombstone>,
    bundles: Bundles,
}

crate::opaque_debug!(World);

impl World {
    /// An empty world.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates an entity from a tuple of components.
    ///
    /// # Panics
    /// If the tuple has one type twice, as do all methods that take one.
    pub fn spawn<B: DynamicBundle>(&mut self, components: B) -> Entity {
        if is_cloned::<B>() {
            return self.hecs.spawn(self.bundles.stage(components));
        }
        self.bundles.assert_distinct(&components);
        self.hecs.spawn(components)
    }

    /// Creates the entity `handle`, and first despawns the one that has its id.
    pub fn spawn_at<B: DynamicBundle>(&mut self, handle: Entity, components: B) {
        if is_cloned::<B>() {
            return self.spawn_at(handle, EntityBuilder::new().add_bundle(components).build());
        }
        self.bundles.assert_distinct(&components);
        self.hecs.flush();
        if let Some(old) = Meta::of(&self.hecs).entity_at(&self.hecs, handle.id()) {
            let _ = self.despawn(old);
        }
        self.hecs.spawn_at(handle, components);
    }

    /// Adds or replaces a tuple of components.
    pub fn insert<B: DynamicBundle>(
        &mut self,
        entity: Entity,
        components: B,
    ) -> Result<(), NoSuchEntity> {
        if is_cloned::<B>() {
            return self.hecs.insert(entity, self.bundles.stage(components));
        }
        self.bundles.assert_distinct(&components);
        self.hecs.insert(entity, components)
    }

    /// Removes an entity. In an app, its descendants follow at the end of the stage.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), NoSuchEntity> {
        self.despawn_as(entity, false)
    }

    /// Despawns every entity. Unlike in hecs, their [`Entity`] values are not handed out again.
    pub fn clear(&mut self) {
        self.hecs.flush();
        let mut all = Vec::from_iter(self.hecs.query_mut::<Entity>());
        all.sort_unstable();
        // Backwards, so that the lowest ids are the first to be used again.
        all.into_iter().rev().for_each(|entity| _ = self.despawn(entity));
    }

    /// Despawns an entity, and returns its components as a bundle for another world.
    pub fn take(&mut self, entity: Entity) -> Result<BuiltEntity<'_>, NoSuchEntity> {
        if let Some(mark) = self.before_despawn(entity)? {
            // The caller gets the components, so the tombstone has copies of those that are tracked.
            let mut components = EntityBuilder::new();
            let row = Row::of(&mut self.hecs, entity).ok_or(NoSuchEntity)?;
            self.last_values.iter().for_each(|(_, values)| values.copy(row, &mut components));
            self.tombstones.push(Tombstone { entity, mark, with_parent: false, components });
        }
        // hecs's own bundle would end the despawn only as it is dropped, and not if that panics.
        Ok(self.bundles.stage(self.hecs.take(entity)?))
    }

    /// Takes a tuple of components off an entity, if it has them all.
    pub fn remove<B: Bundle + 'static>(&mut self, entity: Entity) -> Result<B, ComponentError> {
        self.before_removal::<B>(entity);
        self.hecs.remove(entity)
    }

    /// Takes one component off an entity.
    pub fn remove_one<T: Component>(&mut self, entity: Entity) -> Result<T, ComponentError> {
        self.keep_last_values(entity, &[TypeId::of::<T>()]);
        self.hecs.remove_one(entity)
    }

    /// Removes the tuple `Old` and inserts `components`, in one move.
    pub fn exchange<Old: Bundle + 'static, New: DynamicBundle>(
        &mut self,
        entity: Entity,
        components: New,
    ) -> Result<Old, ComponentError> {
        self.before_removal::<Old>(entity);
        if is_cloned::<New>() {
            return self.hecs.exchange(entity, self.bundles.stage(components));
        }
        self.bundles.assert_distinct(&components);
        self.hecs.exchange(entity, components)
    }

    /// Removes the component `Old` and inserts `component`, in one move.
    pub fn exchange_one<Old: Component, New: Component>(
        &mut self,
        entity: Entity,
        component: New,
    ) -> Result<Old, ComponentError> {
        self.exchange(entity, (component,)).map(|(old,)| old)
    }

    pub(super) fn despawn_as(
        &mut self,
        entity: Entity,
        with_parent: bool,
    ) -> Result<(), NoSuchEntity> {
        let Some(mark) = self.before_despawn(entity)? else {
            return self.hecs.take(entity).map(columns::drop_components);
        };
        let mut components = EntityBuilder::new();
        components.add_bundle(self.hecs.take(entity)?);
        self.tombstones.push(Tombstone { entity, mark, with_parent, components });
        Ok(())
    }

    /// Keeps the entity's last values, and returns the mark for which it leaves a tombstone.
    fn before_despawn(&mut self, entity: Entity) -> Result<Option<TypeId>, NoSuchEntity> {
        self.hecs.flush();
        let row = Row::of(&mut self.hecs, entity).ok_or(NoSuchEntity)?;
        self.last_values.iter_mut().for_each(|(_, values)| values.keep(row, true));
        // Nobody takes the tombstones of a world that has left its app.
        Ok(self.tombstoned.iter().copied().find(|&mark| row.has(mark) && self.owner.is_shared()))
    }

    fn before_removal<B: Bundle>(&mut self, entity: Entity) {
        B::with_static_ids(|types| {
            assert_distinct::<B>(types);
            self.keep_last_values(entity, types);
        });
    }

    /// Keeps the values of `types`, which are about to be removed if the entity has them all.
    fn keep_last_values(&mut self, entity: Entity, types: &[TypeId]) {
        for (_, values) in self.last_values.iter_mut().filter(|(id, _)| types.contains(id)) {
            // A single type needs no check, since `keep` looks for it anyway.
            let goes = |row: &Row| types.len() == 1 || types.iter().all(|&id| row.has(id));
            if let Some(row) = Row::of(&mut self.hecs, entity).filter(goes) {
                values.keep(row, false);
            }
        }
    }
}

impl Deref for World {
    type Target = hecs::World;

    #[inline]
    fn deref(&self) -> &hecs::World {
        &self.hecs
    }
}

impl DerefMut for World {
    #[inline]
    fn deref_mut(&mut self) -> &mut hecs::World {
        &mut self.hecs
    }
}

impl From<hecs::World> for World {
    fn from(hecs: hecs::World) -> Self {
        Self { hecs, ..Self::default() }
    }
}
