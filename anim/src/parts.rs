//! The names of a model's parts.

use ahash::AHashMap;

use crate::Model;

pub(crate) struct PartNames {
    /// Each name once.
    pub all: Vec<String>,
    /// For each drawn mesh, its name's index.
    pub of_part: Vec<Option<u16>>,
}

impl Model {
    /// The names by which [`PartStyles`](hecaton::render::PartStyles) hides and tints its meshes. A
    /// part is all the meshes of one glTF node, and has that node's name.
    ///
    /// A model that was baked before version 3 lacks the names of its skinned meshes. Each is called
    /// `mesh7`, by its index among the [meshes](Self::meshes).
    pub fn parts(&self) -> Vec<String> {
        self.part_names().all
    }

    pub(crate) fn part_names(&self) -> PartNames {
        let (mut all, mut indices) = (Vec::new(), AHashMap::new());
        let name_index = |part| {
            let joint = self.data.joint_of_part(part);
            let index = *indices.entry(joint.ok_or(part)).or_insert_with(|| {
                let of_joint = joint.map(|joint| self.data.joints[joint].name.clone());
                all.push(of_joint.unwrap_or_else(|| format!("mesh{part}")));
                all.len() - 1
            });
            u16::try_from(index).ok()
        };
        let of_part = (0..self.data.visuals.parts.len()).map(name_index).collect();
        PartNames { all, of_part }
    }
}
