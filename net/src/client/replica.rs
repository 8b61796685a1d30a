//! The quantised values that a client holds, and how a snapshot's columns change them.

use crate::protocol::Kinds;
use crate::wire::bits;
use crate::wire::columns::{Action, Column, Columns, Part, Row};
use crate::wire::packets::Valid;
use crate::{Cause, Disconnect, NetId};

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub id: Option<NetId>,
    /// The round of the last row that was applied to it.
    round: u32,
    pub owned: bool,
}

/// One component, by slot.
#[derive(Default)]
pub struct Values {
    width: usize,
    present: Vec<bool>,
    lanes: Vec<u32>,
    tails: Vec<Box<[u8]>>,
    /// The bits that it has taken on the wire.
    pub received_bits: u64,
}

/// One lane of a column.
#[derive(Clone, Copy)]
struct Lane {
    lane: usize,
    /// Where in a row its bits are, and how many.
    at: usize,
    sent: u32,
    mask: u32,
}

impl Values {
    /// Moves some lanes of each row to their new values. Returns a slot that has no value to move.
    #[inline(never)]
    fn step<const N: usize>(&mut self, lanes: [Lane; N], data: &[u8], rows: &[Row]) -> Option<u32> {
        let (present, all, width) = (&self.present[..], &mut self.lanes[..], self.width);
        for row in rows {
            if present.get(row.slot as usize) != Some(&true) {
                return Some(row.slot);
            }
            let values = &mut all[row.slot as usize * width..][..width];
            let new = lanes.map(|Lane { lane, at, sent, mask }| {
                let low = bits::read(data, row.at as usize + at);
                values[lane].wrapping_add_signed(bits::difference(low, values[lane], sent)) & mask
            });
            lanes.iter().zip(new).for_each(|(lane, new)| values[lane.lane] = new);
        }
        None
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Option<(&[u32], &[u8])> {
        let lanes = || &self.lanes[slot * self.width..][..self.width];
        let tail = self.tails.get(slot).map_or(&[][..], |tail| tail);
        self.present.get(slot)?.then(|| (lanes(), tail))
    }

    /// The same for a value that is known to be there, with its width known to the compiler.
    #[inline(always)]
    pub fn get_as<T: crate::Replicate>(&self, slot: usize) -> (&[u32], &[u8]) {
        (&self.lanes[slot * T::LANES..][..T::LANES], self.tails.get(slot).map_or(&[], |tail| tail))
    }
}

/// Told of each change once the replica has made it.
pub trait Observer {
    fn left(&mut self, slot: usize);
    /// The slot has a new entity, or its entity has a new set of components.
    fn arrived(&mut self, replica: &Replica, slot: usize) -> Result<(), Disconnect>;
    fn updated(
        &mut self,
        replica: &Replica,
        component: usize,
        rows: &[Row],
    ) -> Result<(), Disconnect>;
}

#[derive(Default)]
pub struct Replica {
    pub slots: Vec<Slot>,
    pub values: Vec<Values>,
    len: usize,
    /// The memory that it may still take.
    room: usize,
    rows: Vec<Row>,
}

#[cold]
fn inconsistent(slot: u32, what: &str) -> Disconnect {
    Disconnect::corrupt(format_args!("the diff for slot {slot} is inconsistent: {what}"))
}

fn spend(room: &mut usize, bytes: usize) -> Result<(), Disconnect> {
    let detail = "the server sent more state than ClientConfig::max_replica_bytes allows";
    *room = room.checked_sub(bytes).ok_or_else(|| Disconnect::new(Cause::Overflow, detail))?;
    Ok(())
}

impl Replica {
    pub fn new(kinds: &Kinds, max_bytes: usize) -> Self {
        let widths = kinds.components.iter().map(|kind| kind.layout.lanes.len());
        let values = widths.map(|width| Values { width, ..Values::default() }).collect();
        Self { values, room: max_bytes, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn held(&self) -> impl Iterator<Item = (usize, NetId)> {
        self.slots.iter().enumerate().filter_map(|(at, slot)| Some((at, slot.id?)))
    }

    /// Applies the columns, and returns the messages that follow them.
    pub fn apply<'a>(
        &mut self,
        snapshot: Valid<'a>,
        kinds: &'a Kinds,
        observer: &mut impl Observer,
    ) -> Result<&'a [u8], Disconnect> {
        let (round, span) = (snapshot.get().round.to_native(), snapshot.get().span.to_native());
        if let Some(more) = (span as usize).checked_sub(self.slots.len()) {
            spend(&mut self.room, more.saturating_mul(size_of::<Slot>()))?;
            self.slots.resize(span as usize, Slot::default());
        }
        let mut columns = Columns::new(snapshot.get(), kinds);
        let mut buffer = std::mem::take(&mut self.rows);
        while let Some(column) = columns.next()? {
            if buffer.len() < column.len() {
                buffer.resize(column.len(), Row::default());
            }
            let (slots, rows, mut count) = (&mut self.slots[..], &mut buffer[..], 0);
            column.for_each_row(|row| {
                // A row that a later one has overtaken, or a copy of one, says nothing new.
                let applied = &mut slots[row.slot as usize].round;
                if *applied < round {
                    (*applied, rows[count]) = (round, row);
                    count += 1;
                }
                Ok(())
            })?;
            let rows = &mut rows[..count];
            for part in column.parts() {
                self.values[part.component].received_bits += (part.bits() * column.len()) as u64;
            }
            match column.action {
                Action::Update => self.update(&column, rows, observer)?,
                Action::Leave => {
                    rows.iter().for_each(|row| self.empty(row.slot as usize, observer))
                }
                Action::Arrive | Action::ArriveOwned => {
                    rows.iter().try_for_each(|&row| self.arrive(&column, row, observer))?;
                }
            }
        }
        self.rows = buffer;
        Ok(columns.rest())
    }

    fn update(
        &mut self,
        column: &Column,
        rows: &mut [Row],
        observer: &mut impl Observer,
    ) -> Result<(), Disconnect> {
        for part in column.parts() {
            let (values, mut at) = (&mut self.values[part.component], part.at);
            let all = part.widths.iter().zip(&part.kind.layout.lanes).enumerate();
            let mut sent = all.filter(|(_, (sent, _))| **sent > 0).map(|(lane, (&sent, &full))| {
                at += usize::from(sent);
                Lane {
                    lane,
                    at: at - usize::from(sent),
                    sent: sent.into(),
                    mask: bits::mask(full.into()),
                }
            });
            let (data, mut first) = (column.rows, true);
            // Up to four lanes at a time, each count with a loop of its own.
            let missing = loop {
                let missing = match [(); 4].map(|()| sent.next()) {
                    [Some(a), Some(b), Some(c), Some(d)] => values.step([a, b, c, d], data, rows),
                    [Some(a), Some(b), Some(c), _] => values.step([a, b, c], data, rows),
                    [Some(a), Some(b), ..] => values.step([a, b], data, rows),
                    [Some(a), ..] => values.step([a], data, rows),
                    _ if first => values.step([], data, rows),
                    _ => break None,
                };
                first = false;
                if missing.is_some() {
                    break missing;
                }
            };
            if let Some(slot) = missing {
                let what = format!("it changes a {} that is not there", part.kind.name);
                return Err(inconsistent(slot, &what));
            }
            if part.kind.layout.has_tail {
                rows.iter_mut().try_for_each(|row| self.read_tail(column, &part, row))?;
            }
            observer.updated(self, part.component, rows)?;
        }
        Ok(())
    }

    fn read_tail(&mut self, column: &Column, part: &Part, row: &mut Row) -> Result<(), Disconnect> {
        let tail = column.tail(&mut row.tails).unwrap_or_default();
        let values = &mut self.values[part.component];
        let old = &mut values.tails[row.slot as usize];
        values.received_bits += 8 * tail.len() as u64;
        if old.len() == tail.len() {
            old.copy_from_slice(tail);
        } else {
            self.room += std::mem::take(old).len();
            spend(&mut self.room, tail.len())?;
            *old = tail.into();
        }
        Ok(())
    }

    fn arrive(
        &mut self,
        column: &Column,
        mut row: Row,
        observer: &mut impl Observer,
    ) -> Result<(), Disconnect> {
        let (slot, read) = (row.slot as usize, |at| bits::read(column.rows, row.at as usize + at));
        let id = NetId::from_bits(u64::from(read(8)) | u64::from(read(40)) << 32);
        let id = id.ok_or_else(|| inconsistent(row.slot, "its entity has no id"))?;
        if self.slots[slot].id != Some(id) {
            self.empty(slot, observer);
            self.len += 1;
        }
        (self.slots[slot].id, self.slots[slot].owned) =
            (Some(id), column.action == Action::ArriveOwned);
        let (start, mut next) = (row.at as usize, 0);
        for part in column.parts() {
            self.remove(slot, std::mem::replace(&mut next, part.component + 1)..part.component);
            let (values, has_tail) = (&mut self.values[part.component], part.kind.layout.has_tail);
            if let Some(more) = (slot + 1).checked_sub(values.present.len()) {
                let each = 1 + 4 * values.width + usize::from(has_tail) * size_of::<Box<[u8]>>();
                spend(&mut self.room, more.saturating_mul(each))?;
                values.present.resize(slot + 1, false);
                values.lanes.resize((slot + 1) * values.width, 0);
                values.tails.resize(if has_tail { slot + 1 } else { 0 }, Box::default());
            }
            if std::mem::replace(&mut values.present[slot], true) && part.kind.once {
                has_tail.then(|| column.tail(&mut row.tails));
                continue;
            }
            let mut at = start + part.at;
            for (value, &bits) in values.lanes[slot * values.width..].iter_mut().zip(part.widths) {
                *value = bits::read(column.rows, at) & bits::mask(bits.into());
                at += usize::from(bits);
            }
            if has_tail {
                self.read_tail(column, &part, &mut row)?;
            }
        }
        self.remove(slot, next..self.values.len());
        observer.arrived(self, slot)
    }

    fn empty(&mut self, slot: usize, observer: &mut impl Observer) {
        if self.slots[slot].id.take().is_some() {
            self.len -= 1;
            self.remove(slot, 0..self.values.len());
            observer.left(slot);
        }
    }

    fn remove(&mut self, slot: usize, components: std::ops::Range<usize>) {
        for values in &mut self.values[components] {
            if let Some(present) = values.present.get_mut(slot) {
                *present = false;
                self.room +=
                    values.tails.get_mut(slot).map_or(0, |tail| std::mem::take(tail).len());
            }
        }
    }
}
