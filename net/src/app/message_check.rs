//! Finds a message that a system uses and the game has not registered, which would go nowhere.

use std::any::{TypeId, type_name};

use hecaton::{Resources, Types, event_types, without_modules};

use super::parts::MessagePart;
use crate::{Error, FromClient, FromServer, ToClients, ToServer};

/// The id and the full name of each event that carries an `M`.
pub fn events_of<M: 'static>() -> [(TypeId, &'static str); 4] {
    fn of<E: 'static>() -> (TypeId, &'static str) {
        (TypeId::of::<E>(), type_name::<E>())
    }
    [of::<ToClients<M>>(), of::<ToServer<M>>(), of::<FromClient<M>>(), of::<FromServer<M>>()]
}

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
