//! A shape under any affine transform. Nothing is scaled ahead of time, so all instances share it.

#![warn(clippy::disallowed_methods)]

use hecaton::glam::{Mat3A, Vec3A};
use hecaton::math::{mat3a, vec3a};
use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use crate::convex::Convex;
use crate::shape::Shape;

/// Beyond this, the volumes of the trees' nodes could overflow.
pub const WORLD_M: f32 = 1e9;
/// The scale of a direction that has none, so that the transform has an inverse.
const FLAT: f32 = 1e-6;

#[derive(Clone, PartialEq)]
pub struct Placed {
    pub shape: Shape,
    /// It has an inverse.
    pub place: Affine3A,
    pub bounds: Aabb,
}

impl Placed {
    /// `None` if it is scaled to a line or a point, is not finite, or is outside the world.
    pub fn new(shape: Shape, mut place: Affine3A) -> Option<Self> {
        place.matrix3 = thickened(place.matrix3)?;
        let local = match &shape {
            Shape::Cuboid(half) => Aabb::from_half_extents(Vec3::ZERO, *half),
            Shape::Capsule { ends, .. } => Aabb::from_points(*ends),
            Shape::Hull(all) | Shape::Mesh(all) => all.bounds,
        };
        let mut half = stretch(&place.matrix3, local.half_extents());
        if let Shape::Capsule { radius, .. } = shape {
            let rows = place.matrix3.transpose();
            half += Vec3::from([0, 1, 2].map(|row| rows.col(row).length())) * radius;
        }
        let center = place.transform_point3(local.center());
        let is_in_world = (center.abs() + half).cmplt(Vec3::splat(WORLD_M)).all();
        (is_in_world && mat3a::determinant(&place.matrix3).is_normal()).then(|| Self {
            shape,
            place,
            bounds: Aabb::from_half_extents(center, half),
        })
    }

    /// The same shape somewhere else.
    pub fn at(&self, place: Affine3A) -> Option<Self> {
        Self::new(self.shape.clone(), place)
    }

    /// An upright capsule, between the centres of its ends.
    pub fn upright(bottom: Vec3, length: f32, radius: f32) -> Self {
        Self {
            shape: Shape::Capsule { ends: [Vec3::ZERO, Vec3::Y * length], radius },
            place: Affine3A::from_translation(bottom),
            bounds: Aabb::new(bottom - radius, bottom + Vec3::Y * length + radius),
        }
    }

    /// `None` for a mesh.
    pub fn convex(&self) -> Option<Convex<'_>> {
        Convex::of(&self.shape, &self.place)
    }

    /// Gives at least the triangles whose bounds in the shape's own space are `wanted`. They are in
    /// the world, and counter-clockwise from outside.
    pub fn triangles(&self, wanted: impl Fn(&Aabb) -> bool, mut each: impl FnMut([Vec3; 3])) {
        let is_mirrored = mat3a::determinant(&self.place.matrix3) < 0.0;
        self.shape.triangles(wanted, |corners| {
            let [a, b, c] = corners.map(|corner| self.place.transform_point3(corner));
            each(if is_mirrored { [a, c, b] } else { [a, b, c] });
        });
    }

    /// Gives at least the triangles that touch a box in the world.
    pub fn triangles_in(&self, bounds: &Aabb, each: impl FnMut([Vec3; 3])) {
        let Some(bounds) = bounds.intersection(&self.bounds) else { return };
        let (inverse, center) = (mat3a::inverse(&self.place.matrix3), bounds.center());
        let half = stretch(&inverse, bounds.half_extents() + rounding(center));
        let center = inverse * (Vec3A::from(center) - self.place.translation);
        let local = Aabb::from_half_extents(center.into(), half);
        self.triangles(|bounds| bounds.intersects(&local), each);
    }

    /// Gives itself if it is convex, and otherwise at least the triangles that touch a box.
    pub fn pieces(&self, bounds: &Aabb, mut each: impl FnMut(&Convex)) {
        match self.convex() {
            Some(whole) => each(&whole),
            None => self.triangles_in(bounds, |corners| each(&Convex::triangle(corners))),
        }
    }
}

/// The same matrix, unless it flattens shapes. Then it leaves them a little thickness.
fn thickened(mut matrix: Mat3A) -> Option<Mat3A> {
    let face = |axis: usize| vec3a::cross(matrix.col((axis + 1) % 3), matrix.col((axis + 2) % 3));
    let faces = [0, 1, 2].map(face);
    let widest = Vec3::from(faces.map(Vec3A::length_squared)).max_position();
    let normal = faces[widest].try_normalize()?;
    let thickness = matrix.col(widest).dot(normal);
    if thickness.abs() < FLAT {
        *matrix.col_mut(widest) += normal * (FLAT - thickness);
    }
    Some(matrix)
}

/// The half sides of the bounds of a box that `matrix` has transformed.
pub fn stretch(matrix: &Mat3A, half: Vec3) -> Vec3 {
    matrix.abs() * half
}

/// A margin that covers the rounding of coordinates around `point`.
pub fn rounding(point: Vec3) -> f32 {
    1e-3 + point.abs().max_element() * 1e-6
}
