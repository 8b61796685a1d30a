//! A file's nodes and meshes as they are, for a level to be made from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ahash::AHashMap;
use hecaton::Transform;
use hecaton::render::{Material, Mesh};
use serde::Deserialize;
use serde_json::Value;

use crate::data::{self, ModelData, StoredPart};
use crate::error::Result;
use crate::{file, gltf};

/// The default scene of a glTF file, or a baked model at rest, as a tree of nodes. It comes from the
/// same checked reader as a [`Model`](crate::Model), but has no skeleton, and so no limit on joints.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneFile {
    /// Each comes after its parent.
    pub nodes: Vec<SceneNode>,
    /// Those that a node uses.
    pub meshes: Vec<SceneMesh>,
    /// Whether the file has clips, skins or morph targets, which only a model plays.
    pub is_animated: bool,
    /// Whether it is a baked model, which has no extras.
    pub is_baked: bool,
    /// The buffers and images that lie beside the file.
    pub side_files: Vec<PathBuf>,
    /// What the file holds and this leaves out. Each is a line for a person to read.
    pub ignored: Vec<String>,
}

/// One node of a [`SceneFile`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneNode {
    /// It may be empty, or the same as another's.
    pub name: String,
    /// An index into [`SceneFile::nodes`].
    pub parent: Option<usize>,
    /// As the file has it, so it may not be finite, and its rotation may have any length.
    pub transform: Transform,
    /// An index into [`SceneFile::meshes`].
    pub mesh: Option<usize>,
    /// Whether a skin deforms the mesh, which is given in its bind pose.
    pub is_skinned: bool,
    /// What an editor has attached to it.
    pub extras: Extras,
}

/// One mesh of a [`SceneFile`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SceneMesh {
    /// Its triangles, by material. Each has passed [`Mesh::check`].
    pub parts: Vec<(Mesh, Material)>,
    /// Those of its materials, and then its own.
    pub extras: Vec<Arc<Extras>>,
}

/// The two fields in which a glTF object holds an application's data. One that is absent is `Null`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extras {
    /// Blender's custom properties are here.
    pub extras: Value,
    /// By the extension's name.
    pub extensions: Value,
}

impl SceneFile {
    /// Reads a `.glb`, a `.gltf` or a baked model, whatever its name says. Nothing is ever fetched
    /// from the network.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::load(path, file::MAX_MODEL_BYTES, |bytes| Self::decode(bytes, path.parent()))
    }

    /// Like [`load`](Self::load), for a file that needs no side files.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes, None)
    }

    fn decode(bytes: &[u8], folder: Option<&Path>) -> Result<Self> {
        match data::is_baked(bytes) {
            true => ModelData::from_baked(bytes).map(|model| Self::at_rest(&model)),
            false => gltf::import_scene(bytes, folder),
        }
    }

    /// A node for each joint, with the meshes that follow that joint alone.
    fn at_rest(model: &ModelData) -> Self {
        let (visuals, mut parts) = (&model.visuals, vec![Vec::new(); model.joints.len()]);
        let (rigid, skinned): (Vec<&StoredPart>, Vec<_>) = (visuals.parts.iter())
            .partition(|part| visuals.meshes[part.mesh as usize].joints.is_empty());
        for part in rigid {
            let joint = model.palette[part.first_entry as usize].joint;
            parts[usize::from(joint)].push((part.mesh as usize, part.material as usize));
        }
        let is_animated = !(model.clips.is_empty() && skinned.is_empty());
        let mut scene = Self { is_animated, is_baked: true, ..Self::default() };
        if is_animated {
            scene.ignored.push("a baked model's clips and skinned meshes".into());
        }
        let (materials, mut known) = (Vec::from_iter(visuals.to_materials()), AHashMap::new());
        for (index, (joint, parts)) in model.joints.iter().zip(&parts).enumerate() {
            let add_mesh = || {
                let read = |&(mesh, material): &(usize, usize)| {
                    (visuals.meshes[mesh].to_mesh(), materials[material].clone())
                };
                let parts = parts.iter().map(read).collect();
                scene.meshes.push(SceneMesh { parts, extras: Vec::new() });
                scene.meshes.len() - 1
            };
            let mesh = (!parts.is_empty()).then(|| *known.entry(parts).or_insert_with(add_mesh));
            scene.nodes.push(SceneNode {
                name: joint.name.clone(),
                parent: model.parent(index),
                transform: model.rest_of(index),
                mesh,
                ..SceneNode::default()
            });
        }
        scene
    }
}
