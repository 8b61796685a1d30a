//! The calls that add saving to an app.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton::{Tracked, Types};

use crate::link::Link;
use crate::queue::SaveQueue;
use crate::queue::messages::LeasedZone;
use crate::store::{Store, ZoneServer};
use crate::tracker::admission::Admission;
use crate::tracker::types::SavedPart;
use crate::{
    BelongsTo, Database, Error, Login, Persist, SaveConfig, Saved, SavedWorld, Saves, link, systems,
};

/// Adds saving to an [`App`].
pub trait PersistApp: sealed::Sealed {
    /// Saves `T` wherever it is: on a [`Saved`] entity, on a [`Character`](crate::Character), or as a
    /// resource. `Transform`, `Parent` and [`BelongsTo`] are saved without asking. Call it before the
    /// first frame. It tracks nothing in an app that never saves, so a client can share the plugin.
    fn persist<T: Persist + Tracked>(&mut self) -> &mut Self;

    /// Says that the type which was saved as `name` is gone, and that no new type is it renamed. A load
    /// that needs to know says so. The type's rows stay. Call it before the first frame.
    fn retire(&mut self, name: &str) -> &mut Self;

    /// Has `check` shown the saved resource `T` and the world, before a zone or a saved world is loaded.
    /// An error refuses the load, and leaves the world and the save as they were. Call it before the
    /// first frame.
    fn check_loaded<T: Persist + Tracked>(
        &mut self,
        check: fn(&T, &mut Edit) -> Result<(), String>,
    ) -> &mut Self;

    /// Opens a database, takes the zone's lease, and from then on saves continuously. It takes a
    /// path, a `postgres://` URL or a [`SaveConfig`], and adds [`Saves`] and
    /// [`SaveStats`](crate::SaveStats). The zone's entities and resources appear in `Startup`.
    fn open_saves(&mut self, config: impl Into<SaveConfig>) -> Result<&mut Self, Error>;

    /// Writes the [`Saved`] entities and the saved resources to one file, which is replaced whole or
    /// not at all. It blocks; a system uses [`SavedWorld`].
    fn save_world(&mut self, path: impl AsRef<Path>) -> Result<(), Error>;

    /// Replaces the [`Saved`] entities and the saved resources with those of a file. After an error
    /// the world is as it was.
    fn load_world(&mut self, path: impl AsRef<Path>) -> Result<(), Error>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

pub(crate) fn plugin(app: &mut App) {
    app.require::<BelongsTo, Saved>();
    app.persist::<Transform>().persist::<Parent>().persist::<BelongsTo>();
    app.add_systems(Stage::PostTick, check_logins.in_set(systems::SaveTick));
}

fn check_logins(logins: Query<&Login>, saves: Option<Res<Saves>>) -> Result<(), Error> {
    match saves.is_none() && !logins.is_empty() {
        true => Err(Error::Invalid("a Login has no database to load from: call open_saves".into())),
        false => Ok(()),
    }
}

impl PersistApp for App {
    fn persist<T: Persist + Tracked>(&mut self) -> &mut Self {
        let types = self.add_plugin(plugin).resource_mut::<Types>();
        let kind = types.parts::<SavedPart>().count();
        if !types.attach::<T, _>(SavedPart::of::<T>(systems::watch::<T>)) {
            return self;
        }
        match self.resources().get::<Saves>().map(|saves| saves.tracker.types.all.is_empty()) {
            None => {}
            Some(true) => systems::watch::<T>(self, kind),
            Some(false) => {
                let name = hecaton::short_type_name::<T>();
                let late = Error::Invalid(format!(
                    "{name} is not saved, as the world was loaded without it: call persist before \
                     the first frame"
                ));
                let report = move || Err::<(), _>(late.clone());
                self.add_systems(Stage::Startup, report.named("persist"));
            }
        }
        self
    }

    fn retire(&mut self, name: &str) -> &mut Self {
        self.resources().get_or_insert_with(Admission::default).retired.insert(name.into());
        self
    }

    fn check_loaded<T: Persist + Tracked>(
        &mut self,
        check: fn(&T, &mut Edit) -> Result<(), String>,
    ) -> &mut Self {
        let checks = &mut self.resources().get_or_insert_with(Admission::default).checks;
        checks.push(Arc::new(move |any, edit| {
            any.downcast_ref().map_or(Ok(()), |it| check(it, edit))
        }));
        self
    }

    fn open_saves(&mut self, config: impl Into<SaveConfig>) -> Result<&mut Self, Error> {
        if self.resources().get::<Saves>().is_some() {
            return Err(Error::Invalid("an app is one zone: call open_saves once".into()));
        }
        let SaveConfig { database, settings } = config.into();
        settings.check()?;
        let Database { store, location, instances } = database.or_else(Database::open)?;
        let (link, server): (Box<dyn Link>, _) = if settings.is_instance {
            let (link, server) = instances.join(store.clone(), &settings)?;
            (Box::new(link), server)
        } else {
            let server = ZoneServer::new(&settings);
            let (shared, zone) = (store.clone(), server.clone());
            let execute = move |request: &_| link::execute(&*shared, &zone, request);
            (Box::new(link::Threads::start(execute, self.recorder())?), server)
        };
        let queue = SaveQueue::new(settings, wait_for_lease(&*store, &server)?);
        if queue.is_new_zone() && !server.is_instance {
            let zone = &server.zone;
            tracing::info!("{location} has no save of the zone {zone:?}: making a new world");
        }
        systems::install(self.add_plugin(plugin), Saves::new(queue, link));
        Ok(self)
    }

    fn save_world(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let capture = |mut edit: Edit, all: &mut Resources| SavedWorld::capture(&mut edit, all);
        self.add_plugin(plugin).run_once(capture).map_err(in_app)??.save(path)
    }

    fn load_world(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let world = SavedWorld::load(path)?;
        let restore = move |mut edit: Edit, all: &mut Resources| world.restore(&mut edit, all);
        self.add_plugin(plugin).run_once(restore).map_err(in_app)?
    }
}

fn in_app(error: hecaton::Error) -> Error {
    Error::Invalid(error.to_string())
}

/// A server that has hung or lost its network holds its lease until that runs out.
fn wait_for_lease(store: &dyn Store, server: &ZoneServer) -> Result<LeasedZone, Error> {
    const PAUSE: Duration = Duration::from_millis(50);
    let start = std::time::Instant::now();
    let mut has_warned = false;
    loop {
        match store.acquire(server, true) {
            Err(Error::ZoneInUse { zone }) if start.elapsed() <= server.lease + PAUSE => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("waiting up to {:?} for the lease of {zone:?}", server.lease);
                }
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}
