//! What can go wrong with a save file, a save or a login.

use std::path::PathBuf;
use std::time::Duration;

/// A failure to open, save or load. Its message names the cause and the fix.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another server has the file open.
    #[error("{path:?} is in use by another server: stop that one, or give this one its own file")]
    #[non_exhaustive]
    InUse {
        /// The file.
        path: PathBuf,
    },
    /// The file is something else. It was left as it is.
    #[error("{path:?} is not a Hecaton save file, and was left as it is: choose another path")]
    #[non_exhaustive]
    Foreign {
        /// The file.
        path: PathBuf,
    },
    /// The file is damaged. It was left as it is.
    #[error("{path:?} is corrupt ({cause}), and was left as it is: restore it from a backup")]
    #[non_exhaustive]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What the database found.
        cause: String,
    },
    /// The file has a later format. It was left as it is.
    #[error(
        "{path:?} has save format {found}, and this build reads format {supported}: run the newer \
         build that wrote it"
    )]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// The file's format.
        found: u32,
        /// This build's format.
        supported: u32,
    },
    /// The file could not be read or written.
    #[error(
        "{path:?} cannot be used ({cause}): check the path, its permissions, the free space, and \
         that no other program is writing to it"
    )]
    #[non_exhaustive]
    Storage {
        /// The file.
        path: PathBuf,
        /// What the system or the database said.
        cause: String,
    },
    /// A flush ran out of time. Saving goes on.
    #[error("saving did not finish within {0:?}: wait longer, or look for a stalled disk")]
    Timeout(Duration),
    /// The character is loading or playing on another entity.
    #[error("{name:?} is already logged in: log that character out first")]
    #[non_exhaustive]
    AlreadyLoggedIn {
        /// The character.
        name: String,
    },
    /// A saved value does not fit its type. The save is untouched.
    #[error(
        "the saved {component:?} of {name:?} does not fit its type ({cause}): give new fields \
         #[serde(default)], and renamed ones #[serde(alias)]"
    )]
    #[non_exhaustive]
    Unreadable {
        /// The character.
        name: String,
        /// The component's saved name.
        component: String,
        /// What the decoder said.
        cause: String,
    },
    /// A value cannot be saved, so its last saved value stays.
    #[error("a {component:?} cannot be saved ({cause}), so its last saved value stays")]
    #[non_exhaustive]
    Unsavable {
        /// The component's saved name.
        component: String,
        /// What the encoder said.
        cause: String,
    },
    /// A mistake in the app, or a stated limit that was reached.
    #[error("{0}")]
    Invalid(String),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
