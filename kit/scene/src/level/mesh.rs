//! A mesh that nodes share, and the colliders that are made from it.

use std::sync::Arc;

use ahash::AHashMap;
use hecaton::glam::Vec3;
use hecaton::render::{Bounds, Image, Material, Mesh, Opacity};
use hecaton_collision::Collider;

use super::digest::Digest;
use crate::error::{Context, Error, Result};

/// How a node collides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColliderKind {
    /// It blocks nothing.
    None,
    /// By its triangles, which is the default.
    Mesh,
    /// By the box around its mesh, along its own axes.
    Box,
    /// By the convex hull of its mesh.
    Hull,
    /// That hull blocks nothing, and reports who enters it. It is not drawn, unless it is made visible.
    Trigger,
}

impl ColliderKind {
    /// In the order of their numbers in a baked level.
    pub(super) const ALL: [Self; 5] =
        [Self::None, Self::Mesh, Self::Box, Self::Hull, Self::Trigger];

    /// The word for it in a file.
    pub fn word(self) -> &'static str {
        ["none", "mesh", "box", "hull", "trigger"][self as usize]
    }

    /// The collider of a node with no mesh. It has the size of the cube that Blender shows an empty as.
    pub(super) fn of_empty(self) -> Option<Collider> {
        let cube = || Collider::cuboid(Vec3::splat(2.0));
        match self {
            Self::Box => Some(cube()),
            Self::Trigger => Some(cube().trigger()),
            _ => None,
        }
    }
}

/// Triangles with their materials, from [`LevelBuilder::add_mesh`](crate::LevelBuilder::add_mesh).
/// Clones share them, as do the nodes that use them.
#[derive(Clone)]
pub struct LevelMesh(pub(super) Arc<MeshData>);

hecaton::opaque_debug!(LevelMesh);

pub(super) struct MeshData {
    pub parts: Vec<MeshPart>,
    pub bounds: Bounds,
    /// Of the triangles alone, and of all that is drawn.
    pub surface_hash: u64,
    pub look_hash: u64,
    /// It is reported for the first node that uses the mesh, as that has a name.
    pub fault: Option<String>,
}

pub(super) struct MeshPart {
    pub mesh: Arc<Mesh>,
    pub material: Material,
    pub material_hash: u64,
}

/// Makes meshes, and hashes each picture once however many materials have it.
#[derive(Default)]
pub(super) struct MeshMaker {
    /// By the address of the picture's bytes, which the copy keeps from being used again.
    images: AHashMap<usize, (Image, u64)>,
}

impl MeshMaker {
    pub fn image_hash(&mut self, image: &Image) -> u64 {
        let hash = || (image.clone(), Digest::default().list(&image.encoded).finish());
        self.images.entry(image.encoded.as_ptr().addr()).or_insert_with(hash).1
    }

    fn material_hash(&mut self, material: &Material) -> u64 {
        let image = material.texture.as_ref().map_or(0, |image| self.image_hash(image));
        let cutoff = if let Opacity::Masked(at) = material.opacity { &[at][..] } else { &[] };
        let is_blended = material.opacity == Opacity::Blended;
        let flags = [is_blended, material.double_sided, material.masks_tint];
        Digest::default().list(&material.color).number(image).list(cutoff).list(&flags).finish()
    }

    pub fn make(&mut self, parts: impl IntoIterator<Item = (Mesh, Material)>) -> LevelMesh {
        let (mut surface, mut look) = (Digest::default(), Digest::default());
        let (mut kept, mut fault) = (Vec::new(), None);
        for (mut mesh, material) in parts {
            fault = fault.or_else(|| mesh.check().err());
            if mesh.indices.is_empty() {
                continue;
            }
            // Nothing poses a level.
            (mesh.joints, mesh.weights, mesh.morph_targets) = Default::default();
            let material_hash = self.material_hash(&material);
            surface = surface.list(&mesh.positions).list(&mesh.indices);
            look =
                look.list(&mesh.normals).list(&mesh.uvs).list(&mesh.colors).number(material_hash);
            kept.push(MeshPart { mesh: mesh.into(), material, material_hash });
        }
        let points = kept.iter().flat_map(|part| &part.mesh.positions);
        let (bounds, surface_hash) = (Bounds::around(points.copied()), surface.finish());
        let (bounds, look_hash) = (bounds.unwrap_or_default(), look.number(surface_hash).finish());
        LevelMesh(Arc::new(MeshData { parts: kept, bounds, surface_hash, look_hash, fault }))
    }
}

impl MeshData {
    pub fn triangles(&self) -> usize {
        self.parts.iter().map(|part| part.mesh.indices.len() / 3).sum()
    }

    pub fn collider(&self, kind: ColliderKind) -> Result<Option<Collider>> {
        let hull = || Collider::hull(&self.merged().positions).within(kind.word());
        Ok(Some(match kind {
            _ if self.parts.is_empty() => return Ok(None),
            ColliderKind::None => return Ok(None),
            ColliderKind::Mesh => Collider::mesh(&self.merged()).map_err(Error::invalid)?,
            ColliderKind::Box => {
                Collider::cuboid(2.0 * self.bounds.half_extents).with_offset(self.bounds.center)
            }
            ColliderKind::Hull => hull()?,
            ColliderKind::Trigger => hull()?.trigger(),
        }))
    }

    fn merged(&self) -> Mesh {
        let mut all = Mesh::default();
        for MeshPart { mesh, .. } in &self.parts {
            let first = all.positions.len() as u32;
            all.positions.extend(&mesh.positions);
            all.indices.extend(mesh.indices.iter().map(|index| first + index));
        }
        all
    }
}
