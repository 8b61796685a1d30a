//! Reads and writes the small files that hold keys and certificates.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;
/// Whoever makes keys holds a lock on this empty file.
const LOCK: &str = "keys.lock";

/// A file of less than 1 MB.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    if read.map_err(Error::file(path))? as u64 == MAX_BYTES {
        return Err(Error::file(path)(io::Error::other("it is 1 MB or more, so it holds no key")));
    }
    Ok(bytes)
}

/// A text file, in whichever encoding an editor saved it.
pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(hecaton::text::decode_lossy(&read_bytes(path)?).into_owned())
}

/// The same for a file that a server makes.
pub fn read_generated(path: &Path) -> Result<String, Error> {
    if path.try_exists().is_ok_and(|exists| !exists) {
        let what = "it is missing: a server writes it when it first starts with that folder";
        return Err(Error::file(path)(io::Error::new(io::ErrorKind::NotFound, what)));
    }
    read_text(path)
}

/// Writes a file that holds no secret, so that a crash leaves all of it or none.
pub fn write_whole(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    stage(folder, bytes, false)?.persist(folder.join(name))?;
    sync_folder(folder)
}

/// A new file with a name of its own, which is on the disk and is removed unless it is renamed.
fn stage(folder: &Path, bytes: &[u8], is_secret: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let mode = if is_secret { 0o600 } else { 0o644 };
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    let _ = mode;
    let file = builder.suffix(".partial").tempfile_in(folder)?;
    file.as_file().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Puts the names of a folder's files on the disk. Windows has no call for that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder.join("."))?.sync_all() } else { Ok(()) }
}

/// Makes a folder that only this user can enter, unless it is there.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// The permissions that a secret file should have, if it is open to every user.
#[cfg(unix)]
fn closed_to_others(path: &Path) -> Option<fs::Permissions> {
    use std::os::unix::fs::PermissionsExt;

    let mode = path.metadata().ok()?.permissions().mode();
    (mode & 0o007 != 0).then(|| fs::Permissions::from_mode(mode & !0o007))
}

#[cfg(not(unix))]
fn closed_to_others(_: &Path) -> Option<fs::Permissions> {
    None
}

/// For a secret file that is not this program's to change.
pub fn warn_if_exposed(path: &Path) {
    if closed_to_others(path).is_some() {
        let file = path.display().to_string();
        tracing::warn!(file, "a secret is open to every user: close it with `chmod o-rwx`");
    }
}

/// Files that are made together, once, and never replaced.
pub struct KeySet<const N: usize> {
    /// The first is the secret.
    pub files: [&'static str; N],
    /// What is made from them later, and so shows that they were there.
    pub trace: &'static str,
    /// What follows from new ones.
    pub cost: &'static str,
}

impl<const N: usize> KeySet<N> {
    /// Makes the files if the folder has no sign of them, and fails if it has only a part.
    pub fn ensure(
        &self,
        folder: &Path,
        make: impl FnOnce() -> Result<[Vec<u8>; N], Error>,
    ) -> Result<(), Error> {
        let secret = folder.join(self.files[0]);
        if self.missing(folder)?.is_some() {
            let _lock = self.lock(folder)?;
            match self.missing(folder)? {
                None => {}
                Some(_) if self.is_new(folder)? => {
                    self.write(folder, make()?).map_err(Error::file(&secret))?;
                    tracing::info!(file = secret.display().to_string(), "made a new key");
                }
                Some(file) => return Err(self.damaged(folder, file, "it is missing")),
            }
        }
        // A copy or a restore may have opened it up. A read-only mount cannot be changed.
        if closed_to_others(&secret).is_some_and(|to| fs::set_permissions(&secret, to).is_ok()) {
            let file = secret.display().to_string();
            tracing::warn!(file, "a secret was open to every user, and has been closed to them");
        }
        Ok(())
    }

    /// The error for a file of the set that cannot be used.
    pub fn damaged(&self, folder: &Path, file: &str, what: impl std::fmt::Display) -> Error {
        let (files, Self { trace, cost, .. }) = (self.files.join(" and "), self);
        Error::file(&folder.join(file))(io::Error::other(format!(
            "{what}: restore {files} from a backup. To start anew instead, so that {cost}, move \
             {} and {trace} out of that folder",
            self.files.join(", ")
        )))
    }

    fn missing(&self, folder: &Path) -> Result<Option<&'static str>, Error> {
        for file in self.files {
            if !has(folder, file)? {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    fn is_new(&self, folder: &Path) -> Result<bool, Error> {
        let mut names = self.files.into_iter().chain([self.trace]);
        names.try_fold(true, |is_new, name| Ok(is_new && !has(folder, name)?))
    }

    /// Waits for any other maker. A maker creates the lock before its first file, so a part of a set
    /// with no lock beside it has none, and is left as it is.
    fn lock(&self, folder: &Path) -> Result<Option<fs::File>, Error> {
        let (path, is_new) = (folder.join(LOCK), self.is_new(folder)?);
        if is_new {
            make_private_folder(folder).map_err(Error::file(folder))?;
        }
        match fs::File::options().write(true).create(is_new).truncate(false).open(&path) {
            Err(_) if !is_new => Ok(None),
            opened => {
                opened.and_then(|file| file.lock().map(|()| Some(file))).map_err(Error::file(&path))
            }
        }
    }

    /// All are written before any is named, so a full disk leaves none.
    fn write(&self, folder: &Path, contents: [Vec<u8>; N]) -> io::Result<()> {
        let staged = contents.iter().enumerate().map(|(at, bytes)| stage(folder, bytes, at == 0));
        for (file, name) in staged.collect::<io::Result<Vec<_>>>()?.into_iter().zip(self.files) {
            file.persist(folder.join(name))?;
        }
        sync_folder(folder)
    }
}

/// A link counts, even if what it points to is not there now.
fn has(folder: &Path, name: &str) -> Result<bool, Error> {
    let path = folder.join(name);
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true).map_err(Error::file(&path)),
    }
}
