//! Writes a snapshot in the plainest way: escaped values, and a column for each row.

use rkyv::api::serialize_using;
use rkyv::rancor::{Panic, ResultExt};
use rkyv::util::AlignedVec;

use crate::protocol::Kinds;
use crate::wire::columns::{ALL_TAILS, Action, LONG_GAP, put_tail};
use crate::wire::packets::{ArchivedSnapshot, ColumnHeader, Snapshot, Written};
use crate::{Disconnect, NetId};

/// A row of a few bytes can become a large one, but no real packet grows to this.
const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Rows {
    headers: Vec<ColumnHeader>,
    data: Vec<u8>,
}

impl Rows {
    /// Adds a row with the escaped `values` of the game's components, in the order of their numbers.
    pub fn push(
        &mut self,
        (slot, action, id): (usize, Action, Option<NetId>),
        values: &[(usize, Vec<u8>)],
        game: &Kinds,
    ) -> Result<(), Disconnect> {
        let data = &mut self.data;
        data.push(action as u8 | ALL_TAILS);
        data.extend(values.iter().map(|(number, _)| *number as u8));
        data.push(LONG_GAP);
        if let Some(id) = id.filter(|_| action != Action::Update) {
            data.extend(id.to_bits().to_le_bytes());
        }
        // The fields of an escaped value mean nothing, and still take their space.
        let widths = values.iter().flat_map(|(number, _)| &game.components[*number].layout.widths);
        let extras = data.len() + widths.copied().map(usize::from).sum::<usize>().div_ceil(8);
        data.resize(extras, 0);
        data.extend((slot as u32).to_le_bytes());
        values.iter().for_each(|(_, tail)| put_tail(tail, data));
        let (shape_bytes, extra_bytes) = (1 + values.len() as u16, (data.len() - extras) as u32);
        self.headers.push(ColumnHeader { rows: 1, shape_bytes, extra_bytes });
        match self.data.len() {
            ..=MAX_BYTES => Ok(()),
            _ => Err(Disconnect::corrupt("it is too large once it is converted")),
        }
    }

    /// The packet that takes the place of `recorded`.
    pub fn finish(self, recorded: &ArchivedSnapshot, messages: &[u8]) -> AlignedVec {
        let mut out = AlignedVec::new();
        for header in &self.headers {
            serialize_using::<_, Panic>(header, &mut out).always_ok();
        }
        let data = out.len();
        out.extend_from_slice(&self.data);
        out.extend_from_slice(messages);
        let snapshot = Snapshot {
            sequence: recorded.sequence.into(),
            round: recorded.round.into(),
            tick: recorded.tick.map(Into::into),
            visible: recorded.visible.into(),
            first: 0,
            span: recorded.span.into(),
            columns: Written::new(0, self.headers.len()),
            data: Written::new(data, out.len() - data),
        };
        serialize_using::<_, Panic>(&snapshot, &mut out).always_ok();
        out
    }
}
