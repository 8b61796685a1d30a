//! Sets keys from text, as variables and flags give it.

use std::ffi::OsString;

use figment::Figment;
use figment::providers::Serialized;
use figment::value::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::refusal;
use crate::Error;

/// Sets each top-level key for which `variables` has `PREFIX_KEY`, in capitals. A list is written
/// with commas. Any other variable with the prefix is refused, unless it is empty, is `PREFIX_CONFIG`,
/// which is kept for naming the file, or has a name that Kubernetes makes for a Service.
pub fn overlay<T: DeserializeOwned + Serialize>(
    mut settings: T,
    prefix: &str,
    variables: impl IntoIterator<Item = (OsString, OsString)>,
) -> Result<T, Error> {
    let keys = keys_of(&settings);
    assign(&keys, prefix, variables, |key, text| set(&mut settings, key, text))?;
    Ok(settings)
}

/// Calls `set` with each of the `keys` that has a variable, and refuses as [`overlay`] says.
pub(super) fn assign(
    keys: &[String],
    prefix: &str,
    variables: impl IntoIterator<Item = (OsString, OsString)>,
    mut set: impl FnMut(&str, &str) -> Result<(), String>,
) -> Result<(), Error> {
    for (name, text) in variables.into_iter().filter(|(_, text)| !text.is_empty()) {
        let Some(key) = key_of(&name, prefix) else { continue };
        let outcome = match text.to_str() {
            _ if !keys.contains(&key) && is_exempt(&key) => continue,
            // It gives all keys, as the nearest can mislead: `database` is more like `data` than `db`.
            _ if !keys.contains(&key) => Err(format!(
                "there is no key `{key}`: unset the variable, or use one of {}",
                keys.join(", ")
            )),
            Some(text) => set(&key, text),
            None => Err("it is not UTF-8".into()),
        };
        outcome.map_err(|cause| refusal(name.display(), cause))?;
    }
    Ok(())
}

/// What follows the prefix in a variable's name, as a key.
pub(super) fn key_of(name: &OsString, prefix: &str) -> Option<String> {
    let key = name.to_str()?.strip_prefix(prefix)?.strip_prefix('_')?;
    (!key.is_empty()).then(|| key.to_lowercase())
}

pub(super) fn keys_of(settings: &impl Serialize) -> Vec<String> {
    let table = Value::serialize(settings).ok().and_then(Value::into_dict);
    table.unwrap_or_default().into_keys().collect()
}

/// figment's own `Env` guesses a type from the text, so it would refuse a name of `42`. Here a value
/// stays text, and `extract_lossy` converts it to what its key needs.
pub(crate) fn set<T: DeserializeOwned + Serialize>(
    settings: &mut T,
    key: &str,
    text: &str,
) -> Result<(), String> {
    let layers = Figment::from(Serialized::defaults(&*settings));
    let value = match layers.find_value(key).map_err(|error| error.kind.to_string())? {
        Value::Array(..) => Value::from(Vec::from_iter(text.split(',').map(str::trim))),
        _ => Value::from(text.trim()),
    };
    *settings = layers.merge((key, value)).extract_lossy().map_err(|it| it.kind.to_string())?;
    Ok(())
}

/// For a Service, Kubernetes sets `NAME_SERVICE_HOST`, and several variables with the word `PORT`.
fn is_exempt(key: &str) -> bool {
    let words = Vec::from_iter(key.split('_'));
    matches!(words[..], ["config"] | [.., "service", "host"]) || words.contains(&"port")
}
