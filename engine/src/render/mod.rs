//! Render-prep: from the world to sorted batches of instances, for any renderer to draw.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton::render::{self, Assets, Camera, Drawable, Material, Mesh, Part, RenderFrame, Shape};
//!
//! let mut app = App::new();
//! let assets = app.add_plugin(render::plugin).resource_mut::<Assets>();
//! let mesh = assets.add_mesh(Mesh::cuboid(Vec3::ONE))?;
//! let material = assets.add_material(Material::default());
//! let cube = assets.add_shape(Shape::new([Part::new(mesh, material)]))?;
//!
//! app.spawn((Transform::IDENTITY, Camera::default()));
//! app.spawn((Transform::from_xyz(0.0, 0.0, -10.0), Drawable::new(cube)));
//! app.spawn((Transform::from_xyz(0.0, 0.0, 10.0), Drawable::new(cube)));
//! app.update()?;
//!
//! let view = &app.resource::<RenderFrame>().views[0];
//! assert_eq!(view.opaque.len(), 1);
//! assert_eq!(view.instances.len(), 1, "the cube behind the camera is culled");
//! # Ok::<(), hecaton::Error>(())
//! ```

mod assets;
mod batch;
mod bounds;
mod camera;
pub mod color;
mod cull;
mod drawable;
mod frame;
mod handover;
mod mesh;
mod part_styles;
mod primitive;
mod spheres;

pub use assets::{Assets, Image, Material, MaterialId, MeshId, Opacity, Part, Shape, ShapeId};
pub use bounds::Bounds;
pub use camera::{Camera, Projection};
pub use cull::{Seen, Sight};
pub use drawable::{Deformed, Drawable, PlacedLate};
pub use frame::{Batch, Instance, Matrix3x4, RenderFrame, View};
pub use handover::FrameReader;
pub use mesh::{Mesh, MorphTarget};
pub use part_styles::PartStyles;
pub(crate) use part_styles::PartStylesForm;
pub(crate) use primitive::PrimitiveForm;
pub use primitive::{Primitive, primitives};

use crate::{App, Stage};

/// The resource that says whether the world has ground of its own, as it does while a level is
/// spawned. A renderer then adds no floor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HasGround(pub bool);

/// Adds culling and batching, with the resources [`Assets`], [`Seen`] and [`RenderFrame`].
pub fn plugin(app: &mut App) {
    app.insert_resource(Assets::default())
        .insert_resource(Seen::default())
        .insert_resource(RenderFrame::default())
        .insert_resource(batch::Staging::default())
        .add_systems(Stage::Cull, (cull::cull, batch::batch_static, part_styles::check_part_styles))
        .add_systems(Stage::Batch, (batch::batch_deformed, handover::hand_over_frame));
}
