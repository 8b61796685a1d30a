//! The QUIC drivers. A server and a swarm drive many connections in batches from one `hub`. A
//! player's client uses quinn itself.

mod answered;
mod congestion;
mod connection;
mod dial;
mod framing;
mod hub;
mod identity;
#[cfg(target_os = "linux")]
mod linux;
mod listener;
mod pacer;
mod pool;
mod rate_limit;
mod settings;
mod shards;
#[cfg(test)]
mod simulator;
mod socket;
mod swarm;
mod trust;

pub(crate) use dial::dial;
pub use identity::{Fingerprint, Identity};
pub(crate) use listener::Listener;
pub use swarm::Swarm;
pub use trust::Trust;
