//! The box that holds an entity's geometry.

use glam::{Affine3A, Vec3, Vec3A};

/// A box in an entity's own space. As a component, it is what culling tests, in place of the box of
/// the entity's [`Shape`](super::Shape).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    /// The middle of the box.
    pub center: Vec3,
    /// From the middle to each face.
    pub half_extents: Vec3,
}

pub(super) const POINT: Bounds = Bounds { center: Vec3::ZERO, half_extents: Vec3::ZERO };

impl Bounds {
    /// The box between two corners.
    pub fn from_corners(min: Vec3, max: Vec3) -> Self {
        Self { center: (min + max) / 2.0, half_extents: (max - min).abs() / 2.0 }
    }

    /// The smallest box around `points`, if there are any.
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Option<Self> {
        let corners =
            points.into_iter().map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        corners.map(|(min, max)| Self::from_corners(min, max))
    }

    /// The corner with the lowest coordinates.
    pub fn min(&self) -> Vec3 {
        self.center - self.half_extents.abs()
    }

    /// The corner with the highest coordinates.
    pub fn max(&self) -> Vec3 {
        self.center + self.half_extents.abs()
    }

    /// The smallest box around both.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::from_corners(self.min().min(other.min()), self.max().max(other.max()))
    }

    /// The smallest axis-aligned box around this one after `transform`, which may shear or mirror.
    #[must_use]
    #[inline]
    pub fn transformed(&self, transform: &Affine3A) -> Self {
        let [x, y, z] = self.axes(transform);
        Self {
            center: transform.transform_point3(self.center),
            half_extents: (x.abs() + y.abs() + z.abs()).into(),
        }
    }

    /// From the middle to three of the faces, after `transform`.
    #[inline]
    pub(super) fn axes(&self, transform: &Affine3A) -> [Vec3A; 3] {
        let (m, half) = (transform.matrix3, self.half_extents);
        [m.x_axis * half.x, m.y_axis * half.y, m.z_axis * half.z]
    }
}
