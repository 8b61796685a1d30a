//! Saved values whose types are known only at run time, and the table of those types.

use std::any::{Any, TypeId};

use ahash::AHashMap;
use hecaton::hecs::{Component, Entity, EntityBuilder};
use hecaton::internal::Remains;
use hecaton::{App, Edit, Resources, Tracked, short_type_name};

use super::{Mismatch, Value, Visit, Writer};
use super::{Persist, decode};
use crate::Error;
use crate::entry::EntityEntry;

pub(crate) trait AnyValue: Any + Send + Sync {
    fn encode(&self, out: &mut Writer);
    fn set_aside_name(&self) -> &'static str;
    fn visit(&mut self, visit: Visit);
    fn boxed(&self) -> Box<dyn AnyValue>;
    /// Makes `other`, which has the same type, equal to this.
    fn copy_to(&self, other: &mut dyn AnyValue);
    fn equals(&self, other: &dyn AnyValue) -> bool;
    fn add_to_entity(&self, entity: &mut EntityBuilder);
    fn add_to_resources(&self, resources: &mut Resources);
}

impl<T: Persist + Tracked> AnyValue for T {
    fn encode(&self, out: &mut Writer) {
        self.write(out);
    }

    fn set_aside_name(&self) -> &'static str {
        T::SET_ASIDE_NAME
    }

    fn visit(&mut self, visit: Visit) {
        self.visit_entities(visit);
    }

    fn boxed(&self) -> Box<dyn AnyValue> {
        Box::new(self.clone())
    }

    fn copy_to(&self, other: &mut dyn AnyValue) {
        (other as &mut dyn Any).downcast_mut::<T>().expect("one name, one type").clone_from(self);
    }

    fn equals(&self, other: &dyn AnyValue) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn add_to_entity(&self, entity: &mut EntityBuilder) {
        entity.add(self.clone());
    }

    fn add_to_resources(&self, resources: &mut Resources) {
        resources.insert(self.clone());
    }
}

impl Clone for Box<dyn AnyValue> {
    fn clone(&self) -> Self {
        self.boxed()
    }
}

/// Where an entity's components are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Alive(&'a Edit<'a>, Entity),
    Dead(&'a Remains),
}

impl<'a> Source<'a> {
    pub fn get<T: Component>(self) -> Option<&'a T> {
        match self {
            Self::Alive(edit, entity) => edit.get(entity),
            Self::Dead(remains) => remains.get(),
        }
    }

    pub fn has<T: Component>(self) -> bool {
        self.get::<T>().is_some()
    }
}

/// A place in [`SavedTypes`].
pub(crate) type TypeIndex = usize;

#[derive(Clone)]
pub(crate) struct SavedType {
    pub name: &'static str,
    set_aside_name: &'static str,
    id: TypeId,
    rust_name: fn() -> String,
    decode: fn(&Value) -> Result<Box<dyn AnyValue>, Mismatch>,
    pub component: for<'a> fn(Source<'a>) -> Option<&'a dyn AnyValue>,
    pub component_mut: for<'a> fn(&'a mut Edit, Entity) -> Option<&'a mut dyn AnyValue>,
    pub resource_mut: fn(&mut Resources) -> Option<&mut dyn AnyValue>,
    pub remove: fn(&mut Edit, Entity),
    pub remove_resource: fn(&mut Resources),
    /// Adds the system that collects its changes.
    pub watch: fn(&mut App, TypeIndex),
}

/// What was saved of one entity, by what this build knows of it.
#[derive(Default)]
pub(crate) struct Decoded {
    pub values: Vec<(TypeIndex, Box<dyn AnyValue>)>,
    /// The former names that values were found under.
    pub renamed: Vec<(TypeIndex, &'static str)>,
    pub unknown: Vec<(String, Value)>,
}

/// The resource that lists an app's saved types.
#[derive(Clone, Default)]
pub(crate) struct SavedTypes {
    pub all: Vec<SavedType>,
    by_name: AHashMap<&'static str, TypeIndex>,
    /// A mistake in naming a type, which is reported before anything is loaded.
    pub mistake: Option<Error>,
}

impl SavedTypes {
    /// Returns the type's place if it is new and well named.
    pub fn add<T: Persist + Tracked>(
        &mut self,
        watch: fn(&mut App, TypeIndex),
    ) -> Option<TypeIndex> {
        let (id, index) = (TypeId::of::<T>(), self.all.len());
        if self.all.iter().any(|known| known.id == id) {
            return None;
        }
        let names = || [&T::NAME].into_iter().chain(T::FORMER_NAMES).copied();
        let clash = names().find_map(|name| {
            Some(Error::Invalid(format!(
                "{} and {} are both saved as {name:?}: give the newer one #[persist(name = \"..\")]",
                (self.all[*self.by_name.get(name)?].rust_name)(),
                short_type_name::<T>()
            )))
        });
        if let Some(mistake) = check_name::<T>().err().or(clash) {
            self.mistake.get_or_insert(mistake);
            return None;
        }
        self.by_name.extend(names().map(|name| (name, index)));
        self.all.push(SavedType {
            name: T::NAME,
            set_aside_name: T::SET_ASIDE_NAME,
            id,
            rust_name: short_type_name::<T>,
            decode: |value| Ok(Box::new(decode::<T>(value)?)),
            component: |source| Some(source.get::<T>()?),
            component_mut: |edit, entity| Some(edit.get_mut::<T>(entity)?),
            resource_mut: |resources| Some(resources.get_mut::<T>()?),
            remove: |edit, entity| drop(edit.remove::<T>(entity)),
            remove_resource: |resources| drop(resources.remove::<T>()),
            watch,
        });
        Some(index)
    }

    pub fn named(&self, name: &str) -> Option<&SavedType> {
        self.by_name.get(name).map(|&index| &self.all[index])
    }

    /// The name of each type that `entity` lacks because it was set aside, and that of its mark.
    pub fn set_aside(
        &self,
        entity: &EntityEntry,
    ) -> impl Iterator<Item = (&'static str, &'static str)> {
        let has = |name: &str| entity.components.contains_key(name);
        let lost = self.all.iter().filter(move |it| has(it.set_aside_name) && !has(it.name));
        lost.map(|it| (it.name, it.set_aside_name))
    }

    pub fn index_of<T: Persist>(&self) -> Option<TypeIndex> {
        self.by_name.get(T::NAME).copied()
    }

    /// `owner` is what an error calls the character or world that the components are part of.
    pub fn decode(
        &self,
        owner: &str,
        components: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Decoded, Error> {
        let mut decoded = Decoded::default();
        for (name, value) in components {
            let Some((&name, &index)) = self.by_name.get_key_value(name.as_str()) else {
                decoded.unknown.push((name, value));
                continue;
            };
            let value = (self.all[index].decode)(&value)
                .map_err(|cause| Error::unreadable(owner, name, cause))?;
            let is_former = name != self.all[index].name;
            decoded.renamed.extend(is_former.then_some((index, name)));
            match decoded.values.iter_mut().find(|(known, _)| *known == index) {
                Some(_) if is_former => {}
                Some((_, former)) => *former = value,
                None => decoded.values.push((index, value)),
            }
        }
        Ok(decoded)
    }
}

pub(crate) fn check_name<T: Persist>() -> Result<(), Error> {
    if !T::NAME.is_empty() {
        return Ok(());
    }
    let name = short_type_name::<T>();
    Err(Error::Invalid(format!(
        "{name} has no saved name: wrap it in a struct that derives Persist"
    )))
}
