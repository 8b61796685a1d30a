//! Materials and their textures on the device.

use hecaton::render::{Material, Opacity};
use wgpu::util::DeviceExt;

use super::gpu::{Gpu, flat};
use crate::Picture;

pub(super) struct DeviceMaterial {
    pub group: wgpu::BindGroup,
    pub masked: bool,
    pub double_sided: bool,
}

impl DeviceMaterial {
    pub fn new(
        gpu: &Gpu,
        layout: &wgpu::BindGroupLayout,
        material: &Material,
        (texture, sampler): (&wgpu::TextureView, &wgpu::Sampler),
    ) -> Self {
        let cutoff = if let Opacity::Masked(cutoff) = material.opacity { cutoff } else { 0.0 };
        let blended = material.opacity == Opacity::Blended;
        let settings = [material.color, [cutoff, blended.into(), material.masks_tint.into(), 0.0]];
        let settings = gpu.buffer_of(wgpu::BufferUsages::UNIFORM, &settings);
        let resources = [
            settings.as_entire_binding(),
            wgpu::BindingResource::TextureView(texture),
            wgpu::BindingResource::Sampler(sampler),
        ];
        let group = gpu.bind(layout, &resources);
        Self { group, masked: cutoff > 0.0, double_sided: material.double_sided }
    }
}

pub(super) fn sampler(gpu: &Gpu) -> wgpu::Sampler {
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    })
}

/// Uploads a picture with its smaller levels, from the largest that the device can hold.
pub(super) fn texture(gpu: &Gpu, picture: Picture) -> wgpu::TextureView {
    let levels = std::iter::successors(Some(picture), Picture::halved);
    let levels: Vec<_> =
        levels.filter(|level| level.width().max(level.height()) <= gpu.max_side()).collect();
    let mut settings =
        flat(wgpu::TextureFormat::Rgba8UnormSrgb, [levels[0].width(), levels[0].height()]);
    settings.mip_level_count = levels.len() as u32;
    let pixels = Vec::from_iter(levels.iter().map(Picture::pixels)).concat();
    let (order, bytes) = (Default::default(), pixels.as_flattened());
    let texture = gpu.device.create_texture_with_data(&gpu.queue, &settings, order, bytes);
    texture.create_view(&Default::default())
}
