//! Making a file beside its path, and then putting it there in one step.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::{TempDir, TempPath};

use crate::Error;

/// What errors call a file.
pub(crate) fn place(path: &Path) -> String {
    format!("\"{}\"", path.display())
}

/// Dropping it leaves nothing.
pub(crate) struct Draft {
    scratch: TempDir,
    target: PathBuf,
    place: String,
}

impl Draft {
    pub fn new(target: &Path) -> Result<Self, Error> {
        let place = place(target);
        let begin = || {
            // A link keeps pointing at the file.
            let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
            let folder = target.parent().unwrap_or(&target);
            std::fs::create_dir_all(folder)?;
            io::Result::Ok((tempfile::Builder::new().prefix(".saving").tempdir_in(folder)?, target))
        };
        let (scratch, target) = begin().map_err(|cause| Error::file(&place, cause))?;
        Ok(Self { scratch, target, place })
    }

    /// Where to make it.
    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("draft")
    }

    /// Puts it in the place of any earlier file, whose owner and permissions it takes.
    pub fn replace(self) -> Result<(), Error> {
        self.finish(|draft, target| {
            if let Ok(old) = target.metadata() {
                #[cfg(unix)]
                {
                    use std::os::unix::fs::{MetadataExt, chown};
                    // Only root may give a file away.
                    let _ = chown(draft, Some(old.uid()), Some(old.gid()));
                }
                std::fs::set_permissions(draft, old.permissions())?;
            }
            std::fs::rename(draft, target)
        })
    }

    /// Fails if its path has been taken meanwhile.
    pub fn create(self) -> Result<(), Error> {
        self.finish(|draft, target| Ok(TempPath::try_from_path(draft)?.persist_noclobber(target)?))
    }

    fn finish(self, put: impl FnOnce(&Path, &Path) -> io::Result<()>) -> Result<(), Error> {
        let synced = File::options().write(true).open(self.path()).and_then(|file| file.sync_all());
        synced.and_then(|()| put(&self.path(), &self.target)).map_err(|cause| {
            match cause.kind() {
                ErrorKind::AlreadyExists => exists(&self.place),
                _ => Error::file(&self.place, cause),
            }
        })?;
        // Not every system can sync a folder, and those that cannot do not need it.
        let _ = self.target.parent().map(|it| File::open(it).and_then(|folder| folder.sync_all()));
        Ok(())
    }
}

pub(crate) fn exists(place: &str) -> Error {
    Error::Invalid(format!("{place} exists, and was left as it is: choose a new name"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_does_not_replace_one_that_was_made_meanwhile() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("monday.db");
        let drafts = ["first", "second"].map(|text| {
            let draft = Draft::new(&path).unwrap();
            std::fs::write(draft.path(), text).unwrap();
            draft
        });
        assert_eq!(drafts.map(Draft::create), [Ok(()), Err(exists(&place(&path)))]);
        assert_eq!(std::fs::read_to_string(path).unwrap(), "first");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    }
}
