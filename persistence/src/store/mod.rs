//! The `Store` trait, which is what a database must do for the save queue, and the choice of a driver.

mod location;
mod log;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
#[cfg(feature = "sqlite")]
mod sqlite;
mod url;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use location::Location;
use location::Target;
pub(crate) use log::LogRow;
pub(crate) use rows::Rows;

use crate::entry::{EntityEntry, Entry};
use crate::queue::messages::{Lease, LeasedZone, Load, Loaded};
use crate::settings::Settings;
use crate::{Error, StableId};

/// One run of one zone's server, which is what holds a lease.
#[derive(Clone)]
pub(crate) struct ZoneServer {
    pub zone: String,
    /// A random number that tells it from another server with the same zone name.
    pub token: u64,
    /// How long its lease lasts after each renewal.
    pub lease: Duration,
    pub recent_records: u16,
    pub is_instance: bool,
}

impl ZoneServer {
    pub fn new(settings: &Settings) -> Self {
        let Settings { ref zone, lease, recent_records, is_instance, .. } = *settings;
        Self { zone: zone.clone(), token: random_token(), lease, recent_records, is_instance }
    }

    fn lease_lost(&self) -> Error {
        Error::LeaseLost { zone: self.zone.clone() }
    }

    fn has_world(&self) -> Error {
        let fix = "has a saved world, which an instance would lose: give the instance another name";
        Error::Invalid(format!("the zone {:?} {fix}", self.zone))
    }

    fn zone_in_use(&self) -> Error {
        Error::ZoneInUse { zone: self.zone.clone() }
    }
}

/// A batch, and who saves it.
#[derive(Clone, Copy)]
pub(crate) struct Save<'a> {
    pub server: &'a ZoneServer,
    pub lease: Lease,
    pub rows: &'a Rows,
}

fn random_token() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

pub(crate) type Entries<'a> = &'a mut dyn Iterator<Item = Result<Entry, Error>>;
pub(crate) type Visitor<'a> = &'a mut dyn FnMut(Entry) -> Result<(), Error>;

/// A database driver. A new one is a folder here, with an arm in [`driver`] and in [`restore`], and a
/// `Target` for its locations. The suite in the tests' `on_both!` checks what it must promise:
///
/// - Each call is atomic, and is safe to repeat, because after an error it is sent again.
/// - A save returns `Ok` only once a restart would find it.
/// - A call whose lease has ended changes nothing, and fails with [`Error::LeaseLost`].
/// - A character is claimed under one lease at a time.
/// - If the database loses anything that it confirmed to a running zone, that zone's lease is lost.
///
/// A zone has a world once the entity with its count 0 is saved, which an instance never saves. What an
/// instance has left under that root is deleted when its lease is acquired or released.
///
/// Calls block. A zone or an instance makes one write and `MAX_LOADS` loads at once.
pub(crate) trait Store: Send + Sync {
    /// Starts a new epoch, if the zone's lease is free, has run out or is this server's. One that
    /// `is_starting` also takes it from a process that is gone. An instance is refused a zone that has
    /// a world, and otherwise starts at tick 0 with no entities.
    fn acquire(&self, server: &ZoneServer, is_starting: bool) -> Result<LeasedZone, Error>;
    /// Gives the lease its whole time again.
    fn renew(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error>;
    /// Ends the epoch, and with it every claim.
    fn release(&self, server: &ZoneServer, lease: Lease) -> Result<(), Error>;
    /// Applies the batch and gives up its claims, unless a batch with this number has been applied.
    /// It also renews the lease.
    fn save(&self, server: &ZoneServer, lease: Lease, rows: &Rows) -> Result<(), Error>;
    /// Saves small batches of several instances, waits for the disk once, and returns each outcome.
    fn save_group(&self, group: &[Save]) -> Result<Vec<Result<(), Error>>, Error>;
    /// Claims and reads characters. Taking one from a zone whose lease ran out, or from an instance
    /// whose process is gone, ends that epoch. It claims nothing if its number is at most the
    /// `void_load` of a batch that has been saved.
    fn load(&self, server: &ZoneServer, load: &Load) -> Result<Vec<Loaded>, Error>;
    /// Reads everything as of one moment: zones, characters, entities and then records.
    fn scan(&self, visit: Visitor) -> Result<(), Error>;
    /// Fills an empty database.
    fn fill(&self, entries: Entries) -> Result<(), Error>;
    /// Reads the records that follow the number `after`, in order, up to one step of compaction.
    fn read_log(&self, after: i64) -> Result<Vec<LogRow>, Error>;
    /// Swaps a run of records for others with numbers among theirs. It returns `false`, and changes
    /// nothing, if the log no longer has exactly that run. It takes [`Access::Compact`].
    fn replace_log(&self, old: &[LogRow], new: &[LogRow]) -> Result<bool, Error>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// Creates or upgrades the database.
    Write,
    /// Changes nothing, and works beside a running server.
    Read,
    /// Changes only the log, and works beside a running server.
    Compact,
}

type Opener<'a> = Box<dyn FnOnce(Access) -> Result<Arc<dyn Store>, Error> + 'a>;

pub(crate) fn open(location: &Location, access: Access) -> Result<Arc<dyn Store>, Error> {
    driver(location)?(access)
}

/// Finds what [`open`] would refuse in the location itself.
pub(crate) fn check(location: &Location) -> Result<(), Error> {
    driver(location).map(drop)
}

/// Reads a location, and returns what opens it.
fn driver(location: &Location) -> Result<Opener<'_>, Error> {
    match location.target()? {
        #[cfg(feature = "sqlite")]
        Target::File(path) => {
            Ok(Box::new(|access| Ok(Arc::new(sqlite::Sqlite::open(path, access)?))))
        }
        #[cfg(not(feature = "sqlite"))]
        Target::File(_path) => Err(lacks_feature(location, "sqlite")),
        #[cfg(feature = "postgres")]
        Target::Postgres(url) => {
            let (options, place) = postgres_options(url, location)?;
            Ok(Box::new(|access| Ok(Arc::new(postgres::Postgres::open(options, place, access)?))))
        }
        #[cfg(not(feature = "postgres"))]
        Target::Postgres(_url) => Err(lacks_feature(location, "postgres")),
    }
}

/// Replaces all that a database holds, whole or not at all, and returns where that is now kept.
pub(crate) fn restore(location: &Location, entries: Entries) -> Result<Option<String>, Error> {
    match location.target()? {
        #[cfg(feature = "sqlite")]
        Target::File(path) => sqlite::restore(path, entries),
        #[cfg(not(feature = "sqlite"))]
        Target::File(_path) => Err(lacks_feature(location, "sqlite")),
        #[cfg(feature = "postgres")]
        Target::Postgres(url) => {
            let (options, place) = postgres_options(url, location)?;
            postgres::restore(options, place, entries)
        }
        #[cfg(not(feature = "postgres"))]
        Target::Postgres(_url) => Err(lacks_feature(location, "postgres")),
    }
}

#[cfg(feature = "sqlite")]
pub(crate) use sqlite::write_file;

#[cfg(not(feature = "sqlite"))]
pub(crate) fn write_file(_: &std::path::Path, _: Entries) -> Result<(), Error> {
    Err(lacks_feature(&"a backup".into(), "sqlite"))
}

/// Names for what a restore keeps, by the time. The caller takes the first that is free.
fn kept_names() -> impl Iterator<Item = String> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    (now..).map(|time| format!("replaced_{time}"))
}

#[cfg(feature = "postgres")]
fn postgres_options(
    url: url::Url,
    location: &Location,
) -> Result<(postgres::Options, String), Error> {
    let options = postgres::Options::new(url, |name| std::env::var(name).ok());
    let refusal = |cause| Error::Invalid(format!("the URL of {location} cannot be used: {cause}"));
    Ok((options.map_err(refusal)?, location.to_string()))
}

#[cfg(not(all(feature = "sqlite", feature = "postgres")))]
fn lacks_feature(location: &Location, feature: &str) -> Error {
    let fix = format!("turn on the feature `{feature}` of hecaton-persistence");
    Error::Invalid(format!("this build cannot use {location}: {fix}"))
}

fn check_zone_number(zone: u32) -> Result<(), Error> {
    const MAX: u32 = StableId::MAX_ZONES;
    let full = || Error::Invalid(format!("a database has at most {MAX} zone names: reuse one"));
    (zone < MAX).then_some(()).ok_or_else(full)
}

fn too_late(place: &str) -> Error {
    Error::storage(place, "a login was overtaken by a save", "try again")
}

fn not_empty(place: &str) -> Error {
    Error::Invalid(format!("{place} already holds a world, and was left as it is: use a new one"))
}

/// Adds a row to `entities`. Rows come in the order of their entities.
fn add_row(entities: &mut Vec<EntityEntry>, id: i64, root: i64, component: Option<(&str, &[u8])>) {
    let (id, root) = (StableId(id as u64), StableId(root as u64));
    if entities.last().is_none_or(|last| last.id != id) {
        entities.push(EntityEntry { id, root, components: Default::default() });
    }
    if let (Some(entity), Some((name, value))) = (entities.last_mut(), component) {
        entity.components.insert(name.to_owned(), crate::value::parse(value));
    }
}

/// Gives `visit` all entities but the last `kept`, which may have more rows to come.
fn pass_on(entities: &mut Vec<EntityEntry>, kept: usize, visit: Visitor) -> Result<(), Error> {
    entities.drain(..entities.len().saturating_sub(kept)).map(Entry::Entity).try_for_each(visit)
}
