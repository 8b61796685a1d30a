//! The calls that add levels and prefabs to an app.

use std::path::Path;

use hecaton::App;

use crate::{Level, level};

/// Levels and prefabs for an [`App`].
pub trait SceneApp: sealed::Sealed {
    /// [Loads](Level::load) a level now, and [adds](Self::add_level) it. If the file is broken, the
    /// next frame returns the error.
    fn load_level(&mut self, path: impl AsRef<Path>) -> &mut Self;

    /// Inserts the resources [`Level`] and [`LevelEntities`](crate::LevelEntities), and adds collision.
    /// The level is spawned in `Startup`, and that frame fails if one of its components cannot be read.
    /// A level that came from a file is reloaded when that is saved.
    ///
    /// # Panics
    /// If the app is a server or a client already, and has never had a level. Both sides add it first.
    fn add_level(&mut self, level: Level) -> &mut Self;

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
        let level = Level::load_through(path.as_ref(), self.resources().get());
        level::add(self, level);
        self
    }

    fn add_level(&mut self, level: Level) -> &mut Self {
        level::add(self, Ok(level));
        self
    }

    fn load_prefabs(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        crate::prefab::add_folder(self, folder.as_ref().into());
        self
    }
}
