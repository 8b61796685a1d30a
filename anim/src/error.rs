//! What can go wrong with a model or a graph.

use std::path::{Path, PathBuf};

/// A model or graph that cannot be used, or a name that it does not have.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written, or is broken.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// The faulty part, and what to do about it.
        cause: String,
    },
    /// There is no clip, joint, parameter or other thing of this name.
    #[error("there is no {kind} {name:?}: {}", suggest(.near))]
    #[non_exhaustive]
    Unknown {
        /// What was looked for, such as `clip`.
        kind: &'static str,
        /// The name that was given.
        name: String,
        /// Up to five names that do exist, the most alike first.
        near: Vec<String>,
    },
    /// A model or graph breaks a rule or a limit.
    #[error("{0}")]
    Invalid(String),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn suggest(near: &[String]) -> String {
    if near.is_empty() {
        "there are none at all".into()
    } else {
        format!("the nearest are {near:?}")
    }
}

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

impl Error {
    pub(crate) fn invalid(fault: impl std::fmt::Display) -> Self {
        Self::Invalid(fault.to_string())
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), cause: self.to_string() }
    }
}

/// Says which part of the input an error is about, in front of its message.
pub(crate) trait Context<T> {
    fn within(self, part: impl std::fmt::Display) -> Result<T>;
}

impl<T, E: std::fmt::Display> Context<T> for Result<T, E> {
    fn within(self, part: impl std::fmt::Display) -> Result<T> {
        self.map_err(|fault| Error::Invalid(format!("{part}: {fault}")))
    }
}

/// The position of `name` among `names`.
#[inline]
pub(crate) fn find<'a>(
    kind: &'static str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize> {
    names.clone().position(|other| other == name).ok_or_else(|| unknown(kind, name, &mut { names }))
}

#[cold]
fn unknown(kind: &'static str, name: &str, names: &mut dyn Iterator<Item = &str>) -> Error {
    let fold = |text: &str| text.chars().take(64).flat_map(char::to_lowercase).collect::<String>();
    let wanted = fold(name);
    let likeness =
        |other: String| strsim::jaro_winkler(&wanted, &other) + f64::from(other.contains(&wanted));
    let mut ranked: Vec<_> = names.map(|other| (likeness(fold(other)), other)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near = ranked.iter().take(5).map(|(_, other)| (*other).to_owned()).collect();
    Error::Unknown { kind, name: name.to_owned(), near }
}
