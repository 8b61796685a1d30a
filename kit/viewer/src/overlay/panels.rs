//! Lays out the overlay: figures on the left, the inspector on the right and the timeline below.

use std::time::Instant;

use egui::{Align2, Rect, Ui, Vec2};
use hecaton::prelude::*;
use hecaton::profiling::{is_tracy_started, start_tracy};
use hecaton_anim::PoseStats;

use super::frames::Frames;
use super::inspector::Inspector;
use super::table::{row, table};
use super::timeline::Timeline;
use super::{MAX_ROWS, Overlay, Row, picking};
use crate::draw::Drawings;
use crate::{Key, Notices, RenderStats, UserInput};

const GAP: f32 = 8.0;
const SIDE_WIDTH: f32 = 280.0;
/// What a panel's title and frame add to the height of its contents.
const TRIM: f32 = 48.0;

#[derive(Default)]
pub(crate) struct Panels {
    pub frames: Frames,
    timeline: Timeline,
    inspector: Inspector,
}

impl Panels {
    /// Before the frame, while the presses are fresh and the last picture is still at hand.
    pub fn read_input(&mut self, app: &mut App) {
        let input = app.resource::<UserInput>();
        let open = app.resource::<Overlay>().open ^ input.just_pressed(Key::F1);
        let click = input.pointer_ray().filter(|_| open && input.just_pressed(Key::MouseLeft));
        let picked = click.and_then(|ray| picking::pick(app, ray));
        if open
            && input.just_pressed(Key::F2)
            && let Err(error) = start_tracy()
        {
            app.resource_mut::<Notices>().post("tracy", error.to_string());
        }
        let overlay = app.resource_mut::<Overlay>();
        (overlay.open, overlay.selected) = (open, picked.or(overlay.selected));
    }

    /// Just after the frame that began at `start`.
    pub fn observe(&mut self, app: &mut App, start: Instant) {
        self.frames.add(start);
        self.timeline.observe(app, start);
    }

    /// Returns the part of the window that is left free.
    pub fn show(
        &mut self,
        context: &egui::Context,
        app: &mut App,
        drawings: &mut Drawings,
    ) -> Rect {
        let screen = context.viewport_rect();
        if !app.resource::<Overlay>().open {
            return screen;
        }
        if std::mem::take(&mut app.resource_mut::<Overlay>().overflowed) {
            let text = format!("Some rows are left out: the overlay holds {MAX_ROWS}.");
            app.resource_mut::<Notices>().post("overlay", text);
        }
        self.inspector.ask(app, drawings);
        let panel = |title: &str, anchor: Align2, size: Vec2, contents: &mut dyn FnMut(&mut Ui)| {
            let size = size.max(Vec2::splat(40.0));
            let window = egui::Window::new(egui::RichText::new(title).size(14.0)).resizable(false);
            let window = window.anchor(anchor, -anchor.to_sign() * GAP).fixed_size(size);
            let area = egui::ScrollArea::vertical().max_height(size.y).auto_shrink([false, true]);
            let shown = window.show(context, |ui| area.show(ui, contents));
            shown.map_or(Rect::ZERO, |shown| shown.response.rect)
        };
        let height = screen.height() - 2.0 * GAP - TRIM;
        let left = panel("Frame", Align2::LEFT_TOP, egui::vec2(SIDE_WIDTH, height), &mut |ui| {
            self.frames.show(ui);
            let tracy = if is_tracy_started() { "its port is open" } else { "F2 opens its port" };
            table(ui, "tracy", |ui| row(ui, "Tracy", tracy));
            show_picture(ui, app);
            show_rows(ui, &mut app.resource_mut::<Overlay>().rows);
        });
        let size = egui::vec2(screen.width() - SIDE_WIDTH - 3.0 * GAP, height / 2.0);
        let below = panel("Jobs", Align2::RIGHT_BOTTOM, size, &mut |ui| self.timeline.show(ui));
        let size = egui::vec2(SIDE_WIDTH, height - below.height() - GAP);
        let right = panel("Entities", Align2::RIGHT_TOP, size, &mut |ui| {
            self.inspector.show(ui, app, drawings)
        });
        Rect::from_x_y_ranges(left.right()..=right.left(), screen.top()..=below.top())
    }
}

fn section(ui: &mut Ui, title: &str, rows: impl FnOnce(&mut Ui)) {
    egui::CollapsingHeader::new(title)
        .default_open(true)
        .show_unindented(ui, |ui| table(ui, title, rows));
}

fn show_picture(ui: &mut Ui, app: &App) {
    let (drawn, posed) = (app.resource::<RenderStats>(), app.resource::<PoseStats>());
    section(ui, "Picture", |ui| {
        row(ui, "Characters", &format!("{} seen, {} posed", posed.visible, posed.evaluated));
        row(ui, "Draw calls", &format!("{} for {} instances", drawn.draw_calls, drawn.instances));
        row(ui, "Triangles", &drawn.triangles.to_string());
        row(ui, "Device", &drawn.adapter);
    });
}

fn show_rows(ui: &mut Ui, rows: &mut [Row]) {
    ui.spacing_mut().slider_width = 96.0;
    for rows in rows.chunk_by_mut(|a, b| a.section == b.section) {
        section(ui, &rows[0].section.clone(), |ui| {
            for Row { name, text, slider, .. } in rows {
                let Some(slider) = slider else {
                    row(ui, name, text);
                    continue;
                };
                ui.label(&*name);
                let widget = egui::Slider::new(&mut slider.value, slider.range.clone());
                slider.moved |= ui.add(widget.clamping(egui::SliderClamping::Edits)).changed();
                ui.end_row();
            }
        });
    }
}
