//! Draws a `RenderFrame` with wgpu. It reads nothing else of the engine.

mod globals;
mod gpu;
mod interface;
mod materials;
mod meshes;
mod pages;
mod pipelines;
mod store;

use std::time::{Duration, Instant};

use globals::Globals;
pub(crate) use gpu::Gpu;
use hecaton::render::{RenderFrame, View};
use interface::Interface;
use pages::Pages;
use pipelines::{DEPTH, Kind, Pass, Pipelines};
use store::Store;

use crate::draw::Line;
use crate::{Graphics, Scenery};

/// A resource with what it took to draw the last picture.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderStats {
    /// Draw calls for meshes, shadows included.
    pub draw_calls: usize,
    /// The instances that they drew.
    pub instances: usize,
    /// The triangles that they drew.
    pub triangles: u64,
    /// The CPU's time to upload the frame, record its commands and submit them.
    pub submit: Duration,
    /// The wait from then until the device had finished. Only a screenshot waits, and so has one.
    pub device: Option<Duration>,
    /// The device's name.
    pub adapter: String,
}

/// What one picture shows.
pub(crate) struct Scene<'a> {
    pub frame: &'a RenderFrame,
    pub eye: &'a View,
    pub sun: Option<&'a View>,
    pub scenery: &'a Scenery,
    pub lines: &'a [Line],
    /// Lines that are hidden by what is in front of them.
    pub surface_lines: &'a [Line],
}

pub(crate) struct Renderer {
    pub gpu: Gpu,
    adapter: String,
    pipelines: Pipelines,
    globals: Globals,
    store: Store,
    pages: Pages,
    lines: wgpu::Buffer,
    interface: Interface,
    /// Depth, and with anti-aliasing the samples, at the size of the last picture.
    targets: Option<(wgpu::TextureView, Option<wgpu::TextureView>)>,
}

impl Renderer {
    /// `format` must not be an sRGB format, as the shaders encode sRGB themselves.
    pub fn new(gpu: Gpu, format: wgpu::TextureFormat, graphics: &Graphics) -> Self {
        let pipelines = Pipelines::new(&gpu, format, if graphics.antialiasing { 4 } else { 1 });
        Self {
            adapter: gpu.adapter.get_info().name,
            globals: Globals::new(&gpu, &pipelines.globals, graphics.shadow_texels()),
            store: Store::new(&gpu),
            pages: Pages::new(&pipelines.poses),
            lines: gpu.buffer(wgpu::BufferUsages::VERTEX, 256),
            interface: Interface::new(&gpu, format),
            targets: None,
            pipelines,
            gpu,
        }
    }

    pub fn take_interface(&mut self, context: &egui::Context, output: &mut egui::FullOutput) {
        self.interface.take(&self.gpu, context, output);
    }

    /// The assets that could not be drawn since this was last called, each as a sentence.
    pub fn take_faults(&mut self) -> Vec<String> {
        std::mem::take(&mut self.store.faults)
    }

    pub fn draw(&mut self, scene: &Scene, target: &wgpu::TextureView) -> RenderStats {
        let start = Instant::now();
        let (gpu, size) = (&self.gpu, [target.texture().width(), target.texture().height()]);
        let batches = pages::batches(scene.eye, scene.sun).map(|(.., batch)| batch);
        self.store.update(gpu, &self.pipelines, &scene.frame.assets, batches);
        self.pages.upload(gpu, &self.store, scene.frame, scene.eye, scene.sun);
        self.globals.write(gpu, scene, size);
        let room = gpu.max_bytes as usize / size_of::<Line>();
        let lines = &scene.lines[..scene.lines.len().min(room)];
        let surface_lines =
            &scene.surface_lines[..scene.surface_lines.len().min(room - lines.len())];
        gpu.grow(&mut self.lines, size_of_val(lines) + size_of_val(surface_lines));
        gpu.write(&self.lines, 0, surface_lines);
        gpu.write(&self.lines, size_of_val(surface_lines), lines);

        let mut stats = RenderStats { adapter: self.adapter.clone(), ..RenderStats::default() };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        if scene.sun.is_some() {
            let mut pass = begin(&mut encoder, &[], &self.globals.shadow_map, wgpu::StoreOp::Store);
            pass.set_bind_group(0, &self.globals.for_sun, &[]);
            self.draw_meshes(&mut pass, Pass::Shadow, &mut stats);
        }

        let (depth, samples) = self.targets(size);
        let store = if samples.is_some() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
        let color = wgpu::RenderPassColorAttachment {
            view: samples.as_ref().unwrap_or(target),
            depth_slice: None,
            resolve_target: samples.as_ref().map(|_| target),
            ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store },
        };
        let mut pass = begin(&mut encoder, &[Some(color)], &depth, wgpu::StoreOp::Discard);
        pass.set_bind_group(0, &self.globals.for_eye, &[]);
        self.draw_meshes(&mut pass, Pass::Opaque, &mut stats);
        for kind in scene.scenery.ground.map(|_| Kind::Ground).into_iter().chain([Kind::Sky]) {
            pass.set_pipeline(self.pipelines.get(kind));
            pass.draw(0..4, 0..1);
        }
        self.draw_meshes(&mut pass, Pass::Transparent, &mut stats);
        let end = (surface_lines.len() + lines.len()) as u32;
        let passes = [(true, surface_lines.len() as u32..end), (false, 0..end)];
        for (behind, range) in passes.into_iter().filter(|(_, range)| !range.is_empty()) {
            pass.set_pipeline(self.pipelines.get(Kind::Lines { behind }));
            pass.set_vertex_buffer(0, self.lines.slice(..));
            pass.draw(0..4, range);
        }
        drop(pass);

        let first = self.interface.paint(&self.gpu, &mut encoder, target);
        self.gpu.queue.submit(first.into_iter().chain([encoder.finish()]));
        RenderStats { submit: start.elapsed(), ..stats }
    }

    fn targets(&mut self, size: [u32; 2]) -> (wgpu::TextureView, Option<wgpu::TextureView>) {
        self.targets
            .take_if(|(depth, _)| [depth.texture().width(), depth.texture().height()] != size);
        let (format, samples) = (self.pipelines.format, self.pipelines.samples);
        let make = |format| self.gpu.target(format, size, samples, wgpu::TextureUsages::empty());
        let both = || (make(DEPTH), (samples > 1).then(|| make(format)));
        self.targets.get_or_insert_with(both).clone()
    }

    fn draw_meshes(&mut self, pass: &mut wgpu::RenderPass, which: Pass, stats: &mut RenderStats) {
        for call in self.pages.calls.iter().filter(|call| call.pass == which) {
            let (batch, page) = (&call.batch, &self.pages.pages[call.page]);
            let Some((mesh, material)) = self.store.get(batch) else { continue };
            // A rigid part may be mirrored by its joint, of which the batch knows nothing.
            let two_sided = material.double_sided || batch.deformed && !mesh.skinned;
            let back = if batch.mirrored { wgpu::Face::Front } else { wgpu::Face::Back };
            let (deformed, masked) = (batch.deformed, material.masked);
            let culled = (!two_sided).then_some(back);
            let kind = Kind::Mesh { pass: which, deformed, masked, culled };
            pass.set_pipeline(self.pipelines.get(kind));
            pass.set_bind_group(1, &page.poses, &[]);
            pass.set_bind_group(2, &material.group, &[]);
            pass.set_bind_group(3, &mesh.morphs, &[]);
            pass.set_vertex_buffer(0, mesh.vertices.slice(..));
            pass.set_vertex_buffer(1, page.instances.slice(..));
            pass.set_index_buffer(mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..mesh.index_count, 0, batch.instances.clone());
            stats.draw_calls += 1;
            stats.instances += batch.instances.len();
            stats.triangles += batch.instances.len() as u64 * u64::from(mesh.index_count / 3);
        }
    }
}

fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color_attachments: &[Option<wgpu::RenderPassColorAttachment>],
    view: &wgpu::TextureView,
    store: wgpu::StoreOp,
) -> wgpu::RenderPass<'a> {
    let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store });
    let depth = wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None };
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments,
        depth_stencil_attachment: Some(depth),
        ..Default::default()
    })
}
