//! Writes a snapshot in the plainest way: whole values, and a column for each row.

use rkyv::api::serialize_using;
use rkyv::rancor::{Panic, ResultExt};
use rkyv::util::AlignedVec;

use crate::wire::bits::Packer;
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

pub struct Row {
    shape: Vec<u8>,
    bytes: Vec<u8>,
    packer: Packer,
    extras: Vec<u8>,
}

impl Row {
    pub fn new(slot: usize, action: Action, id: Option<NetId>) -> Self {
        let mut bytes = vec![LONG_GAP];
        if let Some(id) = id.filter(|_| action != Action::Update) {
            bytes.extend_from_slice(&id.to_bits().to_le_bytes());
        }
        let (shape, extras) = (vec![action as u8 | ALL_TAILS], (slot as u32).to_le_bytes().into());
        Self { shape, bytes, packer: Packer::default(), extras }
    }

    /// Adds a component with a higher number than the last. Fields that are left out are 0.
    pub fn add(&mut self, number: usize, widths: &[u8], (fields, tail): (&[u32], &[u8])) {
        self.shape.push(number as u8);
        for (&bits, &field) in widths.iter().zip(fields.iter().chain(std::iter::repeat(&0))) {
            self.packer.put(field.into(), bits.into(), &mut self.bytes);
        }
        put_tail(tail, &mut self.extras);
    }
}

impl Rows {
    pub fn push(
        &mut self,
        Row { shape, mut bytes, packer, extras }: Row,
    ) -> Result<(), Disconnect> {
        packer.finish(&mut bytes);
        let (shape_bytes, extra_bytes) = (shape.len() as u16, extras.len() as u32);
        self.headers.push(ColumnHeader { rows: 1, shape_bytes, extra_bytes });
        [shape, bytes, extras].iter().for_each(|part| self.data.extend_from_slice(part));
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
