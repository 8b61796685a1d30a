//! What can go wrong with a database, a save or a login.

use std::fmt::Display;
use std::time::Duration;

use crate::StableId;

/// A failure to open, save or load. Its message names the cause and the fix, and never a password.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Another server has the file open. If the file's lock is new, or in a
    /// [restore](crate::archive::restore), that may be any program.
    #[error(
        "{place} is in use by another server or program: stop that one, or use another database"
    )]
    #[non_exhaustive]
    InUse {
        /// The file or the database.
        place: String,
    },
    /// The file or the schema is something else. It was left as it is.
    #[error("{place} is not a Hecaton save, and was left as it is: choose another")]
    #[non_exhaustive]
    Foreign {
        /// The file or the database.
        place: String,
    },
    /// The file is damaged. It was left as it is.
    #[error("{place} is corrupt ({cause}), and was left as it is: restore it from a backup")]
    #[non_exhaustive]
    Corrupt {
        /// The file or the database.
        place: String,
        /// What was found.
        cause: String,
    },
    /// The save has a later format. It was left as it is.
    #[error(
        "{place} has save format {found}, and this build reads format {supported}: run the newer \
         build that wrote it"
    )]
    #[non_exhaustive]
    Newer {
        /// The file or the database.
        place: String,
        /// The save's format.
        found: u32,
        /// This build's format.
        supported: u32,
    },
    /// The file or the database could not be reached, read or written.
    #[error("{place} cannot be used ({cause}): {fix}")]
    #[non_exhaustive]
    Storage {
        /// The file or the database.
        place: String,
        /// What the system or the database said.
        cause: String,
        /// What to do about it.
        fix: &'static str,
    },
    /// Another server holds the lease of a zone with this name.
    #[error("another server is running the zone {zone:?}: stop it, or give this zone another name")]
    #[non_exhaustive]
    ZoneInUse {
        /// The zone.
        zone: String,
    },
    /// The zone was silent for longer than its lease and another server ended it, or the database
    /// went back to an earlier time.
    #[error(
        "the zone {zone:?} lost its lease, so its unsaved changes were discarded: it reloads as \
         soon as no other server runs it"
    )]
    #[non_exhaustive]
    LeaseLost {
        /// The zone.
        zone: String,
    },
    /// Too much is waiting to be saved.
    #[error("{limit} changes are waiting to be saved: try again when the database has caught up")]
    #[non_exhaustive]
    Backlog {
        /// [`SaveConfig::with_max_backlog`](crate::SaveConfig::with_max_backlog).
        limit: usize,
    },
    /// A flush or a login ran out of time. Saving goes on.
    #[error("the database did not finish within {0:?}: wait longer, or look for a stalled disk")]
    Timeout(Duration),
    /// The character is loading or playing on another entity of this zone.
    #[error("{name:?} is already logged in: log that character out first")]
    #[non_exhaustive]
    AlreadyLoggedIn {
        /// The character.
        name: String,
    },
    /// The name is new, but differs from a character's only in letter case, Unicode form, spaces
    /// or invisible characters. It does not open that character, as it may be another account's.
    #[error("{name:?} is too like the name {taken_by:?}: spell it that way, or choose another")]
    #[non_exhaustive]
    NameTaken {
        /// What was asked for.
        name: String,
        /// The spelling that logs in.
        taken_by: String,
    },
    /// Another zone did not let go of the character in time.
    #[error("{name:?} is playing in the zone {zone:?}: log out there first")]
    #[non_exhaustive]
    HeldElsewhere {
        /// The character.
        name: String,
        /// The zone that holds it.
        zone: String,
    },
    /// The character was handed off to another zone, and has not arrived.
    #[error("{name:?} is on the way to the zone {zone:?}: log in there")]
    #[non_exhaustive]
    BoundFor {
        /// The character.
        name: String,
        /// Where its player should go.
        zone: String,
    },
    /// A saved value does not fit its type, or is from a newer version. The save is untouched.
    #[error("the saved {component:?} of {owner:?} cannot be read, and was left as it is: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// The character, the zone or the file.
        owner: String,
        /// The type's saved name.
        component: String,
        /// What is wrong, and the fix.
        cause: String,
    },
    /// A value cannot be encoded. A database saves all else, and lacks it until it is corrected.
    #[error("the {component:?} of {owner} cannot be saved ({cause}): correct or remove it")]
    #[non_exhaustive]
    Unsavable {
        /// What has the value, in words.
        owner: String,
        /// The entity that has it, in a database: see [`Saves::entity`](crate::Saves::entity) and
        /// [`Saves::correct`](crate::Saves::correct). A resource or a record has none.
        id: Option<StableId>,
        /// The type's saved name.
        component: String,
        /// What is wrong, and the fix.
        cause: String,
    },
    /// The character, or something that it holds, left with a component that
    /// [could not be saved](Self::Unsavable). Loading it without would lose that component, or give it
    /// its starting value again, whatever it had given away.
    #[error(
        "the {component:?} of {name:?}, or of something that it holds, could not be saved, so the \
         character is kept as it is: repair it, or log in with Login::accepting_losses"
    )]
    #[non_exhaustive]
    SetAside {
        /// The character.
        name: String,
        /// The type's saved name.
        component: String,
    },
    /// A mistake in the app, or a stated limit that was reached.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The error without what a player must not learn: where the database is, what it said, and
    /// other players' values.
    pub(crate) fn for_player(self) -> Self {
        match self {
            Self::InUse { .. }
            | Self::Foreign { .. }
            | Self::Corrupt { .. }
            | Self::Newer { .. }
            | Self::Storage { .. }
            | Self::Unsavable { .. } => Self::Storage {
                place: "the database".into(),
                cause: "the server's log says why".into(),
                fix: "try again later",
            },
            harmless => harmless,
        }
    }

    pub(crate) fn unreadable(owner: &str, component: &str, cause: impl Display) -> Self {
        let (owner, component) = (owner.into(), component.into());
        Self::Unreadable { owner, component, cause: cause.to_string() }
    }

    pub(crate) fn unsavable(owner: impl Display, component: &str, cause: String) -> Self {
        Self::Unsavable { owner: owner.to_string(), id: None, component: component.into(), cause }
    }

    pub(crate) fn unsavable_in_zone(id: StableId, component: &str, cause: String) -> Self {
        let id = Some(id).filter(|id| id.zone_and_count().1 != 0);
        let owner = id.map_or("the zone".into(), |id| format!("entity {}", id.0));
        Self::Unsavable { owner, id, component: component.into(), cause }
    }

    pub(crate) fn storage(place: &str, cause: impl Display, fix: &'static str) -> Self {
        let fix =
            if lacks_descriptors() { "raise the limit on open files (`ulimit -n`)" } else { fix };
        Self::Storage { place: place.into(), cause: cause.to_string(), fix }
    }

    pub(crate) fn file(place: &str, cause: impl Display) -> Self {
        let fix = "check the path, its permissions, the free space, and that no other program is \
                   writing to it";
        Self::storage(place, cause, fix)
    }
}

/// SQLite does not say why a file would not open, and closes others as it fails, so this looks.
fn lacks_descriptors() -> bool {
    const TOO_MANY_OPEN_FILES: i32 = 24;
    let spare: std::io::Result<Vec<_>> = (0..8).map(|_| std::fs::File::open("/dev/null")).collect();
    cfg!(unix) && spare.is_err_and(|cause| cause.raw_os_error() == Some(TOO_MANY_OPEN_FILES))
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Display::fmt(self, f)
    }
}
