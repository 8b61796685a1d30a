//! Turns the packets that another build recorded into packets for this one. Nothing outside this
//! folder knows an older version.
//!
//! A delta or a patch means something only beside the value before it, under its own layout. So
//! the converter applies each packet to a replica of its own, which has the recorded types, and writes
//! a new packet with the whole values that changed. `matching` pairs the types by name, `values`
//! escapes each value, so that its floats may be quantised differently, and `version_1` describes that
//! version's types as a present manifest would.

mod matching;
mod rows;
mod values;
mod version_1;

use std::sync::Arc;

use matching::{Conversion, conversions, refusal};
use rkyv::util::AlignedVec;
use rows::Rows;

use super::VERSION;
use super::manifest::{Entry, Manifest};
use crate::client::replica::{Applied, Observer, Replica};
use crate::ids::Unmapped;
use crate::protocol::{Kind, Kinds, MAX_COMPONENTS, MAX_FIELDS, MAX_MESSAGES};
use crate::value::{ESCAPE, Payload, Reader, Schema};
use crate::wire::columns::{Action, Row};
use crate::wire::messages;
use crate::wire::packets::Valid;
use crate::{Cause, Disconnect};

const DAMAGED: &str = "it is damaged: its list of types cannot be read";

pub struct Converter {
    game: Arc<Kinds>,
    recorded: Kinds,
    messages: Vec<Conversion>,
    /// Each component that both have, in the game's order: its number there, and its recorded number
    /// and schema.
    shared: Vec<(usize, usize, Schema)>,
    replica: Replica,
    input: AlignedVec,
}

/// The slots that a packet has rows for, each with the components that were updated, or `None` if its
/// entity came or went. A packet has one row for a slot at most.
#[derive(Default)]
struct Touched(std::collections::BTreeMap<usize, Option<u128>>);

impl Observer for Touched {
    fn left(&mut self, slot: usize) {
        self.0.insert(slot, None);
    }

    fn arrived(&mut self, _: &Replica, slot: usize) -> Applied {
        self.0.insert(slot, None);
        Ok(())
    }

    fn updated(&mut self, _: &Replica, component: usize, rows: &[Row]) -> Applied {
        for row in rows {
            let updated = self.0.entry(row.slot as usize).or_default();
            *updated = Some(updated.unwrap_or(0) | 1 << component);
        }
        Ok(())
    }
}

impl Converter {
    /// For a recording of `version` with this `manifest`. `None` if `game` can play it as it is.
    pub fn new(
        (version, manifest): (u32, &[u8]),
        game: &Arc<Kinds>,
        max_replica_bytes: usize,
    ) -> Result<Option<Self>, String> {
        let manifest = match version {
            // The packets of version 2 are those of version 3 with no patches.
            2..=VERSION
                if manifest == Manifest::of(game, Manifest::content(manifest)).to_json() =>
            {
                return Ok(None);
            }
            1 => version_1::manifest(manifest, game),
            _ => serde_json::from_slice::<Manifest>(manifest).ok(),
        };
        let manifest = manifest
            .filter(|it| it.components.len() <= MAX_COMPONENTS && it.messages.len() <= MAX_MESSAGES)
            .ok_or(DAMAGED)?;
        if let Some((then, now)) = manifest.tick_hz.zip(game.tick_hz()).filter(|it| it.0 != it.1) {
            return Err(format!(
                "it has a tick rate of {then} Hz, and the game {now}: set the Clock"
            ));
        }
        let components = conversions("component", &manifest.components, &game.components);
        let messages = conversions("message", &manifest.messages, &game.messages);
        let (mut recorded, mut shared) = (Kinds::default(), Vec::new());
        for (number, (entry, conversion)) in manifest.components.iter().zip(components).enumerate()
        {
            match conversion {
                Conversion::Matched(own, schema) => shared.push((own, number, schema)),
                Conversion::Skipped => {}
                Conversion::Refused(why) => return Err(why),
            }
            let layout = entry.layout.clone().ok_or_else(|| {
                refusal("component", entry, "is not in this game, and its size was not recorded")
            })?;
            if layout.widths.len() > MAX_FIELDS || layout.widths.iter().any(|&bits| bits > 32) {
                return Err(DAMAGED.into());
            }
            recorded.components.push(Kind { layout, ..opaque(entry) });
        }
        shared.sort_unstable_by_key(|it| it.0);
        recorded.messages = manifest.messages.iter().map(opaque).collect();
        let (replica, input) = (Replica::new(&recorded, max_replica_bytes), AlignedVec::new());
        Ok(Some(Self { game: game.clone(), recorded, messages, shared, replica, input }))
    }

    /// Takes each of the recording's packets once, in order.
    pub fn convert(&mut self, packet: &[u8]) -> Result<AlignedVec, Disconnect> {
        self.input.clear();
        self.input.extend_from_slice(packet);
        let snapshot = Valid::check(&self.input, &self.recorded)?;
        let (mut touched, mut rows) = (Touched::default(), Rows::default());
        let messages = self.replica.apply(snapshot, &self.recorded, &mut touched)?;
        // A client must let go of an entity before it arrives in another slot.
        let (left, held): (Vec<_>, Vec<_>) =
            touched.0.into_iter().partition(|&(slot, _)| self.replica.slots[slot].id.is_none());
        for (slot, updated) in left.into_iter().chain(held) {
            self.add_row(slot, updated, &mut rows)?;
        }
        Ok(rows.finish(snapshot.get(), &self.convert_messages(messages)?))
    }

    fn add_row(&self, slot: usize, updated: Option<u128>, rows: &mut Rows) -> Applied {
        let held = self.replica.slots[slot];
        let action = match (held.id, updated) {
            (None, _) => Action::Leave,
            (_, Some(_)) => Action::Update,
            _ if held.owned => Action::ArriveOwned,
            _ => Action::Arrive,
        };
        let mut escaped = Vec::new();
        for &(own, number, ref schema) in &self.shared {
            let is_due = updated.is_none_or(|set| set >> number & 1 == 1);
            if let Some((fields, tail)) = self.replica.values[number].get(slot).filter(|_| is_due) {
                let value =
                    values::escape(schema, Reader::of_value(fields, tail, &Unmapped), ESCAPE);
                escaped.push((own, value.ok_or_else(|| invalid(&self.game.components[own]))?));
            }
        }
        rows.push((slot, action, held.id), &escaped, &self.game)
    }

    fn convert_messages(&self, recorded: &[u8]) -> Result<Vec<u8>, Disconnect> {
        let mut out = Vec::new();
        for (number, payload) in messages::split(recorded) {
            match &self.messages[number] {
                Conversion::Matched(own, schema) => {
                    let value = values::escape(schema, Reader::of_message(payload, &Unmapped), &[]);
                    let bytes = &value.ok_or_else(|| invalid(&self.recorded.messages[number]))?;
                    messages::put(&mut out, *own, Payload { bytes, is_escaped: true });
                }
                Conversion::Skipped => {}
                // Only here is it known to matter: a recording has none of the client's own.
                Conversion::Refused(why) => return Err(Disconnect::new(Cause::Mismatch, why)),
            }
        }
        Ok(out)
    }
}

/// A recorded type whose values are taken as they come. The client checks them once converted.
fn opaque(entry: &Entry) -> Kind {
    let name = entry.name.escape_debug().to_string();
    Kind { name, once: entry.once, is_message: |_, _| true, ..Kind::of::<[u8; 0]>() }
}

fn invalid(kind: &Kind) -> Disconnect {
    Disconnect::corrupt(format_args!("a recorded value is not a valid {}", kind.name))
}
