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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<(String, u64)>,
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
    pub fn of(kinds: &Kinds, content: Option<(String, u64)>) -> Self {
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
            content,
        }
    }

    /// The name and hash of the [`Content`](crate::Content) in a manifest's bytes.
    pub fn content(json: &[u8]) -> Option<(String, u64)> {
        serde_json::from_slice::<Self>(json).ok()?.content
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a manifest has no map, which alone could fail")
    }
}
