//! What systems have drawn, until the frame is shown.

use std::panic::Location;

use bytemuck::{Pod, Zeroable};
use hecaton::prelude::*;
use hecaton::render::color::Color;
use hecaton::render::{Deformed, RenderFrame};
use hecaton_anim::Animator;
use parking_lot::{Mutex, ReentrantMutex};

use super::Corner;

const MAX_LINES: usize = 1 << 20;
const MAX_NOTES: usize = 1 << 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Line {
    ends: [Vec3; 2],
    color: Color,
}

#[derive(Clone)]
pub(super) enum Place {
    World(Vec3),
    /// Systems run in any order, so a corner's notes are sorted by the line of code that drew them.
    Screen(Corner, &'static Location<'static>),
}

#[derive(Clone)]
pub(super) enum Content {
    Text(String),
    Bar(String, f32),
}

/// Text or a bar.
#[derive(Clone)]
pub(super) struct Note {
    pub place: Place,
    pub content: Content,
    pub color: Color,
}

#[derive(Default)]
pub(crate) struct Drawings {
    pub lines: Vec<Line>,
    /// Unlike the others, these do not show through what is in front of them.
    pub surface_lines: Vec<Line>,
    pub(super) notes: Vec<Note>,
    skeletons: Vec<(Entity, Color)>,
    /// Whether anything was left out for being past a limit.
    pub overflowed: bool,
}

impl Drawings {
    fn has_room(&mut self, len: usize, limit: usize) -> bool {
        self.overflowed |= len >= limit;
        len < limit
    }

    pub fn path(&mut self, points: impl IntoIterator<Item = Vec3>, color: Color) {
        points.into_iter().reduce(|from, to| {
            if self.has_room(self.lines.len(), MAX_LINES) {
                self.lines.push(Line { ends: [from, to], color });
            }
            to
        });
    }

    pub fn sketch(&mut self, lines: &[hecaton_inspect::Line]) {
        for &hecaton_inspect::Line { ends, color, shows_through, .. } in lines {
            if shows_through {
                self.path(ends, color);
            } else {
                self.surface_lines.push(Line { ends, color });
            }
        }
    }

    pub fn cuboid(&mut self, place: Affine3A, size: Vec3, color: Color) {
        let corner = |bits: u8| {
            let unit = Vec3::from([1, 2, 4].map(|axis| f32::from(bits & axis != 0)));
            place.transform_point3((unit - 0.5) * size)
        };
        for (bits, axis) in (0..8).flat_map(|bits| [(bits, 1), (bits, 2), (bits, 4)]) {
            if bits & axis == 0 {
                self.path([corner(bits), corner(bits | axis)], color);
            }
        }
    }

    pub fn skeleton(&mut self, character: Entity, color: Color) {
        if self.has_room(self.skeletons.len(), MAX_NOTES) {
            self.skeletons.push((character, color));
        }
    }

    pub(super) fn note(&mut self, place: Place, content: impl FnOnce() -> Content, color: Color) {
        if self.has_room(self.notes.len(), MAX_NOTES) {
            self.notes.push(Note { place, content: content(), color });
        }
    }

    /// Turns the skeletons into lines, now that the poses are known.
    pub fn trace_skeletons(&mut self, app: &App) {
        let palettes = &app.resource::<RenderFrame>().palettes;
        for (entity, color) in std::mem::take(&mut self.skeletons) {
            let first = app.get::<Deformed>(entity).and_then(|deformed| deformed.palette);
            let palette = first.and_then(|first| palettes.get(first as usize..));
            if let (Some(palette), Some(animator), Some(place)) =
                (palette, app.get::<Animator>(entity), app.get::<GlobalTransform>(entity))
            {
                for bone in animator.bones(palette) {
                    self.path(bone.map(|end| place.0.transform_point3(end)), color);
                }
            }
        }
    }
}

/// The resource behind [`Draw`](super::Draw).
#[derive(Default)]
pub struct Canvas {
    /// Present while a frame runs that will be shown.
    frame: Mutex<Option<Drawings>>,
    /// Reentrant, as one panel's code may open another.
    egui: ReentrantMutex<Option<egui::Context>>,
    tick: Mutex<(Tick, Drawings)>,
}

impl Canvas {
    pub(super) fn add(&self, tick: Option<Tick>, add: impl FnOnce(&mut Drawings)) {
        let Some(tick) = tick else { return self.frame.lock().as_mut().map_or((), add) };
        let mut latest = self.tick.lock();
        if latest.0 != tick {
            *latest = (tick, Drawings::default());
        }
        add(&mut latest.1);
    }

    pub(super) fn with_egui(&self, show: impl FnOnce(&egui::Context)) {
        if let Some(context) = &*self.egui.lock() {
            show(context);
        }
    }

    pub(crate) fn open(&mut self, egui: &egui::Context) {
        (*self.frame.get_mut(), *self.egui.get_mut()) =
            (Some(Drawings::default()), Some(egui.clone()));
    }

    /// What was drawn in this frame and in the tick `now`.
    pub(crate) fn close(&mut self, now: Tick) -> Drawings {
        *self.egui.get_mut() = None;
        let (mut all, (tick, ticked)) =
            (self.frame.get_mut().take().unwrap_or_default(), self.tick.get_mut());
        if *tick == now {
            all.lines.extend(&ticked.lines);
            all.notes.extend_from_slice(&ticked.notes);
            all.skeletons.extend(&ticked.skeletons);
            all.overflowed |= ticked.overflowed;
        }
        all
    }
}
