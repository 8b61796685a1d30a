//! Where a database is, in a form that never shows a password.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Error;

/// The path of a SQLite file, or a `postgres://` URL. It converts from paths and strings, and is
/// shown without the URL's user, password and options.
#[derive(Clone, PartialEq)]
pub struct Location(OsString);

pub(super) enum Target<'a> {
    File(&'a Path),
    /// What follows the scheme.
    Postgres(&'a str),
}

impl Location {
    pub(super) fn target(&self) -> Result<Target<'_>, Error> {
        let text = self.0.to_str().unwrap_or_default().trim();
        let lower = text.to_ascii_lowercase();
        let Some(scheme) = ["postgres://", "postgresql://"].iter().find(|s| lower.starts_with(*s))
        else {
            // A mistyped URL would become a file with a password in its name.
            let signs = ["://", "postgres:", "postgresql:", "password="];
            let user = lower.rsplit_once('@').map_or("", |(user, _)| user);
            let has_password = user.trim_start_matches(r"\\?\").chars().skip(2).any(|c| c == ':');
            if self.0.is_empty() || has_password || signs.iter().any(|sign| lower.contains(sign)) {
                let fix = "a database is a file's path, or postgres://USER:PASSWORD@HOST:PORT/NAME";
                return Err(Error::Invalid(fix.into()));
            }
            return Ok(Target::File(Path::new(&self.0)));
        };
        let url = &text[scheme.len()..];
        let (user, address) = url.rsplit_once('@').unwrap_or(("", url));
        let host = address.split(['/', '?']).next().unwrap_or_default();
        let port = host.rsplit_once(':').map(|(_, port)| port).filter(|port| !port.ends_with(']'));
        if user.contains(['@', '/', '?']) || port.is_some_and(|port| port.parse::<u16>().is_err()) {
            return Err(Error::Invalid(
                "the database's URL is not postgres://USER:PASSWORD@HOST:PORT/NAME: in a password, \
                 write @ as %40, / as %2F and ? as %3F"
                    .into(),
            ));
        }
        Ok(Target::Postgres(url))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            Ok(Target::File(path)) => write!(f, "\"{}\"", path.display()),
            Ok(Target::Postgres(url)) => {
                let address = url.rsplit('@').next().and_then(|rest| rest.split(['?', '&']).next());
                write!(f, "postgres://{}", address.unwrap_or_default())
            }
            Err(_) => f.write_str("an invalid location"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! from {
    ($($T:ty),*) => {$(
        impl From<$T> for Location {
            fn from(text: $T) -> Self {
                Self(text.into())
            }
        }
    )*};
}
from!(&str, String, &String, &Path, PathBuf, &PathBuf, OsString);

impl From<&Self> for Location {
    fn from(location: &Self) -> Self {
        location.clone()
    }
}
