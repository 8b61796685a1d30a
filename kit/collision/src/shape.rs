//! A collider's geometry in its own space.

#![warn(clippy::disallowed_methods)]

use std::f32::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// With these half sides.
    Cuboid(Vec3),
    /// What is within `radius` of a segment. A ball's ends are the same.
    Capsule {
        ends: [Vec3; 2],
        radius: f32,
    },
    Hull(Arc<Triangles>),
    Mesh(Arc<Triangles>),
}

impl Shape {
    /// Gives at least the triangles whose bounds are `wanted`, counter-clockwise from outside.
    pub fn triangles(&self, wanted: impl Fn(&Aabb) -> bool, mut each: impl FnMut([Vec3; 3])) {
        match self {
            Self::Cuboid(half) => cuboid_triangles(*half, each),
            Self::Capsule { ends, radius } => capsule_triangles(*ends, *radius, each),
            Self::Hull(all) | Self::Mesh(all) => {
                for number in all.tree.leaves(|node| wanted(&node.aabb())) {
                    each(all.corners[number as usize].map(|at| all.points[at as usize]));
                }
            }
        }
    }
}

/// Indexed triangles, and a tree over them.
pub struct Triangles {
    pub points: Vec<Vec3>,
    corners: Vec<[u32; 3]>,
    pub bounds: Aabb,
    tree: Bvh,
}

impl Triangles {
    /// There must be a triangle, and every corner must be one of the points.
    pub fn new(points: Vec<Vec3>, corners: Vec<[u32; 3]>) -> Self {
        let bounds_of = |corners: &[u32]| {
            Aabb::from_points(corners.iter().map(|&corner| points[corner as usize]))
        };
        let bounds = bounds_of(corners.as_flattened());
        // The tree is split by volume, which level triangles would not have.
        let margin = bounds.half_extents().max_element() * 1e-5;
        let leaves = corners.iter().map(|corners| bounds_of(corners).loosened(margin));
        let tree = Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate());
        Self { points, corners, bounds, tree }
    }
}

impl PartialEq for Triangles {
    fn eq(&self, other: &Self) -> bool {
        self.points == other.points && self.corners == other.corners
    }
}

/// The points are finite. With this, an `Arc` equals its clones without a look at them.
impl Eq for Triangles {}

fn cuboid_triangles(half: Vec3, mut each: impl FnMut([Vec3; 3])) {
    for normal in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let (right, up) = (normal.zxy(), normal.cross(normal.zxy()));
        let [a, b, c, d] = [-right - up, right - up, right + up, up - right];
        each([a, b, c].map(|corner| (normal + corner) * half));
        each([a, c, d].map(|corner| (normal + corner) * half));
    }
}

/// Eight sides, and two rings to each end. The sines are constants, so every platform has the same.
fn capsule_triangles([from, to]: [Vec3; 2], radius: f32, mut each: impl FnMut([Vec3; 3])) {
    const S: f32 = FRAC_1_SQRT_2;
    const SINES: [f32; 8] = [0.0, S, 1.0, S, 0.0, -S, -1.0, -S];
    let axis = (to - from).normalize_or(Vec3::Y);
    let right = axis.any_orthonormal_vector();
    let rings = [(from, 6), (from, 7), (from, 0), (to, 0), (to, 1), (to, 2)];
    let point = |(center, latitude): (Vec3, usize), side: usize| {
        let outwards = right * SINES[(side + 2) % 8] + axis.cross(right) * SINES[side % 8];
        center + (axis * SINES[latitude] + outwards * SINES[(latitude + 2) % 8]) * radius
    };
    for &[low, high] in rings.array_windows() {
        for side in 0..SINES.len() {
            let [a, b] = [side, side + 1].map(|side| point(low, side));
            let [d, c] = [side, side + 1].map(|side| point(high, side));
            let has_area = |[a, b, c]: &[Vec3; 3]| a != b && b != c && c != a;
            [[a, b, c], [a, c, d]].into_iter().filter(has_area).for_each(&mut each);
        }
    }
}
