//! The file through which a server tells its own user, and nobody else, how to attach.
//!
//! Any user of the machine can connect to a loopback port, and so can a web page. So each side first
//! sends a key that only a reader of this file knows. The server holds a shared lock on the file, which
//! tells a live one from one that a crash left behind.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
pub(crate) const KEY_BYTES: usize = 64;
const MAX_FILE_BYTES: u64 = 4096;

/// 256 random bits, in hexadecimal.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Key(String);

impl Key {
    fn generate() -> io::Result<Self> {
        let mut bits = [0; KEY_BYTES / 2];
        getrandom::fill(&mut bits).map_err(|cause| io::Error::other(cause.to_string()))?;
        Ok(Self(bits.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// It takes as long wherever the two differ.
    pub fn is(&self, offered: &[u8]) -> bool {
        let pairs = self.0.bytes().zip(offered);
        let difference =
            pairs.fold(0, |all, (own, other)| std::hint::black_box(all | (own ^ other)));
        offered.len() == KEY_BYTES && self.0.len() == KEY_BYTES && difference == 0
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Keys {
    /// The version of this file and of the messages.
    hecaton_inspect: u32,
    /// On 127.0.0.1.
    #[serde(default)]
    pub port: u16,
    #[serde(default)]
    pub inspector: Key,
    #[serde(default)]
    pub server: Key,
}

impl Keys {
    /// Those of a server that is running.
    pub fn of_server(path: &Path) -> io::Result<Self> {
        match read(path)? {
            Some((keys, true)) if keys.hecaton_inspect == VERSION => Ok(keys),
            Some((_, true)) => {
                Err(io::Error::other("it runs another version of Hecaton: build both alike"))
            }
            _ => Err(io::Error::other("no server is listening there")),
        }
    }
}

/// The file's keys, and whether their server is running.
fn read(path: &Path) -> io::Result<Option<(Keys, bool)>> {
    let foreign = || io::Error::other("it is not an inspector's file: name another");
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(metadata) if !metadata.is_file() => return Err(foreign()),
        other => _ = other?,
    }
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let keys = serde_json::from_slice(&bytes).map_err(|_| foreign())?;
    // Someone else who is looking holds the exclusive lock, and is no server.
    Ok(Some((keys, file.try_lock().is_err() && file.try_lock_shared().is_ok())))
}

/// A server's file, which is deleted when this is dropped.
pub(crate) struct KeyFile {
    pub keys: Keys,
    path: PathBuf,
    _locked: File,
}

impl KeyFile {
    /// It replaces only a file that a server which has ended left behind.
    pub fn create(path: &Path, port: u16) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let left = read(&path)?;
        if left.as_ref().is_some_and(|&(_, is_running)| is_running) {
            return Err(io::Error::other("another server is listening there: name another file"));
        }
        let (inspector, server) = (Key::generate()?, Key::generate()?);
        let keys = Keys { hecaton_inspect: VERSION, port, inspector, server };
        // A temporary file is its owner's alone from the start, and a rename follows no link.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        file.write_all(&serde_json::to_vec(&keys)?)?;
        file.as_file().lock_shared()?;
        let locked =
            if left.is_some() { file.persist(&path) } else { file.persist_noclobber(&path) };
        Ok(Self { keys, _locked: locked?, path })
    }
}

impl Drop for KeyFile {
    fn drop(&mut self) {
        if read(&self.path).is_ok_and(|found| found.is_some_and(|(keys, _)| keys == self.keys)) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
