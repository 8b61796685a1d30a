//! Replication, from a game's side of the API.

mod allocation;
mod applying;
mod bandwidth;
mod conversion;
mod faults;
mod fuzz;
mod ids;
mod interest;
mod limits;
mod logins;
mod messages;
mod playing;
mod quic;
mod ranges;
mod rig;
mod simulator;
mod values;
