//! One node of a level, as a file or a game describes it.

use std::sync::Arc;

use hecaton::{Name, Transform, short_type_name};
use hecaton_collision::Layers;
use serde::Serialize;
use serde_json::Value;

use super::{ColliderKind, LevelId, LevelMesh};
use crate::error::{Error, Result};

/// A node to add to a [`LevelBuilder`](crate::LevelBuilder). It becomes one entity.
#[derive(Clone, Debug)]
#[must_use]
pub struct LevelNode {
    pub(super) name: Name,
    pub(super) parent: Option<LevelId>,
    pub(super) transform: Transform,
    pub(super) mesh: Option<LevelMesh>,
    pub(super) collider: Option<ColliderKind>,
    pub(super) layers: Option<Layers>,
    pub(super) is_visible: Option<bool>,
    pub(super) own_id: Option<String>,
    pub(super) properties: Vec<Property>,
    /// What went wrong in describing it, for the builder to report.
    pub(super) fault: Option<String>,
}

/// A component as data, or a custom property that may turn out to be none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Property {
    pub name: Arc<str>,
    pub json: Arc<str>,
}

impl Property {
    /// Equal values get equal text.
    pub fn new(name: &str, mut value: Value) -> Self {
        value.sort_all_objects();
        // A number that is too large matters only in a component, and is found again there.
        let _ = tidy_numbers(&mut value);
        Self { name: name.into(), json: value.to_string().into() }
    }
}

impl LevelNode {
    /// A root at the origin, with no mesh.
    pub fn new(name: &str) -> Self {
        Self {
            name: Name::new(name),
            parent: None,
            transform: Transform::IDENTITY,
            mesh: None,
            collider: None,
            layers: None,
            is_visible: None,
            own_id: None,
            properties: Vec::new(),
            fault: None,
        }
    }

    /// Below a node that has been added.
    pub fn with_parent(self, parent: LevelId) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// At this place in its parent's space.
    pub fn with_transform(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }

    /// Drawn as this mesh, and solid by its triangles.
    pub fn with_mesh(self, mesh: &LevelMesh) -> Self {
        Self { mesh: Some(mesh.clone()), ..self }
    }

    /// Colliding in this way. A node with no mesh passes its choice on to its descendants, unless
    /// that is a trigger. With no child either, a box or a trigger is a cube of 2 m.
    pub fn with_collider(self, kind: ColliderKind) -> Self {
        Self { collider: Some(kind), ..self }
    }

    /// With its collider on these layers.
    pub fn with_layers(self, layers: Layers) -> Self {
        Self { layers: Some(layers), ..self }
    }

    /// Hidden or shown, with its descendants. A hidden node is as solid as before.
    pub fn with_visible(self, is_visible: bool) -> Self {
        Self { is_visible: Some(is_visible), ..self }
    }

    /// With the id `LevelId::of(id)`, whatever its name and its parent.
    pub fn with_id(self, id: &str) -> Self {
        Self { own_id: Some(id.into()), ..self }
    }

    /// With a component, whose type the app must [register](hecaton::App::register).
    pub fn with<T: Serialize>(mut self, component: T) -> Self {
        let name = short_type_name::<T>();
        match serde_json::to_value(component) {
            Ok(value) => self.properties.push(Property::new(&name, value)),
            Err(cause) => self.fault = Some(format!("its {name} is not data: {cause}")),
        }
        self
    }
}

/// Makes each number with no fraction an integer, which serde takes for a float too.
pub(super) fn tidy_numbers(value: &mut Value) -> Result {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(tidy_numbers),
        Value::Object(fields) => fields.values_mut().try_for_each(tidy_numbers),
        _ => {
            let float = value.as_f64().filter(|_| value.is_f64());
            if let Some(huge) = float.filter(|&float| (float as f32).is_infinite()) {
                return Err(Error::Invalid(format!("the number {huge:e} is too large")));
            }
            if let Some(whole) = float.filter(|&it| it.fract() == 0.0 && it.abs() < 1e15) {
                *value = Value::from(whole as i64);
            }
            Ok(())
        }
    }
}
