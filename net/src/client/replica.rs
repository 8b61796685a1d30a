//! The quantised values that a client holds, and how a snapshot's columns change them.
//!
//! Datagrams arrive in any order, so each slot remembers the round of its last row and ignores older
//! ones. A row has all that changed since its baseline, so an entity is always as of one tick.

use std::ops::Range;

use super::values::{HeldTail, Values};
use crate::ids::EntityMap;
use crate::protocol::Kinds;
use crate::value::Reader;
use crate::wire::columns::{Action, Column, Part, Row, Tail};
use crate::wire::packets::Valid;
use crate::wire::{bits, max_tail_bytes, patch};
use crate::{Cause, Disconnect, NetId, Replicate};

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub id: Option<NetId>,
    pub owned: bool,
}

/// An error ends the connection.
pub type Applied = Result<(), Disconnect>;

/// Told of each change once the replica has made it.
pub trait Observer {
    fn left(&mut self, slot: usize);
    /// The slot has a new entity, or its entity has a new set of components.
    fn arrived(&mut self, replica: &Replica, slot: usize) -> Applied;
    fn updated(&mut self, replica: &Replica, component: usize, rows: &[Row]) -> Applied;
}

#[derive(Default)]
pub struct Replica {
    pub slots: Vec<Slot>,
    /// By slot, the round of the last row that was applied to it.
    rounds: Vec<u32>,
    pub values: Vec<Values>,
    len: usize,
    /// What is left of `max_replica_bytes`.
    room: usize,
    /// Scratch space.
    rows: Vec<Row>,
    patched: Vec<u8>,
}

#[cold]
fn inconsistent(slot: u32, what: &str) -> Disconnect {
    Disconnect::corrupt(format_args!("the row for slot {slot} is inconsistent: {what}"))
}

fn spend(room: &mut usize, bytes: usize) -> Applied {
    let detail = "the server sent more state than ClientConfig::max_replica_bytes allows";
    *room = room.checked_sub(bytes).ok_or_else(|| Disconnect::new(Cause::Overflow, detail))?;
    Ok(())
}

/// Lists the rows that are newer than what their slots hold, and counts them.
#[inline(never)]
fn select_newer_rows(
    column: &Column,
    round: u32,
    applied: &mut [u32],
    rows: &mut [Row],
) -> Result<usize, Disconnect> {
    let mut count = 0;
    column.for_each_row(|row| {
        let applied = &mut applied[row.slot as usize];
        if *applied < round {
            (*applied, rows[count]) = (round, row);
            count += 1;
        }
        Ok(())
    })?;
    Ok(count)
}

impl Replica {
    pub fn new(kinds: &Kinds, max_bytes: usize) -> Self {
        let layouts = kinds.components.iter().map(|kind| &kind.layout);
        let values = layouts.map(|it| Values::new(it.widths.len(), it.has_tail)).collect();
        Self { values, room: max_bytes, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn held(&self) -> impl Iterator<Item = (usize, NetId)> {
        self.slots.iter().enumerate().filter_map(|(at, slot)| Some((at, slot.id?)))
    }

    /// Decodes the component with this number in a slot, if the game and the slot have it.
    pub fn read<T: Replicate>(
        &self,
        number: Option<usize>,
        slot: usize,
        map: &dyn EntityMap,
    ) -> Option<T> {
        let (fields, tail) = self.values[number?].get(slot)?;
        Reader::value(fields, tail, map)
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
            spend(&mut self.room, more.saturating_mul(size_of::<Slot>() + size_of::<u32>()))?;
            self.rounds.resize(span as usize, 0);
            self.slots.resize(span as usize, Slot::default());
        }
        let mut columns = snapshot.get().read_columns(kinds);
        let mut buffer = std::mem::take(&mut self.rows);
        while let Some(column) = columns.next()? {
            if buffer.len() < column.len {
                buffer.resize(column.len, Row::default());
            }
            let count = select_newer_rows(&column, round, &mut self.rounds, &mut buffer)?;
            let rows = &mut buffer[..count];
            for part in column.parts() {
                self.values[part.component].received_bits += (part.bits() * column.len) as u64;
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
    ) -> Applied {
        for part in column.parts() {
            if let Err(slot) = self.values[part.component].decode(&part, column.rows, rows) {
                let what = format!("it changes a {} that is not there", part.kind.name);
                return Err(inconsistent(slot, &what));
            }
            if column.has_tail(&part) {
                rows.iter_mut().try_for_each(|row| self.read_tail(column, &part, row))?;
            }
            observer.updated(self, part.component, rows)?;
        }
        Ok(())
    }

    /// Sets a slot's tail to the row's or patches it, or empties it if the column has none.
    fn read_tail(&mut self, column: &Column, part: &Part, row: &mut Row) -> Applied {
        let tail = column.has_tail(part).then(|| column.tail(&mut row.tails));
        let (tail, values) =
            (tail.flatten().unwrap_or(Tail::Whole(&[])), &mut self.values[part.component]);
        let (Tail::Whole(sent) | Tail::Patch(sent)) = tail;
        if !values.has_tail {
            if sent.is_empty() {
                return Ok(());
            }
            spend(&mut self.room, values.present.len() * size_of::<HeldTail>())?;
            values.has_tail = true;
            values.grow(values.present.len());
        }
        values.received_bits += 8 * sent.len() as u64;
        let HeldTail { bytes: old, round } = &mut values.tails[row.slot as usize];
        let now = self.rounds[row.slot as usize];
        let held = std::mem::replace(round, now);
        let tail = match tail {
            Tail::Whole(tail) => tail,
            Tail::Patch(patch) => {
                let new = &mut self.patched;
                let fits = column.action == Action::Update
                    && patch::apply((patch, now), (old, held), new).is_some()
                    && new.len() <= max_tail_bytes(new);
                if !fits {
                    let what = format!("its patch does not fit the {} there", part.kind.name);
                    return Err(inconsistent(row.slot, &what));
                }
                &new[..]
            }
        };
        if old.len() == tail.len() {
            old.copy_from_slice(tail);
        } else {
            self.room += std::mem::take(old).len();
            spend(&mut self.room, tail.len())?;
            *old = tail.into();
        }
        Ok(())
    }

    fn arrive(&mut self, column: &Column, mut row: Row, observer: &mut impl Observer) -> Applied {
        let (slot, read) =
            (row.slot as usize, |at| bits::read(column.rows, row.at as usize * 8 + at));
        let id = NetId::from_bits(u64::from(read(8)) | u64::from(read(40)) << 32);
        let id = id.ok_or_else(|| inconsistent(row.slot, "its entity has no id"))?;
        if self.slots[slot].id != Some(id) {
            self.empty(slot, observer);
            self.len += 1;
        }
        self.slots[slot] = Slot { id: Some(id), owned: column.action == Action::ArriveOwned };
        let mut next = 0;
        for part in column.parts() {
            self.remove(slot, std::mem::replace(&mut next, part.component + 1)..part.component);
            let (values, has_tail) = (&mut self.values[part.component], column.has_tail(&part));
            if let Some(more) = (slot + 1).checked_sub(values.present.len()) {
                spend(&mut self.room, more.saturating_mul(values.slot_bytes()))?;
                values.grow(slot + 1);
            }
            if std::mem::replace(&mut values.present[slot], true) && part.kind.once {
                has_tail.then(|| column.tail(&mut row.tails));
                continue;
            }
            values.set(&part, column.rows, row);
            if has_tail || values.has_tail {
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

    fn remove(&mut self, slot: usize, components: Range<usize>) {
        for values in &mut self.values[components] {
            if let Some(present) = values.present.get_mut(slot) {
                *present = false;
                self.room += values
                    .tails
                    .get_mut(slot)
                    .map_or(0, |tail| std::mem::take(&mut tail.bytes).len());
            }
        }
    }
}
