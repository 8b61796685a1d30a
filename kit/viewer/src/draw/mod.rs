//! Lines, labels, text and panels from any system.

mod canvas;
mod hud;

use std::f32::consts::TAU;
use std::fmt::Display;
use std::panic::Location;

pub(crate) use canvas::{Canvas, Drawings, Line};
use canvas::{Content, Place};
use hecaton::prelude::*;
use hecaton::render::color::Color;
use hecaton::{CustomParam, Param};
pub(crate) use hud::paint;

const CIRCLE_STEPS: usize = 32;

/// The first `steps` of a circle that starts at `center + x`, and turns towards `y`.
fn arc(center: Vec3, x: Vec3, y: Vec3, steps: usize) -> impl Iterator<Item = Vec3> {
    let turns = (0..=steps).map(|step| Vec2::from_angle(TAU * step as f32 / CIRCLE_STEPS as f32));
    turns.map(move |turn| center + x * turn.x + y * turn.y)
}

/// A corner of the window, in which text and bars are stacked in the order of their calls in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named by its corner")]
pub enum Corner {
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

/// A system parameter that draws for one frame, or from a tick until the next. It conflicts with no
/// other system and works in parallel loops. With no viewer it does nothing, so a system that a
/// server runs too may use it.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_viewer::{Corner, Draw};
/// struct Health(f32);
///
/// fn show(draw: Draw, fighters: Query<(&GlobalTransform, &Health)>) {
///     for (place, health) in &fighters {
///         draw.circle(place.translation(), Vec3::Y, 2.0, color::YELLOW);
///         draw.bar_at(place.translation() + Vec3::Y * 2.0, health.0, color::GREEN);
///     }
///     draw.text(Corner::TopLeft, format_args!("{} left", fighters.len()));
/// }
/// # App::new().add_systems(Stage::Frame, show).update()?;
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Draw<'a> {
    canvas: Option<&'a Canvas>,
    tick: Option<Tick>,
}

impl CustomParam for Draw<'_> {
    type Parts = (Option<Res<'static, Canvas>>, Res<'static, Time>);
    type Item<'a> = Draw<'a>;

    fn assemble<'a>((canvas, time): Param<'a, Self::Parts>) -> Draw<'a> {
        let canvas = canvas.map(Res::into_inner).filter(|_| !time.is_replay());
        Draw { canvas, tick: time.is_in_tick().then(|| time.tick()) }
    }
}

impl Draw<'_> {
    fn add(&self, add: impl FnOnce(&mut Drawings)) {
        self.canvas.inspect(|canvas| canvas.add(self.tick, add));
    }

    fn note(&self, place: Place, content: impl FnOnce() -> Content, color: Color) {
        self.add(|drawings| drawings.note(place, content, color));
    }

    /// A line. Where something hides it, it is fainter.
    pub fn line(&self, from: Vec3, to: Vec3, color: Color) {
        self.add(|drawings| drawings.path([from, to], color));
    }

    /// A line with a head at `to`.
    pub fn arrow(&self, from: Vec3, to: Vec3, color: Color) {
        let back = (from - to) * 0.15;
        let (x, y) = back.normalize_or(Vec3::Y).any_orthonormal_pair();
        for side in [x, y].map(|side| side * back.length() * 0.4) {
            self.add(|drawings| drawings.path([to + back - side, to, to + back + side], color));
        }
        self.line(from, to, color);
    }

    /// A circle around `axis`.
    pub fn circle(&self, center: Vec3, axis: Vec3, radius: f32, color: Color) {
        let (x, y) = axis.normalize_or(Vec3::Y).any_orthonormal_pair();
        self.add(|drawings| {
            drawings.path(arc(center, x * radius, y * radius, CIRCLE_STEPS), color)
        });
    }

    /// A sphere, as three circles.
    pub fn sphere(&self, center: Vec3, radius: f32, color: Color) {
        Vec3::AXES.into_iter().for_each(|axis| self.circle(center, axis, radius, color));
    }

    /// A capsule, between the centres of its round ends.
    pub fn capsule(&self, from: Vec3, to: Vec3, radius: f32, color: Color) {
        let along = (to - from).normalize_or(Vec3::Y);
        let (x, y) = along.any_orthonormal_pair();
        for side in [x * radius, y * radius] {
            let half =
                |end, sign: f32| arc(end, side * sign, along * radius * sign, CIRCLE_STEPS / 2);
            let outline = half(to, 1.0).chain(half(from, -1.0)).chain([to + side]);
            self.add(|drawings| drawings.path(outline, color));
        }
        [from, to].into_iter().for_each(|end| self.circle(end, along, radius, color));
    }

    /// The edges of a box of `size`, centred on `place`.
    pub fn cuboid(&self, place: Affine3A, size: Vec3, color: Color) {
        self.add(|drawings| drawings.cuboid(place, size, color));
    }

    /// The bones of an entity with an `Animator`, as it is posed in this frame.
    pub fn skeleton(&self, character: Entity, color: Color) {
        self.add(|drawings| drawings.skeleton(character, color));
    }

    /// Text above a point in the world.
    pub fn label(&self, at: Vec3, text: impl Display, color: Color) {
        self.note(Place::World(at), || Content::Text(text.to_string()), color);
    }

    /// A small bar below a point in the world, filled by a `share` from 0 to 1.
    pub fn bar_at(&self, at: Vec3, share: f32, color: Color) {
        self.note(Place::World(at), || Content::Bar(String::new(), share), color);
    }

    /// Text in a corner of the window.
    #[track_caller]
    pub fn text(&self, corner: Corner, text: impl Display) {
        let place = Place::Screen(corner, Location::caller());
        self.note(place, || Content::Text(text.to_string()), color::WHITE);
    }

    /// A bar with a caption in a corner of the window, filled by a `share` from 0 to 1.
    #[track_caller]
    pub fn bar(&self, corner: Corner, caption: impl Display, share: f32, color: Color) {
        let place = Place::Screen(corner, Location::caller());
        self.note(place, || Content::Bar(caption.to_string(), share), color);
    }

    /// A movable panel of [`egui`] widgets. It is shown only from outside the tick stages, because it
    /// must be described once in every frame.
    pub fn panel(&self, title: &str, contents: impl FnOnce(&mut egui::Ui)) {
        self.egui(|context| {
            drop(egui::Window::new(title).default_width(240.0).show(context, contents))
        });
    }

    /// All of [`egui`], on the same terms as a [`panel`](Self::panel). Systems take turns with it.
    pub fn egui(&self, show: impl FnOnce(&egui::Context)) {
        self.canvas.filter(|_| self.tick.is_none()).inspect(|canvas| canvas.with_egui(show));
    }
}
