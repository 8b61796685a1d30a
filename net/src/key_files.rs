//! Reads and writes the small files that hold keys and certificates.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;

/// A text file, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let mut text = String::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text));
    if read.map_err(Error::file(path))? as u64 == MAX_BYTES {
        return Err(Error::file(path)(io::Error::other("it is 1 MB or more, so it holds no key")));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// The same for a file that a server makes.
pub fn read_servers(path: &Path) -> Result<String, Error> {
    if path.try_exists().is_ok_and(|exists| !exists) {
        let what = "it is missing: a server writes it when it first starts with that folder";
        return Err(Error::file(path)(io::Error::new(io::ErrorKind::NotFound, what)));
    }
    read_text(path)
}

/// Writes a file so that a crash leaves all of it or none.
pub fn write_whole(path: &Path, bytes: &[u8], secret: bool) -> io::Result<()> {
    let (partial, mut options) = (path.with_extension("partial"), fs::File::options());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if secret { 0o600 } else { 0o644 });
    #[cfg(not(unix))]
    let _ = secret;
    let mut file = options.write(true).create(true).truncate(true).open(&partial)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(partial, path)
}
