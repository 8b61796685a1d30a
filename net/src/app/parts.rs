//! What networking attaches to a type's entry in the engine's registry.

use std::any::TypeId;

use hecaton::{App, TypeEntry, Types};

use crate::client::ComponentWriter;
use crate::protocol::Kind;

/// The part of a replicated component.
pub struct ComponentPart {
    pub kind: Kind,
    /// Makes what writes the received values into a client's world.
    pub new_writer: fn() -> Box<dyn ComponentWriter>,
    pub is_predicted: bool,
    pub is_interpolated: bool,
}

impl ComponentPart {
    /// The part of `T`, which is replicated.
    pub fn of<T: 'static>(app: &mut App) -> &mut Self {
        app.resource_mut::<Types>().part_mut::<T, Self>().expect("replicate has attached it")
    }

    /// Whether a client receives it as [`Confirmed`](crate::Confirmed), and not as itself.
    pub fn is_confirmed(&self) -> bool {
        self.is_predicted || self.is_interpolated
    }
}

/// The components that an app replicates.
pub fn replicated_types(types: &Types) -> impl Iterator<Item = &TypeEntry> {
    types.parts::<ComponentPart>().map(|(entry, _)| entry)
}

/// The part of a message.
pub struct MessagePart {
    pub kind: Kind,
    /// The events that carry it.
    pub events: [TypeId; 4],
}
