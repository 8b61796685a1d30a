//! One recent frame's jobs on each thread, with the critical path marked.

use std::time::{Duration, Instant};

use egui::{Align2, Color32, FontId, Rect, Ui};
use hecaton::prelude::*;

use super::Overlay;

/// Slow enough to read, and to make the copying of the recorder's rings cost little.
const REFRESH: Duration = Duration::from_millis(500);
const ROW: f32 = 18.0;
const MAX_DEPTH: usize = 3;
const NAME_WIDTH: f32 = 64.0;
const CRITICAL: Color32 = Color32::from_rgb(214, 82, 66);
const OTHER: Color32 = Color32::from_rgb(58, 110, 170);

struct Bar {
    name: &'static str,
    start: Duration,
    end: Duration,
    /// How many bars on its thread contain it.
    depth: usize,
    critical: bool,
}

#[derive(Default)]
pub(super) struct Timeline {
    held: bool,
    taken: Option<Instant>,
    last_tick: Tick,
    length: Duration,
    threads: Vec<(String, Vec<Bar>)>,
    path: String,
}

impl Timeline {
    pub fn observe(&mut self, app: &mut App, start: Instant) {
        let tick = app.resource::<Clock>().tick();
        let ticks = tick.0.saturating_sub(std::mem::replace(&mut self.last_tick, tick).0);
        // A frame with a tick shows more, so wait a limited time for one.
        let wait = if ticks > 0 { REFRESH } else { 2 * REFRESH };
        if self.held
            || !app.resource::<Overlay>().open
            || self.taken.is_some_and(|taken| taken.elapsed() < wait)
        {
            return;
        }
        self.taken = Some(start);
        // The margin keeps the frame's first zones in the window while the clock is read.
        let trace = app.recorder().trace(start.elapsed() + Duration::from_millis(5));
        let frame =
            trace.spans.iter().filter(|span| span.name == "update").max_by_key(|span| span.start);
        let (Some(frame), Ok(graph)) = (frame, app.job_graph(ticks as usize)) else { return };
        let mut path: Vec<_> =
            graph.critical_path().into_iter().map(|job| &graph.jobs[job]).collect();
        self.length = frame.duration;
        self.threads = trace.threads.iter().map(|name| (name.clone(), Vec::new())).collect();
        let within = trace.spans.iter().filter(|span| span.start >= frame.start);
        for span in within.filter(|span| span.name != "update") {
            let (name, start) = (span.name, span.start - frame.start);
            let critical = path.iter().any(|job| job.name == name);
            let bar = Bar { name, start, end: start + span.duration, depth: 0, critical };
            self.threads[span.thread].1.push(bar);
        }
        self.threads.retain(|(name, bars)| !bars.is_empty() || name.starts_with("jobs"));
        self.threads.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
        self.threads.iter_mut().for_each(|(_, bars)| nest(bars));

        let total: Duration = path.iter().map(|job| job.time).sum();
        path.retain(|job| job.time >= total / 20);
        let jobs: Vec<_> =
            path.iter().map(|job| format!("{} {:.2}", job.name, ms(job.time))).collect();
        self.path = format!("Critical path, {:.2} ms: {}", ms(total), jobs.join(" > "));
    }

    pub fn show(&mut self, ui: &mut Ui) {
        for (thread, bars) in &self.threads {
            let rows = bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(1);
            let size = egui::vec2(ui.available_width(), rows as f32 * ROW);
            let (lane, response) = ui.allocate_exact_size(size, egui::Sense::hover());
            let (track, font) =
                (lane.with_min_x(lane.left() + NAME_WIDTH), FontId::proportional(11.0));
            let color = ui.visuals().text_color();
            ui.painter().text(lane.left_center(), Align2::LEFT_CENTER, thread, font.clone(), color);
            ui.painter().rect_filled(track, 2.0, Color32::from_black_alpha(120));
            let x = |time: Duration| {
                track.left() + track.width() * time.div_duration_f32(self.length).min(1.0)
            };
            for bar in bars {
                let top = track.top() + bar.depth as f32 * ROW;
                let area = Rect::from_x_y_ranges(
                    x(bar.start)..=(x(bar.end) - 1.0).max(x(bar.start) + 1.0),
                    top + 1.0..=top + ROW - 1.0,
                );
                let painter = ui.painter_at(area);
                painter.rect_filled(area, 2.0, if bar.critical { CRITICAL } else { OTHER });
                if area.width() > 24.0 {
                    let at = area.left_center() + egui::vec2(3.0, 0.0);
                    painter.text(at, Align2::LEFT_CENTER, bar.name, font.clone(), Color32::WHITE);
                }
                if response.hover_pos().is_some_and(|pointer| area.contains(pointer)) {
                    let text = format!("{}: {:.3} ms", bar.name, ms(bar.end - bar.start));
                    response.clone().on_hover_text_at_pointer(text);
                }
            }
        }
        ui.horizontal(|ui| {
            ui.checkbox(&mut self.held, "Hold");
            ui.label(match self.length.is_zero() {
                true => "- ms across.".into(),
                false => format!("{:.2} ms across.", ms(self.length)),
            });
            let path = egui::RichText::new(&self.path).color(Color32::from_rgb(250, 140, 120));
            ui.add(egui::Label::new(path).truncate());
        });
    }
}

/// Sets the depths, and drops what is too deep.
fn nest(bars: &mut Vec<Bar>) {
    bars.sort_by_key(|bar| (bar.start, std::cmp::Reverse(bar.end)));
    let mut open: Vec<Duration> = Vec::new();
    for bar in &mut *bars {
        // By the middle, because the clock's rounding can make neighbours overlap.
        open.retain(|&end| end > (bar.start + bar.end) / 2);
        bar.depth = open.len();
        open.push(bar.end);
    }
    bars.retain(|bar| bar.depth < MAX_DEPTH);
}

pub(super) fn ms(time: Duration) -> f32 {
    time.as_secs_f32() * 1e3
}
