//! A client's inbound packets in a file. `format` lays them out and `manifest` describes their types,
//! `file` saves and loads them, and `convert` turns another build's packets into this one's.

mod convert;
mod file;
mod format;
mod manifest;

pub use file::Writer;
pub use format::Recording;

/// A new version of the wire format needs a new one here, and a way to convert the one before.
const VERSION: u32 = 3;
const _: () = assert!(crate::wire::VERSION == 3);
