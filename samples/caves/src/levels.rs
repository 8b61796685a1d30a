//! The town and the cave.

use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_scene::{ColliderKind, Level, LevelBuilder, LevelNode};

const SIDE_M: f32 = 64.0;

/// A walled square, with so many rows and columns of pillars.
pub fn hall(name: &str, pillars: u8) -> Result<Level> {
    let mut level = LevelBuilder::new(name);
    let cube = level.add_mesh([(Mesh::cuboid(Vec3::ONE), Material::new(color::GRAY))]);
    let mut add = |name: &str, centre: Vec3, size: Vec3| {
        let place = Transform::from_translation(centre).with_scale(size);
        let block = LevelNode::new(name).with_mesh(&cube).with_collider(ColliderKind::Box);
        level.add_node(block.with_transform(place));
    };
    add("floor", Vec3::Y * -0.5, Vec3::new(SIDE_M, 1.0, SIDE_M));
    for (number, out) in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z].into_iter().enumerate() {
        let size = Vec3::new(SIDE_M, 4.0, SIDE_M) - out.abs() * (SIDE_M - 1.0);
        add(&format!("wall {number}"), (out * SIDE_M / 2.0).with_y(2.0), size);
    }
    let along = |at: u8| SIDE_M * ((f32::from(at) + 0.5) / f32::from(pillars) - 0.5);
    for (x, z) in (0..pillars).flat_map(|x| (0..pillars).map(move |z| (x, z))) {
        add(
            &format!("pillar {x} {z}"),
            Vec3::new(along(x), 2.0, along(z)),
            Vec3::new(2.0, 4.0, 2.0),
        );
    }
    Ok(level.build()?)
}
