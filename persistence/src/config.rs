//! How one zone saves.

use std::time::Duration;

use crate::settings::Settings;
use crate::{Database, Location};

/// The options of [`open_saves`](crate::PersistApp::open_saves). A path, a URL or a [`Database`]
/// converts into one with the defaults.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_persistence::*;
/// # let folder = tempfile::tempdir()?;
/// let database = Database::open(folder.path().join("world.db"))?;
/// let (mut town, mut cave) = (App::new(), App::new());
/// town.open_saves(SaveConfig::new(&database).with_zone("town"))?;
/// cave.open_saves(SaveConfig::new(&database).with_zone("cave"))?;
/// # Ok::<(), hecaton::BoxError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SaveConfig {
    pub(crate) database: Result<Database, Location>,
    pub(crate) settings: Settings,
}

impl<L: Into<Location>> From<L> for SaveConfig {
    fn from(location: L) -> Self {
        Self { database: Err(location.into()), settings: Settings::default() }
    }
}

impl From<&Database> for SaveConfig {
    fn from(database: &Database) -> Self {
        Self { database: Ok(database.clone()), settings: Settings::default() }
    }
}

impl SaveConfig {
    /// The defaults, for a path, a URL, or a [`Database`] that other zones may share.
    pub fn new(database: impl Into<Self>) -> Self {
        database.into()
    }

    /// The zone's name, `main` by default. Each zone has its own entities, resources and lease.
    #[must_use]
    pub fn with_zone(mut self, name: &str) -> Self {
        self.settings.zone = name.into();
        self
    }

    /// Makes the app an instance: a zone that always starts new, and whose own entities and resources
    /// end with it. Characters, what they hold and the log are saved as in any zone.
    ///
    /// Instances that share a [`Database`] share its threads and its commits. Give each a
    /// [name](Self::with_zone) that no zone has, and use that name again once the app is dropped,
    /// because the database keeps a row for each name.
    #[must_use]
    pub fn for_instance(mut self) -> Self {
        self.settings.is_instance = true;
        self
    }

    /// The real time between two saves, half a second by default. A logout or
    /// [`hurry`](crate::Saves::hurry) brings the next one forward.
    #[must_use]
    pub fn with_interval(mut self, interval: Duration) -> Self {
        self.settings.interval = interval;
        self
    }

    /// How long the zone may be silent before another can take its place or its characters: 100 ms
    /// to an hour, and 10 s by default.
    #[must_use]
    pub fn with_lease(mut self, length: Duration) -> Self {
        self.settings.lease = length;
        self
    }

    /// How long a login waits for the database, or for another zone to let go: 15 s by default.
    #[must_use]
    pub fn with_login_timeout(mut self, timeout: Duration) -> Self {
        self.settings.login_timeout = timeout;
        self
    }

    /// How many entities and records may wait to be saved before logins and records are refused:
    /// 500,000 by default.
    #[must_use]
    pub fn with_max_backlog(mut self, changes: usize) -> Self {
        self.settings.max_backlog = changes;
        self
    }

    /// How many records a login loads into [`RecentRecords`](crate::RecentRecords): 20 by default.
    #[must_use]
    pub fn with_recent_records(mut self, count: u16) -> Self {
        self.settings.recent_records = count;
        self
    }
}
