//! Finds registrations that are missing, or that contradict each other.

use std::any::{TypeId, type_name};

use hecaton::{Resources, Restorable, Types, event_types, without_modules};

use super::parts::{ComponentPart, MessagePart};
use crate::{Error, FromClient, FromServer, ToClients, ToServer};

/// The id and the full name of each event that carries an `M`.
pub fn events_of<M: 'static>() -> [(TypeId, &'static str); 4] {
    fn of<E: 'static>() -> (TypeId, &'static str) {
        (TypeId::of::<E>(), type_name::<E>())
    }
    [of::<ToClients<M>>(), of::<ToServer<M>>(), of::<FromClient<M>>(), of::<FromServer<M>>()]
}

pub fn check_options(types: &Types) -> Result<(), Error> {
    // A replicated resource has its own name.
    let is_restored =
        |name: &str| types.parts::<Restorable>().any(|(entry, _)| entry.name() == name);
    let mut components = types.parts::<ComponentPart>().map(|(_, part)| part);
    if let Some(part) = components.find(|part| !part.is_predicted && is_restored(&part.kind.name)) {
        return Err(Error::Invalid(format!(
            "{} is replicated, so the server must correct it: in place of roll_back, make it \
             .predicted(), or use predict_resource",
            part.kind.name
        )));
    }
    match types.parts::<MessagePart>().find(|(_, part)| part.is_predicted && part.kind.unreliable) {
        Some((entry, _)) => Err(Error::Invalid(format!(
            "the message {} is predicted, and a lost one would count as cancelled: remove .unreliable()",
            entry.name()
        ))),
        None => Ok(()),
    }
}

/// A message that a system uses and the game has not registered would go nowhere.
pub fn check_messages(resources: &mut Resources) -> Result<(), Error> {
    let Some(types) = resources.get::<Types>() else { return Ok(()) };
    let is_known = |id| types.parts::<MessagePart>().any(|(_, part)| part.events.contains(id));
    // Only its name tells which generic type an event is of.
    let carriers = events_of::<()>().map(|(_, name)| name.trim_end_matches("()>"));
    let carried = |name: &'static str| {
        carriers.iter().find_map(|carrier| name.strip_prefix(carrier)?.strip_suffix('>'))
    };
    let mut unknown = event_types(resources).iter().filter(|(id, _)| !is_known(id));
    match unknown.find_map(|event| carried(event.1)).map(without_modules) {
        Some(name) => Err(Error::Invalid(format!(
            "the message {name} is used but not registered: call app.message::<{name}>() on both \
             sides"
        ))),
        None => Ok(()),
    }
}
