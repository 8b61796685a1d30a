//! Trees, which give the plain a sense of scale. They are only seen, and block nobody.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, Material, Part, Shape};

use crate::game::{CENTRE, SIDE_M, THRONG_SIDE_M};

/// How many to scatter over each square around the centre, and its side.
const STANDS: [(u32, f32); 2] = [(2500, SIDE_M), (700, 3.0 * THRONG_SIDE_M)];

pub fn plant(app: &mut App) -> Result {
    let assets = app.resource_mut::<Assets>();
    let part =
        Part::new(assets.add_mesh(crate::fir::mesh())?, assets.add_material(Material::default()));
    let (fir, mut random) = (assets.add_shape(Shape::new([part]))?, fastrand::Rng::with_seed(1));
    for side in STANDS.into_iter().flat_map(|(count, side)| (0..count).map(move |_| side)) {
        let [x, z, size, turn, hue] = [(); 5].map(|()| random.f32());
        let offset = Vec3::new(x - 0.5, 0.0, z - 0.5) * side;
        if offset.abs().max_element() > 0.6 * THRONG_SIDE_M {
            let place = Transform::from_translation(CENTRE + offset)
                .with_rotation(Quat::from_rotation_y(turn * TAU))
                .with_scale(Vec3::splat(0.7 + 0.8 * size));
            app.spawn((
                place,
                Drawable::new(fir).with_tint([0.7 + hue, 0.8 + 0.4 * hue, 1.0, 1.0]),
            ));
        }
    }
    Ok(())
}
