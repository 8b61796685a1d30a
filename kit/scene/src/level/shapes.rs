//! The level's meshes in the app's [`Assets`]. An edit adds and frees only those that differ.

use ahash::{AHashMap, AHashSet};
use hecaton::render::{Assets, MaterialId, Part, Shape, ShapeId};

use super::data::Node;
use super::mesh::MeshData;

/// Both are by their hashes. They are empty in an app that draws nothing.
#[derive(Default)]
pub(super) struct Shapes {
    shapes: AHashMap<u64, ShapeId>,
    materials: AHashMap<u64, MaterialId>,
}

impl Shapes {
    pub fn of(&self, node: &Node) -> Option<ShapeId> {
        self.shapes.get(&node.look_hash()?).copied()
    }

    /// Makes the assets hold the meshes of `nodes`, and no others of ours.
    pub fn update(&mut self, nodes: &[Node], assets: &mut Assets) {
        let mut used = AHashSet::new();
        for mesh in nodes.iter().filter_map(|node| node.look_hash().and(node.given.mesh.as_ref())) {
            if used.insert(mesh.0.look_hash) && !self.shapes.contains_key(&mesh.0.look_hash) {
                let shape = self.add(&mesh.0, assets).expect("the builder has checked the mesh");
                self.shapes.insert(mesh.0.look_hash, shape);
            }
        }
        let unused = self.shapes.extract_if(|hash, _| !used.contains(hash));
        assets.remove_shapes(unused.map(|(_, shape)| shape));
        self.materials.retain(|_, &mut id| assets.material(id).is_some());
    }

    fn add(&mut self, mesh: &MeshData, assets: &mut Assets) -> Result<ShapeId, hecaton::Error> {
        let mut parts = Vec::new();
        for part in &mesh.parts {
            let material = self.materials.entry(part.material_hash);
            let material = *material.or_insert_with(|| assets.add_material(part.material.clone()));
            parts.push(Part::new(assets.add_mesh(part.mesh.clone())?, material));
        }
        assets.add_shape(Shape::new(parts))
    }
}
