//! A window's surface, kept in step with the window.

use std::sync::Arc;

use hecaton::App;
use wgpu::CurrentSurfaceTexture as Current;
use winit::event::WindowEvent;
use winit::window::Window;

use crate::presenter::{Presenter, Step};
use crate::renderer::Gpu;
use crate::{Error, Graphics};

pub(super) struct Screen {
    pub window: Arc<Window>,
    pub hidden: bool,
    instance: wgpu::Instance,
    /// `None` from when it is lost until the next frame.
    surface: Option<wgpu::Surface<'static>>,
    settings: wgpu::SurfaceConfiguration,
    stale: bool,
    presenter: Presenter,
    egui: egui_winit::State,
}

impl Screen {
    pub fn new(window: Arc<Window>, graphics: &Graphics) -> Result<Self, Error> {
        let instance = Gpu::instance();
        let surface = (instance.create_surface(window.clone()))
            .map_err(|_| Error::NoAdapter("no driver can draw in this window".into()))?;
        let gpu = Gpu::open(&instance, Some(&surface), graphics)?;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let formats = surface.get_capabilities(&gpu.adapter).formats;
        let format = formats.into_iter().find(|format| plain.contains(format));
        let Some((format, defaults)) = format.zip(surface.get_default_config(&gpu.adapter, 1, 1))
        else {
            return Err(Error::NoAdapter("the driver has no 8-bit format for this window".into()));
        };
        let present_mode = wgpu::PresentMode::AutoVsync;
        let settings = wgpu::SurfaceConfiguration { format, present_mode, ..defaults };
        let (scale, max_side) = (Some(window.scale_factor() as f32), Some(gpu.max_side() as usize));
        let presenter = Presenter::new(gpu, format, graphics);
        let (context, root) = (presenter.egui.clone(), egui::ViewportId::ROOT);
        let egui = egui_winit::State::new(context, root, &window, scale, None, max_side);
        let surface = Some(surface);
        Ok(Self {
            window,
            hidden: false,
            instance,
            surface,
            settings,
            stale: true,
            presenter,
            egui,
        })
    }

    /// Shows an event to the panels, and returns whether one took it.
    pub fn offer(&mut self, event: &WindowEvent) -> bool {
        // egui's `consumed` would take the mouse over the whole window, and all keys for a focused button.
        let _ = self.egui.on_window_event(&self.window, event);
        let egui = &self.presenter.egui;
        if let WindowEvent::KeyboardInput { .. } = event {
            return egui.text_edit_focused();
        }
        let under_pointer = egui.pointer_interact_pos().and_then(|at| egui.layer_id_at(at));
        egui.egui_is_using_pointer()
            || under_pointer.is_some_and(|layer| layer != egui::LayerId::background())
    }

    /// Runs a frame, and returns whether it was shown. The game goes on while its window is hidden.
    pub fn frame(&mut self, app: &mut App, step: &mut Step) -> Result<bool, Error> {
        let output = self.presenter.update(app, self.egui.take_egui_input(&self.window), step)?;
        self.egui.handle_platform_output(&self.window, output);
        let texture = self.acquire()?;
        let shown = texture.is_some();
        if let Some(texture) = texture {
            self.presenter.draw(app, &texture.texture.create_view(&Default::default()));
            self.presenter.renderer.gpu.queue.present(texture);
        } else {
            // Uploads wait for a submission, and would pile up.
            self.presenter.renderer.gpu.queue.submit([]);
        }
        self.presenter.renderer.gpu.check().map(|()| shown)
    }

    fn acquire(&mut self) -> Result<Option<wgpu::SurfaceTexture>, Error> {
        let (gpu, size) = (&self.presenter.renderer.gpu, self.window.inner_size());
        let size = (size.width.min(gpu.max_side()), size.height.min(gpu.max_side()));
        if self.hidden || size.0 == 0 || size.1 == 0 || self.window.is_minimized() == Some(true) {
            return Ok(None);
        }
        let surface = match self.surface.take() {
            Some(surface) => surface,
            None => (self.instance.create_surface(self.window.clone()))
                .map_err(|cause| Error::Device(cause.to_string()))?,
        };
        if std::mem::take(&mut self.stale) || size != (self.settings.width, self.settings.height) {
            (self.settings.width, self.settings.height) = size;
            surface.configure(&gpu.device, &self.settings);
        }
        let current = surface.get_current_texture();
        self.stale = !matches!(current, Current::Success(_) | Current::Timeout | Current::Occluded);
        self.surface = (!matches!(current, Current::Lost)).then_some(surface);
        Ok(match current {
            Current::Success(texture) | Current::Suboptimal(texture) => Some(texture),
            _ => None,
        })
    }
}
