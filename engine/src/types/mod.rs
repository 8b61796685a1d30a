//! The type registry: one entry for each type, to which libraries attach what they know of it.

mod data;
mod entry;
mod merge;
mod survey;

use std::any::{Any, TypeId};

use ahash::AHashMap;
pub(crate) use data::Unwritten;
pub use data::{Data, TextError};
pub use entry::TypeEntry;
use hecs::Component;

use crate::error::Error;
use crate::text;

/// The parts of type `P`, in the order in which they were attached, each with its entry's index.
type Parts<P> = Vec<(usize, P)>;

/// The resource that lists the types which an app handles by name: components, resources and messages.
///
/// Each type has one [`TypeEntry`], which reads, inserts and removes its values. What a library
/// knows beyond that, such as how to encode the type, is a *part*: a value of one of the library's
/// own types, which it attaches to the entry.
///
/// ```
/// use std::any::Any;
/// use hecaton::{Types, prelude::*};
///
/// /// The part of a library that prints entities.
/// struct Printed(fn(&dyn Any) -> String);
///
/// fn print<T: hecaton::hecs::Component + std::fmt::Debug>(app: &mut App) {
///     let text = |value: &dyn Any| format!("{:?}", value.downcast_ref::<T>().unwrap());
///     app.resource_mut::<Types>().attach::<T, _>(Printed(text));
/// }
///
/// #[derive(Debug)]
/// struct Health(u32);
///
/// let mut app = App::new();
/// let wolf = app.add_plugin(print::<Health>).spawn((Health(7),));
/// let lines = app.run_once(move |types: Res<Types>, edit: Edit| {
///     let parts = types.parts::<Printed>();
///     Vec::from_iter(parts.filter_map(|(entry, part)| Some(part.0(entry.get(&edit, wolf)?))))
/// })?;
/// assert_eq!(lines, ["Health(7)"]);
/// # Ok::<(), hecaton::Error>(())
/// ```
///
/// A lookup takes time linear in the number of types. For a loop over many entities, first copy the
/// entries and parts into a table of your own.
#[derive(Debug, Default)]
pub struct Types {
    entries: Vec<TypeEntry>,
    /// The `Parts<P>` of each `P`.
    parts: AHashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Types {
    /// The entry of `T`, which is made if there is none.
    pub fn register<T: Component>(&mut self) -> &TypeEntry {
        let index = self.index_or_new::<T>();
        &self.entries[index]
    }

    /// Every entry, in the order of registration.
    pub fn entries(&self) -> &[TypeEntry] {
        &self.entries
    }

    /// The entry with this [name](TypeEntry::name) or [path](TypeEntry::path). It fails if types in
    /// two modules share the name, or if none has it. The error then gives the nearest.
    pub fn named(&self, name: &str) -> Result<&TypeEntry, Error> {
        Ok(find(name, self.entries.iter().map(|entry| (entry, ())))?.0)
    }

    /// Like [`named`](Self::named), among the components that are [registered](crate::App::register)
    /// as data.
    pub fn data(&self, name: &str) -> Result<(&TypeEntry, &Data), Error> {
        let is_it = |entry: &TypeEntry| entry.is_called(name);
        find(name, self.parts()).map_err(|error| {
            match self.entries.iter().any(is_it) && !self.parts::<Data>().any(|it| is_it(it.0)) {
                true => Error::Invalid(format!(
                    "{name} is not registered as data: call app.register::<{name}>()"
                )),
                false => error,
            }
        })
    }

    /// A copy of the entries with only their `P`s, which a task can take to another thread.
    pub fn copy_with<P: Any + Clone + Send + Sync>(&self) -> Self {
        let id = TypeId::of::<P>();
        let parts = self.parts.get(&id).and_then(|parts| parts.downcast_ref::<Parts<P>>());
        let parts = parts.map(|parts| (id, Box::new(parts.clone()) as Box<dyn Any + Send + Sync>));
        Self { entries: self.entries.clone(), parts: parts.into_iter().collect() }
    }

    /// Registers `T` and gives it `part`, unless it has a `P` already. Returns whether it is new.
    pub fn attach<T: Component, P: Any + Send + Sync>(&mut self, part: P) -> bool {
        let index = self.index_or_new::<T>();
        let parts = self.parts.entry(TypeId::of::<P>());
        let parts = parts.or_insert_with(|| Box::new(Parts::<P>::new()));
        let parts: &mut Parts<P> = parts.downcast_mut().expect("a list is under its part's type");
        let is_new = parts.iter().all(|&(owner, _)| owner != index);
        parts.extend(is_new.then_some((index, part)));
        is_new
    }

    /// The `P` that is attached to `T`.
    pub fn part<T: 'static, P: 'static>(&self) -> Option<&P> {
        self.parts().find(|(entry, _)| entry.is::<T>()).map(|(_, part)| part)
    }

    /// The `P` that is attached to `T`, to change.
    pub fn part_mut<T: 'static, P: 'static>(&mut self) -> Option<&mut P> {
        let parts: &mut Parts<P> = self.parts.get_mut(&TypeId::of::<P>())?.downcast_mut()?;
        parts.iter_mut().find(|(index, _)| self.entries[*index].is::<T>()).map(|(_, part)| part)
    }

    /// Every `P` with its entry, in the order in which they were attached.
    ///
    /// No other library affects that order. So a server and a client number their replicated types
    /// alike, although only one of them saves or inspects some.
    pub fn parts<P: 'static>(&self) -> impl Iterator<Item = (&TypeEntry, &P)> + Clone {
        let parts = self.parts.get(&TypeId::of::<P>()).and_then(|it| it.downcast_ref::<Parts<P>>());
        parts.into_iter().flatten().map(|(index, part)| (&self.entries[*index], part))
    }

    fn index_or_new<T: Component>(&mut self) -> usize {
        self.entries.iter().position(TypeEntry::is::<T>).unwrap_or_else(|| {
            self.entries.push(TypeEntry::of::<T>());
            self.entries.len() - 1
        })
    }
}

fn find<'a, P>(
    name: &str,
    among: impl Iterator<Item = (&'a TypeEntry, P)> + Clone,
) -> Result<(&'a TypeEntry, P), Error> {
    let mut found = among.clone().filter(|(entry, _)| entry.is_called(name));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some((one, _)), Some((other, _))) => Err(Error::Invalid(format!(
            "two types are named {name:?}: write {} or {}",
            one.path(),
            other.path()
        ))),
        (None, _) => {
            let near = text::nearest(name, among.map(|(entry, _)| entry.name()));
            let near =
                near.map(|near| format!(", and the nearest is {near:?}")).unwrap_or_default();
            Err(Error::Invalid(format!(
                "no type is named {name:?}{near}: check the spelling, and that it is registered"
            )))
        }
    }
}
