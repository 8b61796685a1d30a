//! A solid as one of rapier's shapes, which can be turned and moved but not scaled.

use ahash::AHashMap;
use hecaton::glam::Mat3;
use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_collision::{Geometry, Solid};
use rapier3d::math::Pose;
use rapier3d::parry::bounding_volume::{Aabb, BoundingVolume};
use rapier3d::parry::shape::{SharedShape, TriMeshFlags};

/// A skew or an unevenness of scale below this share is rounding.
const TOLERANCE: f32 = 1e-4;

/// Splits a place into a pose, and the scale and skew that come before it.
pub fn split(place: Affine3A) -> (Pose, Mat3) {
    let matrix = Mat3::from(place.matrix3);
    let x = matrix.x_axis.normalize_or(Vec3::X);
    let y = matrix.y_axis.reject_from_normalized(x).normalize_or(x.any_orthonormal_vector());
    let turn = Mat3::from_cols(x, y, x.cross(y));
    let rotation = quat::normalize(Quat::from_mat3(&turn));
    (Pose::from_parts(place.translation.into(), rotation), turn.transpose() * matrix)
}

/// A solid's shape and its pose. Of a mesh, it has only what is in `region`, which may be nothing.
pub fn of(solid: &Solid, region: &Aabb) -> Option<(SharedShape, Pose)> {
    let (pose, stretch) = split(solid.place());
    let scale = Vec3::new(stretch.x_axis.x, stretch.y_axis.y, stretch.z_axis.z);
    let tolerance = scale.abs().max_element() * TOLERANCE;
    let is_square = stretch.abs_diff_eq(Mat3::from_diagonal(scale), tolerance);
    let is_even = is_square && scale.abs().abs_diff_eq(Vec3::splat(scale.x), tolerance);
    let shape = match solid.geometry() {
        Geometry::Cuboid { size } if is_square => {
            let half = size * scale.abs() / 2.0;
            SharedShape::cuboid(half.x, half.y, half.z)
        }
        Geometry::Capsule { ends: [from, to], radius } if is_even => {
            if [from, to] == [Vec3::ZERO; 2] {
                SharedShape::ball(radius * scale.x)
            } else {
                SharedShape::capsule(from * scale, to * scale, radius * scale.x)
            }
        }
        _ => of_triangles(solid, &pose, region)?,
    };
    Some((shape, pose))
}

fn of_triangles(solid: &Solid, pose: &Pose, region: &Aabb) -> Option<SharedShape> {
    let (min, max) = solid.bounds();
    let wanted = if solid.is_convex() { Aabb::new(min, max).loosened(1.0) } else { *region };
    let (mut points, mut triangles, mut numbers) = (Vec::new(), Vec::new(), AHashMap::new());
    solid.triangles(wanted.mins, wanted.maxs, |corners| {
        if wanted.intersects(&Aabb::from_points(corners)) {
            triangles.push(corners.map(|corner| {
                // The sum makes -0 and 0 one corner.
                *numbers.entry((corner + 0.0).to_array().map(f32::to_bits)).or_insert_with(|| {
                    points.push(pose.inverse_transform_point(corner));
                    points.len() as u32 - 1
                })
            }));
        }
    });
    if triangles.is_empty() {
        return None;
    }
    // A flat hull has no inside, and is a surface like a mesh.
    let hull = solid.is_convex().then(|| SharedShape::convex_mesh(points.clone(), &triangles));
    let flags = TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED;
    hull.flatten().or_else(|| SharedShape::trimesh_with_flags(points, triangles, flags).ok())
}
