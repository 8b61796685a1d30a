//! Makes a model's shape, which is skinned if its entity has an animator and in the rest pose if not.
//!
//! If the rest pose only moves a mesh as a whole, both cases share the mesh. If it bends or morphs the
//! mesh, a posed copy is added.

use std::sync::Arc;

use ahash::AHashMap;
use hecaton::glam::{Affine3A, Vec3};
use hecaton::render::{
    Assets, Bounds, Material, Matrix3x4, Mesh, MeshId, MorphTarget, Part, Shape, ShapeId,
};

use crate::data::StoredPart;
use crate::error::{Error, Result};
use crate::{Model, Poser};

/// Matrices that differ by less than this are the same, but for rounding.
const SAME: f32 = 1e-5;

/// Adds a shape of `parts`, which have the names of those of `named_by`, and whose joints and morph
/// weights are those of `posed_by`.
pub(crate) fn add_shape(
    assets: &mut Assets,
    (meshes, materials): (Vec<Arc<Mesh>>, Vec<Material>),
    parts: &[StoredPart],
    (named_by, posed_by): (&Model, &Model),
    bounds: Bounds,
) -> Result<ShapeId> {
    let (mut animator, mut poser) = (posed_by.animator(), Poser::default());
    let rest = poser.pose(&mut animator);
    let mut adder = MeshAdder { assets, meshes: &meshes, shared: AHashMap::new() };
    let (mut material_ids, mut forms) = (vec![None; materials.len()], AHashMap::new());
    let (mut deformed, mut at_rest) = (Vec::new(), Vec::new());
    let names = named_by.part_names();
    for (stored, name) in parts.iter().zip(&names.of_part) {
        let StoredPart { mesh, material, first_entry, first_curve } = *stored;
        let material = *material_ids[material as usize]
            .get_or_insert_with(|| adder.assets.add_material(materials[material as usize].clone()));
        let key = (mesh, first_entry, first_curve);
        if !forms.contains_key(&key) {
            let source = MeshAtRest {
                mesh: &meshes[mesh as usize],
                palette: &rest.palette[first_entry as usize..],
                weights: &rest.curves[first_curve as usize..],
            };
            forms.insert(key, adder.add_forms(mesh, &source)?);
        }
        let (moving, still, place) = forms[&key];
        let mut part = Part::new(still, material);
        part.name = *name;
        at_rest.push((part, place));
        (part.mesh, part.first_joint, part.first_weight) = (moving, first_entry, first_curve);
        deformed.push(part);
    }
    let last_entry = |part: &StoredPart| {
        let joints = meshes[part.mesh as usize].joints.iter().flatten();
        part.first_entry as usize + usize::from(joints.copied().max().unwrap_or(0))
    };
    let entries = parts.iter().map(last_entry).max().map_or(0, |last| last + 1);
    let shape =
        Shape::new(deformed).with_bounds(bounds).with_rest(at_rest).with_part_names(&names.all);
    let skeleton = posed_by.data.hashes.skeleton_id(entries);
    assets.add_shape(shape.with_skeleton(skeleton)).map_err(Error::invalid)
}

pub(crate) fn morph(mesh: &mut Mesh, target: &MorphTarget, weight: f32) {
    mesh.positions.iter_mut().zip(&target.positions).for_each(|(it, by)| *it += by * weight);
    mesh.normals.iter_mut().zip(&target.normals).for_each(|(it, by)| *it += by * weight);
}

struct MeshAdder<'a> {
    assets: &'a mut Assets,
    meshes: &'a [Arc<Mesh>],
    /// By index, and whether its triangles are reversed.
    shared: AHashMap<(u32, bool), MeshId>,
}

impl MeshAdder<'_> {
    /// The mesh for a palette, and the one for none with its place.
    fn add_forms(&mut self, index: u32, source: &MeshAtRest) -> Result<(MeshId, MeshId, Affine3A)> {
        if let Some(place) = source.rigid_place() {
            let mirrors = place.matrix3.determinant() < 0.0;
            return Ok((self.share(index, mirrors)?, self.share(index, false)?, place));
        }
        let still = source.deform();
        let moving = match still.indices == source.mesh.indices {
            true => self.share(index, false)?,
            false => {
                let mut turned = source.mesh.clone();
                turned.indices.clone_from(&still.indices);
                self.add(turned.into())?
            }
        };
        Ok((moving, self.add(still.into())?, Affine3A::IDENTITY))
    }

    fn share(&mut self, index: u32, reversed: bool) -> Result<MeshId> {
        if !self.shared.contains_key(&(index, reversed)) {
            let mut mesh = self.meshes[index as usize].clone();
            if reversed {
                let triangles = Arc::make_mut(&mut mesh).indices.as_chunks_mut::<3>().0;
                triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
            }
            let id = self.add(mesh)?;
            self.shared.insert((index, reversed), id);
        }
        Ok(self.shared[&(index, reversed)])
    }

    fn add(&mut self, mesh: Arc<Mesh>) -> Result<MeshId> {
        self.assets.add_mesh(mesh).map_err(Error::invalid)
    }
}

/// A mesh with its part of the rest pose.
struct MeshAtRest<'a> {
    mesh: &'a Mesh,
    palette: &'a [Matrix3x4],
    weights: &'a [f32],
}

impl MeshAtRest<'_> {
    /// The matrices that move a vertex, with their weights.
    fn influences(&self, vertex: usize) -> impl Iterator<Item = (Affine3A, f32)> {
        let joints = self.mesh.joints.get(vertex).copied().unwrap_or_default();
        let shares = self.mesh.weights.get(vertex).copied().unwrap_or([1.0, 0.0, 0.0, 0.0]);
        let influences = joints.into_iter().zip(shares).filter(|&(_, share)| share != 0.0);
        influences.map(|(joint, share)| (self.palette[usize::from(joint)].into(), share))
    }

    /// The one matrix that puts every vertex in its place, if there is one.
    fn rigid_place(&self) -> Option<Affine3A> {
        let (place, _) = self.influences(0).next()?;
        let mut influences = (0..self.mesh.joints.len()).flat_map(|vertex| self.influences(vertex));
        let tolerance = SAME * place.to_cols_array().iter().fold(0.0, |most, x| x.abs().max(most));
        let is_morphed = self.weights[..self.mesh.morph_targets.len()].iter().any(|&it| it != 0.0);
        (!is_morphed && influences.all(|(other, _)| other.abs_diff_eq(place, tolerance)))
            .then_some(place)
    }

    /// Triangles that the pose mirrors are reversed, so that they still face outwards.
    fn deform(&self) -> Mesh {
        let mut mesh = Mesh::new(self.mesh.positions.clone(), self.mesh.indices.clone());
        (mesh.normals, mesh.uvs, mesh.colors) =
            (self.mesh.normals.clone(), self.mesh.uvs.clone(), self.mesh.colors.clone());
        for (target, &weight) in self.mesh.morph_targets.iter().zip(self.weights) {
            morph(&mut mesh, target, weight);
        }
        let mut mirrored = Vec::new();
        for (vertex, position) in mesh.positions.iter_mut().enumerate() {
            let skin =
                self.influences(vertex).fold(Affine3A::ZERO, |sum, (matrix, share)| Affine3A {
                    matrix3: sum.matrix3 + matrix.matrix3 * share,
                    translation: sum.translation + matrix.translation * share,
                });
            let moved = skin.transform_point3(*position);
            *position = if moved.is_finite() { moved } else { Vec3::ZERO };
            mirrored.push(skin.matrix3.determinant() < 0.0);
            if let Some(normal) = mesh.normals.get_mut(vertex) {
                *normal = (skin.matrix3.inverse().transpose() * *normal).normalize_or(*normal);
            }
        }
        let triangles = mesh.indices.as_chunks_mut::<3>().0.iter_mut();
        triangles.filter(|it| mirrored[it[0] as usize]).for_each(|it| it.swap(1, 2));
        mesh
    }
}
