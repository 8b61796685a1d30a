//! Reads a file that a user named.

use std::io::Read;
use std::path::Path;

use crate::error::{Context, Result, ensure};

/// The most bytes in a model or one of its side files.
pub(crate) const MAX_MODEL_BYTES: u64 = 1 << 30;

/// Decodes a file's bytes. An error of either step names the file.
pub(crate) fn load<T>(
    path: &Path,
    max_bytes: u64,
    decode: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    read(path, max_bytes).and_then(|bytes| decode(&bytes)).map_err(|fault| fault.in_file(path))
}

pub(crate) fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(path).within("it cannot be read")?;
    // Opening a pipe or a device could wait for ever.
    ensure!(metadata.is_file(), "it is a folder or a device, not a file");
    let length = metadata.len();
    ensure!(length <= max_bytes, "it has {length} bytes, and the limit is {max_bytes}");
    let mut bytes = Vec::with_capacity(length as usize);
    let file = std::fs::File::open(path).within("it cannot be read")?;
    file.take(max_bytes).read_to_end(&mut bytes).within("it cannot be read")?;
    ensure!(
        !bytes.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself: run `git lfs pull`"
    );
    Ok(bytes)
}
