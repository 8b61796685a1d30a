//! The components that say how an entity is drawn.

use glam::Vec3;

use super::ShapeId;

/// Draws an entity that has a `Transform`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Drawable {
    /// What it looks like.
    pub shape: ShapeId,
    /// Linear RGBA, multiplied with its materials. With alpha below 1 it is drawn as transparent.
    pub tint: [f32; 4],
    /// Sizes the shared mesh of a `Primitive`, which is culled by `Bounds` of its own.
    pub(super) scale: Vec3,
}

impl Drawable {
    /// The shape in its own colours.
    pub fn new(shape: ShapeId) -> Self {
        Self { shape, tint: [1.0; 4], scale: Vec3::ONE }
    }

    /// With this tint.
    #[must_use]
    pub fn with_tint(self, tint: [f32; 4]) -> Self {
        Self { tint, ..self }
    }
}

/// Where an entity's pose is in this frame. An animation system writes it in the `Pose` stage, along
/// with the palettes and weights that it points to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Deformed {
    /// Its first matrix in [`RenderFrame::palettes`](super::RenderFrame::palettes). While this is
    /// `None`, the entity is not drawn, unless it is [`PlacedLate`] and its shape has a
    /// [rest](super::Shape::with_rest).
    pub palette: Option<u32>,
    /// Its first weight in [`RenderFrame::weights`](super::RenderFrame::weights).
    pub weights: u32,
}

/// Marks an entity whose `GlobalTransform` is written in the `Pose` stage, such as a sword in a hand.
/// It is culled and batched after that, and is not in [`Seen`](super::Seen).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlacedLate;
