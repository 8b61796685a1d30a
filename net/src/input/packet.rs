//! The two messages that carry input and keep a client's clock.

use hecaton::Tick;
use smallvec::SmallVec;

use crate::Replicate;
use crate::value::{OpenLists, Precision, Reader, Schema, Writer};

/// Times on the wire are in this many parts of a tick.
pub const PARTS: f64 = 64.0;
/// Each packet repeats this many ticks.
pub const RECENT_TICKS: usize = 8;
/// It also repeats this many older ticks with a press, until the server has them.
pub const OLDER_PRESSES: usize = 4;

/// The input from one tick until the next entry's. Its presses are that one tick's.
#[derive(Clone, Replicate)]
pub struct Entry<I> {
    /// Ticks before the packet's newest.
    pub age: u8,
    /// How far the remote entities on screen were behind that tick.
    pub behind: u16,
    pub input: I,
}

/// Client to server, after each frame with a tick.
#[derive(Clone, Replicate)]
pub struct Inputs<I> {
    /// Counts the jumps of the client's clock. Ticks of different laps are unrelated.
    pub lap: u8,
    /// When the newest tick was due, on a clock of the client's that never changes speed.
    pub sent: i64,
    pub newest: Tick,
    /// Oldest first. There are none until the client's clock is set.
    pub entries: Entries<I>,
}

/// On the wire they are an array of options. Mostly one or two are filled, and only those are built.
#[derive(Clone)]
pub struct Entries<I>(pub SmallVec<[Entry<I>; MAX_ENTRIES]>);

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
pub struct Pace {
    /// What to add to `sent` for the first tick that every recent packet was in time for. It does
    /// not depend on the ticks that the client chose, so following it cannot oscillate.
    pub lead: i64,
    pub lap: u8,
    /// The newest tick of that lap that has arrived.
    pub received: Tick,
}
