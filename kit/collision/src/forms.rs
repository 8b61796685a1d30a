//! A collider and a footing as a prefab and the inspector write them.

use hecaton::Error;
use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

use crate::shape::Shape;
use crate::{Collider, Footing, Layers};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Collider")]
pub struct ColliderForm {
    shape: ShapeForm,
    #[serde(default)]
    offset: Vec3,
    layers: Option<Vec<u32>>,
    #[serde(default)]
    trigger: bool,
}

#[derive(Serialize, Deserialize)]
enum ShapeForm {
    Cuboid {
        size: Vec3,
    },
    Sphere {
        radius: f32,
    },
    Capsule {
        radius: f32,
        height: f32,
    },
    CapsuleBetween {
        from: Vec3,
        to: Vec3,
        radius: f32,
    },
    /// A hull or a mesh, which is shown and cannot be read.
    Triangles,
}

impl From<&Collider> for ColliderForm {
    fn from(collider: &Collider) -> Self {
        let shape = match collider.shape {
            Shape::Cuboid(half) => ShapeForm::Cuboid { size: half * 2.0 },
            Shape::Capsule { ends: [Vec3::ZERO, Vec3::ZERO], radius } => {
                ShapeForm::Sphere { radius }
            }
            Shape::Capsule { ends: [from, to], radius } if from == -to && to.xz() == Vec2::ZERO => {
                ShapeForm::Capsule { radius, height: 2.0 * (to.y.abs() + radius) }
            }
            Shape::Capsule { ends: [from, to], radius } => {
                ShapeForm::CapsuleBetween { from, to, radius }
            }
            Shape::Hull(_) | Shape::Mesh(_) => ShapeForm::Triangles,
        };
        let layers = (0..u32::BITS).filter(|&it| collider.layers().intersects(Layers::layer(it)));
        Self {
            shape,
            offset: collider.offset,
            layers: Some(layers.collect()),
            trigger: collider.is_trigger(),
        }
    }
}

impl TryFrom<ColliderForm> for Collider {
    type Error = Error;

    fn try_from(
        ColliderForm { shape, offset, layers, trigger }: ColliderForm,
    ) -> Result<Self, Error> {
        let refuse = |cause: &str| Error::Invalid(cause.into());
        let collider = match shape {
            ShapeForm::Cuboid { size } => Self::cuboid(size),
            ShapeForm::Sphere { radius } => Self::sphere(radius),
            ShapeForm::Capsule { radius, height } => Self::capsule(radius, height),
            ShapeForm::CapsuleBetween { from, to, radius } => {
                Self::capsule_between(from, to, radius)
            }
            ShapeForm::Triangles => {
                return Err(refuse("a hull or a mesh comes from a level or from code"));
            }
        };
        let add = |all, number| (number < u32::BITS).then(|| all | Layers::layer(number));
        let layers =
            layers.map_or(Some(Layers::DEFAULT), |it| it.into_iter().try_fold(Layers::NONE, add));
        let layers = layers.ok_or_else(|| refuse("layers are numbered from 0 to 31"))?;
        let collider = collider.with_offset(offset).with_layers(layers);
        collider.check().map(|()| if trigger { collider.trigger() } else { collider })
    }
}

/// A footing always starts in the air.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Footing")]
pub struct FootingForm;

impl From<&Footing> for FootingForm {
    fn from(_: &Footing) -> Self {
        Self
    }
}

impl From<FootingForm> for Footing {
    fn from(_: FootingForm) -> Self {
        Self::default()
    }
}
