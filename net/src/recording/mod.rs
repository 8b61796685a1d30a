//! A client's inbound packets in a file: `format` lays them out, and `file` saves and loads them.

mod file;
mod format;

pub use file::Writer;
pub use format::Recording;
