//! One frame of a game that is shown: its systems, its interface and its picture.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton::render::{RenderFrame, View};

use crate::draw::{self, Canvas, Drawings};
use crate::overlay::Panels;
use crate::renderer::{Gpu, Renderer, Scene};
use crate::{Error, Graphics, Notices, Overlay, Scenery, cameras};

/// Runs one frame of the game's systems.
pub(crate) type Step<'a> = dyn FnMut(&mut App) -> Result + 'a;

/// The renderer holds the textures of this egui context, so the two live and die together.
pub(crate) struct Presenter {
    pub renderer: Renderer,
    pub egui: egui::Context,
    panels: Panels,
    drawings: Drawings,
}

impl Presenter {
    pub fn new(gpu: Gpu, format: wgpu::TextureFormat, graphics: &Graphics) -> Self {
        let egui = egui::Context::default();
        egui.set_theme(egui::Theme::Dark);
        egui.all_styles_mut(|style| {
            style.animation_time = 0.0;
            style.visuals.window_fill = egui::Color32::from_rgba_unmultiplied(18, 21, 27, 238);
            style.visuals.window_shadow = egui::Shadow::NONE;
            style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(200);
        });
        let renderer = Renderer::new(gpu, format, graphics);
        Self { renderer, egui, panels: Panels::default(), drawings: Drawings::default() }
    }

    /// Runs a frame with `step`, and lays out its interface.
    pub fn update(
        &mut self,
        app: &mut App,
        input: egui::RawInput,
        step: &mut Step,
    ) -> Result<egui::PlatformOutput, Error> {
        self.lay_out(app, input, |app, panels| {
            let start = Instant::now();
            step(app).map(|()| panels.observe(app, start))
        })
    }

    /// Runs a frame in which no time passes. It follows a stall, so the overlay takes no figures from it.
    pub fn repeat(&mut self, app: &mut App, input: egui::RawInput) -> Result<(), Error> {
        let step = |app: &mut App, _: &mut Panels| {
            let rows = std::mem::take(&mut app.resource_mut::<Overlay>().rows);
            let stepped = app.advance(Duration::ZERO);
            app.resource_mut::<Overlay>().rows = rows;
            Ok(stepped?)
        };
        self.lay_out(app, input, step).map(drop)
    }

    fn lay_out(
        &mut self,
        app: &mut App,
        input: egui::RawInput,
        step: impl FnOnce(&mut App, &mut Panels) -> Result,
    ) -> Result<egui::PlatformOutput, Error> {
        self.egui.begin_pass(input);
        self.panels.read_input(app);
        app.resource_mut::<Canvas>().open(&self.egui);
        let stepped = step(app, &mut self.panels);

        let tick = app.resource::<Clock>().tick();
        self.drawings = app.resource_mut::<Canvas>().close(tick);
        let free = self.panels.show(&self.egui, app, &mut self.drawings);
        self.drawings.trace_skeletons(app);
        let (eye, blind) = (cameras::views(app).0, View::default());
        draw::paint(&self.egui, free, &self.drawings, eye.unwrap_or(&blind));
        let notices = app.resource_mut::<Notices>();
        if self.drawings.overflowed {
            let text =
                "Some debug drawing is left out: a frame holds 1,048,576 lines and 65,536 labels.";
            notices.post("drawing", text.into());
        }
        notices.show(&self.egui);
        let mut output = self.egui.end_pass();
        self.renderer.take_interface(&self.egui, &mut output);
        stepped?;
        Ok(output.platform_output)
    }

    /// Submits the picture of the last frame.
    pub fn draw(&mut self, app: &mut App, target: &wgpu::TextureView) {
        let has_ground = app.resources().get().copied();
        let scenery = app.resource::<Scenery>();
        let scenery = Scenery { ground: scenery.floor(has_ground.as_ref()), ..scenery.clone() };
        let ((eye, sun), blind) = (cameras::views(app), View::default());
        let scene = Scene {
            frame: app.resource::<RenderFrame>(),
            eye: eye.unwrap_or(&blind),
            sun,
            scenery: &scenery,
            lines: &self.drawings.lines,
            surface_lines: &self.drawings.surface_lines,
        };
        let stats = {
            let _entered = app.recorder().enter();
            zone!("submit");
            self.renderer.draw(&scene, target)
        };
        self.panels.frames.submitted(stats.submit);
        app.insert_resource(stats);
        for fault in self.renderer.take_faults() {
            app.resource_mut::<Notices>().post(&fault.clone(), fault);
        }
    }
}
