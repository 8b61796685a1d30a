//! What lies between the cores and a transport.

pub mod conditions;
pub mod memory;
pub mod pipe;
pub mod quic;
