//! One snapshot while it is being filled: a column for each shape of row.

use rkyv::api::serialize_using;
use rkyv::rancor::{Panic, ResultExt};

use super::acks::Slots;
use crate::server::delta::{ClientRow, Deltas, NOT_SHARED, Rows, SharedRow};
use crate::server::view::LANES;
use crate::wire::columns::{Action, LONG_GAP};
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{COLUMN_BYTES, ColumnHeader, SNAPSHOT_BYTES, Snapshot, Written};

const NO_COLUMN: u16 = u16::MAX;

/// A block, and the offset of its lane 0. That wraps if the snapshot's first slot is within the block.
#[derive(Clone, Copy)]
pub struct Origin {
    pub block: usize,
    pub offset: usize,
}

impl Origin {
    #[inline(always)]
    pub fn offset_of(self, lane: usize) -> usize {
        self.offset.wrapping_add(lane)
    }
}

#[derive(Default)]
struct Column {
    /// The number of its shape, if its rows are shared ones.
    number: u16,
    /// The first `len` bytes are the shape and the rows, and the rest is room for more.
    rows: Vec<u8>,
    shape_len: usize,
    len: usize,
    stride: usize,
    extras: Vec<u8>,
    /// The offset of its last row.
    last: usize,
}

impl Column {
    fn shape(&self) -> &[u8] {
        &self.rows[..self.shape_len]
    }
}

/// The server's hottest loop. It copies the rows of `lanes`, of `stride` bytes each, into at most `free`
/// bytes, and gives each its gap from the `last` lane. Returns the bytes used, the last lane and those left.
///
/// Each copy is of `N` bytes, and the next overwrites the excess: a copy of the exact size would be a call.
#[inline(always)]
fn copy_rows<'r, const N: usize>(
    room: &mut [u8],
    free: usize,
    (stride, mut last, mut lanes): (usize, usize, u64),
    row_of: impl Fn(usize) -> Option<&'r [u8; N]>,
) -> (usize, usize, u64) {
    let Some(end) = free.checked_sub(stride) else { return (0, last, lanes) };
    let (room, mut at) = (&mut room[..free + N], 0);
    while lanes != 0 && at <= end {
        let lane = lanes.trailing_zeros() as usize;
        let Some(row) = row_of(lane % LANES) else { break };
        // SAFETY: `at` is at most `free`, and there are `N` bytes after that.
        let copy = unsafe { room.get_unchecked_mut(at..at + N) };
        copy.copy_from_slice(row);
        copy[0] = (lane - last) as u8;
        (at, last, lanes) = (at + stride, lane, lanes & (lanes - 1));
    }
    (at, last, lanes)
}

/// Rows are added in rising order of their *offset*, which counts slots from the snapshot's first.
#[derive(Default)]
pub struct SnapshotBuilder {
    /// The first `open` are in use, and the rest keep their memory.
    columns: Vec<Column>,
    open: usize,
    /// Their numbers, in the order in which they go in the snapshot.
    order: Vec<u16>,
    /// So many of the first take no more rows.
    closed: usize,
    /// By the number of a shared row's shape, its column.
    by_shape: Vec<u16>,
    /// The bytes of the columns.
    size: usize,
    /// The most that the columns and messages may take.
    room: usize,
    /// The slots that have rows.
    pub carried: Vec<Slots>,
    pub messages: Vec<u8>,
}

impl SnapshotBuilder {
    pub fn expect_shapes(&mut self, deltas: &Deltas) {
        self.by_shape.resize(deltas.shape_limit(), NO_COLUMN);
    }

    /// Lets the snapshot, with the messages that it has now, take `limit` bytes.
    pub fn set_limit(&mut self, limit: usize) {
        // So that a column has fewer than 65,536 rows.
        self.room = limit.min(u16::MAX.into()).saturating_sub(SNAPSHOT_BYTES + self.messages.len());
    }

    /// The bytes of its columns.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_empty(&self) -> bool {
        self.open == 0 && self.messages.is_empty()
    }

    /// Lets the next rows count from the first slot again, by giving them new columns.
    pub fn close_columns(&mut self) {
        for column in &self.columns[self.closed..self.open] {
            if let Some(by_shape) = self.by_shape.get_mut(usize::from(column.number)) {
                *by_shape = NO_COLUMN;
            }
        }
        self.closed = self.open;
    }

    /// Notes that these slots of a block have got rows.
    #[inline(always)]
    pub fn note_carried(&mut self, block: usize, set: u64) {
        match self.carried.last_mut() {
            Some(last) if last.0 == block as u32 => last.1 |= set,
            _ if set != 0 => self.carried.push((block as u32, set)),
            _ => {}
        }
    }

    /// Adds a column if it fits with `row_bytes` more. An empty snapshot takes any row.
    #[inline(never)]
    fn open(&mut self, shape: &[u8], number: u16, row_bytes: usize) -> Option<usize> {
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
        if column.rows.len() < self.room + SharedRow::BYTES {
            column.rows.resize(self.room + SharedRow::BYTES, 0);
        }
        column.rows[..shape.len()].copy_from_slice(shape);
        column.shape_len = shape.len();
        column.extras.clear();
        (column.number, column.len, column.last, self.size) = (number, shape.len(), 0, size);
        // Departures go first, so that a client has let go of an entity before its successor arrives.
        let place = if shape[0] == Action::Leave as u8 { 0 } else { self.order.len() };
        self.order.insert(place, self.open as u16);
        if let Some(by_shape) = self.by_shape.get_mut(usize::from(number)) {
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
        column.rows[column.len..][..row.len()].copy_from_slice(row);
        column.rows[column.len] = gap.min(LONG_GAP.into()) as u8;
        if gap >= LONG_GAP.into() {
            column.extras.extend_from_slice(&(gap as u32).to_le_bytes());
        }
        (column.len, column.stride, column.last) = (column.len + stride, stride, offset);
        Some(())
    }

    /// Adds the shared rows of a block's `lanes`, which have one shape, from the lowest until one does not
    /// fit. Returns the lanes that are left.
    #[inline(always)]
    pub fn push_alike<'r>(
        &mut self,
        origin: Origin,
        lanes: u64,
        deltas: &Deltas,
        row_of: impl Fn(usize) -> Option<&'r SharedRow> + Copy,
    ) -> u64 {
        let lane = lanes.trailing_zeros() as usize % LANES;
        let Some(row) = row_of(lane).filter(|_| lanes != 0) else { return lanes };
        let (shape, bytes_of) = ((row.shape, row.len()), |lane| Some(row_of(lane)?.bytes()));
        match row.len() {
            ..=16 => {
                self.push_run::<16>(origin, lanes, deltas, shape, |it| bytes_of(it)?.first_chunk())
            }
            _ => self.push_run(origin, lanes, deltas, shape, bytes_of),
        }
    }

    /// The same for lanes whose rows have the commonest shape of `rows`, and whose entities are `indices`.
    #[inline(always)]
    pub fn push_common(
        &mut self,
        origin: Origin,
        lanes: u64,
        deltas: &Deltas,
        (rows, indices): (&Rows, &[u32; LANES]),
    ) -> u64 {
        let Rows { by_index, short, common, .. } = *rows;
        match common {
            Some(shape) if !short.is_empty() && lanes != 0 => {
                self.push_run(origin, lanes, deltas, shape, |lane| {
                    short.get(indices[lane] as usize)
                })
            }
            _ => {
                self.push_alike(origin, lanes, deltas, |lane| by_index.get(indices[lane] as usize))
            }
        }
    }

    /// The first row opens the column and may have a long gap. The rest are within 64 slots of it.
    #[inline(always)]
    fn push_run<'r, const N: usize>(
        &mut self,
        origin: Origin,
        lanes: u64,
        deltas: &Deltas,
        (shape, stride): (u16, usize),
        row_of: impl Fn(usize) -> Option<&'r [u8; N]>,
    ) -> u64 {
        let lane = lanes.trailing_zeros() as usize % LANES;
        let Some(row) = row_of(lane) else { return lanes };
        let at = match self.by_shape[usize::from(shape)] {
            NO_COLUMN => self.open(deltas.shape(shape), shape, stride),
            at => Some(at.into()),
        };
        let Some(at) = at else { return lanes };
        if self.push(at, (row, stride), 0, origin.offset_of(lane)).is_none() {
            return lanes;
        }
        let (column, free) = (&mut self.columns[at], self.room - self.size);
        let (room, run) = (&mut column.rows[column.len..], (stride, lane, lanes & (lanes - 1)));
        let (used, last, left) = copy_rows(room, free, run, row_of);
        (column.len, column.last) = (column.len + used, origin.offset_of(last));
        self.size += used;
        self.note_carried(origin.block, lanes & !left);
        left
    }

    /// `None` if it does not fit.
    pub fn push_client_row(&mut self, row: &ClientRow, offset: usize) -> Option<()> {
        // A column of shared rows may have gone past `offset`, so it takes none of these.
        let is_alike = |it: &Column| it.number == NOT_SHARED && it.shape() == row.shape;
        let at = (self.closed..self.open).find(|&at| is_alike(&self.columns[at]));
        let at =
            at.or_else(|| self.open(&row.shape, NOT_SHARED, row.bytes.len() + row.tails.len()))?;
        self.push(at, (&row.bytes, row.bytes.len()), row.tails.len(), offset)?;
        self.columns[at].extras.extend_from_slice(&row.tails);
        Some(())
    }

    /// Archives the snapshot under `header`, starts an empty one, and returns the size.
    pub fn finish(&mut self, header: Snapshot, channel: Channel, out: &mut Frames) -> usize {
        let open = self.order.iter().map(|&at| &self.columns[usize::from(at)]);
        let size = out.write(channel, |bytes| {
            let start = bytes.len();
            for Column { shape_len, extras, len, stride, .. } in open.clone() {
                let (shape_bytes, extra_bytes) = (*shape_len as u16, extras.len() as u32);
                let rows = ((len - shape_len) as u32 / *stride as u32) as u16;
                let header = ColumnHeader { rows, shape_bytes, extra_bytes };
                serialize_using::<_, Panic>(&header, bytes).always_ok();
            }
            let data = bytes.len();
            for Column { rows, extras, len, .. } in open.clone() {
                bytes.extend_from_slice(&rows[..*len]);
                if !extras.is_empty() {
                    bytes.extend_from_slice(extras);
                }
            }
            bytes.extend_from_slice(&self.messages);
            let columns = Written::new(start, open.len());
            let data = Written::new(data, bytes.len() - data);
            serialize_using::<_, Panic>(&Snapshot { columns, data, ..header }, bytes).always_ok();
        });
        self.close_columns();
        self.order.clear();
        self.carried.clear();
        self.messages.clear();
        (self.open, self.closed, self.size) = (0, 0, 0);
        size
    }
}
