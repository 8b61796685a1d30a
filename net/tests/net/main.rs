//! Replication, from a game's side of the API.

mod allocation;
mod applying;
mod bandwidth;
mod conversion;
mod faults;
mod fuzz;
mod ids;
mod interest;
mod key_files;
mod limits;
mod log;
mod logins;
mod messages;
mod playing;
mod quic;
mod ranges;
mod relay;
mod requests;
mod restarts;
mod rig;
mod simulator;
mod transports;
mod values;
