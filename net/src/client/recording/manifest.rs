//! The types of a recording, described so that a build that lacks them can read it.

use serde::{Deserialize, Serialize};

use crate::protocol::{Kind, Kinds};
use crate::value::{Layout, Schema};

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Ticks in a second, if the game counts in ticks.
    pub tick_hz: Option<u32>,
    /// These two are in the order of their numbers on the wire.
    pub components: Vec<Entry>,
    pub messages: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// `None` in an older format, for a type that the game does not have as it was.
    pub schema: Option<Schema>,
    /// A component's. It is all that skipping one takes.
    pub layout: Option<Layout>,
    pub once: bool,
}

impl Manifest {
    pub fn of(kinds: &Kinds) -> Self {
        let entry = |kind: &Kind, layout| Entry {
            name: kind.name.clone(),
            schema: Some(kind.schema.clone()),
            layout,
            once: kind.once,
        };
        let component = |kind: &Kind| entry(kind, Some(kind.layout.clone()));
        Self {
            tick_hz: kinds.tick_hz(),
            components: kinds.components.iter().map(component).collect(),
            messages: kinds.messages.iter().map(|kind| entry(kind, None)).collect(),
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a manifest has no map, which alone could fail")
    }
}
