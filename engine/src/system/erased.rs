//! Systems with their types erased, and what builds one for an app.

use super::context::{Context, Declaration};
use crate::type_key::TypeKey;
use crate::world::Storage;
use crate::{BoxError, Edit, Error, Resources};

/// A system or a run condition.
pub(crate) trait System: Send {
    /// Returns a condition's answer, and `true` for a system.
    fn run(&mut self, context: &Context) -> Result<bool, Failure>;

    /// Stands in for `run` when a run condition is false.
    fn skip(&mut self, context: &Context);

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
pub struct Missing(pub(crate) TypeKey);

pub(crate) enum Failure {
    Missing(Missing),
    Returned(BoxError),
}

impl Failure {
    pub fn in_system(self, system: &str) -> Error {
        let system = system.to_owned();
        match self {
            Self::Missing(Missing(key)) => Error::MissingResource { system, resource: key.name() },
            // The engine's own systems fail with errors that already say everything.
            Self::Returned(cause) => match cause.downcast::<Error>() {
                Ok(error) if matches!(*error, Error::OwnAncestor { .. }) => *error,
                Ok(cause) => Error::System { system, cause },
                Err(cause) => Error::System { system, cause },
            },
        }
    }
}
