//! One snapshot while it is being filled: a column for each shape of row.

use super::plan::{PlannedRow, Shapes, UNPLANNED};
use super::store::Store;
use crate::wire::bits::Packer;
use crate::wire::columns::{Action, LONG_GAP};
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{COLUMN_BYTES, ColumnHeader, SNAPSHOT_BYTES, Snapshot};

/// A row that is made for one viewer: full values, and tails.
#[derive(Default)]
pub struct OwnRow {
    shape: Vec<u8>,
    bytes: Vec<u8>,
    tails: Vec<u8>,
}

impl OwnRow {
    pub fn make(
        &mut self,
        store: &Store,
        index: usize,
        action: Action,
        components: impl Iterator<Item = usize>,
    ) {
        let Self { shape, bytes, tails } = self;
        [&mut *shape, bytes, tails].into_iter().for_each(Vec::clear);
        shape.push(action as u8);
        bytes.push(0);
        if matches!(action, Action::Arrive | Action::ArriveOwned) {
            bytes.extend_from_slice(&store.entities.records[index].id.to_bits().to_le_bytes());
        }
        let mut packer = Packer::default();
        for number in components {
            let (layout, values) =
                (&store.protocol.kinds.components[number].layout, &store.values[number]);
            shape.push(number as u8);
            for (&lane, &bits) in values.lanes(index).iter().zip(&layout.lanes) {
                packer.put(lane, bits.into(), bytes);
            }
            if layout.has_tail {
                tails.extend_from_slice(&(values.tail(index).len() as u32).to_le_bytes());
                tails.extend_from_slice(values.tail(index));
            }
        }
        packer.finish(bytes);
    }

    /// The size of a snapshot with only this in it.
    pub fn size_alone(&self) -> usize {
        SNAPSHOT_BYTES + COLUMN_BYTES + self.shape.len() + self.bytes.len() + self.tails.len()
    }
}

#[derive(Default)]
struct Column {
    shape: Vec<u8>,
    planned: u16,
    /// The first `len` bytes are rows, and the rest is room for more.
    rows: Vec<u8>,
    len: usize,
    stride: usize,
    extras: Vec<u8>,
    /// The offset of its last row.
    last: usize,
}

/// Consecutive planned rows of one shape. All that a row changes is in here, and so in registers.
pub struct Run<'a> {
    /// `u32::MAX` for none.
    shape: u32,
    stride: usize,
    /// Room for the rows that fit in the snapshot, and for a whole copy of the last.
    room: &'a mut [u8],
    mask: &'a mut [u64],
    end: RunEnd,
}

#[derive(Clone, Copy)]
pub struct RunEnd {
    bytes: usize,
    last: usize,
    /// The word of the mask that holds `last`.
    word: u64,
}

impl Run<'_> {
    pub fn none() -> Self {
        let end = RunEnd { bytes: 0, last: 0, word: 0 };
        Self { shape: u32::MAX, stride: 0, room: &mut [], mask: &mut [], end }
    }

    /// Adds a row at `offset` from the snapshot's first slot, if it can continue this run.
    #[inline(always)]
    pub fn push(&mut self, row: &PlannedRow, offset: usize) -> bool {
        let (gap, end) = (offset - self.end.last, &mut self.end);
        let room = self.room.get_mut(end.bytes..end.bytes + PlannedRow::BYTES);
        let Some(room) =
            room.filter(|_| u32::from(row.shape) == self.shape && gap < LONG_GAP.into())
        else {
            return false;
        };
        // A copy of a fixed size is a few instructions, and one of the row's size is a call.
        room.copy_from_slice(row.bytes());
        room[0] = gap as u8;
        if (offset ^ end.last) >= 64 {
            self.mask[end.last / 64] |= std::mem::take(&mut end.word);
        }
        *end = RunEnd {
            bytes: end.bytes + self.stride,
            last: offset,
            word: end.word | 1 << (offset % 64),
        };
        true
    }

    #[inline(always)]
    pub fn end(self) -> Option<RunEnd> {
        (self.shape != u32::MAX).then_some(self.end)
    }
}

const CLOSED: u16 = u16::MAX;

#[derive(Default)]
pub struct Draft {
    /// The first `open` are in use, and the rest keep their memory.
    columns: Vec<Column>,
    open: usize,
    /// The column of the present run.
    running: usize,
    /// By planned shape, its column.
    by_shape: Vec<u16>,
    /// The bytes of the columns.
    size: usize,
    /// The most that the columns and messages may take.
    room: usize,
    /// A bit for each row, by its offset from the packet's first slot.
    mask: Vec<u64>,
    pub messages: Vec<u8>,
    headers: Vec<ColumnHeader>,
    data: Vec<u8>,
}

impl Draft {
    pub fn prepare(&mut self, shapes: &Shapes, slots: usize) {
        self.by_shape.resize(shapes.len(), CLOSED);
        self.mask.resize(self.mask.len().max(slots / 64 + 1), 0);
    }

    /// Lets the snapshot, with the messages that it has now, take `limit` bytes.
    pub fn set_limit(&mut self, limit: usize) {
        // So that a column has fewer than 65,536 rows.
        self.room = limit.min(u16::MAX.into()).saturating_sub(SNAPSHOT_BYTES + self.messages.len());
    }

    pub fn is_empty(&self) -> bool {
        self.open == 0 && self.messages.is_empty()
    }

    /// The bits of the rows so far.
    pub fn mask(&self) -> &[u64] {
        let last = self.columns[..self.open].iter().map(|column| column.last).max();
        &self.mask[..last.map_or(0, |last| last / 64 + 1)]
    }

    /// Adds a column if it fits with `row_bytes` more. An empty snapshot takes any row.
    #[cold]
    fn open(&mut self, shape: &[u8], planned: u16, row_bytes: usize) -> Option<usize> {
        let size = self.size + COLUMN_BYTES + shape.len();
        if self.is_empty() {
            self.room = self.room.max(size + row_bytes + 4);
        } else if size + row_bytes + 4 > self.room {
            return None;
        }
        if self.open == self.columns.len() {
            self.columns.push(Column::default());
        }
        let column = &mut self.columns[self.open];
        shape.clone_into(&mut column.shape);
        column.extras.clear();
        (column.planned, column.len, column.last, self.size) = (planned, 0, 0, size);
        if let Some(by_shape) = self.by_shape.get_mut(usize::from(planned)) {
            *by_shape = self.open as u16;
        }
        self.open += 1;
        Some(self.open - 1)
    }

    /// Adds the first `stride` bytes of `row` to a column, if they fit with `extra_bytes` more.
    #[inline(always)]
    fn push(
        &mut self,
        at: usize,
        (row, stride): (&[u8], usize),
        extra_bytes: usize,
        offset: usize,
    ) -> Option<()> {
        let column = &mut self.columns[at];
        let gap = offset - column.last;
        let size = self.size + stride + extra_bytes + if gap < LONG_GAP.into() { 0 } else { 4 };
        self.size = Some(size).filter(|&size| size <= self.room)?;
        if column.rows.len() < self.room + PlannedRow::BYTES {
            column.rows.resize(self.room + PlannedRow::BYTES, 0);
        }
        column.rows[column.len..][..row.len()].copy_from_slice(row);
        column.rows[column.len] = gap.min(LONG_GAP.into()) as u8;
        if gap >= LONG_GAP.into() {
            column.extras.extend_from_slice(&(gap as u32).to_le_bytes());
        }
        (column.len, column.stride, column.last) = (column.len + stride, stride, offset);
        self.mask[offset / 64] |= 1 << (offset % 64);
        Some(())
    }

    /// Adds a row at `offset` from the first slot, unless the snapshot is full, and starts a run.
    #[inline(always)]
    pub fn begin_run(
        &mut self,
        row: &PlannedRow,
        shapes: &Shapes,
        offset: usize,
    ) -> Option<Run<'_>> {
        self.running = match self.by_shape[usize::from(row.shape)] {
            CLOSED => self.open(shapes.get(row.shape), row.shape, row.len())?,
            at => at.into(),
        };
        self.push(self.running, (row.bytes(), row.len()), 0, offset)?;
        let column = &mut self.columns[self.running];
        let room =
            &mut column.rows[column.len..][..self.room - self.size + PlannedRow::BYTES - row.len()];
        let end = RunEnd { bytes: 0, last: offset, word: 0 };
        Some(Run { shape: row.shape.into(), stride: row.len(), room, mask: &mut self.mask, end })
    }

    #[inline(always)]
    pub fn end_run(&mut self, end: Option<RunEnd>) {
        if let Some(RunEnd { bytes, last, word }) = end {
            let column = &mut self.columns[self.running];
            (column.len, column.last, self.size) = (column.len + bytes, last, self.size + bytes);
            self.mask[last / 64] |= word;
        }
    }

    pub fn push_own(&mut self, row: &OwnRow, offset: usize) -> Option<()> {
        let at = self.columns[..self.open].iter().position(|column| column.shape == row.shape);
        let at =
            at.or_else(|| self.open(&row.shape, UNPLANNED, row.bytes.len() + row.tails.len()))?;
        self.push(at, (&row.bytes, row.bytes.len()), row.tails.len(), offset)?;
        self.columns[at].extras.extend_from_slice(&row.tails);
        Some(())
    }

    /// Archives the snapshot under `header`, starts an empty one, and returns the size.
    pub fn finish(&mut self, header: Snapshot, channel: Channel, out: &mut Frames) -> usize {
        let words = self.mask().len();
        self.mask[..words].fill(0);
        self.headers.clear();
        self.data.clear();
        let open = &self.columns[..self.open];
        let leaves = |column: &&Column| column.shape[0] == Action::Leave as u8;
        for column in open.iter().filter(leaves).chain(open.iter().filter(|c| !leaves(c))) {
            let Column { shape, planned, rows, extras, len, stride, .. } = column;
            let (shape_bytes, extra_bytes) = (shape.len() as u16, extras.len() as u32);
            self.headers.push(ColumnHeader {
                rows: (len / stride) as u16,
                shape_bytes,
                extra_bytes,
            });
            [shape, &rows[..*len], extras]
                .into_iter()
                .for_each(|part| self.data.extend_from_slice(part));
            if let Some(by_shape) = self.by_shape.get_mut(usize::from(*planned)) {
                *by_shape = CLOSED;
            }
        }
        self.data.append(&mut self.messages);
        (self.open, self.size) = (0, 0);
        out.archive(channel, &Snapshot { columns: &self.headers, data: &self.data, ..header })
    }
}
