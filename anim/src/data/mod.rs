//! A model in the form that the runtime uses, which is also the form that is baked to disk.
//!
//! Changing any type here changes the baked format: raise its version, and keep reading the old one.

#![warn(clippy::disallowed_methods)]

mod archive;
mod check;
mod clip;
mod hashes;
mod layout;
mod track;
mod visuals;

pub(crate) use archive::is_baked;
pub(crate) use clip::{Clip, KeyRow, whole_loops};
pub(crate) use hashes::Hashes;
use hecaton::Transform;
use hecaton::glam::{Affine3A, Vec3};
use hecaton::math::affine3a;
use hecaton::render::{Bounds, Matrix3x4};
pub(crate) use layout::{BLOCK_ROWS, LANES, Lanes, Layout, Target};
use rkyv::{Archive, Deserialize, Serialize};
pub(crate) use track::{Interpolation, Track};
pub(crate) use visuals::{StoredMaterial, StoredMesh, StoredPart, Visuals};

use crate::error::{Result, find};

pub(crate) const MAX_JOINTS: usize = 4096;
pub(crate) const MAX_CURVES: usize = 4096;
pub(crate) const MAX_CLIPS: usize = 4096;
pub(crate) const MAX_PALETTE: usize = 1 << 16;
/// The radius of a palette entry that moves no vertex, which keeps it out of a pose's bounds.
pub(crate) const NO_VERTICES: f32 = -1e30;

#[derive(Archive, Serialize, Deserialize, Clone)]
pub(crate) struct JointData {
    pub name: String,
    /// Always lower than the joint's own index.
    pub parent: Option<u16>,
    /// A palette entry from which the joint's own matrix can be recovered.
    pub entry: u32,
    /// The most that any clip scales it by, with its ancestors.
    pub stretch: f32,
}

/// A number that blends with the pose: a morph weight, a joint's attribute or a plain curve.
#[derive(Archive, Serialize, Deserialize, Clone)]
pub(crate) struct CurveData {
    pub name: String,
    /// Masks treat it as they do this joint.
    pub joint: Option<u16>,
    pub is_morph: bool,
}

/// One matrix of the palette.
#[derive(Archive, Serialize, Deserialize, Clone, Copy)]
pub(crate) struct Entry {
    pub inverse_bind: [[f32; 4]; 3],
    pub joint: u16,
    /// How far from the joint its vertices can be, in the model's space.
    pub radius: f32,
}

#[derive(Archive, Serialize, Deserialize, Default)]
pub(crate) struct ModelData {
    /// By depth, so that neighbours do not depend on each other and fine detail comes last.
    pub joints: Vec<JointData>,
    /// The index of each joint, in the order in which the source listed them.
    pub source_order: Vec<u16>,
    pub curves: Vec<CurveData>,
    pub rest: Vec<Lanes>,
    /// For each block of joints, whether any of them is ever scaled.
    pub scaled: Vec<bool>,
    pub palette: Vec<Entry>,
    pub clips: Vec<Clip>,
    pub visuals: Visuals,
    /// The corners of a box that holds every pose.
    pub bounds: [[f32; 3]; 2],
    pub ignored: Vec<String>,
    /// For each part, the joint that it is named after. It is baked beside the rest, and is empty
    /// in a model from before version 3.
    #[rkyv(with = rkyv::with::Skip)]
    pub part_joints: Vec<u16>,
    #[rkyv(with = rkyv::with::Skip)]
    pub hashes: Hashes,
}

impl ModelData {
    pub fn layout(&self) -> Layout {
        Layout::new(self.joints.len(), self.curves.len())
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::from_corners(Vec3::from(self.bounds[0]), Vec3::from(self.bounds[1]))
    }

    pub fn joint(&self, name: &str) -> Result<usize> {
        find("joint", name, self.joints.iter().map(|joint| &*joint.name))
    }

    pub fn clip(&self, name: &str) -> Result<usize> {
        find("clip", name, self.clips.iter().map(|clip| &*clip.name))
    }

    /// The joint that a part is named after. A rigid part's palette entry also says which it is.
    pub fn joint_of_part(&self, part: usize) -> Option<usize> {
        let StoredPart { mesh, first_entry, .. } = self.visuals.parts[part];
        let is_rigid = self.visuals.meshes[mesh as usize].joints.is_empty();
        let followed = || is_rigid.then(|| self.palette[first_entry as usize].joint);
        self.part_joints.get(part).copied().or_else(followed).map(usize::from)
    }

    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.joints[joint].parent.map(usize::from)
    }

    /// A joint relative to its parent, at rest.
    pub fn rest_of(&self, joint: usize) -> Transform {
        self.layout().transform(&self.rest, joint)
    }

    /// A palette entry, and what to multiply its matrix by to get the joint's own.
    pub fn bind_of(&self, joint: usize) -> (usize, Affine3A) {
        let entry = self.joints[joint].entry as usize;
        (entry, affine3a::inverse(&Affine3A::from(Matrix3x4(self.palette[entry].inverse_bind))))
    }

    /// All that a clip can animate.
    pub fn targets(&self) -> impl Iterator<Item = Target> + use<> {
        let curves = (0..self.curves.len() as u32).map(Target::Curve);
        (0..self.joints.len()).flat_map(Target::of_joint).chain(curves)
    }

    /// `joint`, its parent, and so on.
    pub fn self_and_ancestors(&self, joint: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(joint), |&joint| self.parent(joint))
    }
}

/// A joint's name without its rig's, so that `mixamorig:Hips` and `Armature|hips` match.
pub(crate) fn bare_name(name: &str) -> String {
    name.rsplit([':', '|']).next().unwrap_or(name).to_lowercase()
}
