//! Meshes on the device.

use bytemuck::{Pod, Zeroable};
use hecaton::glam::{Vec2, Vec3};
use hecaton::render::Mesh;
use wgpu::BufferUsages;

use super::Gpu;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Vertex {
    position: Vec3,
    /// Zero asks for flat shading.
    normal: Vec3,
    uv: Vec2,
    color: [f32; 4],
    joints: [u16; 4],
    weights: [f32; 4],
}

pub(super) struct DeviceMesh {
    pub vertices: wgpu::Buffer,
    pub indices: wgpu::Buffer,
    pub index_count: u32,
    pub morphs: wgpu::BindGroup,
    pub skinned: bool,
    /// How many matrices and morph weights an instance reads.
    pub joints: usize,
    pub targets: usize,
}

impl DeviceMesh {
    pub fn new(
        gpu: &Gpu,
        morph_layout: &wgpu::BindGroupLayout,
        mesh: &Mesh,
    ) -> Result<Self, String> {
        let (count, targets) = (mesh.positions.len(), mesh.morph_targets.len());
        let bytes = (count * size_of::<Vertex>())
            .max(mesh.indices.len() * 4)
            .max((count * targets + 1) * 32);
        if bytes as u64 > gpu.max_bytes {
            return Err(format!(
                "A mesh of {count} vertices and {targets} morph targets is not drawn: it needs a buffer of \
                 {bytes} bytes, and the limit is {}. Split the mesh.",
                gpu.max_bytes
            ));
        }
        let vertex = |at: usize| Vertex {
            position: mesh.positions[at],
            normal: mesh.normals.get(at).copied().unwrap_or_default(),
            uv: mesh.uvs.get(at).copied().unwrap_or_default(),
            color: mesh.colors.get(at).copied().unwrap_or([1.0; 4]),
            joints: mesh.joints.get(at).copied().unwrap_or_default(),
            weights: mesh.weights.get(at).copied().unwrap_or([1.0, 0.0, 0.0, 0.0]),
        };
        let mut morphs = vec![[count as u32, targets as u32, 0, 0]];
        for target in &mesh.morph_targets {
            let deltas =
                (0..count).flat_map(|at| [target.positions.get(at), target.normals.get(at)]);
            let padded = deltas.map(|delta| delta.unwrap_or(&Vec3::ZERO).extend(0.0).to_array());
            morphs.extend(padded.map(|delta| delta.map(f32::to_bits)));
        }
        // The shader's array may not be empty.
        morphs.push([0; 4]);
        let morphs = gpu.buffer_of(BufferUsages::STORAGE, &morphs);
        Ok(Self {
            vertices: gpu.buffer_of(BufferUsages::VERTEX, &Vec::from_iter((0..count).map(vertex))),
            indices: gpu.buffer_of(BufferUsages::INDEX, &mesh.indices),
            index_count: mesh.indices.len() as u32,
            morphs: gpu.bind(morph_layout, &[morphs.as_entire_binding()]),
            skinned: !mesh.joints.is_empty(),
            joints: mesh.joints.iter().flatten().max().map_or(1, |&joint| usize::from(joint) + 1),
            targets,
        })
    }
}
