//! The arena itself. Each side builds its own, so none of it is sent.

#![warn(clippy::disallowed_methods)]

use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_collision::Collider;

const SIDE_M: f32 = 30.0;

pub fn build_level(mut commands: Commands) {
    let mut block = |place: Transform, size: Vec3, color| {
        commands.spawn((place, Collider::cuboid(size), Primitive::cuboid(size, color)));
    };
    let (sand, stone) = ([0.5, 0.4, 0.25, 1.0], [0.35, 0.35, 0.38, 1.0]);
    block(Transform::from_xyz(0.0, -0.49, 0.0), Vec3::new(SIDE_M, 1.0, SIDE_M), sand);
    for quarter in 0..4 {
        let turn = quat::from_rotation_y(quarter as f32 * std::f32::consts::FRAC_PI_2);
        let at = |x, y, z| {
            Transform::from_translation(quat::mul_vec3(turn, Vec3::new(x, y, z)))
                .with_rotation(turn)
        };
        block(at(0.0, 2.0, -SIDE_M / 2.0), Vec3::new(SIDE_M + 1.0, 4.0, 1.0), stone);
        // A platform in each corner, with a ramp on one side and stairs on the other.
        block(at(12.0, 0.6, -12.0), Vec3::new(5.0, 1.2, 5.0), stone);
        let ramp = at(7.6, 0.5, -12.0).with_rotation(quat::mul(turn, quat::from_rotation_z(0.3)));
        block(ramp, Vec3::new(4.1, 0.2, 3.0), color::ORANGE);
        for step in 1..4 {
            let height = 0.3 * step as f32;
            block(
                at(12.0, height / 2.0, -7.4 - 0.6 * step as f32),
                Vec3::new(3.0, height, 0.6),
                stone,
            );
        }
    }
}

/// Where the `number`th fighter to enter does, facing the middle.
pub fn entrance(number: u32) -> Transform {
    let turn = quat::from_rotation_y(number as f32 * 2.4);
    Transform::from_translation(quat::mul_vec3(turn, Vec3::new(0.0, 0.01, 4.0))).with_rotation(turn)
}
