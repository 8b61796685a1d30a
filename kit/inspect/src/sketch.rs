//! Lines that an app draws in the world for whoever inspects it.

use hecaton::prelude::*;
use hecaton::render::color::Color;

use crate::messages::{Line, Request};

type Sketcher = fn(&mut Sketch, &Edit, &Resources);

#[derive(Default)]
struct Sketchers(Vec<Sketcher>);

/// Has `sketcher` draw the [lines](crate::Report::lines) of each report whose request has an
/// [eye](Request::eye). It is called at no other time.
pub fn add_sketcher(app: &mut App, sketcher: fn(&mut Sketch, &Edit, &Resources)) {
    app.resources().get_or_insert_with(Sketchers::default).0.push(sketcher);
}

/// The lines for one report. Draw first what matters most, as it can run out of room.
#[derive(Debug)]
pub struct Sketch {
    /// Where the inspector's camera is.
    pub eye: Vec3,
    /// The entity that it has selected, which may be gone.
    pub selected: Option<Entity>,
    lines: Vec<Line>,
}

impl Sketch {
    /// The most lines in a report.
    pub const MAX_LINES: usize = 1 << 14;

    /// How many more lines it takes.
    pub fn room(&self) -> usize {
        Self::MAX_LINES - self.lines.len()
    }

    /// A line from each point to the next, which is fainter where something hides it. Those that are
    /// not finite, or find no room, are left out.
    pub fn path(&mut self, points: impl IntoIterator<Item = Vec3>, color: Color) {
        self.add(points, color, true);
    }

    /// Like [`path`](Self::path), but not drawn at all where something hides it.
    pub fn surface_path(&mut self, points: impl IntoIterator<Item = Vec3>, color: Color) {
        self.add(points, color, false);
    }

    fn add(&mut self, points: impl IntoIterator<Item = Vec3>, color: Color, shows_through: bool) {
        points.into_iter().reduce(|from, to| {
            let is_finite =
                from.is_finite() && to.is_finite() && color.iter().all(|it| it.is_finite());
            if is_finite && self.room() > 0 {
                self.lines.push(Line { ends: [from, to], color, shows_through });
            }
            to
        });
    }
}

pub(crate) fn lines(request: &Request, edit: &Edit, resources: &Resources) -> Vec<Line> {
    let Some((eye, Sketchers(all))) = request.eye.zip(resources.get()) else { return Vec::new() };
    let mut sketch =
        Sketch { eye, selected: request.selected.map(Entity::from), lines: Vec::new() };
    all.iter().for_each(|sketcher| sketcher(&mut sketch, edit, resources));
    sketch.lines
}
