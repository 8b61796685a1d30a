//! The calls that add levels and prefabs to an app.

use std::path::Path;

use hecaton::App;

use crate::{Level, level};

/// Levels and prefabs for an [`App`].
pub trait SceneApp: sealed::Sealed {
    /// [Loads](Level::load) a level now, and [adds](Self::add_level) it. If the file is broken, the
    /// next frame returns the error. Apps with one [`AssetCache`](hecaton::AssetCache) load it once.
    fn load_level(&mut self, path: impl AsRef<Path>) -> &mut Self;

    /// Inserts the resources [`Level`] and [`LevelEntities`](crate::LevelEntities), and adds collision.
    /// The level is spawned in `Startup`, and that frame fails if one of its components cannot be read.
    /// A level that came from a file is reloaded when that is saved.
    ///
    /// # Panics
    /// If the app is a server or a client already, and has never had a level. Both sides add it first.
    fn add_level(&mut self, level: Level) -> &mut Self;

    /// Loads the level of the servers whose [`Zone`](hecaton_net::Zone) has this name. They take it in
    /// place of that of [`load_level`](Self::load_level) or [`add_level`](Self::add_level), in whichever
    /// order those are called. A client changes to whichever level its server has.
    ///
    /// Only those servers and the clients read the file. If it is broken, their next frame returns the error.
    ///
    /// # Panics
    /// As `add_level` does.
    #[cfg(feature = "net")]
    fn load_level_for(&mut self, zone: &str, path: impl AsRef<Path>) -> &mut Self;

    /// Like [`load_level_for`](Self::load_level_for), with a level that is at hand.
    #[cfg(feature = "net")]
    fn add_level_for(&mut self, zone: &str, level: Level) -> &mut Self;

    /// Loads every `NAME.prefab.ron` in `folder` and below it into the resource
    /// [`Prefabs`](crate::Prefabs), in `Startup`, and again whenever one is saved. A broken one fails
    /// the first frame. Call it again to add another folder. It adds collision's plugin.
    ///
    /// # Panics
    /// With the feature `net`, if it is first called when the app is a server or a client already.
    fn load_prefabs(&mut self, folder: impl AsRef<Path>) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::App {}
}

impl SceneApp for App {
    fn load_level(&mut self, path: impl AsRef<Path>) -> &mut Self {
        level::add(self, |app| Level::load_through(path.as_ref(), app.resources().get()));
        self
    }

    fn add_level(&mut self, level: Level) -> &mut Self {
        level::add(self, |_| Ok(level));
        self
    }

    #[cfg(feature = "net")]
    fn load_level_for(&mut self, zone: &str, path: impl AsRef<Path>) -> &mut Self {
        let path = path.as_ref().to_owned();
        level::add_for_zone(self, zone, move |app| {
            Level::load_through(&path, app.resources().get())
        });
        self
    }

    #[cfg(feature = "net")]
    fn add_level_for(&mut self, zone: &str, level: Level) -> &mut Self {
        level::add_for_zone(self, zone, |_| Ok(level));
        self
    }

    fn load_prefabs(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        crate::prefab::add_folder(self, folder.as_ref().into());
        self
    }
}
