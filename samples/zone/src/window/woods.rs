//! Trees, which give the zone a sense of scale. They are only seen, and block nobody.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, Material, Mesh, Part, Shape};

use crate::game::{CENTRE, SIDE_M, TOWN_SIDE_M};

/// How many to scatter over each square around the centre, and its side.
const STANDS: [(u32, f32); 2] = [(2500, SIDE_M), (700, 3.0 * TOWN_SIDE_M)];
const SIDES: u32 = 7;

pub fn plant(app: &mut App) -> Result {
    let assets = app.resource_mut::<Assets>();
    let part = Part::new(assets.add_mesh(fir())?, assets.add_material(Material::default()));
    let (fir, mut random) = (assets.add_shape(Shape::new([part]))?, fastrand::Rng::with_seed(1));
    for side in STANDS.into_iter().flat_map(|(count, side)| (0..count).map(move |_| side)) {
        let [x, z, size, turn, hue] = [(); 5].map(|()| random.f32());
        let offset = Vec3::new(x - 0.5, 0.0, z - 0.5) * side;
        if offset.abs().max_element() > 0.6 * TOWN_SIDE_M {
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

/// A trunk and three tiers, each a cone.
fn fir() -> Mesh {
    let (mut mesh, bark, needles) = (Mesh::default(), color::hex(0x5a4028), color::hex(0x35633f));
    let cones = [
        (0.0, 6.0, 0.35, bark),
        (1.6, 5.6, 2.3, needles),
        (3.6, 7.2, 1.8, needles),
        (5.5, 9.0, 1.2, needles),
    ];
    for (foot, top, radius, color) in cones {
        let apex = mesh.positions.len() as u32;
        let rim = |side: u32| {
            Quat::from_rotation_y(TAU * side as f32 / SIDES as f32) * Vec3::new(radius, foot, 0.0)
        };
        mesh.positions
            .extend([Vec3::Y * top, Vec3::Y * foot].into_iter().chain((0..SIDES).map(rim)));
        mesh.colors.resize(mesh.positions.len(), color);
        for [a, b] in (0..SIDES).map(|side| [side, (side + 1) % SIDES].map(|side| apex + 2 + side))
        {
            mesh.indices.extend([a, b, apex, b, a, apex + 1]);
        }
    }
    mesh
}
