//! What can go wrong in setting up, and why a connection ends.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

/// A server or a client could not be set up.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a socket or a thread.
    #[error("cannot {action} {address}: {cause}{}", advice(.cause))]
    #[non_exhaustive]
    Socket {
        /// What was being done, such as "listen on".
        action: &'static str,
        /// The server's address.
        address: SocketAddr,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A key, a certificate or a recording could not be read or written.
    #[error("cannot use {}: {cause}{}", .path.display(), advice(.cause))]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What was wrong with it.
        cause: io::Error,
    },
    /// A setting is out of range, or a stated limit was reached.
    #[error("{0}")]
    Invalid(String),
}

// `main` and `unwrap` print errors with `Debug`, and the fix is in the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

fn advice(cause: &io::Error) -> &'static str {
    // ENFILE and EMFILE, which have no `ErrorKind`.
    if cfg!(unix) && matches!(cause.raw_os_error(), Some(23 | 24)) {
        return ": raise the limit on open files, with `ulimit -n`";
    }
    match cause.kind() {
        io::ErrorKind::AddrInUse => ": stop what is using the port, or choose another",
        io::ErrorKind::AddrNotAvailable => ": use an address that this machine has",
        _ => "",
    }
}

impl Error {
    /// Blames a file.
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |cause| Self::File { path: path.clone(), cause }
    }
}

/// The kind of a [`Disconnect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::CheckedBitPattern)]
#[non_exhaustive]
// QUIC carries the number to the other side, so a new one goes last.
#[repr(u8)]
pub enum Cause {
    /// One side chose to end it.
    Closed,
    /// The server's game turned the client away, or its name is unusable.
    Refused,
    /// The two builds do not replicate the same types.
    Mismatch,
    /// One side sent bytes that are malformed, or that contradict earlier ones.
    Corrupt,
    /// One side went past a limit on size, rate or backlog.
    Overflow,
    /// The other side stopped answering.
    TimedOut,
    /// The server never answered.
    Unreachable,
    /// The server's certificate is not the one that the client trusts.
    Untrusted,
    /// The server has no room.
    Full,
    /// The server needs a token, and the client has none, or one that is not for this server or zone.
    TokenInvalid,
    /// The token is too old.
    TokenExpired,
    /// The token has been used before, or is older than the server's record of those that were.
    TokenReplayed,
    /// The server has [sent the client on](crate::Server::send_on) to another zone.
    SentOn,
}

/// Why a connection ended. It prints as a sentence for a person.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Disconnect {
    cause: Cause,
    detail: String,
}

impl Disconnect {
    pub(crate) fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }

    #[cold]
    pub(crate) fn corrupt(what: impl std::fmt::Display) -> Self {
        Self::new(Cause::Corrupt, format!("a corrupt packet: {what}"))
    }

    pub(crate) fn full() -> Self {
        Self::new(Cause::Full, "the server is full: try again later")
    }

    pub(crate) fn client_left() -> Self {
        Self::new(Cause::Closed, "the client left")
    }

    pub(crate) fn server_stopped() -> Self {
        Self::new(Cause::Closed, "the server has stopped")
    }

    pub(crate) fn despawned() -> Self {
        Self::new(Cause::Closed, "the server ended the connection")
    }

    /// Whether neither side chose this end: the other fell silent, or has lost the connection.
    pub(crate) fn is_lost_link(&self) -> bool {
        self.cause == Cause::TimedOut
    }

    /// Whether a game chose this end, so that its last reliable messages are still delivered.
    pub(crate) fn is_orderly(&self) -> bool {
        matches!(self.cause, Cause::Closed | Cause::Refused | Cause::SentOn)
    }

    /// The other side's own reason, made safe to print.
    pub(crate) fn from_peer(code: u64, reason: &[u8]) -> Self {
        let known = u8::try_from(code).ok().and_then(|code| bytemuck::checked::try_cast(code).ok());
        let cause = known.unwrap_or(Cause::Closed);
        Self::new(cause, String::from_utf8_lossy(reason).replace(char::is_control, " "))
    }

    /// The kind, for a program to act on.
    pub fn cause(&self) -> Cause {
        self.cause
    }
}
