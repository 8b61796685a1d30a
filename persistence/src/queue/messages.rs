//! What the save queue asks of a database, and the replies.

use std::sync::Arc;
use std::time::Duration;

use hecaton::Tick;

use super::unsaved::Unsaved;
use crate::entry::{EntityEntry, Record};
pub(crate) use crate::names::Name;
use crate::{Error, StableId};

/// A zone's right to write. It ends when the zone's epoch in the database moves on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lease {
    pub zone: u32,
    pub epoch: u64,
}

/// How far a zone's saves have got.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub batch: u64,
    pub tick: Tick,
    pub last_id: u64,
}

/// A new lease, and the zone as it was last saved.
pub(crate) struct LeasedZone {
    pub lease: Lease,
    pub progress: Progress,
    /// The entities whose root is the zone, and the one that has its resources.
    pub entities: Vec<EntityEntry>,
}

/// The changes that one transaction saves.
#[derive(Clone, Default)]
pub(crate) struct Batch {
    pub progress: Progress,
    pub changes: Unsaved,
    /// Whether it is saved without a value that cannot be encoded, rather than refused.
    pub may_set_aside: bool,
    /// Whether someone waits for it, as at a logout or a flush.
    pub is_awaited: bool,
}

/// A value that could not be encoded, and that the save therefore lacks.
pub(crate) struct SetAside {
    pub id: StableId,
    pub name: &'static str,
    /// The name of the row that takes its place.
    pub mark: &'static str,
    pub error: Error,
}

pub(crate) struct StoredCharacter {
    pub id: StableId,
    pub zone: String,
    pub bound_for: Option<String>,
    pub entities: Vec<EntityEntry>,
    pub records: Vec<Record>,
}

/// A character that the zone has claimed, or `None` if the name that it claimed is new.
pub(crate) type Loaded = Result<Option<StoredCharacter>, Error>;

/// Claims and reads characters.
pub(crate) struct Load {
    pub lease: Lease,
    /// How many leases were lost before this one.
    pub lease_number: usize,
    /// Counts a zone's loads, from 1.
    pub number: u64,
    pub names: Vec<Name>,
}

pub(crate) enum Request {
    Acquire,
    Renew(Lease),
    Release(Lease),
    Save(Lease, Arc<Batch>),
    Load(Load),
}

impl Request {
    /// The reply when it fails as a whole.
    pub fn failed(&self, error: Error) -> Reply {
        match self {
            Self::Acquire => Reply::Acquired(Err(error)),
            Self::Renew(_) | Self::Release(_) => Reply::Done(Err(error)),
            Self::Save(..) => Reply::Saved(Err(error)),
            Self::Load(load) => load.reply(Err(error), Duration::ZERO),
        }
    }
}

impl Load {
    pub fn reply(&self, answers: Result<Vec<Loaded>, Error>, took: Duration) -> Reply {
        let Self { lease_number, number, ref names, .. } = *self;
        let answers =
            answers.unwrap_or_else(|error| names.iter().map(|_| Err(error.clone())).collect());
        let answers = names.iter().cloned().zip(answers).collect();
        Reply::Loaded { lease_number, number, answers, took }
    }
}

pub(crate) struct Written {
    pub rows: usize,
    pub set_aside: Vec<SetAside>,
    pub took: Duration,
}

/// After an error, a request may or may not have taken effect.
pub(crate) enum Reply {
    Acquired(Result<LeasedZone, Error>),
    /// To `Renew` or `Release`.
    Done(Result<(), Error>),
    Saved(Result<Written, Error>),
    Loaded {
        lease_number: usize,
        number: u64,
        answers: Vec<(Name, Loaded)>,
        took: Duration,
    },
}
