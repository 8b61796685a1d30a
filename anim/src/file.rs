//! Reads a file that a user named.

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result, ensure};

/// The most bytes in a model or one of its side files.
pub(crate) const MAX_MODEL_BYTES: u64 = 1 << 30;

pub(crate) fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let unreadable = |cause: std::io::Error| Error::invalid(format!("it cannot be read: {cause}"));
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    // Opening a pipe or a device could wait for ever.
    ensure!(metadata.is_file(), "it is a folder or a device, not a file");
    ensure!(
        metadata.len() <= max_bytes,
        "it has {} bytes, and the limit is {max_bytes}",
        metadata.len()
    );
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(max_bytes).read_to_end(&mut bytes).map_err(unreadable)?;
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself: run `git lfs pull`"
    );
    Ok(bytes)
}
