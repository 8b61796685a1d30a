//! One snapshot while it is being filled: a column for each shape of row.

use rkyv::api::serialize_using;
use rkyv::rancor::{Panic, ResultExt};

use super::block::LANES;
use super::plan::{Plans, Served};
use super::rows::{PlannedRow, UNPLANNED};
use super::store::{Store, numbers};
use crate::wire::bits::Packer;
use crate::wire::columns::{ALL_TAILS, Action, LONG_GAP, put_tail};
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{COLUMN_BYTES, ColumnHeader, SNAPSHOT_BYTES, Snapshot, Written};

/// A row that is made for one viewer: whole lanes, and tails.
#[derive(Default)]
pub struct OwnRow {
    shape: Vec<u8>,
    bytes: Vec<u8>,
    tails: Vec<u8>,
}

impl OwnRow {
    pub fn make(&mut self, store: &Store, index: usize, action: Action, components: u128) {
        let Self { shape, bytes, tails } = self;
        [&mut *shape, bytes, tails].into_iter().for_each(Vec::clear);
        shape.push(action as u8);
        bytes.push(0);
        if matches!(action, Action::Arrive | Action::ArriveOwned) {
            bytes.extend_from_slice(&store.entities.records[index].id.to_bits().to_le_bytes());
        }
        let (mut packer, mut needs_all_tails) = (Packer::default(), false);
        if action != Action::Update {
            numbers(components).for_each(|number| store.values[number].prefetch(index));
        }
        for number in numbers(components) {
            let values = &store.values[number];
            let form = if action == Action::Update { &values.update } else { &values.whole };
            match form.shape[..] {
                [tag] => shape.push(tag),
                _ => shape.extend_from_slice(&form.shape),
            }
            for (word, bits) in form.packing.pack(values.lanes(index)) {
                packer.put(word, bits.into(), bytes);
            }
            if store.protocol.kinds.components[number].layout.has_tail {
                put_tail(values.tail(index), tails);
            } else {
                needs_all_tails |= !values.tail(index).is_empty();
            }
        }
        packer.finish(bytes);
        if needs_all_tails {
            shape[0] |= ALL_TAILS;
            tails.clear();
            numbers(components)
                .for_each(|number| put_tail(store.values[number].tail(index), tails));
        }
    }

    /// The size of a snapshot with only this in it.
    pub fn size_alone(&self) -> usize {
        SNAPSHOT_BYTES + COLUMN_BYTES + self.shape.len() + self.bytes.len() + self.tails.len()
    }
}

#[derive(Default)]
struct Column {
    planned: u16,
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

/// The hot loop. It copies more rows of one shape, into at most `free` bytes, and returns the bytes
/// used, the last lane and those left. Each copy is of `N` bytes: one of the row's size is a call.
#[inline(always)]
fn continue_run<'r, const N: usize>(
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

const CLOSED: u16 = u16::MAX;

#[derive(Default)]
pub struct Draft {
    /// The first `open` are in use, and the rest keep their memory.
    columns: Vec<Column>,
    open: usize,
    /// Those, as they go in the snapshot.
    order: Vec<u16>,
    /// The first of them that take no more rows.
    sealed: usize,
    /// By planned shape, its column.
    by_shape: Vec<u16>,
    /// The bytes of the columns.
    size: usize,
    /// The most that the columns and messages may take.
    room: usize,
    /// The slots that have rows, each a block's number and a set of its lanes.
    pub carried: Vec<(u32, u64)>,
    pub messages: Vec<u8>,
}

impl Draft {
    pub fn prepare(&mut self, plans: &Plans) {
        self.by_shape.resize(plans.shape_limit(), CLOSED);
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
    pub fn seal(&mut self) {
        for column in &self.columns[self.sealed..self.open] {
            if let Some(by_shape) = self.by_shape.get_mut(usize::from(column.planned)) {
                *by_shape = CLOSED;
            }
        }
        self.sealed = self.open;
    }

    /// Notes that these slots of a block have got rows.
    #[inline(always)]
    pub fn carry(&mut self, block: usize, set: u64) {
        match self.carried.last_mut() {
            Some(last) if last.0 == block as u32 => last.1 |= set,
            _ if set != 0 => self.carried.push((block as u32, set)),
            _ => {}
        }
    }

    /// Adds a column if it fits with `row_bytes` more. An empty snapshot takes any row.
    #[inline(never)]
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
        if column.rows.len() < self.room + PlannedRow::BYTES {
            column.rows.resize(self.room + PlannedRow::BYTES, 0);
        }
        column.rows[..shape.len()].copy_from_slice(shape);
        column.shape_len = shape.len();
        column.extras.clear();
        (column.planned, column.len, column.last, self.size) = (planned, shape.len(), 0, size);
        // Departures go first, so that a client has let go of an entity before its successor arrives.
        let place = if shape[0] == Action::Leave as u8 { 0 } else { self.order.len() };
        self.order.insert(place, self.open as u16);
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
        column.rows[column.len..][..row.len()].copy_from_slice(row);
        column.rows[column.len] = gap.min(LONG_GAP.into()) as u8;
        if gap >= LONG_GAP.into() {
            column.extras.extend_from_slice(&(gap as u32).to_le_bytes());
        }
        (column.len, column.stride, column.last) = (column.len + stride, stride, offset);
        Some(())
    }

    /// Adds the rows of one block's `lanes`, which have one shape, from the lowest until one does not
    /// fit. Lane 0 is at `origin` from the first slot, which wraps. Returns the lanes that are left.
    #[inline(always)]
    pub fn push_alike<'r>(
        &mut self,
        lanes: u64,
        origin: usize,
        plans: &Plans,
        row_of: impl Fn(usize) -> Option<&'r PlannedRow> + Copy,
    ) -> u64 {
        let lane = lanes.trailing_zeros() as usize % LANES;
        let Some(row) = row_of(lane).filter(|_| lanes != 0) else { return lanes };
        let (like, bytes_of) = ((row.shape, row.len()), |lane| Some(row_of(lane)?.bytes()));
        match row.len() {
            ..=16 => {
                self.push_run::<16>(lanes, origin, plans, like, |it| bytes_of(it)?.first_chunk())
            }
            _ => self.push_run(lanes, origin, plans, like, bytes_of),
        }
    }

    /// The same for lanes whose rows are the usual ones of `served`, and whose entities are in `index`.
    #[inline(always)]
    pub fn push_usual(
        &mut self,
        lanes: u64,
        origin: usize,
        plans: &Plans,
        (served, index): (&Served, &[u32; LANES]),
    ) -> u64 {
        match served.like {
            Some(like) if !served.short.is_empty() && lanes != 0 => {
                let short = served.short;
                self.push_run(lanes, origin, plans, like, |lane| short.get(index[lane] as usize))
            }
            _ => {
                let rows = served.rows;
                self.push_alike(lanes, origin, plans, |lane| rows.get(index[lane] as usize))
            }
        }
    }

    /// There is at least one lane.
    #[inline(always)]
    fn push_run<'r, const N: usize>(
        &mut self,
        lanes: u64,
        origin: usize,
        plans: &Plans,
        (shape, stride): (u16, usize),
        row_of: impl Fn(usize) -> Option<&'r [u8; N]>,
    ) -> u64 {
        let lane = lanes.trailing_zeros() as usize % LANES;
        let Some(row) = row_of(lane) else { return lanes };
        let at = match self.by_shape[usize::from(shape)] {
            CLOSED => self.open(plans.shape(shape), shape, stride),
            at => Some(at.into()),
        };
        let Some(at) = at else { return lanes };
        if self.push(at, (row, stride), 0, origin.wrapping_add(lane)).is_none() {
            return lanes;
        }
        let (column, free) = (&mut self.columns[at], self.room - self.size);
        let (room, run) = (&mut column.rows[column.len..], (stride, lane, lanes & (lanes - 1)));
        let (used, last, left) = continue_run(room, free, run, row_of);
        (column.len, column.last) = (column.len + used, origin.wrapping_add(last));
        self.size += used;
        left
    }

    pub fn push_own(&mut self, row: &OwnRow, offset: usize) -> Option<()> {
        // A planned column may have gone past `offset`.
        let is_alike = |it: &Column| it.planned == UNPLANNED && it.shape() == row.shape;
        let at = (self.sealed..self.open).find(|&at| is_alike(&self.columns[at]));
        let at =
            at.or_else(|| self.open(&row.shape, UNPLANNED, row.bytes.len() + row.tails.len()))?;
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
        self.seal();
        self.order.clear();
        self.carried.clear();
        self.messages.clear();
        (self.open, self.sealed, self.size) = (0, 0, 0);
        size
    }
}
