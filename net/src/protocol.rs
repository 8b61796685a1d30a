//! The types that two builds agree to exchange.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use hecaton::short_type_name;

use crate::ids::Unmapped;
use crate::value::{Layout, OpenLists, Origin, Payload, Precision, Reader, Schema};
use crate::{Content, Error, Replicate};

pub(crate) const MAX_COMPONENTS: usize = 128;
pub(crate) const MAX_MESSAGES: usize = 256;
pub(crate) const MAX_FIELDS: usize = 255;

/// One replicated component or message.
#[derive(Clone, Debug)]
pub(crate) struct Kind {
    pub name: String,
    pub type_id: TypeId,
    pub schema: Schema,
    pub layout: Layout,
    pub has_entities: bool,
    pub owner_only: bool,
    /// Whether only the clients that predict an entity are sent it. An owner always does.
    pub predictors_only: bool,
    /// Whether only its owner and the members of its groups are sent it.
    pub group_only: bool,
    pub once: bool,
    pub unreliable: bool,
    /// Whether some bytes are a message of this type.
    pub is_message: fn(Payload, Origin) -> bool,
}

impl Kind {
    pub fn of<T: Replicate>() -> Self {
        let schema = T::describe(&mut OpenLists::default(), Precision::EXACT);
        let (name, layout) = (short_type_name::<T>(), schema.layout());
        assert!(
            layout.widths.len() == T::FIELDS,
            "{name} describes itself wrongly: derive Replicate"
        );
        Self {
            name,
            type_id: TypeId::of::<T>(),
            layout,
            has_entities: schema.has_entities(),
            schema,
            owner_only: false,
            predictors_only: false,
            group_only: false,
            once: false,
            unreliable: false,
            is_message: |payload, origin| {
                Reader::message::<T>(payload, origin, &Unmapped).is_some()
            },
        }
    }

    /// Whether some of the clients that see an entity are not sent it.
    pub fn is_restricted(&self) -> bool {
        self.owner_only || self.predictors_only || self.group_only
    }

    /// Of its schema. It is FNV-1a, so that it is the same in every build.
    fn hash(&self) -> u64 {
        let json =
            serde_json::to_vec(&self.schema).expect("a schema has no map, which alone could fail");
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        json.into_iter().fold(0xcbf2_9ce4_8422_2325, mix)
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
    pub fn tick_hz(&self) -> Option<u32> {
        self.step.map(|step| step.as_secs_f64().recip().round() as u32)
    }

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
    /// A line for each type: its role, its name, and after a tab the hash of its schema. The last
    /// may be for the [`Content`].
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
        if let Some(wide) = kinds.components.iter().find(|k| k.layout.widths.len() > MAX_FIELDS) {
            return Err(Error::Invalid(format!(
                "{} has more than {MAX_FIELDS} numbers: split it, or put its arrays in Vecs",
                wide.name
            )));
        }
        let line = |role: &str, kind: &Kind| {
            let options = [kind.owner_only, kind.once, kind.unreliable].map(u8::from);
            let predictors = if kind.predictors_only { " predictors" } else { "" };
            let groups = if kind.group_only { " groups" } else { "" };
            format!("{role} {}\t{:x}{options:?}{predictors}{groups}\n", kind.name, kind.hash())
        };
        let manifest: String = (kinds.components.iter().map(|kind| line("component", kind)))
            .chain(kinds.messages.iter().map(|kind| line("message", kind)))
            .chain(kinds.tick_hz().map(|hz| format!("tick rate of {hz} Hz\n")))
            .collect();
        Ok(Self { kinds: Arc::new(kinds), manifest: manifest.into() })
    }

    pub(crate) fn content(&self) -> Option<Content> {
        Content::split(&self.manifest).1
    }

    pub(crate) fn set_content(&mut self, content: Option<&Content>) {
        let line = content.map(Content::to_line).unwrap_or_default();
        self.manifest = [Content::split(&self.manifest).0, &line].concat().into();
    }

    /// The first way in which a client's manifest differs from this one, the server's.
    pub(crate) fn difference(&self, client: &str) -> Option<String> {
        fn name(line: &str) -> &str {
            line.split('\t').next().unwrap_or(line)
        }
        let only_in = |one: &str, other: &str| {
            let lone = one.lines().find(|&a| !other.lines().any(|b| name(a) == name(b)))?;
            Some(name(lone).chars().filter(|c| !c.is_control()).take(200).collect::<String>())
        };
        let ((server, ours), (client, theirs)) =
            (Content::split(&self.manifest), Content::split(client));
        let content = Content::difference(ours.as_ref(), theirs.as_ref());
        if content.is_some() || server == client {
            return content;
        }
        let what = if let Some(lone) = only_in(server, client) {
            format!("only the server has the {lone}")
        } else if let Some(lone) = only_in(client, server) {
            format!("only the client has the {lone}")
        } else {
            match server.lines().zip(client.lines()).find(|(a, b)| a != b) {
                Some((a, b)) if name(a) == name(b) => {
                    format!("the {} has other fields or options", name(a))
                }
                Some((a, _)) => format!("the {} is registered in another order", name(a)),
                None => "the client lists a type twice".into(),
            }
        };
        Some(format!("the two builds differ: {what}. Build both from the same source"))
    }
}
