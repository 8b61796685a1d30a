//! Reads a settings file, and says on which line it is wrong.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use figment::Figment;
use figment::error::Kind;
use figment::providers::Serialized;
use serde::de::DeserializeOwned;

use super::refusal;
use crate::Error;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a TOML file of up to 1 MB. Give `T` `#[serde(default, deny_unknown_fields)]`.
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, Error> {
    Source::read(path.as_ref())?.parse()
}

/// The same for the text of a file called `name`.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    Source::new(name, text.as_bytes())?.parse()
}

/// A file's name and text.
pub(super) struct Source {
    name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let file = std::fs::File::open(path);
        match file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 <= MAX_FILE_BYTES => Self::new(&name, &bytes),
            Ok(_) => Err(refusal(name, "it is over 1 MB")),
            Err(cause) => Err(refusal(name, cause)),
        }
    }

    fn new(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        let text = hecaton::text::decode(bytes).map_err(|cause| refusal(name, cause))?;
        Ok(Self { name: name.into(), text: text.into() })
    }

    /// An error has the line's number and not its text, which may hold a password.
    pub fn blame(&self, span: Option<Range<usize>>, cause: &str) -> Error {
        let Some(span) = span else { return refusal(&self.name, cause) };
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        refusal(format!("{}, line {line}", self.name), cause)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        toml::from_str(&self.text).map_err(|error| {
            let faulty = error.span().and_then(|span| self.text.get(span));
            let cause = faulty.and_then(|faulty| self.suggest_key::<T>(faulty));
            self.blame(error.span(), cause.as_deref().unwrap_or(error.message()))
        })
    }

    /// If `faulty` is an unknown key, names the nearest known one. The text is read again through
    /// figment, whose errors have the known keys as data. Only toml's errors have a line.
    fn suggest_key<T: DeserializeOwned>(&self, faulty: &str) -> Option<String> {
        let table = Serialized::defaults(self.text.parse::<toml::Table>().ok()?);
        let Kind::UnknownField(key, known) = Figment::from(table).extract::<T>().err()?.kind else {
            return None;
        };
        faulty.contains(&key).then(|| unknown_key(&key, known.iter().copied()))
    }
}

pub(super) fn unknown_key<'a>(key: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match hecaton::text::nearest(key, known.clone()) {
        Some(nearest) => format!("there is no key `{key}`: the nearest is `{nearest}`"),
        None => format!("there is no key `{key}`: use one of {}", Vec::from_iter(known).join(", ")),
    }
}
