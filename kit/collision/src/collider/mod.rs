//! The component that gives an entity a shape.

#![warn(clippy::disallowed_methods)]

mod hull;

use std::sync::Arc;

use hecaton::Error;
use hecaton::prelude::*;
use hecaton::render::Mesh;
use parry3d::bounding_volume::Aabb;

use crate::Layers;
use crate::placed::Placed;
use crate::shape::{Shape, Triangles};

/// Sizes are kept within these, and NaN counts as the least.
const SIZES_M: (f32, f32) = (1e-4, 1e6);
const MAX_HULL_POINTS: usize = 1 << 20;

/// A shape. On an entity with a `Transform`, it makes that entity one of the [`Solids`](crate::Solids),
/// or a [trigger](Self::trigger). It is moved, turned and scaled with the entity and its ancestors.
/// Clones share a hull's or a mesh's triangles, whatever their scales.
#[derive(Clone, PartialEq)]
pub struct Collider {
    pub(crate) shape: Shape,
    pub(crate) offset: Vec3,
    layers: Layers,
    is_trigger: bool,
    /// The bits of the first size that made no sense.
    bad_size: Option<u32>,
}

hecaton::opaque_debug!(Collider);

fn usable(size: f32) -> f32 {
    if size >= SIZES_M.0 { size.min(SIZES_M.1) } else { SIZES_M.0 }
}

impl Collider {
    fn of(shape: Shape, sizes: &[f32]) -> Self {
        let bad_size = sizes.iter().find(|size| !(0.0..=SIZES_M.1).contains(*size));
        Self {
            shape,
            offset: Vec3::ZERO,
            layers: Layers::DEFAULT,
            is_trigger: false,
            bad_size: bad_size.map(|size| size.to_bits()),
        }
    }

    /// A box, with the same size as a `Primitive::cuboid`.
    pub fn cuboid(size: Vec3) -> Self {
        Self::of(Shape::Cuboid(size.map(usable) / 2.0), &size.to_array())
    }

    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Self::capsule_between(Vec3::ZERO, Vec3::ZERO, radius)
    }

    /// An upright capsule, whose `height` includes its round ends.
    pub fn capsule(radius: f32, height: f32) -> Self {
        let top = Vec3::Y * usable(height / 2.0 - radius);
        Self::of(Shape::Capsule { ends: [-top, top], radius: usable(radius) }, &[radius, height])
    }

    /// A capsule between the centres of its round ends, as for a limb.
    pub fn capsule_between(from: Vec3, to: Vec3, radius: f32) -> Self {
        let ends = [from, to].map(|end| if end.is_finite() { end } else { Vec3::ZERO });
        Self::of(Shape::Capsule { ends, radius: usable(radius) }, &[radius, from.distance(to)])
    }

    /// The convex hull of up to 1,048,576 `points`, which may be flat. A cast costs in proportion to
    /// its corners.
    pub fn hull(points: &[Vec3]) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Invalid(format!("the points have no hull: {cause}"));
        if let Some(at) = points.iter().position(|point| !point.is_finite()) {
            return Err(refuse(&format!("point {at} is not finite")));
        }
        if !(3..=MAX_HULL_POINTS).contains(&points.len()) {
            let count = points.len();
            return Err(refuse(&format!("it takes 3 to {MAX_HULL_POINTS}, and there are {count}")));
        }
        let bounds = Aabb::from_points(points.iter().copied());
        let size = bounds.extents().max(Vec3::splat(SIZES_M.0));
        if size.max_element() > SIZES_M.1 {
            return Err(refuse("they are more than 1000 km apart"));
        }
        // Stretched to a cube, a wide and thin slab is not taken for a flat one.
        let stretch = |point: &Vec3| (point.as_dvec3() - bounds.mins.as_dvec3()) / size.as_dvec3();
        let mut corners = hull::triangles(points.iter().map(stretch))
            .ok_or_else(|| refuse("they are all on one line"))?;
        let mut used = corners.as_flattened().to_vec();
        used.sort_unstable();
        used.dedup();
        for corner in corners.as_flattened_mut() {
            *corner = used.partition_point(|at| at < corner) as u32;
        }
        let points = used.iter().map(|&at| points[at as usize]).collect();
        Ok(Self::of(Shape::Hull(Arc::new(Triangles::new(points, corners))), &[]))
    }

    /// A mesh's triangles, for terrain and buildings. It has a surface and no inside.
    pub fn mesh(mesh: &Mesh) -> Result<Self, Error> {
        let refuse = |cause| Error::Invalid(format!("the mesh cannot be a collider: {cause}"));
        let (corners, count) = (mesh.indices.as_chunks().0, mesh.positions.len());
        if let Some(index) = mesh.indices.iter().find(|&&index| index as usize >= count) {
            return Err(refuse(format!("it uses vertex {index}, and has only {count}")));
        }
        if let Some(at) = mesh.positions.iter().position(|position| !position.is_finite()) {
            return Err(refuse(format!("vertex {at} is not finite")));
        }
        if corners.is_empty() {
            return Err(refuse("it has no triangle".to_owned()));
        }
        let triangles = Triangles::new(mesh.positions.clone(), corners.to_vec());
        Ok(Self::of(Shape::Mesh(Arc::new(triangles)), &[]))
    }

    /// With its centre at `offset` from its entity or joint.
    #[must_use]
    pub fn with_offset(self, offset: Vec3) -> Self {
        Self { offset, ..self }
    }

    /// On these layers, in place of [`Layers::DEFAULT`].
    #[must_use]
    pub fn with_layers(self, layers: Layers) -> Self {
        Self { layers, ..self }
    }

    /// As a trigger, which blocks nothing, and reports who enters and leaves it on one of its layers.
    #[must_use]
    pub fn trigger(self) -> Self {
        Self { is_trigger: true, ..self }
    }

    /// The layers that it is on.
    pub fn layers(&self) -> Layers {
        self.layers
    }

    /// Whether it is a [trigger](Self::trigger).
    pub fn is_trigger(&self) -> bool {
        self.is_trigger
    }

    /// Fails if it was given a size that is NaN, negative or over 1000 km, or an offset that is not
    /// finite. An entity with such a collider is also named in the log, as an error.
    ///
    /// ```
    /// # use hecaton_collision::Collider;
    /// assert!(Collider::sphere(2.0).check().is_ok());
    /// assert!(Collider::sphere(-2.0).check().unwrap_err().to_string().contains("-2"));
    /// ```
    pub fn check(&self) -> Result<(), Error> {
        let cause = match self.bad_size.map(f32::from_bits) {
            Some(size) => format!("the size {size}: give it one from 0 to 1000 km"),
            None if self.offset.is_finite() => return Ok(()),
            None => format!("the offset {}: give it a finite one", self.offset),
        };
        Err(Error::Invalid(format!("the collider has {cause}")))
    }

    /// Its shape on an entity with this world transform, unless that leaves nothing to collide with.
    pub(crate) fn at(&self, mut place: Affine3A) -> Option<Placed> {
        place.translation = place.transform_point3a(self.offset.into());
        Placed::new(self.shape.clone(), place)
    }
}
