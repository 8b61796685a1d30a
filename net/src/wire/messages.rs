//! Messages, back to back: a byte for the kind, the length, and the payload.

use std::collections::VecDeque;

use super::{MAX_CLIENT_MESSAGE_BYTES, MAX_ESCAPED_BYTES, MAX_VALUE_BYTES};
use crate::ids::EntityMap;
use crate::protocol::Kinds;
use crate::value::{Fault, Origin, Payload, Writer};
use crate::{Disconnect, Replicate};

/// The kind, and three bytes of length.
pub const HEADER_BYTES: usize = 4;
/// The top bit of the length, which is set if the payload is escaped.
const ESCAPED: u32 = 1 << 31;

impl Payload<'_> {
    fn header(self, kind: usize) -> [u8; HEADER_BYTES] {
        let flag = if self.is_escaped { ESCAPED } else { 0 };
        (flag | (self.bytes.len() as u32) << 8 | kind as u32).to_le_bytes()
    }

    fn check_size(self, origin: Origin) -> Result<(), Fault> {
        let limit = match origin {
            Origin::Client => MAX_CLIENT_MESSAGE_BYTES,
            Origin::Server if self.is_escaped => MAX_ESCAPED_BYTES,
            Origin::Server => MAX_VALUE_BYTES,
        };
        let bytes = self.bytes.len();
        if bytes <= limit { Ok(()) } else { Err(Fault::TooLarge { bytes, limit }) }
    }
}

fn size(header: [u8; HEADER_BYTES]) -> usize {
    HEADER_BYTES + ((u32::from_le_bytes(header) & !ESCAPED) >> 8) as usize
}

/// Appends a message, or nothing if it cannot be sent.
pub fn append(
    out: &mut Vec<u8>,
    (kind, message): (usize, &impl Replicate),
    origin: Origin,
    map: &dyn EntityMap,
) -> Result<(), Fault> {
    let start = out.len();
    out.extend_from_slice(&[0; HEADER_BYTES]);
    let written = Writer::message(message, origin, out, map).and_then(|is_escaped| {
        let (header, bytes) = out[start..].split_at_mut(HEADER_BYTES);
        let payload = Payload { bytes, is_escaped };
        header.copy_from_slice(&payload.header(kind));
        payload.check_size(origin)
    });
    written.inspect_err(|_| out.truncate(start))
}

/// Appends a message that is written already.
pub fn put(out: &mut Vec<u8>, kind: usize, payload: Payload) {
    out.extend_from_slice(&payload.header(kind));
    out.extend_from_slice(payload.bytes);
}

/// The kind and payload of each message, up to the first that is cut short.
pub fn split(mut bytes: &[u8]) -> impl Iterator<Item = (usize, Payload<'_>)> {
    std::iter::from_fn(move || {
        let header = *bytes.first_chunk()?;
        let bytes = &bytes.split_off(..size(header))?[HEADER_BYTES..];
        let is_escaped = u32::from_le_bytes(header) & ESCAPED != 0;
        Some((usize::from(header[0]), Payload { bytes, is_escaped }))
    })
}

/// Checks that `bytes` are whole messages that can be read, and counts them.
pub fn validate(bytes: &[u8], kinds: &Kinds, origin: Origin) -> Result<usize, Disconnect> {
    let (mut count, mut used) = (0, 0);
    for (kind, payload) in split(bytes) {
        let unknown = || Disconnect::corrupt(format_args!("there is no message number {kind}"));
        let (kind, len) = (kinds.messages.get(kind).ok_or_else(unknown)?, payload.bytes.len());
        if payload.check_size(origin).is_err() || !(kind.is_message)(payload, origin) {
            let name = &kind.name;
            return Err(Disconnect::corrupt(format_args!("{len} bytes are not a valid {name}")));
        }
        count += 1;
        used += HEADER_BYTES + len;
    }
    if used == bytes.len() { Ok(count) } else { Err(Disconnect::corrupt("a message is cut short")) }
}

/// Encoded messages that wait for room in a packet.
#[derive(Default)]
pub struct Queue(VecDeque<u8>);

impl Queue {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, message: &[u8]) {
        self.0.extend(message);
    }

    /// Moves the oldest messages to `out` until the next would take it past `limit` bytes. It moves
    /// at least one, so that a large message is not stuck.
    pub fn take(&mut self, limit: usize, out: &mut Vec<u8>) {
        let mut end = 0;
        while end < self.0.len() {
            let next = end + size(std::array::from_fn(|at| self.0[end + at]));
            if next > limit && end > 0 {
                break;
            }
            end = next;
        }
        let (front, back) = self.0.as_slices();
        out.extend_from_slice(&front[..end.min(front.len())]);
        out.extend_from_slice(&back[..end.saturating_sub(front.len())]);
        self.0.drain(..end);
    }
}
