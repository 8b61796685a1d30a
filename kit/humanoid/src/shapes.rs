//! A look as shapes to draw, each at three levels of detail.

use hecaton::Error;
use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Material, Mesh, Part, Shape, ShapeId};
use hecaton_anim::Socket;

use crate::looks::{Piece, WHOLE};
use crate::sculpt::Level;
use crate::skeleton::SKELETON;
use crate::{FAR_DISTANCE, Look, MIDDLE_DISTANCE, WEAPON, model, screen_size_at};

/// A look in pieces, for a game in which capes and weapons are entities that come and go.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outfit {
    /// For the entity with the `Animator`.
    pub body: ShapeId,
    /// For a child with a `Follower`.
    pub cape: ShapeId,
    /// For a child with the socket [`grip`](Self::grip).
    pub weapon: ShapeId,
    /// The right hand.
    pub grip: Socket,
}

impl Look {
    /// Adds the body, the cape and the weapon as one shape, for a `Drawable` beside an `Animator` of
    /// [`model`]. The `Drawable`'s tint dyes only the cloth.
    pub fn add_shape(self, assets: &mut Assets) -> Result<ShapeId, Error> {
        self.add_skinned(&WHOLE, assets)
    }

    /// Adds the three as shapes of their own.
    pub fn add_outfit(self, assets: &mut Assets) -> Result<Outfit> {
        let held = |level| {
            let (mut mesh, grip) =
                (self.mesh(&[Piece::Weapon], level), SKELETON.index(WEAPON.joint, ""));
            mesh.positions.iter_mut().for_each(|position| *position -= SKELETON.joints[grip].place);
            (mesh.joints, mesh.weights) = Default::default();
            mesh
        };
        let weapon = with_levels(assets, held(Level::Near).bounds(), held)?;
        Ok(Outfit {
            body: self.add_skinned(&[Piece::Body], assets)?,
            cape: self.add_skinned(&[Piece::Cape], assets)?,
            weapon: assets.add_shape(weapon)?,
            grip: model().socket(WEAPON.joint)?,
        })
    }

    fn add_skinned(self, pieces: &[Piece], assets: &mut Assets) -> Result<ShapeId, Error> {
        let shape = with_levels(assets, model().bounds(), |level| self.mesh(pieces, level))?;
        assets.add_shape(shape.with_skeleton(model().skeleton_id()))
    }
}

/// Adds the mesh of each level of detail to `assets`, and makes a shape of them.
fn with_levels(
    assets: &mut Assets,
    bounds: Bounds,
    mesh: impl Fn(Level) -> Mesh,
) -> Result<Shape, Error> {
    let material = assets.add_material(material());
    let mut part = |level| assets.add_mesh(mesh(level)).map(|mesh| Part::new(mesh, material));
    let shape = Shape::new([part(Level::Near)?])
        .below(screen_size_at(bounds, MIDDLE_DISTANCE), [part(Level::Middle)?])
        .below(screen_size_at(bounds, FAR_DISTANCE), [part(Level::Far)?]);
    Ok(shape.with_bounds(bounds))
}

pub fn material() -> Material {
    let mut material = Material::default();
    material.masks_tint = true;
    material
}
