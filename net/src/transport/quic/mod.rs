//! The QUIC transport.
//!
//! A `server`, and a swarm of bots, run many quinn-proto `connection`s in batches from one `driver`,
//! over a non-blocking `socket`. A player's `client` has one connection, and uses quinn itself.
//! `congestion`, `rate_limit` and `pacer` decide how fast either may send.

mod client;
mod congestion;
mod connection;
pub mod driver;
mod framing;
mod identity;
#[cfg(target_os = "linux")]
mod linux;
mod pacer;
mod pool;
mod rate_limit;
mod reply_watch;
pub mod server;
pub mod settings;
pub mod socket;
mod steering;
mod trust;

use std::net::{IpAddr, SocketAddr};

pub use client::QuicClient;
pub use connection::Handlers;
pub use identity::{Fingerprint, Identity};
pub use trust::Trust;

/// Logged when a closing connection runs out of time.
const UNCONFIRMED_CLOSE: &str = "a connection closed before its last messages were acknowledged";

/// A datagram's addresses: the other side's, and this side's if the socket has more than one.
#[derive(Clone, Copy)]
pub struct Route {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
}
