//! Reads the columns of a snapshot in place.
//!
//! A shape is a byte for the [`Action`], and then a byte for each component, in rising order. Alone,
//! that byte means whole fields. With [`DELTA`] set, the bit width of each field follows it. The extras
//! are in the order of the rows: a `u32` gap where the row has [`LONG_GAP`], and then each of the row's
//! tails after a `u32` length. With [`PATCH`] set in that, it is a [`patch`](super::patch) to the tail.
//!
//! A type with no strings or lists has a tail only while its value is escaped, and the action then has
//! [`ALL_TAILS`] set. When the value fits again the server sends the entity as an arrival, which clears
//! the tail. So ordinary updates never have to look at tails.

use rkyv::{Archive, Serialize};

use super::{MAX_ESCAPED_BYTES, max_tail_bytes};
use crate::Disconnect;
use crate::protocol::{Kind, Kinds};

pub const DELTA: u8 = 0x80;
/// Set on an action: every component of the shape has a tail, which may be empty.
pub const ALL_TAILS: u8 = 0x80;
pub const LONG_GAP: u8 = u8::MAX;
pub const ID_BYTES: usize = 8;
const PATCH: u32 = 1 << 31;

/// What a row has for one tail.
#[derive(Clone, Copy)]
pub enum Tail<'a> {
    Whole(&'a [u8]),
    Patch(&'a [u8]),
}

/// The sizes that it takes to find a column's parts.
#[derive(Archive, Serialize)]
pub struct ColumnHeader {
    pub rows: u16,
    pub shape_bytes: u16,
    pub extra_bytes: u32,
}

/// What a row does to its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Changes these components, which the entity has.
    Update,
    /// Puts this entity there, with exactly these components.
    Arrive,
    /// The same, for an entity that the client owns.
    ArriveOwned,
    /// Empties it.
    Leave,
}

/// One component in a shape.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub component: usize,
    pub kind: &'a Kind,
    /// The bits that are sent of each field.
    pub widths: &'a [u8],
    /// Where in a row its first field is, in bits.
    pub at: usize,
}

impl Part<'_> {
    pub fn bits(&self) -> usize {
        self.widths.iter().copied().map(usize::from).sum()
    }
}

/// Where one row is.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub slot: u32,
    /// In the column's rows, in bytes.
    pub at: u32,
    /// Its next tail, in the column's extras.
    pub tails: u32,
}

pub struct Column<'a> {
    pub action: Action,
    has_all_tails: bool,
    /// Its shape's bytes after the action.
    parts: &'a [u8],
    /// The bytes in each row.
    stride: usize,
    /// The tails of each row.
    tails: usize,
    /// How many rows it has.
    pub len: usize,
    /// The rows and all that follows them, so that a field can be read as a whole word.
    pub rows: &'a [u8],
    extras: &'a [u8],
    kinds: &'a Kinds,
    first: u32,
    span: u32,
}

/// The columns of a snapshot that are still to be read.
pub struct Columns<'a> {
    pub(super) kinds: &'a Kinds,
    pub(super) headers: &'a [ArchivedColumnHeader],
    pub(super) data: &'a [u8],
    /// Gaps count from the slot `first`, and wrap at `span`.
    pub(super) first: u32,
    pub(super) span: u32,
}

/// Appends a tail to a column's extras.
#[inline]
pub fn put_tail(tail: &[u8], extras: &mut Vec<u8>) {
    extras.extend_from_slice(&(tail.len() as u32).to_le_bytes());
    extras.extend_from_slice(tail);
}

/// Appends the patch that `write` appends, unless that returns `false`. Returns the same.
pub fn put_patch(extras: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> bool) -> bool {
    let start = extras.len();
    extras.extend_from_slice(&[0; 4]);
    let is_written = write(extras);
    let len = (extras.len() - start - 4) as u32;
    match is_written {
        true => extras[start..][..4].copy_from_slice(&(len | PATCH).to_le_bytes()),
        false => extras.truncate(start),
    }
    is_written
}

#[cold]
fn cut_short() -> Disconnect {
    Disconnect::corrupt("a column is cut short")
}

impl<'a> Columns<'a> {
    /// The next column, with its shape checked against the protocol and its sizes against the packet.
    pub fn next(&mut self) -> Result<Option<Column<'a>>, Disconnect> {
        let Some(header) = self.headers.split_off_first() else { return Ok(None) };
        let shape = self.data.split_off(..usize::from(header.shape_bytes.to_native()));
        let (&action, parts) = shape.and_then(<[u8]>::split_first).ok_or_else(cut_short)?;
        let has_all_tails = action & ALL_TAILS != 0;
        let action = *[Action::Update, Action::Arrive, Action::ArriveOwned, Action::Leave]
            .get(usize::from(action & !ALL_TAILS))
            .ok_or_else(|| Disconnect::corrupt("a column's action is unknown"))?;

        let (mut rest, mut bits, mut tails, mut least) = (parts, first_field(action), 0, 0);
        while let Some(&tag) = rest.first() {
            let allowed = |part: &Part| {
                let mut fields = part.widths.iter().zip(&part.kind.layout.widths);
                let delta_fits =
                    action == Action::Update && fields.all(|(sent, full)| sent <= full);
                part.component >= least
                    && action != Action::Leave
                    && (tag & DELTA == 0 || delta_fits)
            };
            let part = next_part(&mut rest, self.kinds, bits).filter(allowed).ok_or_else(|| {
                let number = tag & !DELTA;
                Disconnect::corrupt(format_args!("a column's shape is wrong at component {number}"))
            })?;
            bits += part.bits();
            tails += usize::from(has_all_tails | part.kind.layout.has_tail);
            least = part.component + 1;
        }
        let (stride, len, rows) = (bits.div_ceil(8), header.rows.to_native().into(), self.data);
        self.data.split_off(..stride * len).ok_or_else(cut_short)?;
        let extras = self.data.split_off(..header.extra_bytes.to_native() as usize);
        let extras = extras.ok_or_else(cut_short)?;
        let Self { kinds, first, span, .. } = *self;
        Ok(Some(Column {
            action,
            has_all_tails,
            parts,
            stride,
            tails,
            len,
            rows,
            extras,
            kinds,
            first,
            span,
        }))
    }

    /// After the last column, the messages.
    pub fn rest(&self) -> &'a [u8] {
        self.data
    }
}

/// The bit of a row at which its fields start, after the gap and any id.
fn first_field(action: Action) -> usize {
    8 + if matches!(action, Action::Arrive | Action::ArriveOwned) { ID_BYTES * 8 } else { 0 }
}

fn next_part<'a>(shape: &mut &'a [u8], kinds: &'a Kinds, at: usize) -> Option<Part<'a>> {
    let &tag = shape.split_off_first()?;
    let component = usize::from(tag & !DELTA);
    let kind = kinds.components.get(component)?;
    let fields = &kind.layout.widths[..];
    let widths = if tag & DELTA == 0 { fields } else { shape.split_off(..fields.len())? };
    Some(Part { component, kind, widths, at })
}

impl<'a> Column<'a> {
    pub fn parts(&self) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let (mut rest, kinds) = (self.parts, self.kinds);
        let mut at = first_field(self.action);
        std::iter::from_fn(move || {
            next_part(&mut rest, kinds, at).inspect(|part| at += part.bits())
        })
    }

    /// Whether its rows have a tail for one of its parts.
    #[inline]
    pub fn has_tail(&self, part: &Part) -> bool {
        self.has_all_tails | part.kind.layout.has_tail
    }

    /// Checks all that [`for_each_row`](Self::for_each_row) would. With no extras, the sum of the gaps
    /// is enough.
    pub fn check_rows(&self) -> Result<(), Disconnect> {
        if self.tails == 0 {
            let (mut offset, mut long) = (0, 0);
            for row in self.rows[..self.len * self.stride].chunks_exact(self.stride) {
                (offset, long) = (offset + u32::from(row[0]), long | (u32::from(row[0]) + 1));
            }
            if offset < self.span && long <= LONG_GAP.into() {
                return Ok(());
            }
        }
        self.for_each_row(|_| Ok(()))
    }

    /// Finds each row's slot and tails, and fails if one is out of bounds.
    #[inline(always)]
    pub fn for_each_row(
        &self,
        mut each: impl FnMut(Row) -> Result<(), Disconnect>,
    ) -> Result<(), Disconnect> {
        let (mut offset, mut extras) = (0_u64, 0);
        let (span, rows) = (u64::from(self.span), &self.rows[..self.len * self.stride]);
        let (mut at, mut next) = (0, rows.first().copied());
        while let Some(gap) = next {
            // Read ahead, because on some processors a load waits for the stores in `each`.
            next = rows.get(at + self.stride).copied();
            offset += match gap {
                LONG_GAP => self.number(&mut extras).ok_or_else(cut_short)?.into(),
                gap => u64::from(gap),
            };
            if offset >= span {
                return Err(Disconnect::corrupt("a row is past the last slot"));
            }
            let slot = offset + u64::from(self.first);
            let slot = if slot >= span { slot - span } else { slot } as u32;
            let tails = extras;
            for _ in 0..self.tails {
                self.tail(&mut extras).ok_or_else(cut_short)?;
            }
            each(Row { slot, at: at as u32, tails })?;
            at += self.stride;
        }
        Ok(())
    }

    /// The tail at `at` in the extras. It moves `at` on to the next.
    pub fn tail(&self, at: &mut u32) -> Option<Tail<'a>> {
        let head = self.number(at)?;
        let bytes = self.extras.get(*at as usize..)?.get(..(head & !PATCH) as usize)?;
        *at += bytes.len() as u32;
        match head & PATCH {
            0 => (bytes.len() <= max_tail_bytes(bytes)).then_some(Tail::Whole(bytes)),
            _ => (bytes.len() <= MAX_ESCAPED_BYTES).then_some(Tail::Patch(bytes)),
        }
    }

    fn number(&self, at: &mut u32) -> Option<u32> {
        let bytes = self.extras.get(*at as usize..)?.first_chunk()?;
        *at += 4;
        Some(u32::from_le_bytes(*bytes))
    }
}
