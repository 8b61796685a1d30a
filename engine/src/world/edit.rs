//! Immediate changes to the world that cost the change feed only what they touch.

use std::any::{TypeId, type_name};

use hecs::{Component, DynamicBundle, Entity, NoSuchEntity};

use super::columns::{Meta, Reader, locate};
use super::{Storage, Tombstone, World};
use crate::system::access::Use;
use crate::{Error, short_type_name};

/// The world, for a system that must see its own structural changes at once.
///
/// Like `&mut World`, it makes the system exclusive. Unlike it, it tells the change feed which
/// entities were touched, so nothing else is compared afterwards.
///
/// ```
/// # use hecaton::prelude::*;
/// fn found_village(mut edit: Edit) {
///     let chief = edit.spawn((Transform::IDENTITY, 30_u32));
///     assert_eq!(edit.get::<u32>(chief), Some(&30));
/// }
/// # App::new().run_once(found_village).unwrap();
/// ```
pub struct Edit<'a>(pub(crate) &'a mut Storage);

impl Edit<'_> {
    /// Creates an entity from a tuple of components.
    pub fn spawn(&mut self, components: impl DynamicBundle) -> Entity {
        let entity = self.0.restructure().spawn(components);
        self.0.touch(entity);
        if self.is_watched() {
            self.0.note_spawn(entity);
        }
        entity
    }

    /// Removes an entity. Its descendants follow at the end of the stage.
    pub fn despawn(&mut self, entity: Entity) -> Result<(), NoSuchEntity> {
        match self.0.journal.tick.filter(|_| self.is_watched()) {
            Some(tick) => self.0.bury(entity, tick, None),
            None => self.0.despawn(entity, false).inspect_err(|_| self.0.drop_grave(entity)),
        }
    }

    /// Whether this is a queued command that a rollback may have to undo.
    #[inline]
    fn is_watched(&self) -> bool {
        self.0.journal.watch.is_some()
    }

    /// Goes before a watched command changes an entity's `T` in place, or takes it.
    #[cold]
    fn note_write<T: Component>(&mut self, entity: Entity) {
        if self.get::<T>(entity).is_some()
            && let Some(watch) = &mut self.0.journal.watch
            && let Some(part) = watch.check::<T>(Use::WritesComponent)
        {
            let undo = (part.copy_component)(self, entity);
            self.0.note(|| undo);
        }
    }

    /// Whether the entity was despawned in a tick that may yet be [rolled back](crate::Rollback), and so
    /// may return. To despawn it again makes that final.
    pub fn may_return(&self, entity: Entity) -> bool {
        self.0.journal.graves.contains_key(&entity)
    }

    /// [`insert`](Self::insert) for a command, which a rollback may have to undo.
    pub(crate) fn insert_undoably(
        &mut self,
        entity: Entity,
        components: impl DynamicBundle,
    ) -> Result<(), NoSuchEntity> {
        components.with_ids(|types| self.0.note_change(entity, types));
        self.0.restructure_one(entity)?.insert(entity, components)
    }

    /// The same for [`remove`](Self::remove).
    pub(crate) fn remove_undoably<T: Component>(&mut self, entity: Entity) {
        if self.get::<T>(entity).is_some() {
            self.0.note_change(entity, &[TypeId::of::<T>()]);
            self.remove::<T>(entity);
        }
    }

    /// Adds or replaces a tuple of components.
    ///
    /// # Panics
    /// If the tuple has one type twice.
    pub fn insert(
        &mut self,
        entity: Entity,
        components: impl DynamicBundle,
    ) -> Result<(), NoSuchEntity> {
        if self.is_watched() {
            return self.insert_undoably(entity, components);
        }
        self.0.restructure_one(entity)?.insert(entity, components)
    }

    /// Takes a component off an entity, if both exist.
    pub fn remove<T: Component>(&mut self, entity: Entity) -> Option<T> {
        if let Err(error) = self.check_removal::<T>() {
            tracing::error!("{error}");
        }
        if self.is_watched() {
            self.note_write::<T>(entity);
        }
        let removed = self.0.restructure().remove_one(entity).ok()?;
        self.0.touch(entity);
        Some(removed)
    }

    /// A tuple is a component like any other, so a bundle in its place compiles, and would remove nothing.
    pub(crate) fn check_removal<T: Component>(&self) -> Result<(), Error> {
        let is_tuple = type_name::<T>().starts_with('(') && type_name::<T>() != "()";
        if !is_tuple || self.0.world().archetypes().any(|archetype| archetype.has::<T>()) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "remove::<{}> names a tuple, which no entity has: call remove for each component, \
             with no brackets around it",
            short_type_name::<T>()
        )))
    }

    /// Inserts, replaces or removes one component, unless the entity is gone.
    pub fn set<T: Component + Clone>(&mut self, entity: Entity, value: Option<&T>) {
        if self.is_watched() {
            return match value {
                Some(value) => drop(self.insert_undoably(entity, (value.clone(),))),
                None => self.remove_undoably::<T>(entity),
            };
        }
        match (value, self.get_mut::<T>(entity)) {
            (Some(value), Some(old)) => old.clone_from(value),
            (Some(value), None) => drop(self.insert(entity, (value.clone(),))),
            (None, Some(_)) => drop(self.remove::<T>(entity)),
            (None, None) => {}
        }
    }

    /// The entities that have a `T`.
    pub fn entities_with<T: Component>(&self) -> impl Iterator<Item = Entity> {
        self.entities_in(hecs::Archetype::has::<T>)
    }

    /// The entities of the archetypes that are `wanted`.
    pub(crate) fn entities_in(
        &self,
        wanted: impl Fn(&hecs::Archetype) -> bool,
    ) -> impl Iterator<Item = Entity> {
        let (world, meta) = (self.0.world(), Meta::of(self.0.world()));
        // Most archetypes are empty, as an entity leaves one behind with each component that it gains.
        let archetypes = world.archetypes().filter(move |it| !it.is_empty() && wanted(it));
        archetypes.flat_map(|it| it.ids()).filter_map(move |&id| meta.entity_at(world, id))
    }

    /// Whether the entity is alive.
    pub fn contains(&self, entity: Entity) -> bool {
        locate(self.0.world(), entity).is_some()
    }

    /// One component of one entity.
    #[expect(unsafe_code, reason = "hecs has no plain reference from a shared borrow")]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        // SAFETY: this borrows the whole storage, and writing needs `&mut self`.
        unsafe { Reader::new(self.0.world()) }.get(entity)
    }

    /// One component of one entity, to change.
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Option<&mut T> {
        if self.is_watched() {
            self.note_write::<T>(entity);
        }
        self.0.write(entity)
    }

    /// One component of many entities, to change.
    pub fn writer<T: Component>(&mut self) -> super::ComponentWriter<'_, T> {
        if self.is_watched() {
            let all = Vec::from_iter(self.entities_with::<T>());
            all.into_iter().for_each(|entity| self.note_write::<T>(entity));
        }
        self.0.writer()
    }

    /// What [`App::keep_tombstones`](crate::App::keep_tombstones) has kept since the last call, in the order of the despawns.
    pub fn take_tombstones<Mark: Component>(&mut self) -> Vec<Tombstone> {
        let all = self.0.tombstones().extract_if(.., |end| end.mark == TypeId::of::<Mark>());
        let mut taken = Vec::from_iter(all);
        // `spawn_at` can bring an entity back.
        taken.retain(|end| !self.contains(end.entity));
        taken
    }

    /// The world itself. The change feed then compares every tracked component.
    pub fn world(&mut self) -> &mut World {
        if let Some(watch) = &mut self.0.journal.watch {
            watch.check::<World>(Use::WritesAll);
        }
        self.0.expose()
    }
}
