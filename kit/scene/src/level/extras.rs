//! Reads what Blender and Skein attach to a glTF object.
//!
//! Blender writes each custom property as a field of `extras`. Skein writes a list of objects with one
//! field each, a type's path, to `extras.skein` or to the `components` of its extension, or to both.

use std::collections::BTreeMap;

use hecaton_anim::Extras;
use hecaton_collision::Layers;
use serde_json::{Map, Value};

use super::node::Property;
use super::{ColliderKind, LevelNode};
use crate::error::{Error, Result, ensure};

pub(super) const SKEIN_EXTENSION: &str = "BEVY_skein";

/// The properties that the importer reads itself, as [`fold`] spells them.
const COLLIDER: &str = "collider";
const LAYERS: &str = "collisionlayers";
const VISIBLE: &str = "visible";
const ID: &str = "levelid";

/// A name without what people vary in typing it.
pub(super) fn fold(name: &str) -> String {
    let kept = name.chars().filter(|&c| !(c.is_whitespace() || c == '_' || c == '-'));
    kept.flat_map(char::to_lowercase).collect()
}

/// Adds what `from` says to `node`. Of two properties for one type, the later counts.
pub(super) fn apply(from: &Extras, node: &mut LevelNode) -> Result {
    let (mut own, mut fields) = (BTreeMap::new(), Vec::new());
    for (name, value) in from.extras.as_object().into_iter().flatten() {
        match &*fold(name) {
            COLLIDER => node.collider = Some(collider(value)?),
            LAYERS => node.layers = Some(layers(value)?),
            VISIBLE => node.is_visible = Some(switch(value).ok_or_else(|| wrong(name, value))?),
            ID => node.own_id = Some(value.as_str().ok_or_else(|| wrong(name, value))?.into()),
            // The rest of Skein's are its panel's state, and the exporter adds a mesh's shape keys.
            "skein" | "skeintwo" | "activecomponentindex" | "targetnames" => {}
            folded => {
                let is_near = |word| folded.len() < 20 && strsim::osa_distance(folded, word) == 1;
                ensure!(!is_near(COLLIDER), "it has the property {name:?}: write \"collider\"");
                match name.split_once('.') {
                    Some((owner, field)) => fields.push((owner.trim(), field.trim(), value)),
                    None => drop(own.insert(name.trim(), value.clone())),
                }
            }
        }
    }
    for (owner, field, value) in fields {
        let whole = own.entry(owner).or_insert(Value::Null);
        ensure!(
            whole.as_str().is_none_or(|text| text.trim().is_empty()),
            "it has {owner:?} both as text and by its field {field:?}: keep one"
        );
        if !whole.is_object() {
            *whole = Map::new().into();
        }
        whole[field] = value.clone();
    }
    node.properties.extend(own.into_iter().map(|(name, value)| Property::new(name, value)));

    let lists = [&from.extensions[SKEIN_EXTENSION]["components"], &from.extras["skein"]];
    let Some(list) = lists.into_iter().find(|list| !list.is_null()) else { return Ok(()) };
    let malformed = || Error::invalid("its skein is no list of components: export it again");
    for item in list.as_array().ok_or_else(malformed)? {
        let components = item.as_object().ok_or_else(malformed)?.iter();
        node.properties.extend(components.map(|(path, value)| Property::new(path, value.clone())));
    }
    Ok(())
}

fn wrong(name: &str, value: &Value) -> Error {
    let fix = match &*fold(name) {
        COLLIDER => "mesh, box, hull, trigger or none",
        LAYERS => "a number from 0 to 31, or a list of them",
        VISIBLE => "true or false",
        _ => "text",
    };
    Error::Invalid(format!("its {name} is {:.100}: write {fix}", value.to_string()))
}

/// Blender had no booleans before 3.5, and a new property is a number.
pub(super) fn switch(value: &Value) -> Option<bool> {
    let word = value.as_str().and_then(|text| fold(text).parse().ok());
    let number = value.as_f64().filter(|&it| it == 0.0 || it == 1.0).map(|it| it == 1.0);
    value.as_bool().or(word).or(number)
}

fn collider(value: &Value) -> Result<ColliderKind> {
    let word = value.as_str().map(fold);
    let named = ColliderKind::ALL.into_iter().find(|kind| Some(kind.word()) == word.as_deref());
    let switched = switch(value).map(|on| if on { ColliderKind::Mesh } else { ColliderKind::None });
    named.or(switched).ok_or_else(|| wrong(COLLIDER, value))
}

fn layers(value: &Value) -> Result<Layers> {
    let numbers = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let add = |all: Layers, number: &Value| {
        let number = number.as_f64().filter(|it| it.fract() == 0.0 && (0.0..32.0).contains(it))?;
        Some(all | Layers::layer(number as u32))
    };
    numbers.iter().try_fold(Layers::NONE, add).ok_or_else(|| wrong("collision_layers", value))
}
