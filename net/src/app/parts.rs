//! What networking attaches to a type's entry in the engine's registry.

use std::any::TypeId;

use hecaton::{App, Parent, Tracked, TypeEntry, Types};

use crate::client::{ComponentWriter, Listeners, Mirror, Staged, TypedWriter, Unwritten};
use crate::protocol::{Kind, Kinds};
use crate::{Confirmed, Interpolate, Replicate};

/// When a client writes a component to its world.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// At the shown tick, as it does all of a game's.
    Shown,
    /// As it arrives, if at all.
    Arrival,
}

/// The part of a replicated component.
pub struct ComponentPart {
    pub kind: Kind,
    pub timing: Timing,
    pub is_predicted: bool,
    pub is_interpolated: bool,
    /// The predicted component of which this is the exact value.
    pub exact_of: Option<TypeId>,
    direct_writer: fn() -> Box<dyn ComponentWriter>,
    staged_writer: fn(is_predicted: bool) -> Box<dyn ComponentWriter>,
}

impl ComponentPart {
    pub fn new<T: Replicate + Tracked>() -> Self {
        Self {
            direct_writer: || TypedWriter::<T, _>::boxed(Listeners::default()),
            staged_writer: |it| TypedWriter::<Confirmed<T>, _>::boxed(Staged::new(it, None)),
            timing: Timing::Shown,
            ..Self::unwritten::<T>()
        }
    }

    /// For one that a client reads from its replica, and never writes to its world.
    pub fn unwritten<T: Replicate>() -> Self {
        Self {
            kind: Kind::of::<T>(),
            timing: Timing::Arrival,
            is_predicted: false,
            is_interpolated: false,
            exact_of: None,
            direct_writer: || Box::new(Unwritten),
            staged_writer: |_| Box::new(Unwritten),
        }
    }

    /// The part of `T`, which is replicated.
    pub fn of<T: 'static>(app: &mut App) -> &mut Self {
        app.resource_mut::<Types>().part_mut::<T, Self>().expect("replicate has attached it")
    }

    pub fn interpolate<T: Replicate + Tracked + Interpolate>(&mut self) {
        self.is_interpolated = true;
        self.staged_writer =
            |it| TypedWriter::<Confirmed<T>, _>::boxed(Staged::new(it, Some(T::interpolate)));
    }

    /// Its kind. An exact value goes only to those who may see the component itself.
    pub fn kind(&self, types: &Types) -> Kind {
        let mut all = types.parts::<Self>().map(|(_, part)| &part.kind);
        let of = all.find(|kind| Some(kind.type_id) == self.exact_of).unwrap_or(&self.kind);
        Kind { owner_only: of.owner_only, group_only: of.group_only, ..self.kind.clone() }
    }
}

/// A client's mirror for the components of `kinds`.
pub fn new_mirror(types: &Types, kinds: &Kinds) -> Mirror {
    let parts = || types.parts::<ComponentPart>().map(|(_, part)| part);
    let is_staged = kinds.step.is_some()
        || parts().any(|it| it.is_predicted)
        || kinds.component::<Parent>().is_some();
    let writer = |part: &ComponentPart| match part.timing {
        Timing::Shown if is_staged => (part.staged_writer)(part.is_predicted),
        _ => (part.direct_writer)(),
    };
    let mut mirror = Mirror::new(kinds, parts().map(writer).collect());
    (mirror.is_staged, mirror.is_delayed) = (is_staged, parts().any(|part| part.is_interpolated));
    mirror
}

/// The components that an app replicates.
pub fn replicated_types(types: &Types) -> impl Iterator<Item = &TypeEntry> {
    types.parts::<ComponentPart>().map(|(entry, _)| entry)
}

/// The part of a message.
pub struct MessagePart {
    pub kind: Kind,
    pub is_predicted: bool,
    /// The events that carry it.
    pub events: [TypeId; 4],
}
