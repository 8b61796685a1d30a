//! Finds the prefab files in some folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, Result, ensure};
use crate::watch::FileTimes;

pub(super) const SUFFIX: &str = ".prefab.ron";
/// Files and folders of any kind. It also ends a circle of links.
const MAX_ENTRIES: usize = 1 << 18;

/// Each prefab's name and file. Every folder is added to `times`, which so notices a new file.
pub(super) fn find(
    folders: &[PathBuf],
    times: &mut FileTimes,
) -> Result<BTreeMap<String, PathBuf>> {
    let mut search = Search { found: BTreeMap::new(), entries: 0, times };
    for folder in folders {
        let before = search.found.len();
        search.visit(folder, "")?;
        if search.found.len() == before {
            let cause = format!("it has no prefabs: name each file NAME{SUFFIX}");
            return Err(Error::Invalid(cause).in_file(folder));
        }
    }
    Ok(search.found)
}

struct Search<'a> {
    found: BTreeMap<String, PathBuf>,
    entries: usize,
    times: &'a mut FileTimes,
}

impl Search<'_> {
    fn visit(&mut self, folder: &Path, prefix: &str) -> Result {
        for path in self.list(folder, prefix).map_err(|fault| fault.in_file(folder))? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // Editors and file systems keep their own files under such names.
            if name.starts_with('.') {
                continue;
            }
            let cut = name.split_at_checked(name.len().saturating_sub(SUFFIX.len()));
            match cut.filter(|(_, suffix)| suffix.eq_ignore_ascii_case(SUFFIX)) {
                _ if path.is_dir() => self.visit(&path, &format!("{prefix}{name}/"))?,
                Some((stem, _)) => {
                    self.add(format!("{prefix}{stem}"), &path).map_err(|it| it.in_file(&path))?
                }
                None => {}
            }
        }
        Ok(())
    }

    fn list(&mut self, folder: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
        self.times.add(folder);
        ensure!(
            prefix.matches('/').count() <= 32,
            "it is over 32 folders deep, or links to itself"
        );
        let mut paths = Vec::new();
        for entry in folder.read_dir().within("it cannot be read as a folder of prefabs")? {
            paths.push(entry.within("it cannot be read")?.path());
            self.entries += 1;
            ensure!(
                self.entries <= MAX_ENTRIES,
                "there are over {MAX_ENTRIES} files: keep the prefabs in a folder of their own"
            );
        }
        paths.sort_unstable();
        Ok(paths)
    }

    fn add(&mut self, name: String, path: &Path) -> Result {
        ensure!(!name.contains('#'), "a prefab's name cannot have a #: rename it");
        self.times.add(path);
        let other = self.found.insert(name, path.to_owned());
        ensure!(
            other.is_none(),
            "{} has the same name: rename one",
            other.unwrap_or_default().display()
        );
        Ok(())
    }
}
