//! Settings from a TOML file, with environment variables over it.
//!
//! ```
//! use hecaton_hosting::settings::{self, Within};
//!
//! #[derive(Default, serde::Deserialize, serde::Serialize)]
//! #[serde(default, deny_unknown_fields)]
//! struct Settings {
//!     mobs: Within<0, 5000>,
//! }
//!
//! let error = settings::parse::<Settings>("game.toml", "\nmob = 3").err().unwrap();
//! assert_eq!(error.to_string(), "game.toml, line 2: there is no key `mob`: the nearest is `mobs`");
//!
//! let from_file = settings::parse("game.toml", "mobs = 3")?;
//! let settings: Settings = settings::overlay(from_file, "GAME", std::env::vars_os())?;
//! assert_eq!(settings.mobs.get(), 3);
//! # Ok::<(), hecaton_hosting::Error>(())
//! ```
//!
//! `cargo fuzz run settings`, in this crate's folder, fuzzes both.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

use figment::Figment;
use figment::error::Kind;
use figment::providers::Serialized;
use figment::value::Value;
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A whole number from `MIN` to `MAX`. Any other is refused, with that range. The default is `MIN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Within<const MIN: u32, const MAX: u32>(u32);

impl<const MIN: u32, const MAX: u32> Within<MIN, MAX> {
    /// The nearest to `number` in the range.
    pub fn nearest(number: u32) -> Self {
        Self(number.clamp(MIN, MAX))
    }

    /// The number.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl<const MIN: u32, const MAX: u32> Default for Within<MIN, MAX> {
    fn default() -> Self {
        Self(MIN)
    }
}

/// For a command-line flag.
impl<const MIN: u32, const MAX: u32> std::str::FromStr for Within<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number| (MIN..=MAX).contains(number));
        number.map(Self).ok_or_else(|| format!("use a whole number from {MIN} to {MAX}"))
    }
}

impl<'de, const MIN: u32, const MAX: u32> Deserialize<'de> for Within<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_u32(Range(MIN, MAX)).map(Self)
    }
}

struct Range(u32, u32);

impl Visitor<'_> for Range {
    type Value = u32;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a whole number from {} to {}", self.0, self.1)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<u32, E> {
        let fitting = u32::try_from(number).ok().filter(|it| (self.0..=self.1).contains(it));
        fitting.ok_or_else(|| E::invalid_value(de::Unexpected::Signed(number), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u32, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }
}

/// Reads a TOML file of up to 1 MB. Give `T` `#[serde(default, deny_unknown_fields)]`.
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, Error> {
    let (place, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
    let file = std::fs::File::open(path);
    match file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 <= MAX_FILE_BYTES => decode(&place, &bytes),
        Ok(_) => Err(refusal(place, "it is over 1 MB")),
        Err(cause) => Err(refusal(place, cause)),
    }
}

/// The same for the text of a file called `name`.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    decode(name, text.as_bytes())
}

/// An error has the line's number and not its text, which may hold a password.
fn decode<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T, Error> {
    let text = hecaton::text::decode(bytes).map_err(|cause| refusal(name, cause))?;
    toml::from_str(&text).map_err(|error| {
        let Some(span) = error.span() else { return refusal(name, error.message()) };
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        let cause = text.get(span).and_then(|faulty| suggest_key::<T>(&text, faulty));
        refusal(format!("{name}, line {line}"), cause.as_deref().unwrap_or(error.message()))
    })
}

/// If `faulty` is an unknown key of `text`, names the nearest known one. The text is read again
/// through figment, whose errors have the known keys as data. Only toml's errors have a line.
fn suggest_key<T: DeserializeOwned>(text: &str, faulty: &str) -> Option<String> {
    let table = Serialized::defaults(text.parse::<toml::Table>().ok()?);
    let Kind::UnknownField(key, known) = Figment::from(table).extract::<T>().err()?.kind else {
        return None;
    };
    let nearest = hecaton::text::nearest(&key, known.iter().copied());
    let nearest = nearest.filter(|_| faulty.contains(&key))?;
    Some(format!("there is no key `{key}`: the nearest is `{nearest}`"))
}

/// Sets each top-level key for which `variables` has `PREFIX_KEY`, in capitals. A list is written
/// with commas. Any other variable with the prefix is refused, unless it is empty, is `PREFIX_CONFIG`,
/// which is kept for naming the file, or has a name that Kubernetes makes for a Service.
pub fn overlay<T: DeserializeOwned + Serialize>(
    mut settings: T,
    prefix: &str,
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<T, Error> {
    // figment's own `Env` guesses a type from the text, so it would refuse a name of `42`. Here a
    // value stays text, and `extract_lossy` converts it to what its key needs.
    for (name, text) in variables.into_iter().filter(|(_, text)| !text.is_empty()) {
        let key = name.to_str().and_then(|name| name.strip_prefix(prefix)?.strip_prefix('_'));
        let Some(key) = key.filter(|key| !key.is_empty()).map(str::to_lowercase) else { continue };
        let layers = Figment::from(Serialized::defaults(&settings));
        let old = match layers.find_value(&key) {
            Err(error) if error.missing() && is_exempt(&key) => continue,
            Err(error) if error.missing() => {
                return Err(refusal(name.display(), list_keys(&key, &settings)));
            }
            found => found.map_err(|error| refusal(name.display(), error.kind))?,
        };
        let text = text.to_str().ok_or_else(|| refusal(name.display(), "it is not UTF-8"))?;
        let value = match old {
            Value::Array(..) => Value::from(Vec::from_iter(text.split(',').map(str::trim))),
            _ => Value::from(text.trim()),
        };
        let merged = layers.merge((key, value)).extract_lossy();
        settings = merged.map_err(|error| refusal(name.display(), error.kind))?;
    }
    Ok(settings)
}

/// For a Service, Kubernetes sets `NAME_SERVICE_HOST`, and several variables with the word `PORT`.
fn is_exempt(key: &str) -> bool {
    let words = Vec::from_iter(key.split('_'));
    matches!(words[..], ["config"] | [.., "service", "host"]) || words.contains(&"port")
}

/// Gives all keys, as the nearest can mislead: `database` is more like `data` than `db`.
fn list_keys(unknown: &str, settings: &impl Serialize) -> String {
    let table = Value::serialize(settings).ok().and_then(Value::into_dict).unwrap_or_default();
    let keys = Vec::from_iter(table.into_keys()).join(", ");
    format!("there is no key `{unknown}`: unset the variable, or use one of {keys}")
}

fn refusal(place: impl ToString, cause: impl ToString) -> Error {
    Error::Setting { place: place.to_string(), cause: cause.to_string() }
}
