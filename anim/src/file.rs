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

/// Text as editors save it: UTF-8 with or without a byte order mark, or UTF-16 with one.
pub(crate) fn text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units)
            .map(Into::into)
            .map_err(|_| Error::invalid("it is not valid UTF-16"))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => (std::str::from_utf8(rest).map(Into::into))
            .map_err(|fault| {
                Error::invalid(format!("it is not UTF-8 ({fault}): save it as UTF-8"))
            }),
    }
}
