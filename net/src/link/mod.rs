//! What lies between the cores and a transport.

pub mod conditions;
pub mod losses;
pub mod memory;
pub mod pipe;
