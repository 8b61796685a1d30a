//! The generated town: streets of houses round a square, a wall with gates, and terraces with bridges.

#![warn(clippy::disallowed_methods)]

mod pieces;

use std::f32::consts::FRAC_PI_2;

use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_scene::{Level, LevelBuilder};
use pieces::{GATE_M, Kit};

use crate::game::{CENTRE, SIDE_M};

/// From the middle of one street to the next. Two of them cross at the centre.
const PITCH_M: f32 = 40.0;
/// The side of a block, between its streets.
const BLOCK_M: f32 = 28.0;
/// Blocks are counted outwards from the square, which takes the place of ring 0.
const RINGS: i32 = 12;
const WALL_RING: i32 = 4;
/// The side of the open square at the centre.
pub const SQUARE_M: f32 = 4.0 * PITCH_M - 2.0 * BLOCK_M - (PITCH_M - BLOCK_M);

/// Every call makes the same level, so a server and its clients need no file.
pub fn build() -> Result<Level> {
    let (mut kit, mut random) = (Kit::new(LevelBuilder::new("town")), fastrand::Rng::with_seed(1));
    kit.ground(facing(Vec2::ZERO, 0), SIDE_M, SQUARE_M);
    for (column, row) in (-RINGS..RINGS).flat_map(|x| (-RINGS..RINGS).map(move |z| (x, z))) {
        let middle = (IVec2::new(column, row).as_vec2() + 0.5) * PITCH_M;
        let ring = (middle.abs().max_element() / PITCH_M) as i32;
        // Terraces come in pairs, with a street between them. One pair overlooks the square.
        let is_terraced = (row + 2) % 5 == 0 && (column + 1).rem_euclid(8) < 2;
        match ring {
            0 | WALL_RING => {}
            _ if is_terraced && column % 2 == 0 => {
                kit.terraces(facing(middle - Vec2::X * PITCH_M / 2.0, 0), PITCH_M - BLOCK_M);
            }
            _ if is_terraced => {}
            _ => add_block(&mut kit, middle, ring < WALL_RING, &mut random),
        }
    }
    add_wall(&mut kit);
    Ok(kit.level.build()?)
}

/// A place this far from the centre, turned by so many right angles.
fn facing(offset: Vec2, quarters: u8) -> Transform {
    Transform::from_translation(CENTRE + Vec3::new(offset.x, 0.0, offset.y))
        .with_rotation(quat::from_rotation_y(FRAC_PI_2 * f32::from(quarters)))
}

/// Four lots, with a house on each within the wall, and on half of them outside it.
fn add_block(kit: &mut Kit, middle: Vec2, is_within_wall: bool, random: &mut fastrand::Rng) {
    kit.green(facing(middle, 0), BLOCK_M);
    for (quarters, corner) in (0..).zip([(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)]) {
        let lot = facing(middle + Vec2::from(corner) * BLOCK_M * 0.28, quarters);
        match is_within_wall || random.bool() {
            true => kit.house(lot, random),
            false => kit.tree(lot.with_scale(Vec3::splat(0.8 + 0.5 * random.f32()))),
        }
    }
}

/// Each side has a gate on every other street.
fn add_wall(kit: &mut Kit) {
    let half = (WALL_RING as f32 + 0.5) * PITCH_M;
    let gates = Vec::from_iter((-WALL_RING..=WALL_RING).step_by(2).map(|it| it as f32 * PITCH_M));
    for quarters in 0..4 {
        let side = facing(Vec2::ZERO, quarters);
        let at =
            |along: f32| side.with_translation(side.transform_point(Vec3::new(along, 0.0, half)));
        let starts = [-half].into_iter().chain(gates.iter().map(|gate| gate + GATE_M / 2.0));
        let ends = gates.iter().map(|gate| gate - GATE_M / 2.0).chain([half]);
        starts.zip(ends).for_each(|(start, end)| kit.wall(at(start.midpoint(end)), end - start));
        gates.iter().for_each(|&gate| kit.gate(at(gate)));
    }
}
