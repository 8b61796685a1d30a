//! Hashes that identify a model's joints, curves and palette in any other model.

use crc32fast::{Hasher, hash};

use super::ModelData;

/// Computed when a model is loaded, and never baked.
#[derive(Default)]
pub(crate) struct Hashes {
    /// Of each name.
    pub joints: Vec<u32>,
    pub curves: Vec<u32>,
    /// Of the palette's first entry, its first two, and so on: their joints' names and bind poses.
    palette: Vec<u32>,
}

impl Hashes {
    pub fn of(model: &ModelData) -> Self {
        let joints: Vec<_> = model.joints.iter().map(|it| hash(it.name.as_bytes())).collect();
        let palette = model.palette.iter().scan(Hasher::new(), |hasher, entry| {
            hasher.update(&joints[usize::from(entry.joint)].to_le_bytes());
            hasher.update(bytemuck::bytes_of(&entry.inverse_bind));
            Some(hasher.clone().finalize())
        });
        let curves = model.curves.iter().map(|it| hash(it.name.as_bytes())).collect();
        Self { palette: palette.collect(), joints, curves }
    }

    /// Identifies the first `entries` of the palette, by their count above their hash. A mesh that
    /// uses no others can be posed by any model whose palette starts with the same.
    pub fn skeleton_id(&self, entries: usize) -> u64 {
        let hash = self.palette.get(..entries).and_then(<[u32]>::last).copied();
        (entries as u64) << 32 | u64::from(hash.unwrap_or_default())
    }

    /// Whether this model's palette starts with the one that `id` stands for.
    pub fn has_skeleton(&self, id: u64) -> bool {
        self.skeleton_id((id >> 32) as usize) == id
    }
}
