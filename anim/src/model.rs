//! A model that is ready to animate: loading, saving, and what it holds.

use std::path::Path;
use std::sync::Arc;

use hecaton::render::Bounds;

use crate::data::{self, Hashes, ModelData};
use crate::error::{Result, ensure, find};
use crate::{Animator, Curve, Graph, GraphBuilder, Joint, ModelBuilder, file, gltf};

/// A skeleton with its clips and meshes. Clones share it.
///
/// Every node of a glTF file is a joint, so rigid parts animate and take sockets as bones do. A joint
/// or clip with no name is called `node7` or `clip2`, by its index, and a repeated name gets `#` and
/// the index after it.
#[derive(Clone)]
pub struct Model {
    pub(crate) data: Arc<ModelData>,
    /// The graph that plays clips by name.
    plain: Graph,
}

hecaton::opaque_debug!(Model);

/// Facts about one clip of a [`Model`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClipInfo<'a> {
    /// Its name.
    pub name: &'a str,
    /// The time of its last key.
    pub seconds: f32,
    /// The number of evenly spaced keys that it was resampled to.
    pub keys: usize,
    /// Tracks that step, or that even keys could not follow. Each is evaluated alone, which is slower.
    pub exact_tracks: usize,
    /// The memory that it takes.
    pub bytes: usize,
}

/// Facts about one joint of a [`Model`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JointInfo<'a> {
    /// Its handle.
    pub joint: Joint,
    /// Its name.
    pub name: &'a str,
    /// Its parent.
    pub parent: Option<Joint>,
    /// The weights of the morph targets of the meshes on it.
    pub morph_weights: Vec<Curve>,
}

/// Facts about one drawn mesh of a [`Model`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MeshInfo {
    /// The number of vertices.
    pub vertices: usize,
    /// The number of triangles.
    pub triangles: usize,
    /// Whether a skin deforms it. If not, it follows one joint.
    pub skinned: bool,
    /// The number of morph targets.
    pub morph_targets: usize,
}

impl ModelBuilder {
    /// Reads a `.glb` or `.gltf` file, to add clips or curves to it before it is built.
    pub fn import(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::load(path, file::MAX_MODEL_BYTES, |bytes| {
            let fix = "import the glTF that it came from";
            ensure!(!data::is_baked(bytes), "it is baked, and cannot be changed: {fix}");
            gltf::import(bytes, path.parent())
        })
    }

    /// Checks everything, and resamples the clips.
    pub fn build(self) -> Result<Model> {
        Model::new(self.assemble()?)
    }
}

impl Model {
    /// The most joints that a model has.
    pub const MAX_JOINTS: usize = data::MAX_JOINTS;

    fn new(data: ModelData) -> Result<Self> {
        let data = Arc::new(ModelData { hashes: Hashes::of(&data), ..data });
        Ok(Self { plain: GraphBuilder::default().compile(&data)?, data })
    }

    /// Reads a `.glb`, a `.gltf` or a baked model, whatever its name says. Nothing is ever fetched
    /// from the network.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::load(path, file::MAX_MODEL_BYTES, |bytes| Self::decode(bytes, path.parent()))
    }

    /// Like [`load`](Self::load), for a model that needs no side files.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes, None)
    }

    fn decode(bytes: &[u8], folder: Option<&Path>) -> Result<Self> {
        if data::is_baked(bytes) {
            Self::new(ModelData::from_baked(bytes)?)
        } else {
            gltf::import(bytes, folder)?.build()
        }
    }

    /// The model as one file that loads with no parsing or resampling, in this and all later versions.
    pub fn to_baked(&self) -> Result<Vec<u8>> {
        self.to_baked_within(file::MAX_MODEL_BYTES as usize)
    }

    /// The same with another limit, which tests can reach.
    #[doc(hidden)]
    pub fn to_baked_within(&self, limit: usize) -> Result<Vec<u8>> {
        self.data.bake_within(limit)
    }

    /// An animator that loops `clip`, and can play the model's others by name.
    pub fn play(&self, clip: &str) -> Result<Animator> {
        let mut animator = self.animator();
        animator.play(clip)?;
        Ok(animator)
    }

    /// An animator at rest, which can play the model's clips by name.
    pub fn animator(&self) -> Animator {
        Animator::new(&self.plain)
    }

    /// Checks a graph against this model, and builds it. An unknown name lists the near ones.
    pub fn graph(&self, graph: &GraphBuilder) -> Result<Graph> {
        graph.compile(&self.data).map_err(|fault| match &graph.file {
            Some(path) => fault.in_file(path),
            None => fault,
        })
    }

    /// The joint called `name`.
    pub fn joint(&self, name: &str) -> Result<Joint> {
        Joint::named(&self.data, name)
    }

    /// The curve, joint attribute or morph weight called `name`.
    pub fn curve(&self, name: &str) -> Result<Curve> {
        let names = self.data.curves.iter().map(|curve| &*curve.name);
        Ok(Curve::at(&self.data, find("curve", name, names)?))
    }

    /// The joints, in the order of the file's nodes or of their adding.
    pub fn joints(&self) -> impl ExactSizeIterator<Item = JointInfo<'_>> {
        self.data.source_order.iter().map(|&index| {
            let (joint, curves) =
                (&self.data.joints[usize::from(index)], (0..).zip(&self.data.curves));
            let morphs = curves.filter(|(_, curve)| curve.is_morph && curve.joint == Some(index));
            let morph_weights = morphs.map(|(at, _)| Curve::at(&self.data, at)).collect();
            JointInfo {
                joint: Joint::at(&self.data, index.into()),
                name: &joint.name,
                parent: joint.parent.map(|parent| Joint::at(&self.data, parent.into())),
                morph_weights,
            }
        })
    }

    /// The clips, in the file's order.
    pub fn clips(&self) -> impl ExactSizeIterator<Item = ClipInfo<'_>> {
        self.data.clips.iter().map(|clip| ClipInfo {
            name: &clip.name,
            seconds: clip.duration,
            keys: clip.intervals as usize + 1,
            exact_tracks: clip.exact.len(),
            bytes: clip.bytes(),
        })
    }

    /// The meshes that are drawn.
    pub fn meshes(&self) -> impl ExactSizeIterator<Item = MeshInfo> {
        let visuals = &self.data.visuals;
        visuals.parts.iter().map(|part| &visuals.meshes[part.mesh as usize]).map(|mesh| MeshInfo {
            vertices: mesh.positions.len(),
            triangles: mesh.indices.len() / 3,
            skinned: !mesh.joints.is_empty(),
            morph_targets: mesh.morph_targets.len(),
        })
    }

    /// A box that holds every vertex under any rotation of the joints, and so in any blend of the
    /// clips. A character is culled by a larger one if its graph can leave this.
    pub fn bounds(&self) -> Bounds {
        self.data.bounds()
    }

    /// Identifies its palette, for [`Shape::with_skeleton`](hecaton::render::Shape::with_skeleton).
    /// Give it to a skinned shape that you build yourself, and a frame returns an error if another
    /// skeleton would pose that shape. [`add_shape`](Self::add_shape) does so by itself.
    pub fn skeleton_id(&self) -> u64 {
        self.data.hashes.skeleton_id(self.data.palette.len())
    }

    /// What the file held and the import left out, such as `nodes[3].extras`. Each is a line for a
    /// person to read.
    pub fn ignored(&self) -> &[String] {
        &self.data.ignored
    }
}
