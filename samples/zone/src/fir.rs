//! The mesh of a fir tree.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton::render::Mesh;

const SIDES: u32 = 7;

/// A trunk and three tiers, each a cone.
pub fn mesh() -> Mesh {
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
