//! The two messages that carry input and acknowledge it.

use hecaton::Tick;
use smallvec::SmallVec;

use crate::Replicate;
use crate::value::{OpenLists, Precision, Reader, Schema, Writer};

/// Times on the wire are in this many parts of a tick.
pub const PARTS: f64 = 64.0;
/// Each packet repeats this many ticks.
pub const RECENT_TICKS: usize = 8;
/// From before those, it repeats this many ticks with a press: the oldest that are not acknowledged.
pub const OLDER_PRESSES: usize = 8;

/// The input from one tick until the next entry's. Its presses belong to that first tick alone.
#[derive(Clone, Replicate)]
pub struct Entry<I> {
    /// Ticks before the packet's newest. Of an entry that is not recent, only the presses count.
    pub age: u8,
    /// How far the remote entities on screen were behind that tick.
    pub behind: i16,
    /// If it has presses, their sequence number: how many ticks had any before. It wraps.
    pub press: u16,
    pub input: I,
}

/// Client to server, after each frame with a tick.
#[derive(Clone, Replicate)]
pub struct Inputs<I> {
    /// How often the client's clock has been set. Ticks from before a resync mean nothing after it.
    pub resyncs: u8,
    /// When the newest tick was due, on a clock of the client's that never changes speed.
    pub sent: i64,
    pub newest: Tick,
    /// Oldest first. There are none until the client's clock is set.
    pub entries: Entries<I>,
}

/// On the wire they are an array of options. Mostly one or two are filled, and only those are built.
#[derive(Clone)]
pub struct Entries<I>(pub SmallVec<[Entry<I>; 3]>);

const MAX_ENTRIES: usize = RECENT_TICKS + OLDER_PRESSES;

impl<I: Replicate> Replicate for Entries<I> {
    const FIELDS: usize = <[Option<Entry<I>>; MAX_ENTRIES]>::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        <[Option<Entry<I>>; MAX_ENTRIES]>::describe(lists, precision)
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        for entry in &self.0 {
            out.field(1, 1);
            entry.write(out, precision);
        }
        (self.0.len()..MAX_ENTRIES).for_each(|_| None::<Entry<I>>.write(out, precision));
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        let mut entries = SmallVec::new();
        for _ in 0..MAX_ENTRIES {
            if let Some(entry) = Option::read(input, precision)? {
                entries.push(entry);
            }
        }
        Some(Self(entries))
    }
}

/// Server to client, a few times a second.
#[derive(Clone, Copy, Replicate)]
pub struct InputAck {
    /// What to add to `sent` for the first tick that every recent packet was in time for. It does
    /// not depend on the ticks that the client chose, so following it cannot oscillate.
    pub lead: i64,
    /// The sequence number of the next press that the server needs, once it has had one.
    pub next_press: Option<u16>,
}

impl InputAck {
    pub fn lead_ticks(&self) -> f64 {
        self.lead as f64 / PARTS
    }
}
