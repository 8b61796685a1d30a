//! Ray casts and shape casts against one shape, and the choice of the first hit.

use hecaton::prelude::*;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::{self, Ray, RayCast, ShapeCastOptions};
use parry3d::shape::Shape;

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

pub struct Cast<'a> {
    /// With a direction of length 1.
    ray: Ray,
    length: f32,
    shape: Option<(&'a dyn Shape, Pose)>,
    half_extents: Vec3,
    options: ShapeCastOptions,
}

impl<'a> Cast<'a> {
    /// `None` if a number is not finite, as for [`shape`](Self::shape).
    pub fn ray(origin: Vec3, motion: Vec3) -> Option<Self> {
        let (ray, length) = (Ray::new(origin, motion.normalize_or(Vec3::Y)), motion.length());
        let options = ShapeCastOptions::with_max_time_of_impact(length);
        (origin.is_finite() && length.is_finite()).then_some(Self {
            ray,
            length,
            shape: None,
            half_extents: Vec3::ZERO,
            options,
        })
    }

    pub fn shape(shape: &'a dyn Shape, pose: Pose, motion: Vec3) -> Option<Self> {
        let bounds = shape.compute_aabb(&pose);
        let ray = Self::ray(bounds.center(), motion).filter(|_| pose.is_finite())?;
        Some(Self { shape: Some((shape, pose)), half_extents: bounds.half_extents(), ..ray })
    }

    /// Stops `gap` short of a surface, and passes those that it is leaving.
    pub fn with_gap(mut self, gap: f32) -> Self {
        (self.options.target_distance, self.options.stop_at_penetration) = (gap, false);
        Self { half_extents: self.half_extents + gap, ..self }
    }

    pub fn may_touch(&self, bounds: &Aabb) -> bool {
        let swept = Aabb::new(bounds.mins - self.half_extents, bounds.maxs + self.half_extents);
        swept.intersects_local_ray(&self.ray, self.length)
    }

    pub fn against(&self, target: &dyn Shape, at: &Pose) -> Option<Hit> {
        let Some((shape, pose)) = &self.shape else {
            let hit = target.cast_ray_and_get_normal(at, &self.ray, self.length, true)?;
            let (distance, normal) = (hit.time_of_impact, hit.normal.normalize_or(-self.ray.dir));
            return Some(Hit { distance, point: self.ray.point_at(distance), normal });
        };
        let hit =
            query::cast_shapes(at, Vec3::ZERO, target, pose, self.ray.dir, *shape, self.options);
        hit.ok().flatten().map(|hit| Hit {
            distance: hit.time_of_impact,
            point: at.transform_point(hit.witness1),
            normal: at.rotation * hit.normal1,
        })
    }
}

/// The nearest hit. A tie does not depend on their order, which differs between a server and a client.
pub fn first<T>(hits: impl Iterator<Item = (T, Hit)>) -> Option<(T, Hit)> {
    let bits = |hit: &Hit| hit.normal.to_array().map(f32::to_bits);
    hits.min_by(|(_, a), (_, b)| a.distance.total_cmp(&b.distance).then(bits(a).cmp(&bits(b))))
}
