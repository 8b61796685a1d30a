//! Writes and reads one value. Inside a list or a message, fields go to the tail as whole bytes.
//!
//! A value is first written as if every number fits its field, which takes no branch. If one did not,
//! the value is written again, escaped. Only that second pass looks for what cannot be sent at all.

use hecaton::hecs::Entity;

use super::{Precision, Replicate};
use crate::ids::{EntityMap, Unmapped};

/// The deepest that lists nest.
pub const MAX_DEPTH: u32 = 16;
/// The most memory that the lists of a decoded value may take, for each byte of its tail. It stops a
/// short packet from asking for a huge list of empty items.
const ROOM_PER_BYTE: usize = 256;
/// Starts the tail of an escaped component. Any other tail starts with the length of a list, and no
/// length is written as these bytes.
pub const ESCAPE: &[u8] = &[0x80, 0x00];

/// Why a value cannot be sent.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error(
        "it holds {0}, and only finite numbers are sent: fix what computes it, or use an Option"
    )]
    NotFinite(f64),
    #[error("it holds {value}, outside its range of {min} to {max}: clamp it, or widen the range")]
    OutOfRange { value: f32, min: f32, max: f32 },
    #[error("its lists are over {MAX_DEPTH} deep or mostly empty values: flatten them")]
    Lists,
    #[error("it takes {bytes} bytes, and the limit is {limit}: split it")]
    TooLarge { bytes: usize, limit: usize },
}

/// The side that sends a message. A server may go beyond a member's range, and a client may not.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Server,
    Client,
}

/// The encoded value of one message.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub bytes: &'a [u8],
    pub is_escaped: bool,
}

/// An escaped value is all tail, as a list's item is, so it starts one deeper.
fn max_depth(is_escaped: bool) -> u32 {
    MAX_DEPTH + u32::from(is_escaped)
}

/// Whether every float in `value` that has no precision of its own is from -1 to 1, as an input's must be.
#[inline]
pub fn has_valid_axes(value: &impl Replicate) -> bool {
    // With no room for fields, the writer only looks at them.
    let mut tail = Vec::new();
    let mut out = Writer::new(&mut [], &mut tail, &Unmapped);
    value.write(&mut out, Precision::EXACT);
    out.has_valid_axes
}

/// Where a value is written.
pub struct Writer<'a> {
    /// The fields that are still to be written.
    fields: &'a mut [u32],
    pub(super) tail: &'a mut Vec<u8>,
    /// Where in the tail each item starts and each list ends, if that is wanted.
    cuts: Option<&'a mut Vec<u32>>,
    /// How many lists it is inside. Above 0, everything goes to the tail.
    depth: u32,
    /// The memory that a reader will need for the lists, or `usize::MAX` if they nest too deep.
    room: usize,
    /// Whether every number so far has fitted its field.
    pub(super) fits: bool,
    /// Whether every float so far that has no precision of its own is from -1 to 1.
    pub(super) has_valid_axes: bool,
    /// The side that sends the value, if that is escaped.
    pub(super) escape: Option<Origin>,
    fault: Option<Fault>,
    pub(super) map: &'a dyn EntityMap,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    fn new(fields: &'a mut [u32], tail: &'a mut Vec<u8>, map: &'a dyn EntityMap) -> Self {
        let (depth, room, fits, has_valid_axes) = (0, 0, true, true);
        let (cuts, escape, fault) = (None, None, None);
        Self { fields, tail, cuts, depth, room, fits, has_valid_axes, escape, fault, map }
    }

    /// A writer that appends an escaped value to `tail`.
    pub(crate) fn escaped(tail: &'a mut Vec<u8>, origin: Origin, map: &'a dyn EntityMap) -> Self {
        Self { depth: 1, escape: Some(origin), ..Self::new(&mut [], tail, map) }
    }

    /// Puts a server's `value` in `fields`, of which there are `T::FIELDS`, and in the empty `tail`.
    #[inline(always)]
    pub(crate) fn value<T: Replicate>(
        value: &T,
        fields: &mut [u32],
        tail: &mut Vec<u8>,
        map: &dyn EntityMap,
    ) -> Result<(), Fault> {
        Self::value_with_cuts(value, fields, (tail, None), map)
    }

    /// The same, and fills the empty `cuts`. A value with no tail has none.
    #[inline(always)]
    pub(crate) fn value_with_cuts<T: Replicate>(
        value: &T,
        fields: &mut [u32],
        (tail, mut cuts): (&mut Vec<u8>, Option<&mut Vec<u32>>),
        map: &dyn EntityMap,
    ) -> Result<(), Fault> {
        if (Writer { cuts: cuts.as_deref_mut(), ..Writer::new(fields, tail, map) }).all(value)? {
            return Ok(());
        }
        ESCAPE.clone_into(tail);
        cuts.iter_mut().for_each(|cuts| cuts.clear());
        Self::escape(value, Origin::Server, (tail, cuts), map)
    }

    /// Appends a message, which is all tail, and returns whether it is escaped.
    pub(crate) fn message<T: Replicate>(
        value: &T,
        origin: Origin,
        tail: &mut Vec<u8>,
        map: &dyn EntityMap,
    ) -> Result<bool, Fault> {
        let start = tail.len();
        if (Writer { depth: 1, ..Writer::new(&mut [], tail, map) }).all(value)? {
            return Ok(false);
        }
        tail.truncate(start);
        Self::escape(value, origin, (tail, None), map).map(|()| true)
    }

    #[cold]
    #[inline(never)]
    fn escape<T: Replicate>(
        value: &T,
        origin: Origin,
        (tail, cuts): (&mut Vec<u8>, Option<&mut Vec<u32>>),
        map: &dyn EntityMap,
    ) -> Result<(), Fault> {
        let mut out = Writer { cuts, ..Writer::escaped(tail, origin, map) };
        let written = out.all(value).map(drop);
        out.fault.map_or(written, Err)
    }

    /// Writes the whole value, and returns whether every number fitted.
    #[inline(always)]
    fn all<T: Replicate>(&mut self, value: &T) -> Result<bool, Fault> {
        let start = self.tail.len();
        value.write(self, Precision::EXACT);
        let has_room = self.room <= (self.tail.len() - start) * ROOM_PER_BYTE;
        if has_room { Ok(self.fits) } else { Err(Fault::Lists) }
    }

    /// Notes a number that cannot be sent even in an escaped value.
    #[inline(always)]
    pub(super) fn refuse(&mut self, fault: Fault) {
        self.fits = false;
        self.fault = self.fault.or(Some(fault));
    }

    /// Writes a field. `value` fits in `bits`.
    #[inline(always)]
    pub fn field(&mut self, value: u32, bits: u32) {
        if self.depth == 0 {
            self.fields.split_off_first_mut().into_iter().for_each(|field| *field = value);
        } else {
            self.tail.extend_from_slice(&value.to_le_bytes()[..bits.div_ceil(8) as usize]);
        }
    }

    /// Passes over the fields of variants that the value is not.
    #[inline(always)]
    pub fn skip(&mut self, fields: usize) {
        if self.depth == 0 && fields > 0 {
            self.fields.split_off_mut(..fields).unwrap_or_default().fill(0);
        }
    }

    /// Writes the length of a list of `T`, seven bits to a byte, and calls `each` for the items.
    pub(crate) fn list<T>(&mut self, mut len: usize, each: impl FnOnce(&mut Self)) {
        self.room = self.room.saturating_add(len.saturating_mul(size_of::<T>().max(1)));
        while len >= 0x80 {
            self.tail.push(len as u8 | 0x80);
            len >>= 7;
        }
        self.tail.push(len as u8);
        if self.depth == max_depth(self.escape.is_some()) {
            self.room = usize::MAX;
            return;
        }
        self.depth += 1;
        each(self);
        self.depth -= 1;
        self.cut();
    }

    /// Notes that an item starts here, or a list ends.
    #[inline]
    pub(super) fn cut(&mut self) {
        let at = self.tail.len() as u32;
        if let Some(cuts) = self.cuts.as_mut().filter(|cuts| cuts.last() != Some(&at)) {
            cuts.push(at);
        }
    }
}

/// Where a value is read from.
pub struct Reader<'a> {
    fields: &'a [u32],
    tail: &'a [u8],
    depth: u32,
    /// The memory that lists may still take.
    room: usize,
    /// While a key is read, how many entities in its map's or set's keys have been absent.
    absent: Option<u32>,
    /// The side that sends the value, if that is escaped.
    pub(super) escape: Option<Origin>,
    pub(super) map: &'a dyn EntityMap,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn new(fields: &'a [u32], tail: &'a [u8], map: &'a dyn EntityMap) -> Self {
        let room = tail.len() * ROOM_PER_BYTE;
        Self { fields, tail, depth: 0, room, absent: None, escape: None, map }
    }

    /// A reader for a component whose type is known only by its schema.
    pub(crate) fn of_value(fields: &'a [u32], tail: &'a [u8], map: &'a dyn EntityMap) -> Self {
        match tail.strip_prefix(ESCAPE) {
            Some(bytes) => Self::of_message(Payload { bytes, is_escaped: true }, map),
            None => Self::new(fields, tail, map),
        }
    }

    /// The same for a server's message.
    #[inline(always)]
    pub(crate) fn of_message(payload: Payload<'a>, map: &'a dyn EntityMap) -> Self {
        let escape = payload.is_escaped.then_some(Origin::Server);
        Self { depth: 1, escape, ..Self::new(&[], payload.bytes, map) }
    }

    #[inline(always)]
    pub(crate) fn value<T: Replicate>(
        fields: &[u32],
        tail: &[u8],
        map: &dyn EntityMap,
    ) -> Option<T> {
        match tail.strip_prefix(ESCAPE) {
            Some(bytes) => Self::escaped(bytes, Origin::Server, map),
            None => Reader::new(fields, tail, map).all(),
        }
    }

    pub(crate) fn message<T: Replicate>(
        Payload { bytes, is_escaped }: Payload,
        origin: Origin,
        map: &dyn EntityMap,
    ) -> Option<T> {
        match is_escaped {
            true => Self::escaped(bytes, origin, map),
            false => Reader::of_message(Payload { bytes, is_escaped: false }, map).all(),
        }
    }

    #[cold]
    #[inline(never)]
    fn escaped<T: Replicate>(bytes: &[u8], origin: Origin, map: &dyn EntityMap) -> Option<T> {
        Reader { depth: 1, escape: Some(origin), ..Reader::new(&[], bytes, map) }.all()
    }

    #[inline(always)]
    fn all<T: Replicate>(&mut self) -> Option<T> {
        T::read(self, Precision::EXACT).filter(|_| self.is_at_end())
    }

    #[inline(always)]
    pub(crate) fn is_at_end(&self) -> bool {
        self.tail.is_empty()
    }

    /// Whether what comes next is in fields. There a `None` or another variant still takes its space.
    pub(crate) fn is_in_fields(&self) -> bool {
        self.depth == 0
    }

    /// Reads a field.
    #[inline(always)]
    pub fn field(&mut self, bits: u32) -> Option<u32> {
        if self.depth == 0 {
            return self.fields.split_off_first().copied();
        }
        let bytes = self.bytes(bits.div_ceil(8) as usize)?;
        let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        (value >> bits == 0).then_some(value as u32)
    }

    /// Passes over the fields of variants that the value is not.
    #[inline(always)]
    pub fn skip(&mut self, fields: usize) -> Option<()> {
        if self.depth == 0 {
            self.fields = self.fields.get(fields..)?;
        }
        Some(())
    }

    #[inline]
    pub(super) fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.tail.split_off(..len)
    }

    /// Reads a key. `absent` counts the entities in its map's or set's keys that this side lacks.
    pub(super) fn key<K: Replicate>(
        &mut self,
        absent: &mut u32,
        precision: Precision,
    ) -> Option<K> {
        // A collection inside a key shares the outer count, or two such keys could be equal.
        if self.absent.is_some() {
            return K::read(self, precision);
        }
        self.absent = Some(*absent);
        let key = K::read(self, precision);
        *absent = self.absent.take()?;
        key
    }

    /// What stands for an entity that this side lacks: `Entity::DANGLING`, except that each later one
    /// in a collection's keys is a dead entity of its own, so that no two keys become one.
    #[inline]
    pub(super) fn absent_entity(&mut self) -> Entity {
        let Some(count) = &mut self.absent else { return Entity::DANGLING };
        let generation = u64::from(*count);
        *count += 1;
        // No entity has the generation 0, which the first gets.
        Entity::from_bits(generation << 32 | u64::from(u32::MAX)).unwrap_or(Entity::DANGLING)
    }

    /// Reads the length of a list of `T` and, if there is room for it, calls `items` with it.
    pub(crate) fn list<T, L>(
        &mut self,
        items: impl FnOnce(&mut Self, usize) -> Option<L>,
    ) -> Option<L> {
        let mut len = 0;
        for shift in [0, 7, 14, 21] {
            let byte = self.bytes(1)?[0];
            len |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 && self.depth < max_depth(self.escape.is_some()) {
                self.room = self.room.checked_sub(len.checked_mul(size_of::<T>().max(1))?)?;
                self.depth += 1;
                let list = items(self, len);
                self.depth -= 1;
                return list;
            }
        }
        None
    }
}
