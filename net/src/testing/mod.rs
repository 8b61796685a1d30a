//! What tests and load tests use. It joins the server, the client and the transports, and none of
//! them imports it.

#[cfg(feature = "quic")]
mod addresses;
mod bot;
#[cfg(all(test, feature = "quic"))]
mod bottlenecks;
mod in_memory;
mod pilot;
#[cfg(feature = "quic")]
mod swarm;
mod testbed;
mod truth;

pub use bot::{Bot, Sighting};
pub use pilot::Pilot;
#[cfg(feature = "quic")]
pub use swarm::Swarm;
pub use testbed::Testbed;
pub use truth::Truth;
