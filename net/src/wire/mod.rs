//! The bytes that cross the network. Nothing here does I/O.

pub mod bits;
pub mod columns;
pub mod frames;
pub mod messages;
pub mod packets;

/// The version of the format. A server refuses any other.
pub const VERSION: u32 = 2;
/// The most bytes in one packet from a server.
pub const MAX_PACKET_BYTES: usize = 4 << 20;
/// The most bytes in the strings and lists of one component, and in one message from a server.
pub const MAX_VALUE_BYTES: usize = 256 << 10;
/// The same for an escaped value, in which a float of one byte takes four, and so does each field.
pub const MAX_ESCAPED_BYTES: usize = 4 * MAX_VALUE_BYTES + 2048;
/// The most bytes in one packet from a client.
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
