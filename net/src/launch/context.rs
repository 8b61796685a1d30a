//! What every command has: the game, its folder, and the resources of all its apps.

use std::any::Any;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use hecaton::prelude::*;
use hecaton::{AssetCache, Resource};

use super::flags::Issue;
use super::serving::{self, Backend};
use super::{LogFormat, Stop};
use crate::{DataFolder, ServerConfig, Ticket, TokenKey};

type Game<'a> = Box<dyn Fn(&mut App) -> Result + Sync + 'a>;

/// A resource of which each app gets a clone.
trait Common: Any + Send + Sync {
    fn offer(&self, app: &mut App);
}

impl<R: Resource + Clone> Common for R {
    fn offer(&self, app: &mut App) {
        app.resources().get_or_insert_with(|| self.clone());
    }
}

/// One run of a game's program. A [`Launcher`](super::Launcher) hands it to the command.
#[non_exhaustive]
pub struct Launch<'a> {
    /// The game's name.
    pub name: String,
    /// The name of the command.
    pub command: String,
    /// The [`DataFolder`] of its apps.
    pub data: PathBuf,
    /// What `--seconds` says.
    pub seconds: Option<Duration>,
    /// Ends every app.
    pub stop: Stop,
    /// How to log. It counts only in a [preparation](super::Launcher::prepare).
    pub log: LogFormat,
    /// The claims of the tokens that this process issues for its own players and bots.
    pub own_claims: String,
    pub(super) backend: Backend,
    /// The flags to pass on to the other players of `dev`.
    pub(super) inherited: Vec<OsString>,
    game: Game<'a>,
    common: Vec<Box<dyn Common>>,
}

impl std::fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Launch").finish_non_exhaustive()
    }
}

impl<'a> Launch<'a> {
    pub(super) fn new(game: Game<'a>) -> Self {
        Self {
            name: String::new(),
            command: String::new(),
            data: PathBuf::new(),
            seconds: None,
            stop: Stop::default(),
            log: LogFormat::Text,
            own_claims: String::new(),
            backend: serving::serve_alone,
            inherited: Vec::new(),
            game,
            common: vec![Box::new(AssetCache::default())],
        }
    }

    /// Gives a clone of `resource` to each app that is built from now on, before the game is added.
    pub fn insert<R: Resource + Clone>(&mut self, resource: R) {
        match self.get_mut() {
            Some(old) => *old = resource,
            None => self.common.push(Box::new(resource)),
        }
    }

    /// A resource that was [inserted](Self::insert).
    pub fn get<R: Resource>(&self) -> Option<&R> {
        self.common.iter().find_map(|any| (&**any as &dyn Any).downcast_ref())
    }

    /// The same, to change.
    pub fn get_mut<R: Resource>(&mut self) -> Option<&mut R> {
        self.common.iter_mut().find_map(|any| (&mut **any as &mut dyn Any).downcast_mut())
    }

    /// Gives `app` the resources that it lacks, makes it exit at the [`stop`](Self::stop), and adds
    /// the game. It has no role yet.
    pub fn add_game(&self, app: &mut App) -> Result {
        self.common.iter().for_each(|resource| (**resource).offer(app));
        let stop = self.stop.clone();
        let exit = move |mut commands: Commands| {
            if stop.is_due() {
                commands.insert_resource(Exit);
            }
        };
        app.insert_resource(DataFolder(self.data.clone()))
            .add_systems(Stage::Receive, exit.named("exit if asked"));
        (self.game)(app)
    }

    /// A new app with the game and no role, on these threads.
    pub fn new_app(&self, threads: &Threads) -> Result<App> {
        let mut app = App::with_threads(threads);
        self.add_game(&mut app)?;
        Ok(app)
    }

    /// The key in the game's own `ServerConfig`, or else the data folder's.
    pub fn token_key(&self) -> Result<TokenKey> {
        let own = self.new_app(&Threads::new(1)?)?.resources().remove::<ServerConfig>();
        Ok(own.and_then(|own| own.tokens).map_or_else(|| TokenKey::load(&self.data), Ok)?)
    }

    pub(super) fn print_token(&self, Issue { name, minutes, zone }: &Issue) -> Result {
        let expires = SystemTime::now() + Duration::from_mins((*minutes).into());
        let ticket = Ticket::new(name).for_zone(zone.as_deref().unwrap_or_default());
        Ok(writeln!(
            std::io::stdout(),
            "{}",
            self.token_key()?.issue(&ticket.expiring_at(expires))?
        )?)
    }
}
