//! Lists the fields of a file that nothing reads, whether glTF defines them or not.

use ahash::{AHashMap, AHashSet};
use serde_ignored::Path;

const MAX_KINDS: usize = 256;
const MAX_NAME_CHARS: usize = 64;

/// These say how the file was written, so no part of the model is lost with them. Cameras are counted
/// elsewhere.
const NO_CONTENT: [&str; 12] = [
    "accessors[].max",
    "accessors[].min",
    "accessors[].name",
    "asset.generator",
    "bufferViews[].name",
    "bufferViews[].target",
    "buffers[].extensions",
    "buffers[].name",
    "cameras[]",
    "images[].mimeType",
    "nodes[].camera",
    "skins[].skeleton",
];

/// Fields are of one kind if their paths differ only in indices.
#[derive(Default)]
pub(super) struct Unread {
    /// Each kind, its first path, and how many more there are.
    kinds: Vec<(String, String, usize)>,
    by_kind: AHashMap<String, usize>,
    unlisted: usize,
}

fn spell(path: &Path, with_indices: bool) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } if with_indices => format!("{}[{index}]", spell(parent, true)),
        Path::Seq { parent, .. } => spell(parent, false) + "[]",
        Path::Map { parent, key } => {
            let mut text = spell(parent, with_indices);
            text.extend((!text.is_empty()).then_some('.'));
            text.extend(key.chars().take(MAX_NAME_CHARS).flat_map(char::escape_debug));
            text
        }
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => spell(parent, with_indices),
    }
}

impl Unread {
    pub fn add(&mut self, path: &Path) {
        let kind = spell(path, false);
        if NO_CONTENT.contains(&&*kind) {
            return;
        }
        match self.by_kind.get(&kind) {
            Some(&at) => self.kinds[at].2 += 1,
            None if self.kinds.len() == MAX_KINDS => self.unlisted += 1,
            None => {
                self.by_kind.insert(kind.clone(), self.kinds.len());
                self.kinds.push((kind, spell(path, true), 0));
            }
        }
    }

    /// Ends a file's `notes` with these fields, and takes out repeats. It leaves out the kinds of field
    /// that something else has read.
    pub fn end_notes(self, notes: &mut Vec<String>, was_read: impl Fn(&str) -> bool) {
        let note = |(_, first, more)| match more {
            0 => first,
            _ => format!("{first}, and {more} more like it"),
        };
        notes.extend(self.kinds.into_iter().filter(|(kind, ..)| !was_read(kind)).map(note));
        notes.extend((self.unlisted > 0).then(|| format!("{} more fields", self.unlisted)));
        let mut seen = AHashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
    }
}
