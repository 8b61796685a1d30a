//! Everything that a renderer needs for one frame.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat4, Vec3, Vec4};
use hecs::Entity;

use super::{Assets, MaterialId, MeshId};

/// An affine transform as three rows, which is how shaders take it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Matrix3x4(pub [[f32; 4]; 3]);

impl Matrix3x4 {
    /// No transform.
    pub const IDENTITY: Self =
        Self([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);

    /// Where the origin goes.
    pub fn translation(&self) -> Vec3 {
        Vec3::from(self.0.map(|row| row[3]))
    }
}

impl From<Affine3A> for Matrix3x4 {
    #[inline]
    fn from(affine: Affine3A) -> Self {
        let rows = Mat4::from(affine).transpose();
        Self([rows.x_axis, rows.y_axis, rows.z_axis].map(Into::into))
    }
}

impl From<Matrix3x4> for Affine3A {
    #[inline]
    fn from(Matrix3x4([x, y, z]): Matrix3x4) -> Self {
        Self::from_mat4(Mat4::from_cols(x.into(), y.into(), z.into(), Vec4::W).transpose())
    }
}

/// One mesh of one entity: 80 bytes that can be copied to a device as they are.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct Instance {
    /// From the mesh, or from its palette's results, to the world.
    pub transform: Matrix3x4,
    /// Linear RGBA.
    pub tint: [f32; 4],
    /// In a deformed batch, the index in [`RenderFrame::palettes`] of the mesh's joint 0.
    pub palette: u32,
    /// In a deformed batch, the index in [`RenderFrame::weights`] of the mesh's first morph target.
    pub weights: u32,
    /// The entity's `to_bits`, for picking.
    pub entity: u64,
}

/// Instances that one draw call can draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// Their mesh.
    pub mesh: MeshId,
    /// Their material.
    pub material: MaterialId,
    /// Whether they have a palette and morph weights. A mesh with no joints then follows joint 0.
    pub deformed: bool,
    /// Whether their transforms mirror, so that the fronts of triangles are clockwise.
    pub mirrored: bool,
    /// Their place in [`View::instances`].
    pub instances: Range<u32>,
}

/// What one camera sees.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// The camera's entity.
    pub camera: Entity,
    /// The inverse of the camera's world transform.
    pub view_from_world: Affine3A,
    /// The camera's projection, with depth from 0 to 1.
    pub clip_from_view: Mat4,
    /// The instances of all batches.
    pub instances: Vec<Instance>,
    /// Draw these first. Static batches come first, then late-placed and then deformed ones. Each
    /// kind is sorted by material and mesh, and a batch's instances run from near to far.
    pub opaque: Vec<Batch>,
    /// Draw these next, in this order, which is from far to near.
    pub transparent: Vec<Batch>,
}

impl Default for View {
    fn default() -> Self {
        Self {
            camera: Entity::DANGLING,
            view_from_world: Affine3A::IDENTITY,
            clip_from_view: Mat4::IDENTITY,
            instances: Vec::new(),
            opaque: Vec::new(),
            transparent: Vec::new(),
        }
    }
}

/// A resource that describes the picture and names no graphics API. It is complete after a frame.
/// To draw on another thread, use a [`FrameReader`](super::FrameReader).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderFrame {
    /// Counts frames, from 1.
    pub number: u64,
    /// One for each camera, in their order.
    pub views: Vec<View>,
    /// Skinning matrices, from a mesh to its entity's space. They are written in the `Pose` stage.
    pub palettes: Vec<Matrix3x4>,
    /// Morph weights. They are written in the `Pose` stage.
    pub weights: Vec<f32>,
    /// The meshes and materials that the batches name.
    pub assets: Assets,
}
