//! Where a session begins.

use std::io;
use std::sync::Arc;

use super::Pass;
use crate::errand::Errand;
use crate::{Credentials, Trust};

/// What one connection takes: an address, the certificates to trust there, and a name or a token.
#[derive(Clone)]
pub struct Invitation(pub(crate) Pass<Trust>);

hecaton::opaque_debug!(Invitation);

impl Invitation {
    /// `address` is `HOST:PORT`, with a host's name or an IP address, such as `[::1]:4433`. `trust` is
    /// a [`Fingerprint`](crate::Fingerprint) or a [`Trust`], and `credentials` are a name or a
    /// [`Token`](crate::Token).
    pub fn new(
        address: &str,
        trust: impl Into<Trust>,
        credentials: impl Into<Credentials>,
    ) -> Self {
        Self(Pass { address: address.into(), trust: trust.into(), credentials: credentials.into() })
    }
}

/// Where a [`Client`](crate::Client) gets an [`Invitation`] when it has no resumption ticket that
/// works. It is one invitation, or a function that fetches a new one.
#[derive(Clone)]
pub struct Destination(Source);

hecaton::opaque_debug!(Destination);

#[derive(Clone)]
enum Source {
    Fixed(Invitation),
    Asking(Arc<dyn Fn() -> hecaton::Result<Invitation> + Send + Sync>),
}

impl From<Invitation> for Destination {
    fn from(invitation: Invitation) -> Self {
        Self(Source::Fixed(invitation))
    }
}

impl Destination {
    /// Calls `ask` for each invitation, on a thread of its own, so it may block. Its error is what the
    /// player is told, with [`Cause::Unreachable`](crate::Cause::Unreachable).
    pub fn asking(ask: impl Fn() -> hecaton::Result<Invitation> + Send + Sync + 'static) -> Self {
        Self(Source::Asking(Arc::new(ask)))
    }

    pub(crate) fn ask(&self) -> Errand<Invitation> {
        match self.0.clone() {
            Source::Fixed(invitation) => Errand::done(Ok(invitation)),
            Source::Asking(ask) => {
                Errand::start("net destination", move || ask().map_err(io::Error::other))
            }
        }
    }
}
