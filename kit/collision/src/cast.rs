//! Ray casts and shape casts, and the choice of the first hit.

#![warn(clippy::disallowed_methods)]

use std::cell::Cell;

use hecaton::glam::DVec3;
use hecaton::math::mat3a;
use hecaton::prelude::*;
use parry3d::bounding_volume::Aabb;

use crate::convex::{Convex, Gap};
use crate::placed::{Placed, rounding, stretch};
use crate::shape::Shape;

/// A sweep ends when the gap is less than this.
const CONTACT_M: f64 = 1e-5;
/// Only a sweep that grazes something round takes more than a few.
const MAX_ADVANCES: usize = 32;

/// Where a cast first touches something. One that starts inside it has a `distance` of 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The distance travelled, in metres.
    pub distance: f32,
    /// The point of contact.
    pub point: Vec3,
    /// The direction in which the surface faces there.
    pub normal: Vec3,
}

impl Hit {
    pub(crate) fn new(distance: f64, point: DVec3, normal: DVec3) -> Self {
        Self { distance: distance as f32, point: point.as_vec3(), normal: normal.as_vec3() }
    }
}

/// Keeps the nearer of two hits. A tie does not depend on the order of the two, which differs between
/// a server and a client.
pub fn keep_first<T: Ord + Copy>(first: &mut Option<(T, Hit)>, found: (T, Hit)) {
    let bits = |vector: Vec3| vector.to_array().map(f32::to_bits);
    let key = |(what, hit): (T, Hit)| (hit.distance, bits(hit.normal), bits(hit.point), what);
    if first.is_none_or(|first| key(found) < key(first)) {
        *first = Some(found);
    }
}

/// A box that moves along a line.
#[derive(Clone, Copy)]
struct Path {
    origin: Vec3,
    half: Vec3,
    /// The reciprocal of the direction, kept finite.
    slowness: Vec3,
}

impl Path {
    fn new(origin: Vec3, half: Vec3, way: Vec3) -> Self {
        Self { origin, half, slowness: way.recip().clamp(Vec3::splat(-1e30), Vec3::splat(1e30)) }
    }

    fn touches(&self, bounds: &Aabb, length: f32) -> bool {
        let low = (bounds.mins - self.origin - self.half) * self.slowness;
        let high = (bounds.maxs - self.origin + self.half) * self.slowness;
        low.min(high).max_element().max(0.0) <= low.max(high).min_element().min(length)
    }
}

pub struct Cast<'a> {
    /// `None` for a ray.
    shape: Option<Convex<'a>>,
    path: Path,
    /// Of length 1.
    way: Vec3,
    length: f32,
    /// A little past the nearest hit so far. Nothing further can be the first.
    reach: Cell<f32>,
    is_sliding: bool,
}

impl<'a> Cast<'a> {
    /// `None` if a number is not finite, as for [`shape`](Self::shape).
    pub fn ray(origin: Vec3, motion: Vec3) -> Option<Self> {
        Self::new(None, origin, Vec3::ZERO, motion)
    }

    pub fn shape(shape: Convex<'a>, motion: Vec3) -> Option<Self> {
        let [min, max] = shape.bounds();
        Self::new(Some(shape), min.midpoint(max), (max - min) / 2.0, motion)
    }

    fn new(shape: Option<Convex<'a>>, origin: Vec3, half: Vec3, motion: Vec3) -> Option<Self> {
        let length = motion.length();
        let way = if length > 0.0 { motion / length } else { Vec3::Y };
        (origin.is_finite() && length.is_finite()).then(|| Self {
            shape,
            path: Path::new(origin, half + rounding(origin), way),
            way,
            length,
            reach: Cell::new(length),
            is_sliding: false,
        })
    }

    /// Passes the surfaces that it touches and does not move into, and the solids that its core is in.
    pub fn sliding(self) -> Self {
        Self { is_sliding: true, ..self }
    }

    /// Around all that it can touch.
    pub fn bounds(&self) -> Aabb {
        let (Path { origin, half, .. }, motion) = (self.path, self.way * self.length);
        Aabb::from_half_extents(origin + motion / 2.0, half + motion.abs() / 2.0)
    }

    pub fn may_touch(&self, bounds: &Aabb) -> bool {
        self.path.touches(bounds, self.reach.get())
    }

    /// Its first hit on `target`. It may give none if it has had a nearer one on another.
    pub fn against(&self, target: &Placed) -> Option<Hit> {
        let mut first = None;
        let mut found = |hit: Option<Hit>| {
            let is_passed =
                |hit: &Hit| self.is_sliding && self.shape.is_none() && hit.distance == 0.0;
            if let Some(hit) = hit.filter(|hit| !is_passed(hit)) {
                self.reach.set(self.reach.get().min(hit.distance * 1.001 + 0.01));
                keep_first(&mut first, ((), hit));
            }
        };
        let point = || Convex::capsule(self.path.origin, self.path.origin, 0.0);
        let is_inside = |hull: &Convex| point().gap(DVec3::ZERO, hull).is_none();
        match (&self.shape, &target.shape, target.convex()) {
            (Some(shape), _, Some(whole)) => found(self.sweep(shape, &whole)),
            (Some(shape), _, None) => {
                self.triangles(target, |it| found(self.sweep(shape, &Convex::triangle(it))));
            }
            (None, Shape::Cuboid(half), _) => found(self.ray_on_cuboid(*half, &target.place)),
            (None, Shape::Capsule { .. }, Some(whole)) => found(self.sweep(&point(), &whole)),
            (None, _, Some(hull)) if is_inside(&hull) => found(Some(self.inside())),
            (None, ..) => self.triangles(target, |it| found(self.ray_on_triangle(it))),
        }
        first.map(|((), hit)| hit)
    }

    /// Gives at least the triangles on its path.
    fn triangles(&self, target: &Placed, each: impl FnMut([Vec3; 3])) {
        let inverse = mat3a::inverse(&target.place.matrix3);
        let origin = inverse * (self.path.origin - Vec3::from(target.place.translation));
        let path = Path::new(origin, stretch(&inverse, self.path.half), inverse * self.way);
        target.triangles(|bounds| path.touches(bounds, self.reach.get()), each);
    }

    fn inside(&self) -> Hit {
        Hit { distance: 0.0, point: self.path.origin, normal: -self.way }
    }

    /// Conservative advancement: the plane across a gap has all of `target` behind it, so the shape can
    /// go as far as that plane, and measure again.
    fn sweep(&self, shape: &Convex, target: &Convex) -> Option<Hit> {
        let (way, length) = (self.way.as_dvec3(), f64::from(self.length));
        let reach = f64::from(self.reach.get());
        if shape.surely_misses(way * reach, target) {
            return None;
        }
        let Some(mut gap) = shape.gap(DVec3::ZERO, target) else {
            return (!self.is_sliding).then(|| {
                let inside = self.inside();
                let normal = self.shape.map(|shape| shape.way_out(target).normal.as_vec3());
                Hit { normal: normal.unwrap_or(inside.normal), ..inside }
            });
        };
        let mut travelled = 0.0;
        for _ in 0..MAX_ADVANCES {
            let Gap { distance, normal, .. } = gap;
            let closing = -normal.dot(way);
            let ahead = closing * (length - travelled);
            if self.is_sliding && ahead <= distance.max(0.0) + CONTACT_M {
                return None;
            } else if distance <= CONTACT_M {
                break;
            } else if ahead < distance {
                return None;
            }
            travelled += (distance - CONTACT_M / 2.0) / closing;
            if travelled > reach {
                return None;
            }
            let Some(next) = shape.gap(way * travelled, target) else { break };
            gap = next;
        }
        Some(Hit::new(travelled, gap.point, gap.normal))
    }

    fn ray_hit(&self, distance: f64, normal: DVec3) -> Option<Hit> {
        let (origin, way) = (self.path.origin.as_dvec3(), self.way.as_dvec3());
        let facing = normal.normalize() * -normal.dot(way).signum();
        let is_in_range = (0.0..=self.length.into()).contains(&distance);
        is_in_range.then(|| Hit::new(distance.abs(), origin + way * distance, facing))
    }

    fn ray_on_cuboid(&self, half: Vec3, place: &Affine3A) -> Option<Hit> {
        let (half, place) = (half.as_dvec3(), place.as_daffine3());
        let inverse = place.matrix3.inverse();
        let origin = inverse * (self.path.origin.as_dvec3() - place.translation);
        if origin.abs().cmple(half).all() {
            return Some(self.inside());
        }
        let way = inverse * self.way.as_dvec3();
        // A ray that runs along a face touches it.
        let times = |side: DVec3, parallel: f64| {
            let times = (side - origin) / way;
            DVec3::select(times.is_nan_mask(), DVec3::splat(parallel), times)
        };
        let enter = times(-half.copysign(way), f64::NEG_INFINITY);
        let leave = times(half.copysign(way), f64::INFINITY).min_element();
        let axis = enter.max_position();
        self.ray_hit(enter[axis], inverse.row(axis)).filter(|_| enter[axis] <= leave)
    }

    /// From either side. A triangle is taken to be a hair larger, so that no ray passes between two.
    fn ray_on_triangle(&self, corners: [Vec3; 3]) -> Option<Hit> {
        const HAIR: f64 = 1e-5;
        let ([a, b, c], way) = (corners.map(|corner| corner.as_dvec3()), self.way.as_dvec3());
        let (ab, ac, to) = (b - a, c - a, a - self.path.origin.as_dvec3());
        let (normal, across) = (ab.cross(ac), to.cross(way));
        let facing = normal.dot(way);
        let (u, v) = (ac.dot(across) / facing, -ab.dot(across) / facing);
        let is_within = u >= -HAIR && v >= -HAIR && u + v <= 1.0 + HAIR;
        is_within.then(|| self.ray_hit(to.dot(normal) / facing, normal))?
    }
}

/// The first hit that `cast` finds for any convex piece of `shape`, as that moves by `motion`.
pub fn cast_pieces<T: Ord + Copy>(
    shape: &Placed,
    motion: Vec3,
    cast: impl Fn(&Cast) -> Option<(T, Hit)>,
) -> Option<(T, Hit)> {
    let mut first = None;
    shape.pieces(&shape.bounds, |piece| {
        if let Some(found) = Cast::shape(*piece, motion).and_then(|piece| cast(&piece)) {
            keep_first(&mut first, found);
        }
    });
    first
}
