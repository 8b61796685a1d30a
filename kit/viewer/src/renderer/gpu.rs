//! The graphics device, and the plain things that are made on it.

use std::sync::{Arc, OnceLock};

use wgpu::util::DeviceExt;

use crate::{Error, Graphics};

pub(crate) struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The most bytes in any one buffer.
    pub max_bytes: u64,
    /// Why the device can no longer be trusted.
    fault: Arc<OnceLock<String>>,
}

impl Gpu {
    /// `WGPU_BACKEND`, `WGPU_VALIDATION` and wgpu's other variables apply.
    pub fn instance() -> wgpu::Instance {
        let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
        settings.flags = wgpu::InstanceFlags::empty();
        wgpu::Instance::new(settings.with_env())
    }

    pub fn find_adapter(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface>,
    ) -> Result<wgpu::Adapter, Error> {
        let wanted = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            compatible_surface: surface,
            ..Default::default()
        };
        pollster::block_on(instance.request_adapter(&wanted))
            .map_err(|_| Error::NoAdapter("no Vulkan, Metal or DirectX 12 driver answered".into()))
    }

    pub fn open(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface>,
        graphics: &Graphics,
    ) -> Result<Self, Error> {
        let adapter = Self::find_adapter(instance, surface)?;
        let limits = adapter.limits();
        let max_bytes = (limits.max_buffer_size.min(limits.max_storage_buffer_binding_size))
            .min(graphics.max_buffer_bytes.clamp(1 << 12, 1 << 30));
        let settings = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&settings))
            .map_err(|cause| Error::NoAdapter(cause.to_string()))?;
        let fault = Arc::<OnceLock<String>>::default();
        let (failed, lost) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error| drop(failed.set(error.to_string()))));
        device.set_device_lost_callback(move |_, cause| drop(lost.set(cause)));
        Ok(Self { adapter, device, queue, max_bytes: max_bytes & !15, fault })
    }

    pub fn check(&self) -> Result<(), Error> {
        self.fault.get().map_or(Ok(()), |cause| Err(Error::Device(cause.clone())))
    }

    /// The most pixels along a side of a texture.
    pub fn max_side(&self) -> u32 {
        self.device.limits().max_texture_dimension_2d
    }

    pub fn buffer(&self, usage: wgpu::BufferUsages, size: u64) -> wgpu::Buffer {
        let usage = usage | wgpu::BufferUsages::COPY_DST;
        let settings =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&settings)
    }

    pub fn buffer_of(
        &self,
        usage: wgpu::BufferUsages,
        data: &[impl bytemuck::Pod],
    ) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(data);
        let settings = wgpu::util::BufferInitDescriptor { label: None, contents, usage };
        self.device.create_buffer_init(&settings)
    }

    /// Replaces `buffer` if it is smaller than `bytes`, and returns whether it did.
    pub fn grow(&self, buffer: &mut wgpu::Buffer, bytes: usize) -> bool {
        let is_small = buffer.size() < bytes as u64;
        if is_small {
            let size = (bytes as u64).next_power_of_two().min(self.max_bytes);
            *buffer = self.buffer(buffer.usage(), size);
        }
        is_small
    }

    pub fn write(&self, buffer: &wgpu::Buffer, offset: usize, data: &[impl bytemuck::Pod]) {
        if !data.is_empty() {
            self.queue.write_buffer(buffer, offset as u64, bytemuck::cast_slice(data));
        }
    }

    /// A texture to draw into.
    pub fn target(
        &self,
        format: wgpu::TextureFormat,
        size: [u32; 2],
        sample_count: u32,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        let usage = usage | wgpu::TextureUsages::RENDER_ATTACHMENT;
        let settings = wgpu::TextureDescriptor { sample_count, usage, ..flat(format, size) };
        self.device.create_texture(&settings).create_view(&Default::default())
    }

    /// The resources get the bindings 0, 1 and so on.
    pub fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[wgpu::BindingResource],
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = (0..).zip(resources.iter().cloned()).map(entry).collect();
        let settings = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        self.device.create_bind_group(&settings)
    }

    /// Waits until the device has done all that was submitted.
    pub fn finish(&self) -> Result<(), Error> {
        let waited = self.device.poll(wgpu::PollType::wait_indefinitely());
        self.check()?;
        waited.map(drop).map_err(|cause| Error::Device(cause.to_string()))
    }
}

/// A texture of one level, for shaders to read.
pub(super) fn flat(
    format: wgpu::TextureFormat,
    size: [u32; 2],
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size[0], height: size[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    }
}
