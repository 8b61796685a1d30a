//! The two archives that cross the network, and their validation.

use std::marker::PhantomData;

use hecaton::Tick;
use rkyv::rancor::{Failure, Fallible};
use rkyv::vec::{ArchivedVec, VecResolver};
use rkyv::with::InlineAsBox;
use rkyv::{Archive, Place, Serialize};

pub use super::columns::ColumnHeader;
use super::columns::{ArchivedColumnHeader, Columns};
use super::{MAX_ACK_RUNS, messages};
use crate::Disconnect;
use crate::protocol::Kinds;
use crate::value::Origin;

/// Cargo gives rkyv every feature that any crate in a game asks for, and some change its format.
const _: () = {
    // SAFETY: any four bytes are a number.
    let one: [u8; 4] = unsafe { std::mem::transmute(rkyv::Archived::<u32>::from_native(1)) };
    assert!(
        one[0] == 1
            && align_of::<rkyv::Archived<u32>>() == 4
            && size_of::<rkyv::Archived<usize>>() == 4,
        "rkyv's feature big_endian, unaligned, pointer_width_16 or pointer_width_64 would change the format of Hecaton's packets and recordings: find who sets it with `cargo tree -e features -i rkyv`, and turn it off"
    );
};

/// The size of a [`Snapshot`] with nothing in it, and the most padding that its contents need.
pub const SNAPSHOT_BYTES: usize = size_of::<ArchivedSnapshot>() + 3;
pub const COLUMN_BYTES: usize = size_of::<ArchivedColumnHeader>();

/// Server to client. It can be decoded whichever unacknowledged packets were lost.
#[derive(Archive, Serialize)]
pub struct Snapshot {
    /// Numbers the packets of one channel of one connection. It wraps.
    pub sequence: u32,
    /// Counts the server's sends, from 1. Of two rows for one slot, the later round wins.
    pub round: u32,
    /// The game's tick, low half first.
    pub tick: [u32; 2],
    /// How many entities the client may see.
    pub visible: u32,
    /// Rows count their slots from `first`, and wrap at `span`.
    pub first: u32,
    pub span: u32,
    pub columns: Written<ColumnHeader>,
    /// Each column's shape, rows and extras, and then the messages.
    pub data: Written<u8>,
}

/// A list whose bytes the caller has put in the archive already, which saves joining and copying them.
pub struct Written<T> {
    position: usize,
    len: usize,
    item: PhantomData<T>,
}

impl<T> Written<T> {
    pub const fn new(position: usize, len: usize) -> Self {
        Self { position, len, item: PhantomData }
    }
}

impl<T: Archive> Archive for Written<T> {
    type Archived = ArchivedVec<T::Archived>;
    type Resolver = ();

    fn resolve(&self, (): (), out: Place<Self::Archived>) {
        ArchivedVec::resolve_from_len(self.len, VecResolver::from_pos(self.position), out);
    }
}

impl<T: Archive, S: Fallible + ?Sized> Serialize<S> for Written<T> {
    fn serialize(&self, _: &mut S) -> Result<(), S::Error> {
        Ok(())
    }
}

impl ArchivedSnapshot {
    pub fn read_columns<'a>(&'a self, kinds: &'a Kinds) -> Columns<'a> {
        let (first, span) = (self.first.to_native(), self.span.to_native());
        Columns { kinds, headers: &self.columns, data: &self.data, first, span }
    }
}

/// A snapshot whose archive, columns and messages are well formed.
#[derive(Clone, Copy)]
pub struct Valid<'a>(&'a ArchivedSnapshot);

impl<'a> Valid<'a> {
    pub fn check(bytes: &'a [u8], kinds: &Kinds) -> Result<Self, Disconnect> {
        let snapshot = rkyv::access::<ArchivedSnapshot, Failure>(bytes).map_err(|_| {
            Disconnect::corrupt(format_args!("{} bytes are no snapshot", bytes.len()))
        })?;
        if snapshot.round == 0 || snapshot.first >= snapshot.span.to_native().max(1) {
            return Err(Disconnect::corrupt("a snapshot's header is out of range"));
        }
        let mut columns = snapshot.read_columns(kinds);
        while let Some(column) = columns.next()? {
            column.check_rows()?;
        }
        messages::validate(columns.rest(), kinds, Origin::Server)?;
        Ok(Self(snapshot))
    }

    /// # Safety
    /// These bytes, at this address, have passed [`check`](Self::check).
    pub unsafe fn assume(bytes: &'a [u8]) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { rkyv::access_unchecked(bytes) })
    }

    pub fn tick(self) -> Tick {
        let [low, high] = self.0.tick.map(|half| u64::from(half.to_native()));
        Tick(high << 32 | low)
    }

    pub fn get(self) -> &'a ArchivedSnapshot {
        self.0
    }
}

/// Consecutive sequence numbers that a client has applied.
#[derive(Archive, Serialize, Clone, Copy)]
pub struct AckRun {
    pub first: u32,
    pub count: u32,
}

/// Client to server. The first reliable packet is a hello, which comes again only with other content.
#[derive(Archive, Serialize)]
pub enum Request<'a> {
    Hello {
        version: u32,
        #[rkyv(with = InlineAsBox)]
        name: &'a str,
        /// Empty for none.
        #[rkyv(with = InlineAsBox)]
        token: &'a str,
        #[rkyv(with = InlineAsBox)]
        manifest: &'a str,
    },
    /// It acknowledges the packets of the channel that it travels on.
    Update {
        #[rkyv(with = InlineAsBox)]
        acks: &'a [AckRun],
        #[rkyv(with = InlineAsBox)]
        messages: &'a [u8],
    },
}

/// Validates a client's packet, and counts its messages.
pub fn check_request<'a>(
    bytes: &'a [u8],
    kinds: &Kinds,
) -> Result<(&'a ArchivedRequest<'static>, usize), Disconnect> {
    let request = rkyv::access::<ArchivedRequest, Failure>(bytes)
        .map_err(|_| Disconnect::corrupt(format_args!("{} bytes are no request", bytes.len())))?;
    let count = match request {
        ArchivedRequest::Hello { .. } => 0,
        ArchivedRequest::Update { acks, .. } if acks.len() > MAX_ACK_RUNS => {
            return Err(Disconnect::corrupt("it acknowledges too much at once"));
        }
        ArchivedRequest::Update { messages, .. } => {
            messages::validate(messages, kinds, Origin::Client)?
        }
    };
    Ok((request, count))
}
