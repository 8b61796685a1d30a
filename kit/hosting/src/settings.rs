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

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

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

/// For a flag.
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

/// Reads a file of up to 1 MB, in UTF-8 as TOML requires.
pub fn load<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T, Error> {
    let path = path.as_ref();
    let (place, mut bytes) = (path.display().to_string(), Vec::new());
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let text = match read {
        Ok(length) if length as u64 > MAX_FILE_BYTES => Err("it is over 1 MB".into()),
        Ok(_) => String::from_utf8(bytes).or(Err("it is not UTF-8: save it as that".into())),
        Err(cause) => Err(cause.to_string()),
    };
    parse(&place, &text.map_err(|cause| Error::Setting { place: place.clone(), cause })?)
}

/// Reads the text of a file called `name`. Give `T` `#[serde(default, deny_unknown_fields)]`. An
/// error has the line's number and not its text, which may hold a password.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    let text = text.trim_start_matches('\u{feff}');
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        let place =
            error.span().map_or(name.into(), |at| format!("{name}, line {}", line(at.start)));
        let cause = name_nearest(error.message()).unwrap_or_else(|| error.message().into());
        Error::Setting { place, cause }
    })
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn name_nearest(message: &str) -> Option<String> {
    let (unknown, known) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")?;
    let likeness = |key: &&str| (strsim::jaro_winkler(key, &unknown.to_lowercase()) * 1e6) as u32;
    let nearest = known.split('`').skip(1).step_by(2).max_by_key(likeness)?;
    Some(format!("there is no key `{unknown}`: the nearest is `{nearest}`"))
}

/// Sets each top-level key for which `variables` has `PREFIX_KEY`, in capitals. A list is written
/// with commas. Other variables with the prefix are passed over, because Kubernetes makes its own.
pub fn overlay<T: DeserializeOwned + Serialize>(
    mut settings: T,
    prefix: &str,
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<T, Error> {
    for (name, text) in variables.into_iter().filter(|(_, text)| !text.is_empty()) {
        let key = name.to_str().and_then(|name| name.strip_prefix(prefix)?.strip_prefix('_'));
        let Some(key) = key.map(str::to_lowercase) else { continue };
        let refuse = |cause| Error::Setting { place: name.display().to_string(), cause };
        let mut all = serde_json::to_value(&settings).map_err(|cause| refuse(cause.to_string()))?;
        let Some(is_list) = all.get(&key).map(Value::is_array) else { continue };
        let text = text.to_str().ok_or_else(|| refuse("it is not UTF-8".into()))?.trim();
        let mut set = |value: Value| {
            all[&key] = value;
            T::deserialize(&all)
        };
        let literal = text.parse().ok().filter(|it: &Value| it.is_number() || it.is_boolean());
        let outcome = match literal {
            _ if is_list => set(text.split(',').map(str::trim).collect()),
            Some(literal) => set(literal).or_else(|first| set(text.into()).or(Err(first))),
            None => set(text.into()),
        };
        settings = outcome.map_err(|cause| refuse(cause.to_string()))?;
    }
    Ok(settings)
}
