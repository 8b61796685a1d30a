//! What can go wrong in an app.

use hecs::Entity;

use crate::type_key::TypeKey;

/// Any error, as a fallible system or a background task returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a fallible system: `fn load() -> Result { ... }`.
pub type Result<T = (), E = BoxError> = std::result::Result<T, E>;

/// A mistake in how an app is put together, or a failure during a frame.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two parameters of one system could reach the same data, and one of them writes it.
    #[error(
        "system \"{system}\" conflicts with itself on {data}: take it once, or keep two queries \
         apart with With<T> and Without<T>"
    )]
    #[non_exhaustive]
    SelfConflict {
        /// The system's name.
        system: String,
        /// The component or resource.
        data: String,
    },
    /// `before` and `after` cannot all hold.
    #[error(
        "systems {} are each ordered before the next, in a circle: remove one .before() or .after()",
        quoted(.systems)
    )]
    #[non_exhaustive]
    Cycle {
        /// The systems on the circle.
        systems: Vec<String>,
    },
    /// `before` or `after` contradicts the order of the stages.
    #[error(
        "system \"{first}\" is ordered before \"{second}\", but is in a later stage: move one of \
         them, or remove the ordering"
    )]
    #[non_exhaustive]
    AgainstStages {
        /// The system that was asked to run first.
        first: String,
        /// The system that was asked to run second.
        second: String,
    },
    /// `before` or `after` names something that the app does not have.
    #[error(
        "\"{system}\" is ordered against \"{set}\", which is neither a system of this app \
         nor a set with a system in it: add it, or remove the ordering"
    )]
    #[non_exhaustive]
    UnknownSet {
        /// The system or set that is ordered.
        system: String,
        /// The set or system that it names.
        set: String,
    },
    /// A system takes a resource that the app does not have.
    #[error(
        "system \"{system}\" needs the resource {resource}: add it with App::insert_resource or \
         the plugin {}that provides it, or take it as an Option",
        .library.map_or(String::new(), |name| format!("of {name} "))
    )]
    #[non_exhaustive]
    MissingResource {
        /// The system's name.
        system: String,
        /// The resource's type.
        resource: String,
        /// The crate that defines it, if that is one of Hecaton's libraries.
        library: Option<&'static str>,
    },
    /// A fallible system returned an error. The rest of the frame ran.
    #[error("system \"{system}\" failed: {cause}")]
    #[non_exhaustive]
    System {
        /// The system's name.
        system: String,
        /// What it returned.
        cause: BoxError,
    },
    /// An entity would have become its own ancestor. The hierarchy is as it was.
    #[error(
        "entity {child:?} cannot be attached to {parent:?}, which is itself or one of its \
         descendants: detach that one first"
    )]
    #[non_exhaustive]
    OwnAncestor {
        /// The entity that was to be attached.
        child: Entity,
        /// The parent that was refused.
        parent: Entity,
    },
    /// A setting is out of range, or a stated limit was reached.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn missing_resource(system: String, key: TypeKey) -> Self {
        let library = key.path.split("::").next().filter(|name| name.starts_with("hecaton_"));
        Self::MissingResource { system, resource: key.name(), library }
    }
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

/// The text of a panic's payload.
pub(crate) fn panic_text(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message")
}
