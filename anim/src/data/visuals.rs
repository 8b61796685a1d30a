//! A model's meshes and materials, as they are stored and as the engine takes them.

use bytemuck::cast_slice;
use hecaton::render::{Image, Material, Mesh, MorphTarget, Opacity};
use rkyv::{Archive, Deserialize, Serialize};

#[derive(Archive, Serialize, Deserialize, Clone, Default)]
pub(crate) struct Visuals {
    pub meshes: Vec<StoredMesh>,
    pub materials: Vec<StoredMaterial>,
    pub images: Vec<Vec<u8>>,
    pub parts: Vec<StoredPart>,
}

#[derive(Archive, Serialize, Deserialize, Clone, Copy)]
pub(crate) struct StoredPart {
    pub mesh: u32,
    pub material: u32,
    pub first_entry: u32,
    pub first_curve: u32,
}

#[derive(Archive, Serialize, Deserialize, Clone)]
pub(crate) struct StoredMesh {
    pub positions: Vec<[f32; 3]>,
    pub indices: Vec<u32>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    colors: Vec<[f32; 4]>,
    pub joints: Vec<[u16; 4]>,
    pub weights: Vec<[f32; 4]>,
    /// Each target's positions and normals.
    pub morph_targets: Vec<[Vec<[f32; 3]>; 2]>,
}

impl From<Mesh> for StoredMesh {
    fn from(mesh: Mesh) -> Self {
        let target = |target: &MorphTarget| {
            [&target.positions, &target.normals].map(|list| cast_slice(list).to_vec())
        };
        Self {
            positions: cast_slice(&mesh.positions).to_vec(),
            normals: cast_slice(&mesh.normals).to_vec(),
            uvs: cast_slice(&mesh.uvs).to_vec(),
            morph_targets: mesh.morph_targets.iter().map(target).collect(),
            indices: mesh.indices,
            colors: mesh.colors,
            joints: mesh.joints,
            weights: mesh.weights,
        }
    }
}

impl StoredMesh {
    pub fn to_mesh(&self) -> Mesh {
        let mut mesh = Mesh::new(cast_slice(&self.positions).to_vec(), self.indices.clone());
        (mesh.normals, mesh.uvs) =
            (cast_slice(&self.normals).to_vec(), cast_slice(&self.uvs).to_vec());
        (mesh.colors, mesh.joints, mesh.weights) =
            (self.colors.clone(), self.joints.clone(), self.weights.clone());
        for [positions, normals] in &self.morph_targets {
            let mut target = MorphTarget::default();
            (target.positions, target.normals) =
                (cast_slice(positions).to_vec(), cast_slice(normals).to_vec());
            mesh.morph_targets.push(target);
        }
        mesh
    }

    /// How many palette entries it uses.
    pub fn entries(&self) -> usize {
        self.joints.iter().flatten().max().map_or(1, |&joint| usize::from(joint) + 1)
    }
}

#[derive(Archive, Serialize, Deserialize, Clone, Copy)]
pub(crate) struct StoredMaterial {
    pub color: [f32; 4],
    pub image: Option<u32>,
    pub cutoff: Option<f32>,
    pub blended: bool,
    pub double_sided: bool,
    /// Version 1 has a byte of zeroed padding here, so its materials read as `false`.
    pub masks_tint: bool,
}

impl Visuals {
    pub fn add_material(&mut self, material: &Material) -> u32 {
        let image = material.texture.as_ref().map(|image| {
            self.images.push(image.encoded.to_vec());
            self.images.len() as u32 - 1
        });
        let cutoff =
            if let Opacity::Masked(cutoff) = material.opacity { Some(cutoff) } else { None };
        let (blended, double_sided) = (material.opacity == Opacity::Blended, material.double_sided);
        self.materials.push(StoredMaterial {
            color: material.color,
            image,
            cutoff,
            blended,
            double_sided,
            masks_tint: material.masks_tint,
        });
        self.materials.len() as u32 - 1
    }

    pub fn to_materials(&self) -> impl Iterator<Item = Material> {
        let images: Vec<_> = self.images.iter().map(|bytes| Image::new(&**bytes)).collect();
        self.materials.iter().map(move |stored| {
            let mut material = Material::new(stored.color);
            material.texture = stored.image.map(|image| images[image as usize].clone());
            (material.double_sided, material.masks_tint) = (stored.double_sided, stored.masks_tint);
            material.opacity = match stored.cutoff {
                Some(cutoff) => Opacity::Masked(cutoff),
                None if stored.blended => Opacity::Blended,
                None => Opacity::Opaque,
            };
            material
        })
    }
}
