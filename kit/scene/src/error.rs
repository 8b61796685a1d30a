//! What can go wrong with a level or a prefab.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A level or a prefab that cannot be used.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, or is broken.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// The faulty part, and what to do about it.
        cause: String,
    },
    /// Something that came from no file breaks a rule or a limit.
    #[error("{0}")]
    Invalid(String),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Display::fmt(self, f)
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
    pub(crate) fn invalid(fault: impl Display) -> Self {
        Self::Invalid(fault.to_string())
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), cause: self.to_string() }
    }
}

/// Says which part of the input an error is about, in front of its message.
pub(crate) trait Context<T> {
    fn within(self, part: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn within(self, part: impl Display) -> Result<T> {
        self.map_err(|fault| Error::Invalid(format!("{part}: {fault}")))
    }
}
