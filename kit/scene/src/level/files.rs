//! Keeps two level files with one name apart, in a run and across runs.
//!
//! A level is saved under its name, which survives a move and a bake. So the save also says which file
//! has that name. Another file is the same level only if it has the same hash, or is said to have moved.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Level, LevelId};

/// Where a level came from.
pub(super) struct Origin {
    name: String,
    file: String,
    is_baked: bool,
    hash: u64,
    moved_from: Option<String>,
}

/// The resource with the files of each name that has been spawned.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(feature = "persistence", derive(hecaton_persistence::Persist))]
#[cfg_attr(feature = "persistence", persist(name = "hecaton.LevelFiles"))]
pub(super) struct LevelFiles(BTreeMap<u64, Files>);

/// The latest of each kind, and the hash of the later one.
#[derive(Clone, Default, PartialEq)]
#[cfg_attr(feature = "persistence", derive(hecaton_persistence::Persist))]
struct Files {
    source: Option<String>,
    baked: Option<String>,
    hash: u64,
}

/// A file's path from the current folder, or else from the program's, so that it moves with a project.
fn portable(given: &Path) -> String {
    let path = given.canonicalize().unwrap_or_else(|_| given.into());
    let program = std::env::current_exe().ok().and_then(|it| Some(it.parent()?.to_owned()));
    let roots = [std::env::current_dir().ok(), program].into_iter().flatten();
    let roots = roots.filter_map(|it| it.canonicalize().ok()).filter(|it| it.parent().is_some());
    let relative = roots.filter_map(|root| path.strip_prefix(root).ok()).next();
    relative.unwrap_or(&path).to_string_lossy().replace('\\', "/")
}

impl Origin {
    /// A level from no file has none, as the game has chosen its name.
    pub fn of(level: &Level) -> Option<Self> {
        level.path().map(|path| Self {
            name: level.name().into(),
            file: portable(path),
            is_baked: Level::is_baked(path),
            hash: level.hash(),
            moved_from: level.moved_from.as_deref().map(portable),
        })
    }

    fn key(&self) -> u64 {
        LevelId::of(&self.name).0
    }
}

impl LevelFiles {
    /// Fails if another level has the name.
    pub fn check(&self, new: &Origin) -> Result<(), String> {
        let Some(had) = self.0.get(&new.key()).filter(|had| had.hash != new.hash) else {
            return Ok(());
        };
        let mut files = had.source.iter().chain(&had.baked);
        let is_own = |file: &String| *file == new.file || Some(file) == new.moved_from.as_ref();
        // A source and its bake may both be newer than the save.
        let is_alike =
            |file: &String| Level::load(file).is_ok_and(|other| other.hash() == new.hash);
        if files.clone().any(is_own) || files.clone().any(is_alike) {
            return Ok(());
        }
        let (Origin { name, file, .. }, other) = (new, files.next().cloned().unwrap_or_default());
        Err(format!(
            "{other} is another level with the name {name:?}, and {file} would share its saved state: \
             rename one file, and bake it again if it is baked. If the two are one level, add it as \
             Level::load(..)?.moved_from({other:?})"
        ))
    }

    /// Gives the name to a level that has passed the check.
    pub fn claim(&mut self, new: &Origin) {
        let Files { source, baked, hash } = self.0.entry(new.key()).or_default();
        let file = if new.is_baked { baked } else { source };
        file.get_or_insert_default().clone_from(&new.file);
        *hash = new.hash;
    }
}
