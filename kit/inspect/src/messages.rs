//! What an inspector asks, and what an app answers.

use std::ops::Range;

use hecaton::prelude::{Entity, Vec3};
use hecaton::render::color::Color;
use serde::{Deserialize, Serialize};

/// An entity of the app that is inspected, which may be in another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(u64);

impl From<Entity> for Id {
    fn from(entity: Entity) -> Self {
        Self(entity.to_bits().get())
    }
}

impl From<Id> for Entity {
    fn from(id: Id) -> Self {
        Self::from_bits(id.0).unwrap_or(Self::DANGLING)
    }
}

/// What to list, show and change. Asking takes its changes and leaves the rest, so keep one and ask
/// again with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Lists only entities with this in their `Name`, or in a component's type name, in any case.
    pub filter: String,
    /// The part of the list to send, of at most 256 rows. It is the first 64 by default.
    pub rows: Range<usize>,
    /// The entity whose components to show.
    pub selected: Option<Id>,
    /// Where the camera is, to ask for the [lines](Report::lines) around it.
    pub eye: Option<Vec3>,
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub entity: Id,
    pub component: String,
    /// `None` removes it.
    pub text: Option<String>,
    /// The text that this was edited from. `None` stands for the component as it is.
    pub shown: Option<String>,
}

impl Default for Request {
    fn default() -> Self {
        Self { filter: String::new(), rows: 0..64, selected: None, eye: None, changes: Vec::new() }
    }
}

impl Request {
    /// Adds a registered component, or gives it this value, which is written as in a prefab. It is
    /// refused if the component would lose state that its text leaves out.
    pub fn set(&mut self, entity: Id, component: &str, text: &str) {
        self.change(Change {
            entity,
            component: component.into(),
            text: Some(text.into()),
            shown: None,
        });
    }

    /// Like [`set`](Self::set), for a `text` that was edited from the one that was [`shown`](Shown::text).
    /// Only the fields that differ are changed, so the others keep what the game has done since.
    pub fn edit(&mut self, entity: Id, component: &str, shown: &str, text: &str) {
        let (text, shown) = (Some(text.into()), Some(shown.into()));
        self.change(Change { entity, component: component.into(), text, shown });
    }

    /// Takes a registered component off an entity.
    pub fn remove(&mut self, entity: Id, component: &str) {
        self.change(Change { entity, component: component.into(), text: None, shown: None });
    }

    /// A copy with the changes, which leave this. JSON has no form for an eye that is not finite.
    pub(crate) fn take(&mut self) -> Self {
        let changes = std::mem::take(&mut self.changes);
        Self { changes, eye: self.eye.filter(|eye| eye.is_finite()), ..self.clone() }
    }

    /// Of two changes to one component only the later counts, so a drag cannot pile up.
    fn change(&mut self, new: Change) {
        self.changes.retain(|old| (old.entity, &old.component) != (new.entity, &new.component));
        self.changes.push(new);
    }
}

/// The answer to a [`Request`], as of just after its changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// How many entities pass the filter. The list is up to a second old.
    pub total: usize,
    /// Where in the list the rows begin.
    pub first: usize,
    /// Entities with a component of the game's own come first.
    pub rows: Vec<Row>,
    /// `None` if nothing is selected, or it is gone.
    pub selected: Option<Details>,
    /// `None` if there were no changes, or else why the first that was refused was. The others are
    /// made anyway.
    pub changed: Option<Result<(), String>>,
    /// What the app has [sketched](crate::add_sketcher), if the request has an [eye](Request::eye).
    #[serde(with = "crate::packed_lines")]
    pub lines: Vec<Line>,
}

/// A line in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Line {
    /// Where it starts and ends.
    pub ends: [Vec3; 2],
    /// Its colour.
    pub color: Color,
    /// Whether it is seen, fainter, through what is in front of it.
    pub shows_through: bool,
}

/// An entity in the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The entity.
    pub entity: Id,
    /// Its name, or else its first few components.
    pub label: String,
}

/// The selected entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Details {
    /// The entity.
    pub entity: Id,
    /// Its parent.
    pub parent: Option<Id>,
    /// Up to 16 of its children.
    pub children: Vec<Id>,
    /// Its components that are registered or [shown](crate::show), with the game's own first.
    pub components: Vec<Shown>,
    /// The registered components that it lacks.
    pub addable: Vec<String>,
}

/// One component of the selected entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    /// Its type's name, or its path if another has that name.
    pub name: String,
    /// Its value.
    pub text: String,
    /// Whether the text is one that [`Request::set`] takes. It is not for a type that is only
    /// [shown](crate::show), or for a value of over 64 kB, which is cut short.
    pub is_editable: bool,
}
