//! The host's settings and a game's own, which share one file and one set of variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use figment::Figment;
use figment::providers::Serialized;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::file::{Source, unknown_key};
use super::variables::{assign, key_of, keys_of, set};
use super::{HostSettings, ZoneSettings, refusal};
use crate::{Error, login};

/// The prefix that every game takes beside its own, so that one image or manifest suits them all.
const ANY_GAME: &str = "GAME";
const LOGIN: &str = "login_";

#[derive(Default)]
pub(crate) struct Layers<S> {
    pub host: HostSettings,
    pub game: S,
}

impl<S: Default + DeserializeOwned + Serialize> Layers<S> {
    /// The defaults, then `file` or else the one that a variable names, and then the `variables` of the
    /// game with this `name`.
    pub fn load(
        name: &str,
        file: Option<&Path>,
        variables: &[(OsString, OsString)],
    ) -> Result<Self, Error> {
        let (host_keys, game_keys) = (keys_of(&HostSettings::default()), keys_of(&S::default()));
        if let Some(key) = game_keys.iter().find(|key| host_keys.contains(key)) {
            let cause = format!("hosting has the key `{key}` already: rename that field");
            return Err(refusal(hecaton::short_type_name::<S>(), cause));
        }
        let prefix = name.to_uppercase().replace('-', "_");
        let named = [&*prefix, ANY_GAME].into_iter().find_map(|prefix| {
            let is_it = |name| key_of(name, prefix).is_some_and(|key| key == "config");
            variables.iter().find(|(name, path)| is_it(name) && !path.is_empty())
        });
        let file = file.map(PathBuf::from).or(named.map(|(_, path)| path.into()));
        let read = |path: PathBuf| Self::parse(&Source::read(&path)?, &host_keys, &game_keys);
        let mut layers = file.map(read).transpose()?.unwrap_or_default();

        let login_keys = keys_of(&login::Settings::default());
        let mut keys = [host_keys, game_keys.clone()].concat();
        keys.extend(login_keys.iter().map(|key| format!("{LOGIN}{key}")));
        keys.sort();
        let mut set = |key: &str, text: &str| match key.strip_prefix(LOGIN) {
            _ if game_keys.iter().any(|own| own == key) => set(&mut layers.game, key, text),
            Some(key) => set(layers.host.login.get_or_insert_default(), key, text),
            None => set(&mut layers.host, key, text),
        };
        // Other programs may have variables with so plain a prefix.
        let is_known = |name| key_of(name, ANY_GAME).is_some_and(|key| keys.contains(&key));
        let known = variables.iter().filter(|(name, _)| is_known(name));
        assign(&keys, ANY_GAME, known.cloned(), &mut set)?;
        assign(&keys, &prefix, variables.iter().cloned(), &mut set)?;
        Ok(layers)
    }

    fn parse(source: &Source, host_keys: &[String], game_keys: &[String]) -> Result<Self, Error> {
        let blame = |error: toml::de::Error| source.blame(error.span(), error.message());
        // The game's part of a table, once all of its keys are known.
        let game_part = |table: &DeTable<'_>, others: &[String]| {
            let known = others.iter().chain(game_keys).map(String::as_str);
            match table.keys().find(|key| !known.clone().any(|it| it == key.get_ref())) {
                Some(key) if host_keys.iter().any(|it| it == key.get_ref()) => {
                    let cause =
                        format!("`{}` is the same for all zones: put it at the top", key.get_ref());
                    Err(source.blame(Some(key.span()), &cause))
                }
                Some(key) => {
                    Err(source.blame(Some(key.span()), &unknown_key(key.get_ref(), known)))
                }
                None => read::<S>(select(table, game_keys)).map_err(blame),
            }
        };
        let table = DeTable::parse(&source.text).map_err(blame)?.into_inner();
        let game = game_part(&table, host_keys)?;
        let zone_keys = keys_of(&ZoneSettings::default());
        if let Some(DeValue::Array(zones)) = table.get("zones").map(Spanned::get_ref) {
            for zone in zones.iter().filter_map(|zone| zone.get_ref().as_table()) {
                game_part(zone, &zone_keys)?;
            }
        }
        Ok(Self { host: read(select(&table, host_keys)).map_err(blame)?, game })
    }
}

fn select<'a>(table: &DeTable<'a>, keys: &[String]) -> DeTable<'a> {
    let chosen = table.iter().filter(|(key, _)| keys.iter().any(|it| it == key.get_ref()));
    chosen.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn read<T: DeserializeOwned>(table: DeTable) -> Result<T, toml::de::Error> {
    T::deserialize(Deserializer::from(Spanned::new(0..0, table)))
}

/// A game's settings, with the keys that one zone has in place of theirs.
pub(crate) fn with_overrides<S: DeserializeOwned + Serialize>(
    settings: &S,
    zone: &ZoneSettings,
) -> Result<S, Error> {
    let layers = Figment::from(Serialized::defaults(settings));
    let merged = layers.merge(Serialized::defaults(&zone.game)).extract();
    merged.map_err(|error| refusal(format!("the zone {:?}", zone.name), error.kind))
}
