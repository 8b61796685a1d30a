//! What a player shows an endpoint, and the file in which a guest keeps its key.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use ring::rand::SystemRandom;

use super::url::Url;
use super::wire::Attempt;
use crate::Error;

const FILE: &str = "guest.key";
/// The file has this, the version and the key, on one line.
const MAGIC: &str = "hecaton-guest";
const VERSION: &str = "1";
const KEY_BYTES: usize = 32;
const MAX_FILE_BYTES: u64 = 4096;

/// Who a player is.
#[derive(Clone)]
pub struct Proof(Kind);

hecaton::opaque_debug!(Proof);

#[derive(Clone)]
enum Kind {
    Guest { name: String, folder: PathBuf },
    IdToken(String),
}

impl Proof {
    /// The guest called `name` whose key is `guest.key` in `folder`. The first login makes that
    /// file, readable by this user only, and nothing replaces it.
    ///
    /// The key stays on this machine. Each endpoint is sent another secret that is derived from it, so
    /// none can pose as this guest at another.
    pub fn guest(name: &str, folder: impl AsRef<Path>) -> Self {
        Self(Kind::Guest { name: name.trim().into(), folder: folder.as_ref().into() })
    }

    /// The account that an OpenID Connect ID token is for.
    pub fn id_token(text: &str) -> Self {
        let text = hecaton::text::decode_lossy(text.as_bytes());
        Self(Kind::IdToken(text.trim().into()))
    }

    pub(super) fn attempt(&self, endpoint: &Url) -> Result<Attempt, Error> {
        Ok(match &self.0 {
            Kind::Guest { name, folder } => {
                let key = hmac::Key::new(hmac::HMAC_SHA256, &load_or_create_key(folder)?);
                let secret =
                    hmac::sign(&key, format!("{}\n{name}", endpoint.canonical()).as_bytes());
                Attempt::Guest { name: name.clone(), secret: BASE64.encode(secret) }
            }
            Kind::IdToken(token) => Attempt::IdToken(token.clone()),
        })
    }
}

fn load_or_create_key(folder: &Path) -> Result<[u8; KEY_BYTES], Error> {
    let file = folder.join(FILE);
    let key = match read_key(&file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            create_key(folder, &file).and_then(|()| read_key(&file))
        }
        found => found,
    };
    key.map_err(|cause| Error::GuestKey { file, cause })
}

fn read_key(path: &Path) -> io::Result<[u8; KEY_BYTES]> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    let key = parse_key(&bytes).map_err(io::Error::other)?;
    // A copy or a restore may have opened it up. A read-only mount cannot be changed.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = file.metadata()?.permissions().mode();
        if mode & 0o077 != 0 {
            let _ = file.set_permissions(PermissionsExt::from_mode(mode & !0o077));
        }
    }
    Ok(key)
}

pub(super) fn parse_key(bytes: &[u8]) -> Result<[u8; KEY_BYTES], &'static str> {
    let text = hecaton::text::decode_lossy(bytes);
    let key = match Vec::from_iter(text.split_whitespace())[..] {
        [MAGIC, VERSION, key] => BASE64.decode(key).ok().and_then(|key| key.try_into().ok()),
        [MAGIC, version, ..] if version != VERSION && version.parse::<u32>().is_ok() => {
            return Err("it is from a newer version: update the game");
        }
        _ => None,
    };
    key.ok_or("it is damaged: restore it from a backup, or move it away to start as a new guest")
}

/// The file appears whole or not at all. Of two programs that race, the first one's stays.
fn create_key(folder: &Path, file: &Path) -> io::Result<()> {
    let random = ring::rand::generate::<[u8; KEY_BYTES]>(&SystemRandom::new());
    let key = random.map_err(|_| io::Error::other("the system gives no random numbers"))?.expose();
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;

    // Only its owner can read a temporary file.
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(staged, "{MAGIC} {VERSION} {}", BASE64.encode(key))?;
    staged.as_file().sync_all()?;
    match staged.persist_noclobber(file) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ if cfg!(unix) => File::open(folder.join("."))?.sync_all(),
        _ => Ok(()),
    }
}
