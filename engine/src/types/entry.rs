//! One registered type: its name, and access to its values for code that cannot name the type.

use std::any::Any;
use std::sync::Arc;

use hecs::{Component, Entity, EntityBuilder};

use crate::error::Error;
use crate::resources::Resources;
use crate::type_key::TypeKey;
use crate::world::{Edit, Tombstone};

/// A type in [`Types`](super::Types). Clones are cheap.
///
/// Values are `dyn Any`, which a library's part turns back into something that it can use. The
/// change feed sees each write, as it does those of [`Edit`].
#[derive(Clone)]
pub struct TypeEntry {
    key: TypeKey,
    name: Arc<str>,
    get: for<'a> fn(&'a Edit, Entity) -> Option<&'a dyn Any>,
    get_mut: for<'a> fn(&'a mut Edit, Entity) -> Option<&'a mut dyn Any>,
    get_last: fn(&Tombstone) -> Option<&dyn Any>,
    add_to: fn(&mut EntityBuilder, Box<dyn Any>) -> Option<()>,
    remove: fn(&mut Edit, Entity) -> bool,
    resource_mut: fn(&mut Resources) -> Option<&mut dyn Any>,
    insert_resource: fn(&mut Resources, Box<dyn Any>) -> Option<()>,
    remove_resource: fn(&mut Resources) -> bool,
}

impl TypeEntry {
    pub(super) fn of<T: Component>() -> Self {
        let key = TypeKey::of::<T>();
        Self {
            key,
            name: key.name().into(),
            get: |edit, entity| Some(edit.get::<T>(entity)?),
            get_mut: |edit, entity| Some(edit.get_mut::<T>(entity)?),
            get_last: |tombstone| Some(tombstone.get::<T>()?),
            add_to: |entity, value| value.downcast::<T>().ok().map(|value| _ = entity.add(*value)),
            remove: |edit, entity| edit.remove::<T>(entity).is_some(),
            resource_mut: |resources| Some(resources.get_mut::<T>()?),
            insert_resource: |all, value| value.downcast::<T>().ok().map(|it| _ = all.insert(*it)),
            remove_resource: |resources| resources.remove::<T>().is_some(),
        }
    }

    /// The type's name without its modules, so it stays the same when the type moves to another.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type's name with its modules.
    pub fn path(&self) -> &'static str {
        self.key.path
    }

    pub(super) fn is_called(&self, name: &str) -> bool {
        self.name() == name || self.path() == name
    }

    pub(crate) fn id(&self) -> std::any::TypeId {
        self.key.id
    }

    /// Whether this is the entry of `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.key.id == std::any::TypeId::of::<T>()
    }

    /// An entity's component of this type.
    pub fn get<'a>(&self, edit: &'a Edit, entity: Entity) -> Option<&'a dyn Any> {
        (self.get)(edit, entity)
    }

    /// An entity's component of this type, to change.
    pub fn get_mut<'a>(&self, edit: &'a mut Edit, entity: Entity) -> Option<&'a mut dyn Any> {
        (self.get_mut)(edit, entity)
    }

    /// The component of this type that an entity had when it was despawned.
    pub fn get_last<'a>(&self, tombstone: &'a Tombstone) -> Option<&'a dyn Any> {
        (self.get_last)(tombstone)
    }

    /// Adds a component to a bundle for [`Edit::spawn`] or [`Edit::insert`], so that an entity gets
    /// all of its components in one move. It fails if `value` has another type.
    pub fn add_to(&self, bundle: &mut EntityBuilder, value: Box<dyn Any>) -> Result<(), Error> {
        (self.add_to)(bundle, value).ok_or_else(|| self.wrong_type())
    }

    /// Takes the component off an entity, and returns whether it had one.
    pub fn remove(&self, edit: &mut Edit, entity: Entity) -> bool {
        (self.remove)(edit, entity)
    }

    /// The resource of this type, to read or change.
    pub fn resource_mut<'a>(&self, resources: &'a mut Resources) -> Option<&'a mut dyn Any> {
        (self.resource_mut)(resources)
    }

    /// Adds or replaces the resource of this type. It fails if `value` has another type.
    pub fn insert_resource(&self, all: &mut Resources, value: Box<dyn Any>) -> Result<(), Error> {
        (self.insert_resource)(all, value).ok_or_else(|| self.wrong_type())
    }

    /// Removes the resource of this type, and returns whether there was one.
    pub fn remove_resource(&self, resources: &mut Resources) -> bool {
        (self.remove_resource)(resources)
    }

    fn wrong_type(&self) -> Error {
        Error::Invalid(format!("the value is no {}: give it to its own type's entry", self.name))
    }
}

/// Entries are equal if they are of one type.
impl PartialEq for TypeEntry {
    fn eq(&self, other: &Self) -> bool {
        self.key.id == other.key.id
    }
}

impl Eq for TypeEntry {}

impl std::hash::Hash for TypeEntry {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key.id.hash(state);
    }
}

impl std::fmt::Debug for TypeEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.path())
    }
}
