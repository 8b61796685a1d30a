//! Turns a level's properties into values of the types that an app has registered.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashMap;
use hecaton::hecs::EntityBuilder;
use hecaton::{Data, TypeEntry, Types, without_modules};
use serde_json::{Value, json};

use super::Level;
use super::digest::Digest;
use super::extras::{fold, switch};
use super::node::{LevelNode, Property, tidy_numbers};
use crate::error::{Context, Error, Result};

/// The most properties that the log names as unused.
const MAX_WARNINGS: usize = 16;

/// A value that any number of nodes get a copy of.
pub(super) struct Component {
    pub entry: TypeEntry,
    /// Of the value as the file has it.
    pub hash: u64,
    /// The value, printed.
    pub text: String,
    data: Data,
    value: Box<dyn Any + Send + Sync>,
}

impl Component {
    /// Adds an entity's `own` value, with the fields that the file has changed since it had the text
    /// `before`. With no such text, those are all.
    pub fn add_edit_to(
        &self,
        bundle: &mut EntityBuilder,
        own: &dyn Any,
        before: Option<&str>,
    ) -> hecaton::Result<()> {
        let before = before.map_or_else(|| self.data.print(own), |text| Ok(text.into()))?;
        Ok(self.entry.add_to(bundle, self.data.edit(own, &before, &self.text)?)?)
    }

    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    pub fn add_to(&self, bundle: &mut EntityBuilder) {
        let copy = self.data.copy(&*self.value).expect("its own data has read the value");
        self.entry.add_to(bundle, copy).expect("the data is that of its entry");
    }
}

/// The components of each node. It reads each distinct property once.
pub(super) fn read(level: &Level, types: &Types) -> Result<Vec<Vec<Arc<Component>>>> {
    let (mut known, mut unused) = (AHashMap::new(), BTreeMap::new());
    let mut all = Vec::with_capacity(level.data.nodes.len());
    for node in level.data.nodes.iter().map(|node| &node.given) {
        let mut own: Vec<Arc<Component>> = Vec::new();
        for property in &node.properties {
            if !known.contains_key(property) {
                let read = read_property(property, types, level.skips_unknown);
                let read = read.map_err(|own| misspelling(property, node, types).unwrap_or(own));
                let blame = |cause| level.data.blame(level.path(), level.data.fault(node, cause));
                known.insert(property, read.map_err(blame)?);
            }
            match &known[property] {
                Some(component) => {
                    own.retain(|earlier| earlier.entry != component.entry);
                    own.push(component.clone());
                }
                None => drop(unused.entry(&property.name).or_insert(node)),
            }
        }
        all.push(own);
    }
    for (name, node) in unused.into_iter().take(MAX_WARNINGS) {
        let cause =
            format_args!("its property {name:.100?} is no registered component, and is unused");
        tracing::warn!("{}", level.data.blame(level.path(), level.data.fault(node, cause)));
    }
    Ok(all)
}

/// The error for another property that misspells the type of `broken`, and so may hold what that lacks.
fn misspelling(broken: &Property, node: &LevelNode, types: &Types) -> Option<Error> {
    let name = fold(find_type(&broken.name, types).ok()?.0.name());
    let is_near = |other: &&Property| {
        other.name.len() < 2 * name.len() && strsim::osa_distance(&fold(&other.name), &name) == 1
    };
    node.properties.iter().filter(is_near).find_map(|other| find_type(&other.name, types).err())
}

/// `None` for a property that is not meant as a component: add-ons leave many, all in lower case.
fn read_property(
    Property { name, json }: &Property,
    types: &Types,
    skips_unknown: bool,
) -> Result<Option<Arc<Component>>> {
    let is_type_name = name.starts_with(char::is_uppercase) || name.contains("::");
    let (entry, data) = match find_type(name, types) {
        Ok(found) => found,
        Err(_) if skips_unknown || !is_type_name => return Ok(None),
        Err(cause) => return Err(cause),
    };
    let part = format_args!("its {}", entry.name());
    let value = read_value(data, serde_json::from_str(json).within(part)?).within(part)?;
    let hash = Digest::default().text(json).finish();
    let text = data.print(&*value).unwrap_or_default();
    Ok(Some(Arc::new(Component { entry: entry.clone(), hash, text, data: data.clone(), value })))
}

/// Skein's path for a type need not be ours, and people vary letter case and underscores.
fn find_type<'a>(name: &str, types: &'a Types) -> Result<(&'a TypeEntry, &'a Data)> {
    let short = without_modules(name);
    let loosely = || {
        // Other programs write a `name` or a `transform`, and mean something else.
        let own = types.parts::<Data>().filter(|(entry, _)| !entry.path().starts_with("hecaton::"));
        let folded = fold(&short);
        let mut alike = own.filter(|(entry, _)| fold(entry.name()) == folded);
        alike.next().filter(|_| alike.next().is_none())
    };
    let exact = types.parts::<Data>().find(|(entry, _)| entry.path() == name);
    exact
        .map_or_else(|| crate::types::find(&short, types), Ok)
        .or_else(|error| loosely().ok_or(error))
}

/// Tries what a person may have meant, as Blender has only numbers, switches, text and lists of numbers.
fn read_value(data: &Data, mut value: Value) -> Result<Box<dyn Any + Send + Sync>> {
    tidy_numbers(&mut value)?;
    let read = |value: &Value| data.read(value).map_err(Error::invalid);
    let mut result = read(&value);
    let text = value.as_str().map(str::trim);
    if let Some(text) = text.filter(|text| result.is_err() && !text.is_empty()) {
        result = match serde_json::from_str(text) {
            Ok(mut inner) => tidy_numbers(&mut inner).and_then(|()| read(&inner)),
            Err(cause) if text.starts_with('{') && text.contains('"') => Err(Error::invalid(cause)),
            Err(_) => data.parse(text).map_err(|fault| Error::Invalid(fault.cause)),
        };
    }
    // A component with no fields, or with a default for each, needs only to be there.
    let is_on = switch(&value);
    let is_bare =
        is_on == Some(true) || text == Some("") || value == json!({}) || value == json!([]);
    let bare = is_bare.then(|| [Value::Null, json!({})]).into_iter().flatten();
    let mut others = is_on.map(Value::Bool).into_iter().chain(bare);
    result.or_else(|error| others.find_map(|other| read(&other).ok()).ok_or(error))
}
