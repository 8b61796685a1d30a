//! What the ledger and a database say to each other. Values are bytes by now.

use std::ops::Range;
use std::sync::Arc;

use hecaton::Tick;

use crate::{Error, StableId};

/// How far a database has got.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub batch: u64,
    pub tick: Tick,
    pub last_id: u64,
}

pub(crate) struct Row {
    pub entity: StableId,
    pub component: &'static str,
    /// A range of the batch's bytes. `None` deletes the component.
    pub value: Option<Range<usize>>,
}

/// All that changed up to the end of one tick. It is written whole or not at all.
#[derive(Default)]
pub(crate) struct Batch {
    /// One more than the last, by which a database knows a retry of what it already has.
    pub number: u64,
    pub tick: Tick,
    pub created: Vec<(StableId, Arc<str>)>,
    pub rows: Vec<Row>,
    pub bytes: Vec<u8>,
}

/// A character as it was saved.
pub(crate) struct Stored {
    pub id: StableId,
    pub components: Vec<(String, Vec<u8>)>,
}

/// The answer for one name, which is `None` if nobody has it.
pub(crate) type Loaded = Result<Option<Stored>, Error>;

pub(crate) enum Request {
    Save(Arc<Batch>),
    Load(Vec<Arc<str>>),
}

pub(crate) enum Reply {
    /// After a failure, the batch may or may not have been written.
    Saved(Result<(), Error>),
    Loaded(Vec<(Arc<str>, Loaded)>),
}
