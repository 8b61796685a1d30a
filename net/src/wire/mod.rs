//! The bytes that cross the network. Nothing here does I/O.
//!
//! A client sends *requests*: a hello, and then acknowledgements and messages. A server sends
//! *snapshots*. Both are rkyv archives (`packets`), which are validated once and then read in place.
//! A server also sends a few `notices`, about the connection itself.
//!
//! A snapshot does not name entities by id. Each entity that a client sees has a *slot* in that client's
//! view, and its id is sent only when it arrives there. One entity's update is a *row*. Rows that carry
//! the same components at the same bit widths form a *column*, which states that *shape* once:
//!
//! ```text
//! snapshot  = column headers, columns, messages, header (sequence, round, tick, ..)
//! column    = shape, rows, extras
//! shape     = action, then for each component: its number, and for a delta each field's bit width
//! row       = gap from the previous slot (1 byte), id if it arrives (8 bytes), fields packed as bits
//! extras    = what has no fixed width: long gaps, and the tails of values or their patches
//! ```
//!
//! Every row of a column has the same size, so the server can encode a row once and copy it to each
//! client, and a client can decode a column in one tight loop. `columns` reads this, `bits` explains
//! the deltas and `patch` the patches, and `messages` has the messages. `frames` holds packets on their way
//! to a transport.

pub mod bits;
pub mod columns;
pub mod frames;
pub mod messages;
pub mod notices;
pub mod packets;
pub mod patch;

/// The version of the format. A server refuses any other.
pub const VERSION: u32 = 3;
/// The most bytes in one packet from a server.
pub const MAX_PACKET_BYTES: usize = 4 << 20;
/// The most bytes in the strings and lists of one component, and in one message from a server.
pub const MAX_VALUE_BYTES: usize = 256 << 10;
/// The same for an escaped value, in which a float of one byte takes four, and so does each field.
pub const MAX_ESCAPED_BYTES: usize = 4 * MAX_VALUE_BYTES + 2048;
/// The most bytes in one packet from a client.
#[cfg(feature = "quic")]
pub const MAX_CLIENT_PACKET_BYTES: usize = 128 << 10;
/// The most bytes in one message from a client.
pub const MAX_CLIENT_MESSAGE_BYTES: usize = 32 << 10;
/// The most bytes in a player's name.
pub const MAX_NAME_BYTES: usize = 64;
/// The most runs of acknowledged packets in one packet from a client.
pub const MAX_ACK_RUNS: usize = 48;
/// The datagram that every QUIC path carries.
pub const MIN_DATAGRAM_BYTES: usize = 1100;
/// The sequence number of the first packet on each channel. It wraps soon, so every session tests that.
pub const FIRST_SEQUENCE: u32 = u32::MAX - 100;

/// The most bytes in the tail of one component.
#[inline]
pub fn max_tail_bytes(tail: &[u8]) -> usize {
    if tail.starts_with(crate::value::ESCAPE) { MAX_ESCAPED_BYTES } else { MAX_VALUE_BYTES }
}
