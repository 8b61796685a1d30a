//! What a whole pass shares: its camera, the scenery and the shadow map.

use bytemuck::{Pod, Zeroable};
use hecaton::glam::{Mat3, Mat4, Vec2, Vec3};
use hecaton::render::View;
use hecaton::render::color::{self, Color};

use super::pipelines::DEPTH;
use super::{Gpu, Scene};

/// `Globals` in `light.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Values {
    clip_from_world: Mat4,
    direction_from_clip: Mat4,
    shadow_from_world: Mat4,
    eye: Vec3,
    fog_distance: f32,
    to_sun: Vec3,
    shadow_texel: f32,
    sun: Color,
    sky: Color,
    horizon: Color,
    ground: Color,
    pixels: Vec2,
    ground_reach: f32,
    line_pixels: f32,
}

pub(super) struct Globals {
    pub shadow_map: wgpu::TextureView,
    pub for_eye: wgpu::BindGroup,
    pub for_sun: wgpu::BindGroup,
    buffers: [wgpu::Buffer; 2],
}

impl Globals {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout, shadow_texels: u32) -> Self {
        let map = |side| gpu.target(DEPTH, [side; 2], 1, wgpu::TextureUsages::TEXTURE_BINDING);
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::LessEqual),
            ..Default::default()
        });
        let buffers =
            [(); 2].map(|()| gpu.buffer(wgpu::BufferUsages::UNIFORM, size_of::<Values>() as u64));
        let bind = |buffer: &wgpu::Buffer, map: &wgpu::TextureView| {
            let (map, sampler) =
                (wgpu::BindingResource::TextureView(map), wgpu::BindingResource::Sampler(&sampler));
            gpu.bind(layout, &[buffer.as_entire_binding(), map, sampler])
        };
        let shadow_map = map(shadow_texels.min(gpu.max_side()));
        // A pass may not read the map that it draws, so the sun's has a blank in its place.
        let (for_eye, for_sun) = (bind(&buffers[0], &shadow_map), bind(&buffers[1], &map(1)));
        Self { shadow_map, for_eye, for_sun, buffers }
    }

    pub fn write(&self, gpu: &Gpu, scene: &Scene, [width, height]: [u32; 2]) {
        let Scene { eye, sun, scenery, .. } = *scene;
        let clip_from_world = |view: &View| view.clip_from_view * view.view_from_world;
        let (world_from_view, view_from_clip) =
            (eye.view_from_world.inverse(), eye.clip_from_view.inverse());
        // The far plane may be at infinity, where this divides by zero.
        let far = (view_from_clip.project_point3(Vec3::Z).z.abs()).min(f32::MAX);
        let texels = self.shadow_map.texture().width() as f32;
        let values = Values {
            clip_from_world: clip_from_world(eye),
            direction_from_clip: Mat4::from_mat3(Mat3::from(world_from_view.matrix3))
                * view_from_clip,
            shadow_from_world: sun.map_or(Mat4::IDENTITY, clip_from_world),
            eye: world_from_view.translation.into(),
            fog_distance: scenery.fog_distance.max(1e-3),
            to_sun: scenery.to_sun(),
            shadow_texel: sun.map_or(0.0, |sun| 2.0 / (sun.clip_from_view.x_axis.x * texels)),
            sun: scenery.sun_color,
            sky: scenery.sky,
            horizon: scenery.horizon,
            ground: scenery.ground.unwrap_or(color::GRAY),
            pixels: Vec2::new(width as f32, height as f32),
            ground_reach: (0.9 * far).min(1.5 * scenery.fog_distance).min(5000.0),
            line_pixels: (height as f32 / 400.0).max(1.5),
        };
        gpu.write(&self.buffers[0], 0, &[values]);
        let from_sun = Values { clip_from_world: values.shadow_from_world, ..values };
        gpu.write(&self.buffers[1], 0, &[from_sun]);
    }
}
