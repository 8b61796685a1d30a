//! A database that is open for saving.

use std::sync::Arc;

use crate::link::Instances;
use crate::store::{self, Access, Store};
use crate::{Error, Location};

/// An open database, which the zones and instances of one process can share. Its clones are the same
/// database.
#[derive(Clone)]
pub struct Database {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) location: Location,
    pub(crate) instances: Arc<Instances>,
}

impl Database {
    /// Opens a SQLite file or connects to PostgreSQL, and creates or upgrades the tables. One that
    /// is corrupt, foreign or newer, or a file that another server has open, is left as it is.
    pub fn open(location: impl Into<Location>) -> Result<Self, Error> {
        let location = location.into();
        let store = store::open(&location, Access::Write)?;
        Ok(Self { store, location, instances: Arc::default() })
    }

    /// Finds what [`open`](Self::open) would refuse in the location itself, such as a bad URL or a
    /// missing certificate. It opens no database, and connects to nothing.
    pub fn check(location: impl Into<Location>) -> Result<(), Error> {
        store::check(&location.into())
    }
}

impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.location.fmt(f)
    }
}
