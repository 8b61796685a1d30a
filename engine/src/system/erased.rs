//! Systems with their types erased, and what builds one for an app.

use std::any::Any;

use super::access::Declaration;
use super::context::Context;
use crate::type_key::TypeKey;
use crate::world::Storage;
use crate::{BoxError, Edit, Error, Resources};

/// A system or a run condition.
pub(crate) trait System: Send {
    /// Returns a condition's answer, and `true` for a system.
    fn run(&mut self, context: &Context) -> Result<bool, BoxError>;

    /// Stands in for `run` when a run condition is false.
    fn skip(&mut self, context: &Context);

    /// Visits what its parameters keep from run to run.
    fn visit_state(&mut self, visit: &mut dyn FnMut(&mut dyn Any));

    /// Applies its commands.
    fn apply(&mut self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error>;
}

/// A system whose parameters have yet to be set up.
pub(crate) type Unbuilt = Box<dyn FnOnce(&mut Setup) -> Box<dyn System> + Send>;

/// What a parameter is given once, when its system is added. No other crate can name it, which seals
/// [`SystemParam`](crate::SystemParam).
pub struct Setup<'a> {
    pub(crate) storage: &'a mut Storage,
    pub(crate) resources: &'a mut Resources,
    pub(crate) declaration: &'a mut Declaration,
    /// Each component that becomes tracked, with the system that scans it.
    pub(crate) scans: &'a mut Vec<(TypeKey, Unbuilt)>,
}

/// A resource that a parameter needs and the app lacks.
#[derive(Debug, thiserror::Error)]
#[error("a resource is missing")]
pub struct Missing(pub(crate) TypeKey);

/// The error of a frame in which `system` returned `cause`, or could not run because of it.
pub(crate) fn failure(system: &str, cause: BoxError) -> Error {
    let system = system.to_owned();
    match (cause.downcast_ref(), cause.downcast_ref()) {
        (Some(Missing(key)), _) => Error::missing_resource(system, *key),
        // The engine's own systems fail with errors that already say everything.
        (_, Some(&Error::OwnAncestor { child, parent })) => Error::OwnAncestor { child, parent },
        _ => Error::System { system, cause },
    }
}
