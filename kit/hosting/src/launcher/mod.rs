//! Adds hosting to a game's command line.

mod database;
mod flags;
mod join;

use std::io::Write;
use std::path::PathBuf;

use flags::Flags;
use hecaton::Resource;
use hecaton::prelude::*;
use hecaton_net::Launcher;
use hecaton_net::launch::clap::{self, Arg, ArgMatches, Args, FromArgMatches, Parser};
use hecaton_net::launch::{Launch, LogFormat};
use hecaton_persistence::archive::Record;
use hecaton_persistence::{Error as SaveError, Location};
pub use join::Join;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::realm;
use crate::settings::{self, HostSettings, Layers, ZoneSettings};

const HEADING: &str = "Settings, over those of the file and the variables";

/// Hosting for a [`Launcher`].
///
/// ```no_run
/// use hecaton_hosting::Hosted;
/// # fn game(_: &mut hecaton::App) {}
///
/// fn main() -> std::process::ExitCode {
///     hecaton_net::Launcher::new(game).hosted().launch()
/// }
/// ```
pub trait Hosted: Sized + sealed::Sealed {
    /// Gives the game [settings](HostSettings), several zones, instances, restarts, metrics, load shedding,
    /// hitch traces, a login endpoint and Agones, and the commands `config`, `backup`, `restore` and
    /// `compact`.
    #[must_use]
    fn hosted(self) -> Self {
        self.hosted_with::<NoSettings>(&[])
    }

    /// The same, with settings of the game's own. Each field of `S` is a key of the file and a variable,
    /// and a zone can have its own value. Those in `flags` are flags too, with that help. Every app has an
    /// `S` as a resource. Give it `#[serde(default)]`.
    #[must_use]
    fn hosted_with<S>(self, flags: &'static [(&'static str, &'static str)]) -> Self
    where
        S: Resource + Clone + Default + DeserializeOwned + Serialize;

    /// Makes `compact` put a [summary](hecaton_persistence::archive::Summary) of the old records in their
    /// place, where it would keep nothing. Call it after [`hosted`](Self::hosted).
    #[must_use]
    fn log_summary(self, summary: fn(Vec<Record>) -> Result<Vec<Record>, SaveError>) -> Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton_net::Launcher<'_> {}
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct NoSettings {}

/// What is done with a game's own settings, without their type.
#[derive(Clone, Copy)]
pub(crate) struct GameSettings {
    /// Gives a zone's app its own.
    pub insert: fn(&Launch, &ZoneSettings, &mut App) -> Result,
    as_table: fn(&Launch) -> Result<toml::Table>,
}

/// Checks a settings file, and prints the settings in force as TOML
#[derive(Parser)]
#[command(name = "config")]
struct Config {
    /// [default: the one that --config or GAME_CONFIG names, if any]
    file: Option<PathBuf>,
}

impl Hosted for Launcher<'_> {
    fn hosted_with<S>(self, flags: &'static [(&'static str, &'static str)]) -> Self
    where
        S: Resource + Clone + Default + DeserializeOwned + Serialize,
    {
        let flag = |&(key, help): &(&'static str, &'static str)| {
            let check = move |text: &str| {
                settings::set(&mut S::default(), key, text).map(|()| text.to_owned())
            };
            let long: &str = key.replace('_', "-").leak();
            let flag = Arg::new(key).long(long).value_name("VALUE").help(help).value_parser(check);
            match toml::Table::try_from(S::default()).ok().and_then(|mut all| all.remove(key)) {
                Some(toml::Value::Boolean(_)) => {
                    flag.num_args(0..=1).require_equals(true).default_missing_value("true")
                }
                _ => flag.allow_negative_numbers(true),
            }
            .global(true)
        };
        self.with_line(move |line| {
            Flags::augment_args(line.next_help_heading(HEADING)).args(flags.iter().map(flag))
        })
        .prepare(move |given, launch| load::<S>(flags, given, launch))
        .command(|flags: Join, launch| launch.join(flags.destination(launch)?, &flags.player))
        .command(|_: Config, launch| print_settings(launch))
        .command(database::backup)
        .command(database::restore)
        .log_summary(|_| Ok(Vec::new()))
    }

    fn log_summary(self, summary: fn(Vec<Record>) -> Result<Vec<Record>, SaveError>) -> Self {
        self.command(move |flags, launch| database::compact(flags, launch, &summary))
    }
}

fn load<S>(own_flags: &[(&str, &str)], given: &ArgMatches, launch: &mut Launch) -> Result
where
    S: Resource + Clone + Default + DeserializeOwned + Serialize,
{
    let (flags, is_checking) = (Flags::from_arg_matches(given)?, launch.command == "config");
    let checked = is_checking.then(|| Config::from_arg_matches(given)).transpose()?;
    let file = checked.and_then(|it| it.file).or(flags.config.clone());
    let variables = Vec::from_iter(std::env::vars_os());
    let Layers::<S> { mut host, mut game } =
        Layers::load(&launch.name, file.as_deref(), &variables)?;
    flags.apply(&mut host);
    for &(key, _) in own_flags {
        given
            .get_one(key)
            .into_iter()
            .try_for_each(|it: &String| settings::set(&mut game, key, it))?;
    }
    if let Some(data) = host.data.as_ref().filter(|_| !given.contains_id("data")) {
        launch.data.clone_from(data);
    }
    // Whoever checks a file reads the answer themselves.
    launch.log = if is_checking { LogFormat::Text } else { host.log };
    launch.own_claims = realm::ANY_ZONE.into();
    launch.set_backend(realm::serve);
    launch.insert(host);
    launch.insert(game);
    launch.insert(GameSettings {
        insert: |launch, zone, app| {
            app.insert_resource(settings::with_overrides(resource::<S>(launch)?, zone)?);
            Ok(())
        },
        as_table: |launch| Ok(toml::Table::try_from(resource::<S>(launch)?)?),
    });
    Ok(())
}

/// One of the resources that hosting gives a launch.
pub(crate) fn resource<'a, R: Resource>(launch: &'a Launch) -> Result<&'a R> {
    Ok(launch.get().ok_or("the game is not hosted: call `hosted` on its Launcher")?)
}

/// The database of a hosted game: the one in its settings, or else `GAME.db` in its data folder.
pub fn database(launch: &Launch) -> Result<Location> {
    let own = || launch.data.join(format!("{}.db", launch.name)).into();
    Ok(resource::<HostSettings>(launch)?.db.as_ref().map_or_else(own, Location::from))
}

fn print_settings(launch: &Launch) -> Result {
    let mut settings = resource::<HostSettings>(launch)?.clone();
    realm::check(launch, &settings)?;
    settings.data = Some(launch.data.clone());
    // A location hides a password, and shows a path in quotes.
    settings.db = settings.db.map(|db| Location::from(&db).to_string().trim_matches('"').into());
    let mut table = toml::Table::try_from(settings)?;
    table.extend((resource::<GameSettings>(launch)?.as_table)(launch)?);
    Ok(write!(std::io::stdout(), "{}", toml::to_string(&table)?)?)
}
