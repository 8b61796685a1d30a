//! Reads a file that a user named.

use std::io::Read;
use std::path::Path;

use crate::error::{Context, Result, ensure};

/// The most bytes in a model or one of its side files.
pub(crate) const MAX_MODEL_BYTES: u64 = 1 << 30;

pub(crate) fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(path).within("it cannot be read")?;
    // Opening a pipe or a device could wait for ever.
    ensure!(metadata.is_file(), "it is a folder or a device, not a file");
    ensure!(
        metadata.len() <= max_bytes,
        "it has {} bytes, and the limit is {max_bytes}",
        metadata.len()
    );
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = std::fs::File::open(path);
    file.and_then(|file| file.take(max_bytes).read_to_end(&mut bytes))
        .within("it cannot be read")?;
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself: run `git lfs pull`"
    );
    Ok(bytes)
}
