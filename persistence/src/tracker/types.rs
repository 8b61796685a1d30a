//! The saved types: what saving attaches to the engine's type registry, and a table made from that.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ahash::AHashMap;
use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::{App, Edit, Resources, Tracked, Transform, TypeEntry, Types};
use serde_json::Value;

use super::admission::Admission;
use super::source::Source;
use crate::entry::EntityEntry;
use crate::value::erased::{AnyValue, check_name};
use crate::value::unknown_fields::{UnknownByName, UnknownFields};
use crate::value::{decode, to_json};
use crate::{Error, Persist};

/// The name of the row that has the world transform of a [carried](super::carried) child.
pub(crate) const WORLD_TRANSFORM: &str = "@world";

/// A place in [`SavedTypes`]. Types are numbered in the order of the calls to `persist`.
pub(crate) type TypeIndex = usize;

/// Saved values of several types, such as an entity's components.
pub(crate) type Values = Vec<(TypeIndex, Box<dyn AnyValue>)>;

/// What saving attaches to a type's entry.
#[derive(Clone, Copy)]
pub(crate) struct SavedPart {
    /// The name in the save, which `#[persist(name = ..)]` can make differ from the entry's.
    pub name: &'static str,
    former_names: &'static [&'static str],
    set_aside_name: &'static str,
    check_name: fn() -> Result<(), Error>,
    decode: fn(&Value) -> Result<Box<dyn AnyValue>, String>,
    cast: fn(&dyn Any) -> Option<&dyn AnyValue>,
    cast_mut: fn(&mut dyn Any) -> Option<&mut dyn AnyValue>,
    /// Adds the system that collects its changes.
    pub watch: fn(&mut App, TypeIndex),
}

impl SavedPart {
    pub fn of<T: Persist + Tracked>(watch: fn(&mut App, TypeIndex)) -> Self {
        Self {
            name: T::NAME,
            former_names: T::FORMER_NAMES,
            set_aside_name: T::SET_ASIDE_NAME,
            check_name: check_name::<T>,
            decode: |value| Ok(Box::new(decode::<T>(value).map_err(|cause| cause.to_string())?)),
            cast: |value| Some(value.downcast_ref::<T>()?),
            cast_mut: |value| Some(value.downcast_mut::<T>()?),
            watch,
        }
    }
}

/// The components and resources that an app saves.
pub fn saved_types(types: &Types) -> impl Iterator<Item = &TypeEntry> {
    types.parts::<SavedPart>().map(|(entry, _)| entry)
}

/// A type's entry together with its part.
#[derive(Clone)]
pub(crate) struct SavedType {
    pub entry: TypeEntry,
    pub part: SavedPart,
}

impl SavedType {
    /// Whether `stored` reads as this type, other than by ignoring all that it has.
    pub fn can_read(&self, stored: &Value) -> bool {
        let Ok(read) = (self.part.decode)(stored) else { return false };
        let fields = |value: &Value| {
            Vec::from_iter(value.as_object().into_iter().flatten().map(|it| it.0.clone()))
        };
        let (theirs, own) = (fields(stored), fields(&to_json(&*read).unwrap_or_default()));
        let blank = (self.part.decode)(&Value::Object(Default::default()));
        theirs.is_empty()
            || theirs.iter().any(|field| own.contains(field))
            || !blank.is_ok_and(|blank| blank.equals(&*read))
    }

    pub fn component<'a>(&self, source: Source<'a>) -> Option<&'a dyn AnyValue> {
        (self.part.cast)(match source {
            Source::Alive(edit, entity) => self.entry.get(edit, entity)?,
            Source::Dead(tombstone) => self.entry.get_last(tombstone)?,
        })
    }

    pub fn component_mut<'a>(
        &self,
        edit: &'a mut Edit,
        of: Entity,
    ) -> Option<&'a mut dyn AnyValue> {
        (self.part.cast_mut)(self.entry.get_mut(edit, of)?)
    }

    pub fn resource_mut<'a>(&self, resources: &'a mut Resources) -> Option<&'a mut dyn AnyValue> {
        (self.part.cast_mut)(self.entry.resource_mut(resources)?)
    }
}

/// What was saved of one entity, by what this build knows of it.
#[derive(Default)]
pub(crate) struct Decoded {
    pub values: Values,
    /// The former names that values were found under.
    pub renamed: Vec<(TypeIndex, &'static str)>,
    /// The components of types that this build lacks.
    pub unknown: Vec<(String, Value)>,
    pub unknown_fields: UnknownByName,
    /// Its `Transform` if its parent is not here.
    pub world_transform: Option<Transform>,
}

/// The registry's saved types, by index and by their names in the save.
#[derive(Clone, Default)]
pub(crate) struct SavedTypes {
    pub all: Vec<SavedType>,
    by_name: AHashMap<&'static str, TypeIndex>,
    /// The first mistake in naming a type, which is reported before anything is loaded.
    pub mistake: Option<Error>,
    pub admission: Admission,
}

impl SavedTypes {
    pub fn new(registry: &Types) -> Self {
        let mut types = Self::default();
        for (index, (entry, &part)) in registry.parts::<SavedPart>().enumerate() {
            types.all.push(SavedType { entry: entry.clone(), part });
            types.mistake = types.mistake.or((part.check_name)().err());
            for &name in [&part.name].into_iter().chain(part.former_names) {
                let Some(other) = types.by_name.insert(name, index).filter(|&it| it != index)
                else {
                    continue;
                };
                types.mistake.get_or_insert(Error::Invalid(format!(
                    "{} and {} are both saved as {name:?}: give the newer one #[persist(name = \"..\")]",
                    types.all[other].entry.name(),
                    entry.name()
                )));
            }
        }
        types
    }

    /// With what the game has said about loading, if anything.
    pub fn admitting(self, admission: Option<&Admission>) -> Self {
        Self { admission: admission.cloned().unwrap_or_default(), ..self }
    }

    pub fn named(&self, name: &str) -> Option<&SavedType> {
        self.by_name.get(name).map(|&index| &self.all[index])
    }

    pub fn index_of<T: Persist>(&self) -> Option<TypeIndex> {
        self.by_name.get(T::NAME).copied()
    }

    /// The name of each type that `entity` lacks because it was set aside, and that of its mark.
    pub fn set_aside(
        &self,
        entity: &EntityEntry,
    ) -> impl Iterator<Item = (&'static str, &'static str)> {
        let has = |name: &str| entity.components.contains_key(name);
        let names = self.all.iter().map(|it| (it.part.name, it.part.set_aside_name));
        names.filter(move |&(name, mark)| has(mark) && !has(name))
    }

    /// `owner` is what an error calls the character or world that the components are part of.
    pub fn decode(
        &self,
        owner: &str,
        components: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<Decoded, Error> {
        let mut decoded = Decoded::default();
        for (name, stored) in components {
            if name == WORLD_TRANSFORM {
                let unreadable = |cause| Error::unreadable(owner, WORLD_TRANSFORM, cause);
                decoded.world_transform = Some(decode(&stored).map_err(unreadable)?);
                continue;
            }
            let Some((&name, &index)) = self.by_name.get_key_value(name.as_str()) else {
                decoded.unknown.push((name, stored));
                continue;
            };
            let part = &self.all[index].part;
            let value =
                (part.decode)(&stored).map_err(|cause| Error::unreadable(owner, name, cause))?;
            let is_former = name != part.name;
            decoded.renamed.extend(is_former.then_some((index, name)));
            if decoded.values.iter().any(|(known, _)| *known == index) {
                if is_former {
                    continue;
                }
                decoded.values.retain(|(known, _)| *known != index);
                decoded.unknown_fields.remove(part.name);
            }
            // The engine's types change only with the format.
            if !name.starts_with("hecaton.") {
                let fields = UnknownFields::find(&stored, &*value, &|it| (part.decode)(it).is_ok());
                decoded.unknown_fields.extend(fields.map(|fields| (part.name, fields)));
            }
            decoded.values.push((index, value));
        }
        Ok(decoded)
    }

    /// Copies of an entity's saved components.
    pub fn values(&self, source: Source) -> Values {
        let all = self.all.iter().enumerate();
        all.filter_map(|(kind, it)| Some((kind, it.component(source)?.boxed()))).collect()
    }

    /// Makes a value what a restart would find, without the state that its type does not save. One that
    /// cannot be saved stays as it is, even if its own serde code panics.
    pub fn write_and_read(&self, kind: TypeIndex, value: &mut Box<dyn AnyValue>) {
        let read = || (self.all[kind].part.decode)(&to_json(&**value)?);
        if let Ok(Ok(read)) = catch_unwind(AssertUnwindSafe(read)) {
            *value = read;
        }
    }

    /// Copies of `values`, as the components of an entity.
    pub fn bundle(&self, values: &Values) -> EntityBuilder {
        let mut bundle = EntityBuilder::new();
        for (index, value) in values {
            self.all[*index].entry.add_to(&mut bundle, value.boxed()).expect(OWN_TYPE);
        }
        bundle
    }

    /// Inserts copies of `values` as resources.
    pub fn insert_resources(&self, values: &Values, resources: &mut Resources) {
        for (index, value) in values {
            self.all[*index].entry.insert_resource(resources, value.boxed()).expect(OWN_TYPE);
        }
    }
}

const OWN_TYPE: &str = "a value is listed with the index of its type";
