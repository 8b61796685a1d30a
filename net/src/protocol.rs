//! The types that two builds agree to exchange.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use hecaton::short_type_name;

use crate::ids::Unmapped;
use crate::value::{Layout, Precision, Reader};
use crate::{Error, Replicate};

pub(crate) const MAX_COMPONENTS: usize = 128;
const MAX_MESSAGES: usize = 256;
const MAX_LANES: usize = 255;

/// One replicated component or message.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: String,
    pub type_id: TypeId,
    pub layout: Layout,
    pub owner_only: bool,
    pub once: bool,
    pub unreliable: bool,
    /// Whether some bytes are a message of this type.
    pub is_message: fn(&[u8]) -> bool,
}

impl Kind {
    pub fn of<T: Replicate>() -> Self {
        let mut layout = Layout::default();
        T::describe(&mut layout, Precision::EXACT);
        Self {
            name: short_type_name::<T>(),
            type_id: TypeId::of::<T>(),
            layout,
            owner_only: false,
            once: false,
            unreliable: false,
            is_message: |bytes| Reader::message::<T>(bytes, &Unmapped).is_some(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Kinds {
    pub components: Vec<Kind>,
    pub messages: Vec<Kind>,
    /// The length of a tick, if both sides count in ticks.
    pub step: Option<Duration>,
}

impl Kinds {
    pub fn component<T: 'static>(&self) -> Option<usize> {
        self.components.iter().position(|kind| kind.type_id == TypeId::of::<T>())
    }

    pub fn message<T: 'static>(&self) -> Option<usize> {
        self.messages.iter().position(|kind| kind.type_id == TypeId::of::<T>())
    }
}

/// The replicated types and messages of a game, from [`NetApp::protocol`](crate::NetApp::protocol).
/// Clones are cheap.
#[derive(Clone, Debug)]
pub struct Protocol {
    pub(crate) kinds: Arc<Kinds>,
    /// A line for each type: its role, its name, and after a tab the hash of its shape.
    pub(crate) manifest: Arc<str>,
}

impl Protocol {
    pub(crate) fn new(kinds: Kinds) -> Result<Self, Error> {
        let (components, messages) = (kinds.components.len(), kinds.messages.len());
        if components > MAX_COMPONENTS || messages > MAX_MESSAGES {
            return Err(Error::Invalid(format!(
                "{components} replicated types and {messages} messages: a game has at most \
                 {MAX_COMPONENTS} and {MAX_MESSAGES}, so merge some into enums"
            )));
        }
        if let Some(wide) = kinds.components.iter().find(|k| k.layout.lanes.len() > MAX_LANES) {
            return Err(Error::Invalid(format!(
                "{} has more than {MAX_LANES} numbers: split it, or put its arrays in Vecs",
                wide.name
            )));
        }
        let line = |role: &str, kind: &Kind| {
            let options = [kind.owner_only, kind.once, kind.unreliable].map(u8::from);
            format!("{role} {}\t{:x}{options:?}\n", kind.name, kind.layout.hash)
        };
        let manifest: String = (kinds.components.iter().map(|kind| line("component", kind)))
            .chain(kinds.messages.iter().map(|kind| line("message", kind)))
            .chain(
                kinds.step.map(|step| format!("tick rate of {:.0} Hz\n", 1.0 / step.as_secs_f64())),
            )
            .collect();
        Ok(Self { kinds: Arc::new(kinds), manifest: manifest.into() })
    }

    /// The first way in which another build's manifest differs from this. `sides` names this one and that.
    pub(crate) fn difference(&self, client: &str, [ours, theirs]: [&str; 2]) -> Option<String> {
        fn name(line: &str) -> &str {
            line.split('\t').next().unwrap_or(line)
        }
        let only_in = |one: &str, other: &str| {
            let lone = one.lines().find(|&a| !other.lines().any(|b| name(a) == name(b)))?;
            Some(name(lone).chars().filter(|c| !c.is_control()).take(200).collect::<String>())
        };
        let server = &*self.manifest;
        if server == client {
            return None;
        }
        let what = if let Some(lone) = only_in(server, client) {
            format!("only the {ours} has the {lone}")
        } else if let Some(lone) = only_in(client, server) {
            format!("only the {theirs} has the {lone}")
        } else {
            match server.lines().zip(client.lines()).find(|(a, b)| a != b) {
                Some((a, b)) if name(a) == name(b) => {
                    format!("the {} has other fields or options", name(a))
                }
                Some((a, _)) => format!("the {} is registered in another order", name(a)),
                None => format!("the {theirs} lists a type twice"),
            }
        };
        Some(format!("the two builds differ: {what}. Build both from the same source"))
    }
}
