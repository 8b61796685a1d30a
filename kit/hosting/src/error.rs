//! What can go wrong around a server.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

/// A failure in the settings, the metrics endpoint, a login, the Agones sidecar or a zone's health.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is unknown or out of range, or its file cannot be read.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Setting {
        /// The file and line, or the variable.
        place: String,
        /// What is wrong, and how to mend it.
        cause: String,
    },
    /// The metrics cannot be served.
    #[error("cannot serve metrics on {address}: {cause}")]
    #[non_exhaustive]
    Metrics {
        /// Where they were to be.
        address: SocketAddr,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// A login endpoint did not answer, or refused.
    #[error("cannot log in at {url}: {cause}")]
    #[non_exhaustive]
    Login {
        /// The endpoint.
        url: String,
        /// Why, in words for the player.
        cause: String,
        /// When to try again, or `None` if that will not help.
        retry_after: Option<Duration>,
    },
    /// A guest's key cannot be read or made.
    #[error("{}: {cause}", file.display())]
    #[non_exhaustive]
    GuestKey {
        /// Where it is kept.
        file: PathBuf,
        /// What is wrong, and how to mend it.
        cause: std::io::Error,
    },
    /// The Agones sidecar did not answer, or refused.
    #[error("the Agones sidecar failed {url}: {cause}")]
    #[non_exhaustive]
    Sidecar {
        /// What was asked for.
        url: String,
        /// Why it failed.
        cause: String,
    },
    /// A zone cannot serve players.
    #[error("the zone {zone:?} is not healthy: {cause}")]
    #[non_exhaustive]
    Unhealthy {
        /// The zone.
        zone: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// The system refused a thread or a signal handler.
    #[error("{0}")]
    System(String),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
