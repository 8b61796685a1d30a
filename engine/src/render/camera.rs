//! Cameras, and the space that each sees.

use glam::camera::rh::proj::directx;
use glam::{Affine3A, Mat4, Vec3A, Vec4};
use serde::{Deserialize, Serialize};

use super::Bounds;

/// How a camera maps the world to its picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Projection {
    /// Things shrink with distance. The value is the vertical field of view, in radians.
    Perspective(f32),
    /// Things keep their size. The value is the height of the picture, in world units.
    Orthographic(f32),
}

/// Makes an entity a camera that looks along its -Z. A frame has a view for each, up to 64.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Camera {
    /// Perspective with 60 degrees, by default.
    pub projection: Projection,
    /// Width over height.
    pub aspect: f32,
    /// Nothing nearer is seen.
    pub near: f32,
    /// Nothing further is seen.
    pub far: f32,
    /// Views are sorted by this, lowest first.
    pub order: i32,
}

impl Default for Camera {
    fn default() -> Self {
        Self::new(Projection::Perspective(60_f32.to_radians()))
    }
}

impl Camera {
    /// A 16:9 camera that sees from 0.1 to 2000.
    pub fn new(projection: Projection) -> Self {
        Self { projection, aspect: 16.0 / 9.0, near: 0.1, far: 2000.0, order: 0 }
    }

    /// With this width over height.
    #[must_use]
    pub fn with_aspect(self, aspect: f32) -> Self {
        Self { aspect, ..self }
    }

    /// Seeing from `near` to `far`.
    #[must_use]
    pub fn with_range(self, near: f32, far: f32) -> Self {
        Self { near, far, ..self }
    }

    /// With this place among the views.
    #[must_use]
    pub fn with_order(self, order: i32) -> Self {
        Self { order, ..self }
    }

    /// From view space to clip space, with depth from 0 at `near` to 1 at `far`.
    pub fn clip_from_view(&self) -> Mat4 {
        match self.projection {
            Projection::Perspective(fov) => {
                directx::perspective(fov, self.aspect, self.near, self.far)
            }
            Projection::Orthographic(height) => {
                let (x, y) = (height * self.aspect / 2.0, height / 2.0);
                directx::orthographic(-x, x, -y, y, self.near, self.far)
            }
        }
    }

    /// Half of the picture's height at a distance `d` is `base + slope * d`.
    pub(super) fn half_height(&self) -> (f32, f32) {
        match self.projection {
            Projection::Perspective(fov) => (0.0, (fov / 2.0).tan()),
            Projection::Orthographic(height) => (height / 2.0, 0.0),
        }
    }
}

/// Six planes in the world, with unit normals that point inwards.
#[derive(Clone, Copy, Default)]
pub(super) struct Frustum {
    pub planes: [Vec4; 6],
    /// The x, y, z and w of the four sides, and those of the near and far planes twice over.
    lanes: [[Vec4; 4]; 2],
}

impl Frustum {
    /// The planes are built in view space: taking them from the matrix would blur the far one.
    pub fn new(camera: &Camera, view_from_world: &Affine3A) -> Self {
        let (base, slope) = camera.half_height();
        let side = |x: f32, y: f32, scale: f32| Vec4::new(x, y, -slope * scale, base * scale);
        let in_view = [
            side(1.0, 0.0, camera.aspect),
            side(-1.0, 0.0, camera.aspect),
            side(0.0, 1.0, 1.0),
            side(0.0, -1.0, 1.0),
            Vec4::new(0.0, 0.0, -1.0, -camera.near),
            Vec4::new(0.0, 0.0, 1.0, camera.far.min(f32::MAX)),
        ];
        let to_world = Mat4::from(*view_from_world).transpose();
        let planes =
            in_view.map(|plane| to_world * plane).map(|plane| plane / plane.truncate().length());
        let lanes = [[0, 1, 2, 3], [4, 5, 4, 5]].map(|four| {
            let [a, b, c, d] = four.map(|at| planes[at]);
            let lanes = Mat4::from_cols(a, b, c, d).transpose();
            [lanes.x_axis, lanes.y_axis, lanes.z_axis, lanes.w_axis]
        });
        Self { planes, lanes }
    }

    /// False only if the box lies wholly outside one plane.
    #[inline]
    pub fn may_see(&self, bounds: &Bounds, transform: &Affine3A) -> bool {
        let (center, [a, b, c]) =
            (transform.transform_point3a(bounds.center.into()), bounds.axes(transform));
        self.lanes.iter().all(|&[x, y, z, w]| {
            let along = |way: Vec3A| x * way.x + y * way.y + z * way.z;
            let reach = along(a).abs() + along(b).abs() + along(c).abs();
            (along(center) + w + reach).cmpge(Vec4::ZERO).all()
        })
    }
}
