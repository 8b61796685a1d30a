//! The times of the last frames, as a chart and as figures.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Color32, Rect, Ui};

use super::table::{row, table};
use super::timeline::ms;

const KEPT: usize = 132;
const COLORS: [Color32; 3] =
    [Color32::from_gray(70), Color32::from_rgb(90, 160, 240), Color32::from_rgb(240, 170, 70)];

#[derive(Default)]
pub(crate) struct Frames {
    last_start: Option<Instant>,
    /// Milliseconds from the frame before, in systems, and in submitting the picture.
    times: VecDeque<[f32; 3]>,
}

impl Frames {
    pub fn add(&mut self, start: Instant) {
        let Some(last) = self.last_start.replace(start) else { return };
        if self.times.len() == KEPT {
            self.times.pop_front();
        }
        self.times.push_back([start - last, start.elapsed(), Duration::ZERO].map(ms));
    }

    /// Notes that the last frame was drawn.
    pub fn submitted(&mut self, time: Duration) {
        self.times.back_mut().into_iter().for_each(|times| times[2] = ms(time));
    }

    pub fn show(&self, ui: &mut Ui) {
        let (chart, _) =
            ui.allocate_exact_size(egui::vec2(ui.available_width(), 48.0), egui::Sense::hover());
        let painter = ui.painter_at(chart);
        painter.rect_filled(chart, 2.0, Color32::from_black_alpha(120));
        let top = self.times.iter().map(|times| times[0]).fold(20.0, f32::max);
        let (width, y) =
            (chart.width() / KEPT as f32, |ms: f32| chart.bottom() - chart.height() * ms / top);
        for (age, &[whole, systems, submit]) in self.times.iter().rev().enumerate() {
            let right = chart.right() - age as f32 * width;
            for (ms, part) in [(whole, 0), (systems + submit, 2), (systems, 1)] {
                let bar = Rect::from_x_y_ranges(right - width..=right, y(ms)..=chart.bottom());
                painter.rect_filled(bar, 0.0, COLORS[part]);
            }
        }
        table(ui, "frames", |ui| {
            for (part, name) in ["Frame", "Systems", "Submit"].into_iter().enumerate() {
                let mut times: Vec<_> = self.times.iter().map(|times| times[part]).collect();
                times.retain(|&ms| ms > 0.0);
                times.sort_by(f32::total_cmp);
                let text = |worst| format!("{:.2} ms, worst {worst:.1}", times[times.len() / 2]);
                row(ui, name, &times.last().map_or("-".into(), text));
            }
        });
    }
}
