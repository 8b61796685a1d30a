//! The shaders and their layouts. Each pipeline is compiled when it is first needed.

use ahash::HashMap;
use hecaton::render::Instance;
use wgpu::{BindingType, CompareFunction, ShaderStages, VertexAttribute, VertexStepMode};

use super::Gpu;
use super::meshes::Vertex;
use crate::draw::Line;

pub(super) const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

const SOURCE: &str =
    concat!(include_str!("light.wgsl"), include_str!("meshes.wgsl"), include_str!("scenery.wgsl"));
const VERTEX: [VertexAttribute; 6] = wgpu::vertex_attr_array![
    0 => Float32x3, 1 => Float32x3, 2 => Float32x2, 3 => Float32x4, 4 => Uint16x4, 5 => Float32x4
];
const INSTANCE: [VertexAttribute; 5] = wgpu::vertex_attr_array![
    6 => Float32x4, 7 => Float32x4, 8 => Float32x4, 9 => Float32x4, 10 => Uint32x2
];
const LINE: [VertexAttribute; 3] =
    wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pass {
    Shadow,
    Opaque,
    Transparent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Mesh { pass: Pass, deformed: bool, masked: bool, culled: Option<wgpu::Face> },
    Ground,
    Sky,
    Lines { behind: bool },
}

pub(super) struct Pipelines {
    pub globals: wgpu::BindGroupLayout,
    pub poses: wgpu::BindGroupLayout,
    pub material: wgpu::BindGroupLayout,
    pub morphs: wgpu::BindGroupLayout,
    pub format: wgpu::TextureFormat,
    pub samples: u32,
    device: wgpu::Device,
    module: wgpu::ShaderModule,
    compiled: HashMap<Kind, wgpu::RenderPipeline>,
}

impl Pipelines {
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat, samples: u32) -> Self {
        let layout = |visibility, types: &[BindingType]| {
            let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            };
            let entries = &Vec::from_iter((0..).zip(types).map(entry));
            let settings = wgpu::BindGroupLayoutDescriptor { label: None, entries };
            gpu.device.create_bind_group_layout(&settings)
        };
        let buffer =
            |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let uniform = buffer(wgpu::BufferBindingType::Uniform);
        let storage = buffer(wgpu::BufferBindingType::Storage { read_only: true });
        let sampled = |sample_type, sampler| {
            let view_dimension = wgpu::TextureViewDimension::D2;
            let texture = BindingType::Texture { sample_type, view_dimension, multisampled: false };
            let types = [uniform, texture, BindingType::Sampler(sampler)];
            layout(ShaderStages::VERTEX_FRAGMENT, &types)
        };
        let source = wgpu::ShaderSource::Wgsl(SOURCE.into());
        let shaders = wgpu::ShaderModuleDescriptor { label: None, source };
        Self {
            globals: sampled(wgpu::TextureSampleType::Depth, wgpu::SamplerBindingType::Comparison),
            poses: layout(ShaderStages::VERTEX, &[storage, storage]),
            material: sampled(
                wgpu::TextureSampleType::default(),
                wgpu::SamplerBindingType::Filtering,
            ),
            morphs: layout(ShaderStages::VERTEX, &[storage]),
            format,
            samples,
            device: gpu.device.clone(),
            module: gpu.device.create_shader_module(shaders),
            compiled: HashMap::default(),
        }
    }

    pub fn get(&mut self, kind: Kind) -> &wgpu::RenderPipeline {
        if !self.compiled.contains_key(&kind) {
            self.compiled.insert(kind, self.compile(kind));
        }
        &self.compiled[&kind]
    }

    fn compile(&self, kind: Kind) -> wgpu::RenderPipeline {
        let list = |stride: usize, step_mode, attributes| {
            Some(wgpu::VertexBufferLayout { array_stride: stride as u64, step_mode, attributes })
        };
        let (mut groups, mut buffers) = (vec![Some(&self.globals)], Vec::new());
        let mut primitive = wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        };
        let (mut samples, mut blends, mut compare) =
            (self.samples, false, CompareFunction::LessEqual);
        // Positive pushes away from the camera.
        let mut bias: i32 = 0;
        let (vertex, fragment) = match kind {
            Kind::Mesh { pass, deformed, masked, culled } => {
                groups.extend([&self.poses, &self.material, &self.morphs].map(Some));
                buffers.push(list(size_of::<Vertex>(), VertexStepMode::Vertex, &VERTEX[..]));
                buffers.push(list(size_of::<Instance>(), VertexStepMode::Instance, &INSTANCE[..]));
                primitive = wgpu::PrimitiveState { cull_mode: culled, ..Default::default() };
                blends = pass == Pass::Transparent;
                if pass == Pass::Shadow {
                    (samples, bias) = (1, 2);
                }
                let fragment = match (pass, masked) {
                    (Pass::Shadow, _) => masked.then_some("masked_shadow"),
                    (_, true) => Some("masked"),
                    (_, false) => Some("whole"),
                };
                (if deformed { "deformed" } else { "rigid" }, fragment)
            }
            Kind::Ground => {
                // A game's own floor at the same height is drawn over it.
                (bias, primitive.cull_mode) = (1, Some(wgpu::Face::Back));
                ("ground_corner", Some("ground"))
            }
            Kind::Sky => ("sky_corner", Some("sky")),
            Kind::Lines { behind } => {
                buffers.push(list(size_of::<Line>(), VertexStepMode::Instance, &LINE[..]));
                (blends, bias) = (true, -2);
                if behind {
                    compare = CompareFunction::Greater;
                }
                ("line_corner", Some(if behind { "line_behind" } else { "line_in_view" }))
            }
        };
        let blend = blends.then_some(wgpu::BlendState::ALPHA_BLENDING);
        let write_mask = wgpu::ColorWrites::COLOR;
        let color = [Some(wgpu::ColorTargetState { format: self.format, blend, write_mask })];
        let bias =
            wgpu::DepthBiasState { constant: 8 * bias, slope_scale: bias as f32, clamp: 0.0 };
        let casts = matches!(kind, Kind::Mesh { pass: Pass::Shadow, .. });
        let layout =
            wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups, ..Default::default() };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(vertex),
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState {
                module: &self.module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers: &buffers,
            },
            primitive,
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH,
                depth_write_enabled: Some(!blends),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias,
            }),
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            fragment: fragment.map(|name| wgpu::FragmentState {
                module: &self.module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                targets: if casts { &[] } else { &color },
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
