//! Messages, back to back: a byte for the kind, the length, and the payload.

use std::collections::VecDeque;

use crate::Disconnect;
use crate::protocol::Kinds;

/// The kind, and three bytes of length.
pub const HEADER_BYTES: usize = 4;

fn size(header: [u8; HEADER_BYTES]) -> usize {
    HEADER_BYTES + (u32::from_le_bytes(header) >> 8) as usize
}

/// Appends the message that `write` appends, unless it fails or is over `limit` bytes.
pub fn append(
    out: &mut Vec<u8>,
    kind: usize,
    limit: usize,
    write: impl FnOnce(&mut Vec<u8>) -> bool,
) -> bool {
    let start = out.len();
    out.extend_from_slice(&[0; HEADER_BYTES]);
    let (written, len) = (write(out), out.len() - start - HEADER_BYTES);
    if !written || len > limit {
        out.truncate(start);
        return false;
    }
    out[start..][..HEADER_BYTES].copy_from_slice(&((len as u32) << 8 | kind as u32).to_le_bytes());
    true
}

/// The kind and payload of each message, up to the first that is cut short.
pub fn split(mut bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let message = bytes.split_off(..size(*bytes.first_chunk()?))?;
        Some((usize::from(message[0]), &message[HEADER_BYTES..]))
    })
}

/// Checks that `bytes` are whole messages that can be read, and counts them.
pub fn validate(bytes: &[u8], kinds: &Kinds, limit: usize) -> Result<usize, Disconnect> {
    let (mut count, mut used) = (0, 0);
    for (kind, payload) in split(bytes) {
        let unknown = || Disconnect::corrupt(format_args!("there is no message number {kind}"));
        let kind = kinds.messages.get(kind).ok_or_else(unknown)?;
        if payload.len() > limit || !(kind.is_message)(payload) {
            let (len, name) = (payload.len(), &kind.name);
            return Err(Disconnect::corrupt(format_args!("{len} bytes are not a valid {name}")));
        }
        count += 1;
        used += HEADER_BYTES + payload.len();
    }
    if used == bytes.len() { Ok(count) } else { Err(Disconnect::corrupt("a message is cut short")) }
}

/// Messages that wait for their turn.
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
        if end > 0 {
            out.extend(self.0.drain(..end));
        }
    }
}
