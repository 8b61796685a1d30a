//! The id by which every app, and every save, knows a node.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::digest::Digest;

/// Identifies a node of a level, and is a component of that node's entity. It is a hash of the node's
/// path, so it stays the same through any edit that leaves the node and its ancestors their names.
///
/// As a field of a component, it can be written in a level as the path: `"Keep/Door"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Written", into = "u64")]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
#[cfg_attr(feature = "persistence", derive(hecaton_persistence::Persist))]
#[cfg_attr(feature = "persistence", persist(name = "hecaton.LevelId"))]
pub struct LevelId(pub(super) u64);

impl LevelId {
    /// The id of the node at `path`, which is the names from a root down to it with `/` between
    /// them, or else the node's own `level_id`.
    pub fn of(path: &str) -> Self {
        Self::below(None, path)
    }

    pub(super) fn below(parent: Option<Self>, path: &str) -> Self {
        let step = |above: u64, name| Digest::default().number(above).text(name).finish();
        // An accent may be typed as one character or as two.
        let path = String::from_iter(path.nfc());
        Self(path.split('/').fold(parent.map_or(0, u64::from), step))
    }

    /// The id of a node that has `earlier` siblings of the same name.
    pub(super) fn numbered(self, earlier: u64) -> Self {
        match earlier {
            0 => self,
            _ => Self(Digest::default().number(self.0).number(earlier).finish()),
        }
    }
}

impl From<LevelId> for u64 {
    fn from(id: LevelId) -> Self {
        id.0
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "the path of a node, such as \"Keep/Door\"")]
enum Written {
    Number(u64),
    Path(String),
}

impl From<Written> for LevelId {
    fn from(written: Written) -> Self {
        match written {
            Written::Number(number) => Self(number),
            Written::Path(path) => Self::of(&path),
        }
    }
}
