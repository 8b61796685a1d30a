//! Paints what egui made of a frame over the picture.

use super::Gpu;

pub(super) struct Interface {
    painter: egui_wgpu::Renderer,
    shapes: Vec<egui::ClippedPrimitive>,
    pixels_per_point: f32,
    /// Textures to free once `shapes` are drawn.
    retired: Vec<egui::TextureId>,
}

impl Interface {
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let painter = egui_wgpu::Renderer::new(&gpu.device, format, Default::default());
        Self { painter, shapes: Vec::new(), pixels_per_point: 1.0, retired: Vec::new() }
    }

    /// Every frame's output comes here, drawn or not, because each builds on the textures of the last.
    pub fn take(&mut self, gpu: &Gpu, context: &egui::Context, output: &mut egui::FullOutput) {
        self.retired.drain(..).for_each(|id| self.painter.free_texture(&id));
        self.retired.extend(output.textures_delta.free.drain());
        for (id, changes) in output.textures_delta.set.drain() {
            changes.iter().for_each(|change| {
                self.painter.update_texture(&gpu.device, &gpu.queue, id, change)
            });
        }
        self.pixels_per_point = output.pixels_per_point;
        self.shapes =
            context.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point);
    }

    /// Returns the commands that a game's paint callbacks want run first.
    pub fn paint(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        view: &wgpu::TextureView,
    ) -> Vec<wgpu::CommandBuffer> {
        let size_in_pixels = [view.texture().width(), view.texture().height()];
        let screen =
            egui_wgpu::ScreenDescriptor { size_in_pixels, pixels_per_point: self.pixels_per_point };
        let first =
            self.painter.update_buffers(&gpu.device, &gpu.queue, encoder, &self.shapes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let color =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        self.painter.render(&mut pass.forget_lifetime(), &self.shapes, &screen);
        first
    }
}
