//! The gap between two convex shapes, by the algorithm of Gilbert, Johnson and Keerthi (GJK).
//!
//! The differences between the points of two convex shapes form a convex set, whose point nearest the
//! origin is their gap. GJK finds it from *support points*, the furthest of a shape in a direction, which
//! are as easy to find for a stretched or sheared shape as for a plain one. It keeps up to four of them, a
//! *simplex*, and adds the one towards the origin until that comes no nearer.
//!
//! A round shape is a *core* and a radius, so that the search ends exactly, in a few steps. It runs in
//! `f64`: beside a wall that is a kilometre long, `f32` leaves normals too rough to slide along.

#![warn(clippy::disallowed_methods)]

use hecaton::glam::{DAffine3, DMat3, DVec3};
use hecaton::prelude::*;

use crate::shape::Shape;

/// Only ellipsoids take more than a few.
const MAX_STEPS: usize = 48;
/// Cores that are nearer than this overlap.
const TOUCHING_M: f64 = 1e-8;

#[derive(Clone, Copy)]
enum Core<'a> {
    /// In the world. A segment or a point repeats its last corner.
    Triangle([DVec3; 3]),
    Cuboid(DVec3, DAffine3),
    /// A capsule that is scaled unevenly.
    Stretched([DVec3; 2], f64, DAffine3),
    Hull(&'a [Vec3], DAffine3),
}

/// A convex shape in the world.
#[derive(Clone, Copy)]
pub struct Convex<'a> {
    core: Core<'a>,
    radius: f64,
}

/// How one shape lies to another.
#[derive(Clone, Copy)]
pub struct Gap {
    /// Negative if they overlap.
    pub distance: f64,
    /// From the other towards the one.
    pub normal: DVec3,
    /// On the other.
    pub point: DVec3,
}

impl<'a> Convex<'a> {
    /// `None` for a mesh.
    pub fn of(shape: &'a Shape, place: &Affine3A) -> Option<Self> {
        let place = place.as_daffine3();
        let (core, radius) = match shape {
            Shape::Cuboid(half) => (Core::Cuboid(half.as_dvec3(), place), 0.0),
            Shape::Capsule { ends, radius } => {
                let (ends, radius) = (ends.map(|end| end.as_dvec3()), f64::from(*radius));
                let [a, b] = ends.map(|end| place.transform_point3(end));
                match even_scale(&place.matrix3) {
                    Some(scale) => (Core::Triangle([a, b, b]), radius * scale),
                    None => (Core::Stretched(ends, radius, place), 0.0),
                }
            }
            Shape::Hull(hull) => (Core::Hull(&hull.points, place), 0.0),
            Shape::Mesh(_) => return None,
        };
        Some(Self { core, radius })
    }

    pub fn triangle(corners: [Vec3; 3]) -> Self {
        Self { core: Core::Triangle(corners.map(|corner| corner.as_dvec3())), radius: 0.0 }
    }

    pub fn capsule(from: Vec3, to: Vec3, radius: f32) -> Self {
        Self { radius: radius.into(), ..Self::triangle([from, to, to]) }
    }

    /// The core's furthest point in a direction.
    #[inline(always)]
    fn support(&self, way: DVec3) -> DVec3 {
        let local = |place: &DAffine3| place.matrix3.transpose() * way;
        match &self.core {
            &Core::Triangle([a, b, c]) => further(further(a, b, way), c, way),
            Core::Cuboid(half, place) => place.transform_point3(half.copysign(local(place))),
            Core::Stretched([a, b], radius, place) => {
                let way = local(place).normalize_or_zero();
                place.transform_point3(further(*a, *b, way) + way * *radius)
            }
            Core::Hull(points, place) => {
                let (points, way) = (points.iter().map(|point| point.as_dvec3()), local(place));
                place.transform_point3(points.reduce(|a, b| further(a, b, way)).unwrap_or_default())
            }
        }
    }

    /// The least and the greatest of its coordinates.
    pub fn bounds(&self) -> [Vec3; 2] {
        if let Core::Triangle([a, b, c]) = self.core {
            let [min, max] = [a.min(b).min(c) - self.radius, a.max(b).max(c) + self.radius];
            return [min.as_vec3(), max.as_vec3()];
        }
        [-1.0, 1.0].map(|sign| {
            let sides = [0, 1, 2].map(|axis| self.support(DVec3::AXES[axis] * sign)[axis]);
            (DVec3::from(sides) + sign * self.radius).as_vec3()
        })
    }

    /// A quick test that may fail to see it: whether it misses `other` all along `motion`. Most of the
    /// triangles in a capsule's bounds are behind a plane that faces from one of them to its axis.
    #[inline]
    pub fn surely_misses(&self, motion: DVec3, other: &Convex) -> bool {
        let (&Core::Triangle([from, to, last]), &Core::Triangle([a, b, c])) =
            (&self.core, &other.core)
        else {
            return false;
        };
        let (center, axis) = ((a + b + c) / 3.0, to - from);
        let along = (center - from).dot(axis) / axis.length_squared().max(f64::MIN_POSITIVE);
        let away = from + axis * along.clamp(0.0, 1.0) - center;
        let nearest =
            away.dot(from).min(away.dot(to)).min(away.dot(last)) + away.dot(motion).min(0.0);
        let gap = nearest - away.dot(a).max(away.dot(b)).max(away.dot(c));
        gap > (self.radius + other.radius + 1e-3) * away.length()
    }

    /// Its gap to `other`, once it has moved by `shift`. `None` if their cores overlap.
    pub fn gap(&self, shift: DVec3, other: &Convex) -> Option<Gap> {
        let support = |way: DVec3| {
            let on_other = other.support(-way);
            Vertex { at: self.support(way) + shift - on_other, on_other }
        };
        let mut simplex = Simplex::point(support(DVec3::Y));
        let mut steps = 0;
        loop {
            let Vertex { at, on_other } = simplex.nearest;
            let length = at.length();
            if length < TOUCHING_M {
                return None;
            }
            // The gap is at most `length`, and at least `clear`.
            let (normal, next) = (at / length, support(-at));
            let clear = next.at.dot(normal);
            if length - clear > 1e-9 * length && steps < MAX_STEPS {
                let grown = simplex.with(next);
                if grown.nearest.at.length_squared() < at.length_squared() {
                    (simplex, steps) = (grown, steps + 1);
                    continue;
                }
            }
            let (distance, point) =
                (clear - self.radius - other.radius, on_other + normal * other.radius);
            return (clear > 0.0 || length < 1e-3).then_some(Gap { distance, normal, point });
        }
    }

    /// A short way out of `other`, for cores that overlap. It is along one of that shape's axes or of
    /// the world's, and never downwards, where a floor has nothing under it.
    pub fn way_out(&self, other: &Convex) -> Gap {
        let own_axes = match &other.core {
            Core::Triangle([a, b, c]) => [(b - a).cross(c - a), DVec3::ZERO, DVec3::ZERO],
            Core::Cuboid(_, place) | Core::Stretched(.., place) | Core::Hull(_, place) => {
                let DMat3 { x_axis, y_axis, z_axis } = place.matrix3;
                [y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis)]
            }
        };
        let along = |normal: DVec3| {
            let deepest = self.support(-normal) - normal * self.radius;
            let distance = (deepest - other.support(normal)).dot(normal) - other.radius;
            Gap { distance, normal, point: deepest - normal * distance }
        };
        let axes = own_axes.into_iter().filter_map(DVec3::try_normalize).chain(DVec3::AXES);
        let ways = axes.flat_map(|axis| [axis, -axis]).filter(|way| way.y > -0.5).map(along);
        ways.fold(
            along(DVec3::Y),
            |best, way| if way.distance > best.distance { way } else { best },
        )
    }
}

/// The scale of a matrix that keeps a ball round.
fn even_scale(matrix: &DMat3) -> Option<f64> {
    let squares = matrix.transpose() * *matrix;
    let square = squares.x_axis.x;
    squares.abs_diff_eq(DMat3::IDENTITY * square, square * 1e-4).then(|| square.sqrt())
}

#[inline(always)]
fn further(a: DVec3, b: DVec3, way: DVec3) -> DVec3 {
    if b.dot(way) > a.dot(way) { b } else { a }
}

/// A difference between points of the two shapes, and the second of them.
#[derive(Clone, Copy)]
struct Vertex {
    at: DVec3,
    on_other: DVec3,
}

#[derive(Clone, Copy)]
struct Simplex {
    vertices: [Vertex; 4],
    len: usize,
    /// Its point that is nearest the origin.
    nearest: Vertex,
}

impl Simplex {
    fn point(vertex: Vertex) -> Self {
        Self { vertices: [vertex; 4], len: 1, nearest: vertex }
    }

    /// The nearest of the faces, of any dimension, that `new` makes with some of these vertices.
    fn with(&self, new: Vertex) -> Self {
        let mut best = Self::point(new);
        for subset in 1..1_usize << self.len.min(3) {
            let mut face = Self::point(new);
            for kept in (0..3).filter(|kept| subset >> kept & 1 == 1) {
                face.vertices[face.len] = self.vertices[kept];
                face.len += 1;
            }
            if face.project() && face.nearest.at.length_squared() < best.nearest.at.length_squared()
            {
                best = face;
            }
        }
        best
    }

    /// Sets `nearest` to the origin's projection, and returns whether that is within the vertices.
    fn project(&mut self) -> bool {
        let [first, others @ ..] = self.vertices;
        let ([a, b, c], to) = (others.map(|other| other.at - first.at), -first.at);
        let normal = a.cross(b);
        let weights = match self.len {
            2 => DVec3::X * (to.dot(a) / a.length_squared()),
            3 => {
                DVec3::new(to.cross(b).dot(normal), a.cross(to).dot(normal), 0.0)
                    / normal.length_squared()
            }
            _ => DVec3::new(to.dot(b.cross(c)), to.dot(c.cross(a)), to.dot(normal)) / c.dot(normal),
        };
        for (other, weight) in others.iter().zip(weights.to_array()) {
            self.nearest.at += (other.at - first.at) * weight;
            self.nearest.on_other += (other.on_other - first.on_other) * weight;
        }
        // A face with no extent has weights that are not finite.
        weights.cmpge(DVec3::ZERO).all() && weights.element_sum() <= 1.0
    }
}
