//! Triangle meshes, as a renderer needs them.

#![warn(clippy::disallowed_methods)]

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use super::Bounds;
use crate::math::sin_cos;

/// What one morph target adds to each vertex at a weight of 1.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MorphTarget {
    /// One for each vertex, or none.
    pub positions: Vec<Vec3>,
    /// One for each vertex, or none.
    pub normals: Vec<Vec3>,
}

/// Triangles with counter-clockwise fronts. Each list but `positions` and `indices` has one entry for
/// each vertex, or is empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// The vertices.
    pub positions: Vec<Vec3>,
    /// Three for each triangle.
    pub indices: Vec<u32>,
    /// Unit normals. Without them, a renderer shades flat.
    pub normals: Vec<Vec3>,
    /// Where to sample the material's texture.
    pub uvs: Vec<Vec2>,
    /// Linear RGBA, multiplied with the material's colour.
    pub colors: Vec<[f32; 4]>,
    /// Indices into an instance's palette. A mesh with them is skinned.
    pub joints: Vec<[u16; 4]>,
    /// The joints' shares, which add up to 1.
    pub weights: Vec<[f32; 4]>,
    /// Applied before skinning.
    pub morph_targets: Vec<MorphTarget>,
}

impl Mesh {
    /// A mesh with only positions.
    pub fn new(positions: Vec<Vec3>, indices: Vec<u32>) -> Self {
        Self { positions, indices, ..Self::default() }
    }

    /// A box of this size, centred on the origin.
    pub fn cuboid(size: Vec3) -> Self {
        let mut mesh = Self::default();
        for normal in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z] {
            let right = Vec3::new(normal.z, normal.x, normal.y);
            let first = mesh.positions.len() as u32;
            for uv in [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y] {
                let corner =
                    normal / 2.0 + right * (uv.x - 0.5) + normal.cross(right) * (uv.y - 0.5);
                mesh.positions.push(corner * size);
                mesh.normals.push(normal);
                mesh.uvs.push(uv);
            }
            mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
        }
        mesh
    }

    /// A level rectangle that faces up, centred on the origin.
    pub fn plane(size: Vec2) -> Self {
        let uvs = vec![Vec2::ZERO, Vec2::Y, Vec2::ONE, Vec2::X];
        let corners = uvs.iter().map(|uv| (uv - 0.5) * size).map(|at| Vec3::new(at.x, 0.0, at.y));
        let square = Self::new(corners.collect(), vec![0, 1, 2, 0, 2, 3]);
        Self { uvs, normals: vec![Vec3::Y; 4], ..square }
    }

    /// A ball, centred on the origin.
    pub fn sphere(radius: f32) -> Self {
        Self::capsule(radius, 0.0)
    }

    /// An upright capsule, centred on the origin, whose `height` includes its round ends.
    pub fn capsule(radius: f32, height: f32) -> Self {
        const SIDES: u32 = 24;
        const RINGS: u32 = 12;
        let (mut mesh, straight) = (Self::default(), (height / 2.0 - radius).max(0.0));
        // The ring at the equator comes twice, once for each end.
        let top = (0..=RINGS / 2).map(|ring| (ring, straight));
        for (ring, lift) in top.chain((RINGS / 2..=RINGS).map(|ring| (ring, -straight))) {
            for side in 0..=SIDES {
                let uv = Vec2::new(side as f32 / SIDES as f32, ring as f32 / RINGS as f32);
                let ((x, z), (across, y)) = (sin_cos(uv.x * TAU), sin_cos(uv.y * PI));
                let normal = Vec3::new(x * across, y, z * across);
                let (here, above) = (mesh.positions.len() as u32, SIDES + 1);
                if side > 0 && here > above {
                    mesh.indices
                        .extend([above + 1, 1, 0, above + 1, 0, above].map(|back| here - back));
                }
                mesh.positions.push(normal * radius + Vec3::Y * lift);
                mesh.normals.push(normal);
                mesh.uvs.push(uv);
            }
        }
        mesh
    }

    /// The box around the vertices, before morphing and skinning.
    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.positions.iter().copied()).unwrap_or_default()
    }

    /// Says what is wrong with the mesh, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let vertices = self.positions.len();
        let targets = self.morph_targets.iter();
        let morphs = targets.flat_map(|t| {
            [("morphed positions", t.positions.len()), ("morphed normals", t.normals.len())]
        });
        let lists = [
            ("normals", self.normals.len()),
            ("uvs", self.uvs.len()),
            ("colors", self.colors.len()),
            ("joints", self.joints.len()),
        ];
        if let Some((name, len)) =
            lists.into_iter().chain(morphs).find(|&(_, len)| len != 0 && len != vertices)
        {
            return Err(format!("it has {len} {name} for {vertices} positions"));
        }
        let (weights, joints) = (self.weights.len(), self.joints.len());
        if weights != joints {
            return Err(format!("it has {weights} weights for {joints} joints"));
        }
        if !self.indices.len().is_multiple_of(3) {
            return Err(format!("its {} indices are not whole triangles", self.indices.len()));
        }
        if let Some(index) = self.indices.iter().find(|&&index| index as usize >= vertices) {
            return Err(format!("it has the index {index} for {vertices} positions"));
        }
        match self.positions.iter().position(|position| !position.is_finite()) {
            Some(vertex) => Err(format!("position {vertex} is not finite")),
            None => Ok(()),
        }
    }
}
