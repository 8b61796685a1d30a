//! Where a database is, in a form that never shows a password.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use super::url::Url;
use crate::Error;

/// The path of a SQLite file, or a `postgres://` URL. It converts from paths and strings, and is
/// shown without the URL's user, password and options.
#[derive(Clone, PartialEq)]
pub struct Location(OsString);

pub(super) enum Target<'a> {
    File(&'a Path),
    Postgres(Url<'a>),
}

impl Location {
    /// Whether it is this file, which exists.
    pub(crate) fn is_file(&self, path: &Path) -> bool {
        let [own, other] = [Path::new(&self.0), path].map(|it| it.canonicalize().ok());
        own.is_some() && own == other
    }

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
        Url::parse(&text[scheme.len()..])
            .map(Target::Postgres)
            .map_err(|fix| Error::Invalid(fix.into()))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            Ok(Target::File(path)) => write!(f, "\"{}\"", path.display()),
            Ok(Target::Postgres(url)) => write!(f, "postgres://{}", url.address),
            Err(_) => f.write_str("an invalid location"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Into<OsString>> From<T> for Location {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl From<&Self> for Location {
    fn from(location: &Self) -> Self {
        location.clone()
    }
}
