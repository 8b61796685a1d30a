//! A model as its author describes it.

use hecaton::Transform;
use hecaton::glam::Affine3A;
use hecaton::render::{Material, Mesh};

use super::ClipBuilder;
use crate::data::Visuals;
use crate::error::{Result, find};

#[derive(Clone)]
pub(crate) struct RawJoint {
    pub name: String,
    pub parent: Option<usize>,
    pub rest: Transform,
}

#[derive(Clone)]
pub(crate) struct RawCurve {
    pub name: String,
    pub joint: Option<usize>,
    pub rest: f32,
    pub is_morph: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct RawPart {
    pub mesh: usize,
    pub material: u32,
    /// It follows this joint if it has no skin, and takes its morph weights from it.
    pub joint: usize,
    pub skin: Option<usize>,
}

/// Makes a [`Model`](crate::Model) in code, or changes an imported one before it is built. Nothing is
/// checked until [`build`](Self::build).
///
/// ```
/// use hecaton::prelude::*;
/// use hecaton_anim::{Keys, ModelBuilder};
///
/// let mut door = ModelBuilder::new();
/// let hinge = door.add_joint("hinge", None, Transform::IDENTITY);
/// door.add_clip("open").rotation(hinge, Keys::linear([(0.0, Quat::IDENTITY), (1.0, Quat::from_rotation_y(1.5))]));
/// let door = door.build()?;
/// let animator = door.play("open")?;
/// # Ok::<(), hecaton_anim::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct ModelBuilder {
    pub(crate) joints: Vec<RawJoint>,
    pub(crate) curves: Vec<RawCurve>,
    pub(crate) skins: Vec<Vec<(usize, Affine3A)>>,
    pub(crate) parts: Vec<RawPart>,
    pub(crate) clips: Vec<ClipBuilder>,
    pub(crate) visuals: Visuals,
    pub(crate) ignored: Vec<String>,
}

hecaton::opaque_debug!(ModelBuilder);

impl ModelBuilder {
    /// A model with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a joint and returns its index. A model has at most 4096, in any order.
    pub fn add_joint(&mut self, name: &str, parent: Option<usize>, rest: Transform) -> usize {
        self.joints.push(RawJoint { name: name.to_owned(), parent, rest });
        self.joints.len() - 1
    }

    /// Adds a joint above all that have no parent, and returns its index. It moves, turns or scales
    /// the whole model, with its sockets and its root motion. Half a turn about Y makes a glTF model
    /// face -Z, as an entity does.
    pub fn add_root(&mut self, name: &str, rest: Transform) -> usize {
        let root = self.joints.len();
        self.joints.iter_mut().for_each(|joint| joint.parent = joint.parent.or(Some(root)));
        self.add_joint(name, None, rest)
    }

    /// Adds a number that clips can animate, and returns its index. With a `joint` it is that joint's
    /// attribute, and masks treat it as they do the joint. A model has at most 4096.
    pub fn add_curve(&mut self, name: &str, joint: Option<usize>, rest: f32) -> usize {
        self.curves.push(RawCurve { name: name.to_owned(), joint, rest, is_morph: false });
        self.curves.len() - 1
    }

    /// Adds one weight for each morph target of the meshes on `joint`, with its name and its value at
    /// rest. They are curves, and this returns the index of the first.
    pub fn add_morph_weights<'a>(
        &mut self,
        joint: usize,
        weights: impl IntoIterator<Item = (&'a str, f32)>,
    ) -> usize {
        let first = self.curves.len();
        let weight = |(name, rest): (&str, f32)| RawCurve {
            name: name.to_owned(),
            joint: Some(joint),
            rest,
            is_morph: true,
        };
        self.curves.extend(weights.into_iter().map(weight));
        first
    }

    /// Adds a skin and returns its index: the joints that a mesh's vertices name, in that order, each
    /// with its inverse bind matrix.
    pub fn add_skin(&mut self, joints: impl IntoIterator<Item = (usize, Affine3A)>) -> usize {
        self.skins.push(joints.into_iter().collect());
        self.skins.len() - 1
    }

    /// Adds a mesh that is deformed by `skin`, or without one follows `joint` rigidly. Either way it
    /// is a [part](crate::Model::parts) with that joint's name.
    pub fn add_mesh(&mut self, mesh: Mesh, material: &Material, joint: usize, skin: Option<usize>) {
        let material = self.visuals.add_material(material);
        self.parts.push(RawPart { mesh: self.visuals.meshes.len(), material, joint, skin });
        self.visuals.meshes.push(mesh.into());
    }

    /// Adds an empty clip. A model has at most 4096.
    pub fn add_clip(&mut self, name: &str) -> &mut ClipBuilder {
        self.clips.push_mut(ClipBuilder { name: name.to_owned(), tracks: Vec::new() })
    }

    /// The index of the joint called `name`.
    pub fn joint(&self, name: &str) -> Result<usize> {
        find("joint", name, self.joints.iter().map(|joint| &*joint.name))
    }

    /// The clip called `name`, to rename it or add tracks to it.
    pub fn clip(&mut self, name: &str) -> Result<&mut ClipBuilder> {
        let index = find("clip", name, self.clips.iter().map(|clip| &*clip.name))?;
        Ok(&mut self.clips[index])
    }

    /// The joints above `joint`, from the nearest. A builder may still hold a circle or a wrong index.
    pub(super) fn ancestors(&self, joint: usize) -> impl Iterator<Item = usize> {
        let parent = |&at: &usize| self.joints[at].parent.filter(|&it| it < self.joints.len());
        std::iter::successors(Some(joint), parent).skip(1).take(self.joints.len())
    }
}
