//! The resource that holds an app's prefabs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::component::Prefab;
use super::library::{Library, Node};
use super::source::no_such;
use crate::error::{Error, Result};
use crate::watch::{Version, Watched};

const MAX_LOGGED_NAMES: usize = 256;

/// The resource that [`load_prefabs`](crate::SceneApp::load_prefabs) adds.
#[derive(Default)]
pub struct Prefabs {
    pub(super) folders: Vec<PathBuf>,
    pub(super) library: Arc<Library>,
    /// `None` until the folders have been read.
    pub(super) watch: Option<(Arc<Watched<Arc<Library>>>, Version)>,
    pub(super) failure: Option<Error>,
    /// The unknown names that have been logged.
    logged: BTreeSet<String>,
}

hecaton::opaque_debug!(Prefabs);

impl Prefabs {
    /// The prefab with this [name](Prefab::name). If there is none, the error gives the nearest.
    pub fn get(&self, name: &str) -> Result<&Prefab> {
        self.node(name).map(|node| &node.prefab)
    }

    /// The names of all, in order, without those of children.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.library.nodes.keys().map(String::as_str).filter(|name| !name.contains('#'))
    }

    /// What has gone wrong since the last reload that worked, without stopping the game. Either the
    /// files are broken now, or an entity came from a server or a save with a prefab that is not
    /// here. It is logged too.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Whether the folders have been read.
    pub(crate) fn is_loaded(&self) -> bool {
        self.watch.is_some()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.library.nodes.contains_key(name)
    }

    pub(super) fn node(&self, name: &str) -> Result<&Arc<Node>> {
        self.library.nodes.get(name).ok_or_else(|| {
            Error::Invalid(match self.watch {
                Some(_) => no_such("prefab", name, self.library.nodes.keys().map(String::as_str)),
                None => format!(
                    "the prefab {name:?} is asked for too soon: prefabs load in Startup, so order \
                     this system .after(LoadPrefabs)"
                ),
            })
        })
    }

    /// Notes that an entity has to do without its prefab.
    pub(super) fn report_missing(&mut self, name: &str) {
        if self.logged.len() < MAX_LOGGED_NAMES
            && self.logged.insert(name.into())
            && let Err(cause) = self.node(name)
        {
            let failure =
                format!("an entity lacks its look and its prefab's components, as {cause}");
            tracing::error!("{failure}");
            self.failure = Some(Error::Invalid(failure));
        }
    }

    /// Puts `library` in use, and returns the one before.
    pub(super) fn replace(&mut self, library: Arc<Library>) -> Arc<Library> {
        (self.failure, self.logged) = Default::default();
        std::mem::replace(&mut self.library, library)
    }
}
