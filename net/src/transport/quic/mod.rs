//! The QUIC transport.
//!
//! A `server`, a player's `client` and a swarm of bots each run their quinn-proto `connection`s from a
//! `driver`, over a non-blocking `socket`. `congestion`, `rate_limit` and `pacer` decide how fast they
//! may send. A client finds its server with `lookup` and `race`, and `reset` tells it of a restart.
//! A server's threads keep their connections by server, in `pipes`.

mod certificate;
mod client;
mod congestion;
mod connection;
pub mod driver;
mod framing;
mod identity;
#[cfg(target_os = "linux")]
mod linux;
pub mod lookup;
mod pacer;
pub mod pipes;
mod pool;
mod race;
mod rate_limit;
mod renewal;
mod reset;
pub mod server;
pub mod settings;
pub mod socket;
mod steering;
mod trust;
mod waker;

use std::net::{IpAddr, SocketAddr};

pub use client::QuicClient;
pub use identity::{Fingerprint, Identity};
pub use race::Timeouts;
pub use trust::Trust;

/// A datagram's addresses: the other side's, and this side's if the socket has more than one.
#[derive(Clone, Copy)]
pub struct Route {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
}
