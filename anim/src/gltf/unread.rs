//! Lists the fields of a file that nothing reads, whether glTF defines them or not.

use std::fmt::Write;

use ahash::AHashMap;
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
    /// The first path of each kind, and how many more there are.
    kinds: Vec<(String, usize)>,
    by_kind: AHashMap<String, usize>,
    unlisted: usize,
}

fn spell(path: &Path, with_indices: bool) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => {
            let mut text = spell(parent, with_indices);
            _ = if with_indices { write!(text, "[{index}]") } else { write!(text, "[]") };
            text
        }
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
            Some(&at) => self.kinds[at].1 += 1,
            None if self.kinds.len() == MAX_KINDS => self.unlisted += 1,
            None => {
                self.by_kind.insert(kind, self.kinds.len());
                self.kinds.push((spell(path, true), 0));
            }
        }
    }

    /// Leaves out these kinds of field, which something else has read.
    pub fn forget(&mut self, kinds: &[&str]) {
        for &at in kinds.iter().filter_map(|&kind| self.by_kind.get(kind)) {
            self.kinds[at].0.clear();
        }
    }

    pub fn into_notes(self) -> impl Iterator<Item = String> {
        let note = |(first, more)| match more {
            0 => first,
            _ => format!("{first}, and {more} more like it"),
        };
        let rest = (self.unlisted > 0).then(|| format!("{} more fields", self.unlisted));
        self.kinds.into_iter().filter(|(first, _)| !first.is_empty()).map(note).chain(rest)
    }
}
