//! Which requests a game has registered, and the check for one that it uses without that.

use std::any::{TypeId, type_name};

use hecaton::{App, EventReader, Resources, Types, event_types, without_modules};

use super::{Completed, Request};
use crate::{Error, Replicate};

/// As a part of a parameter, lets [`check_requests`] know that a system uses `R`.
pub type Uses<R> = EventReader<'static, Completed<R>>;

/// What a request's entry in the engine's registry gets.
struct RequestPart {
    completed: TypeId,
}

/// Returns whether `R` is new.
pub fn register<R: Request>(app: &mut App) -> bool {
    let part = RequestPart { completed: TypeId::of::<Completed<R>>() };
    app.resource_mut::<Types>().attach::<R, _>(part)
}

pub fn check_requests(resources: &mut Resources) -> Result<(), Error> {
    #[derive(Clone, Replicate)]
    struct Any;
    impl Request for Any {
        type Answer = ();
        type Error = ();
    }

    let Some(types) = resources.get::<Types>() else { return Ok(()) };
    let is_known = |id| types.parts::<RequestPart>().any(|(_, part)| part.completed == id);
    // Only its name tells which generic type an event is of.
    let generic = type_name::<Completed<Any>>().split_inclusive('<').next().unwrap_or_default();
    let mut unknown = event_types(resources).iter().filter(|(id, _)| !is_known(*id));
    let request = unknown.find_map(|(_, name)| name.strip_prefix(generic)?.strip_suffix('>'));
    request.map(without_modules).map_or(Ok(()), |name| {
        Err(Error::Invalid(format!(
            "the request {name} is used but not registered: call app.request::<{name}>() on both \
             sides"
        )))
    })
}
