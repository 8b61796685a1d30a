//! Replication, from a game's side of the API.

mod allocation;
mod applying;
mod bandwidth;
mod conversion;
mod faults;
mod fuzz;
mod hierarchies;
mod ids;
mod interest;
mod key_files;
mod limits;
mod log;
mod logins;
mod messages;
mod naming;
mod pacing;
mod playing;
mod quic;
mod ranges;
mod relay;
mod restarts;
mod rig;
mod roles;
mod simulator;
mod transports;
mod values;
