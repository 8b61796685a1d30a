//! Boxes, spheres, capsules and planes that need no assets.

use ahash::HashMap;
use glam::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::color::{self, Color};
use super::{Assets, Bounds, Drawable, Material, Mesh, Part, Shape, ShapeId};
use crate::{App, Changes, Commands, Error, Local, Query, ResMut, Stage};

/// Capsules share a mesh when their proportions are within one part in this many.
const PROPORTION_STEPS: f32 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    Cuboid,
    Plane,
    /// The logarithm of height over width, in steps. A sphere has 0.
    Capsule(u8),
}

/// Draws an entity as a plain solid, centred on its `Transform`. All sizes and colours of one form
/// share a mesh, and so a batch. It needs the plugin [`primitives`], which the viewer adds.
///
/// ```
/// # use hecaton::{prelude::*, render::{self, Camera, RenderFrame}};
/// let mut app = App::new();
/// app.add_plugin(render::primitives).spawn((Transform::from_xyz(0.0, 0.0, 9.0), Camera::default()));
/// app.spawn((Transform::IDENTITY, Primitive::cube(1.0, color::RED)));
/// app.spawn((Transform::IDENTITY, Primitive::cuboid(Vec3::new(4.0, 0.2, 2.0), color::BLUE)));
/// app.update()?;
/// let view = &app.resource::<RenderFrame>().views[0];
/// assert_eq!((view.instances.len(), view.opaque.len()), (2, 1));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primitive {
    form: Form,
    size: Vec3,
    /// With alpha below 1, it is transparent.
    pub color: Color,
}

/// An orange cube of 1 m.
impl Default for Primitive {
    fn default() -> Self {
        Self::cube(1.0, color::ORANGE)
    }
}

impl Primitive {
    /// A box with equal sides.
    pub fn cube(side: f32, color: Color) -> Self {
        Self::cuboid(Vec3::splat(side), color)
    }

    /// A box.
    pub fn cuboid(size: Vec3, color: Color) -> Self {
        Self { form: Form::Cuboid, size, color }
    }

    /// A ball.
    pub fn sphere(radius: f32, color: Color) -> Self {
        Self::capsule(radius, 0.0, color)
    }

    /// An upright capsule, whose `height` includes its round ends.
    pub fn capsule(radius: f32, height: f32, color: Color) -> Self {
        let (width, height) = (2.0 * radius, height.max(2.0 * radius));
        let form = Form::Capsule(((height / width).ln() * PROPORTION_STEPS).round() as u8);
        Self { form, size: Vec3::new(width, height, width), color }
    }

    /// A level rectangle that is seen from above.
    pub fn plane(size: Vec2, color: Color) -> Self {
        Self { form: Form::Plane, size: Vec3::new(size.x, 1.0, size.y), color }
    }
}

/// As a file has it: the arguments of a constructor.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Primitive")]
pub(crate) enum PrimitiveForm {
    Cuboid { size: Vec3, color: Color },
    Sphere { radius: f32, color: Color },
    Capsule { radius: f32, height: f32, color: Color },
    Plane { size: Vec2, color: Color },
}

impl From<&Primitive> for PrimitiveForm {
    fn from(&Primitive { form, size, color }: &Primitive) -> Self {
        match form {
            Form::Cuboid => Self::Cuboid { size, color },
            Form::Plane => Self::Plane { size: Vec2::new(size.x, size.z), color },
            Form::Capsule(_) if size.x == size.y => Self::Sphere { radius: size.x / 2.0, color },
            Form::Capsule(_) => Self::Capsule { radius: size.x / 2.0, height: size.y, color },
        }
    }
}

impl TryFrom<PrimitiveForm> for Primitive {
    type Error = &'static str;

    fn try_from(form: PrimitiveForm) -> Result<Self, Self::Error> {
        let primitive = match form {
            PrimitiveForm::Cuboid { size, color } => Self::cuboid(size, color),
            PrimitiveForm::Sphere { radius, color } => Self::sphere(radius, color),
            PrimitiveForm::Capsule { height, .. } if height.is_nan() => return Err(NO_SIZE),
            PrimitiveForm::Capsule { radius, height, color } => {
                Self::capsule(radius, height, color)
            }
            PrimitiveForm::Plane { size, color } => Self::plane(size, color),
        };
        let has_size = primitive.size.is_finite() && primitive.size.min_element() >= 0.0;
        has_size.then_some(primitive).ok_or(NO_SIZE)
    }
}

const NO_SIZE: &str = "a size is negative, infinite or NaN: write a number from 0 up";

impl Form {
    /// The shape, and its size.
    fn add_to(self, assets: &mut Assets) -> Result<(ShapeId, Vec3), Error> {
        let (mesh, height) = match self {
            Self::Cuboid => (Mesh::cuboid(Vec3::ONE), 1.0),
            Self::Plane => (Mesh::plane(Vec2::ONE), 1.0),
            Self::Capsule(steps) => {
                let height = (f32::from(steps) / PROPORTION_STEPS).exp();
                (Mesh::capsule(0.5, height), height)
            }
        };
        let part = Part::new(assets.add_mesh(mesh)?, assets.add_material(Material::default()));
        Ok((assets.add_shape(Shape::new([part]))?, Vec3::new(1.0, height, 1.0)))
    }
}

/// Gives each [`Primitive`] a [`Drawable`] and [`Bounds`]. It adds [`plugin`](super::plugin) too.
pub fn primitives(app: &mut App) {
    app.add_plugin(super::plugin).add_systems(Stage::Propagate, shape_primitives);
}

fn shape_primitives(
    primitives: Changes<Primitive>,
    drawables: Query<&Drawable>,
    mut assets: ResMut<Assets>,
    mut shapes: Local<HashMap<Form, (ShapeId, Vec3)>>,
    mut commands: Commands,
) -> Result<(), Error> {
    for gone in primitives.removed().iter().filter(|gone| !gone.despawned) {
        // The game may have put a model in its place.
        let is_ours = |drawable: &Drawable| shapes.values().any(|known| known.0 == drawable.shape);
        if drawables.get(gone.entity).is_some_and(is_ours) {
            commands.remove::<Drawable>(gone.entity);
        }
        commands.remove::<Bounds>(gone.entity);
    }
    for (entity, &Primitive { form, size, color }) in primitives.changed() {
        let (shape, own_size) = match shapes.get(&form) {
            Some(&known) => known,
            None => *shapes.entry(form).or_insert(form.add_to(&mut assets)?),
        };
        let drawable = Drawable { shape, tint: color, scale: size.abs() / own_size };
        let thickness = if form == Form::Plane { Vec3::new(1.0, 0.0, 1.0) } else { Vec3::ONE };
        let bounds = Bounds { center: Vec3::ZERO, half_extents: size.abs() * thickness / 2.0 };
        commands.insert(entity, (drawable, bounds));
    }
    Ok(())
}
