//! Hashes that identify a model's joints and curves in any other model.

use crc32fast::hash;

use super::ModelData;

/// Computed when a model is loaded, and never baked.
#[derive(Default)]
pub(crate) struct Hashes {
    /// Of each name.
    pub joints: Vec<u32>,
    pub curves: Vec<u32>,
}

impl Hashes {
    pub fn of(model: &ModelData) -> Self {
        let joints: Vec<_> = model.joints.iter().map(|it| hash(it.name.as_bytes())).collect();
        let curves = model.curves.iter().map(|it| hash(it.name.as_bytes())).collect();
        Self { joints, curves }
    }
}
