//! The convex hull of some points, by Quickhull.
//!
//! It starts from a tetrahedron, and each face keeps the points that are outside it. The furthest of them
//! replaces the faces that it can see with a cone from their outline, the *horizon*, until no point is
//! outside. The points are snapped to a fine grid, so every test is exact in integers. Rounding then
//! cannot tear the surface, and every platform finds the same corners and triangles in the same order.

use std::array::from_fn;

use ahash::AHashMap;
use hecaton::glam::DVec3;

/// The grid's steps along each side. A cross product of two differences fits in an `i64`.
const STEPS: i64 = 1 << 28;
/// A point is left out if it is outside by less than this share of the first tetrahedron's height. So
/// the rounding of an `f32` does not make a corner of each point in a flat side.
const TOLERANCE: f64 = 2e-6;

type Point = [i64; 3];

fn minus(a: Point, b: Point) -> Point {
    from_fn(|axis| a[axis] - b[axis])
}

fn cross(a: Point, b: Point) -> Point {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

fn dot(a: Point, b: Point) -> i128 {
    (0..3).map(|axis| i128::from(a[axis]) * i128::from(b[axis])).sum()
}

fn length(vector: Point) -> f64 {
    (dot(vector, vector) as f64).sqrt()
}

/// A tie goes by the coordinates, which picks a corner of the hull and not a point between two.
fn furthest(points: &[Point], among: &[u32], measure: impl Fn(Point) -> i128) -> Option<u32> {
    among.iter().copied().max_by_key(|&at| (measure(points[at as usize]), points[at as usize]))
}

struct Face {
    /// Counter-clockwise from outside.
    corners: [u32; 3],
    origin: Point,
    normal: Point,
    outside: Vec<u32>,
    is_replaced: bool,
}

impl Face {
    fn new(points: &[Point], corners: [u32; 3]) -> Self {
        let [origin, b, c] = corners.map(|corner| points[corner as usize]);
        let normal = cross(minus(b, origin), minus(c, origin));
        Self { corners, origin, normal, outside: Vec::new(), is_replaced: false }
    }

    /// How far a point is outside, times the normal's length.
    fn height(&self, point: Point) -> i128 {
        dot(self.normal, minus(point, self.origin))
    }

    fn edges(&self) -> [[u32; 2]; 3] {
        let [a, b, c] = self.corners;
        [[a, b], [b, c], [c, a]]
    }
}

struct Hull {
    points: Vec<Point>,
    faces: Vec<Face>,
    /// The face that has each edge, in that direction.
    face_of: AHashMap<[u32; 2], usize>,
    /// In steps of the grid.
    tolerance: f64,
}

impl Hull {
    /// Adds faces, and gives each of the `loose` points to the first that it is outside.
    fn add(&mut self, triangles: impl IntoIterator<Item = [u32; 3]>, mut loose: Vec<u32>) {
        for corners in triangles {
            let mut face = Face::new(&self.points, corners);
            let least = (self.tolerance * length(face.normal)) as i128;
            let is_outside = |at: &mut u32| face.height(self.points[*at as usize]) > least;
            face.outside = loose.extract_if(.., is_outside).collect();
            self.face_of.extend(face.edges().map(|edge| (edge, self.faces.len())));
            self.faces.push(face);
        }
    }

    /// Makes a corner of the point that is furthest outside a face, if there is one.
    fn grow(&mut self, first: usize) {
        let face = &self.faces[first];
        let Some(tip) = furthest(&self.points, &face.outside, |it| face.height(it)) else { return };
        let (mut seen, mut cone, mut loose) = (vec![first], Vec::new(), Vec::new());
        self.faces[first].is_replaced = true;
        while let Some(index) = seen.pop() {
            loose.append(&mut std::mem::take(&mut self.faces[index].outside));
            for [from, to] in self.faces[index].edges() {
                let next = self.face_of[&[to, from]];
                if self.faces[next].height(self.points[tip as usize]) <= 0 {
                    cone.push([from, to, tip]);
                } else if !std::mem::replace(&mut self.faces[next].is_replaced, true) {
                    seen.push(next);
                }
            }
        }
        self.add(cone, loose);
    }
}

/// The hull's triangles, as numbers of points, counter-clockwise from outside. A flat hull has both
/// sides. Their coordinates are from 0 to 1. `None` if they are all on one line.
pub fn triangles(points: impl Iterator<Item = DVec3>) -> Option<Vec<[u32; 3]>> {
    let snap = |point: DVec3| point.to_array().map(|part| (part * STEPS as f64).round() as i64);
    let mut points = Vec::from_iter(points.map(snap));
    let all = Vec::from_iter(0..points.len() as u32);

    let a = furthest(&points, &all, |_| 0)?;
    let from_a = |point| minus(point, points[a as usize]);
    let b = furthest(&points, &all, |point| dot(from_a(point), from_a(point)))?;
    let area = |point| cross(from_a(points[b as usize]), from_a(point));
    let c = furthest(&points, &all, |point| dot(area(point), area(point)))?;
    let base = Face::new(&points, [a, b, c]);
    if length(base.normal) < 1e-3 * (STEPS * STEPS) as f64 {
        return None;
    }
    let mut d = furthest(&points, &all, |point| base.height(point).abs())?;
    // Flat points get an apex, and their hull is the bottom of that pyramid.
    let is_flat = base.height(points[d as usize]) == 0;
    if is_flat {
        let mut apex = base.origin;
        apex[(0..3).max_by_key(|&axis| base.normal[axis].abs())?] += STEPS;
        d = points.len() as u32;
        points.push(apex);
    }
    let height = base.height(points[d as usize]);
    let (b, c) = if height > 0 { (c, b) } else { (b, c) };
    let tolerance = TOLERANCE * height.abs() as f64 / length(base.normal);

    let mut hull = Hull { points, faces: Vec::new(), face_of: AHashMap::new(), tolerance };
    hull.add([[a, b, c], [b, a, d], [c, b, d], [a, c, d]], all);
    let mut next = 0;
    while next < hull.faces.len() {
        hull.grow(next);
        next += 1;
    }
    let kept = hull.faces.iter().filter(|face| !face.is_replaced).map(|face| face.corners);
    if !is_flat {
        return Some(kept.collect());
    }
    let bottom = kept.filter(|corners| !corners.contains(&d));
    Some(bottom.flat_map(|[a, b, c]| [[a, b, c], [a, c, b]]).collect())
}
