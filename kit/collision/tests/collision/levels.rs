//! Walks in random levels, and on pieces that an artist made.

use hecaton::prelude::*;
use hecaton::render::{Assets, Mesh};
use hecaton_anim::Model;
use hecaton_collision::{Collider, Controller, Footing};

use crate::{empty, vector};

const TICK_S: f32 = 1.0 / 30.0;
const YARD_M: f32 = 6.0;

/// Boxes, as the transforms of a unit cube: a yard with thin walls, ramps, steps and low ceilings.
fn random_yard(random: &mut fastrand::Rng) -> Vec<Transform> {
    let block = |center: Vec3, size| Transform::from_translation(center).with_scale(size);
    let mut blocks = vec![block(Vec3::Y * -0.5, Vec3::new(40.0, 1.0, 40.0))];
    for side in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
        blocks.push(block(side * YARD_M, Vec3::splat(60.0) - side.abs() * 59.99));
    }
    for _ in 0..24 {
        let ([a, b, c], at) = (vector(random).abs().to_array(), vector(random) * YARD_M);
        let (y, size, tilt) = match random.u8(..5) {
            0 => (1.0, Vec3::new(0.005, 3.0, 1.0 + 3.0 * a), b * b * b),
            1 => (0.3 * c, Vec3::new(2.0 + 3.0 * a, 0.05, 2.0), 0.1 + b),
            2 => (0.0, Vec3::new(0.3 + 2.0 * a, 1.4 * b + 0.01, 0.3 + 2.0 * c), 0.0),
            3 => (1.5 + b, Vec3::new(1.0 + 3.0 * a, 0.02, 3.0), 0.0),
            _ => (1.8 + c, Vec3::new(1.0 + 3.0 * a, 0.3, 2.0), 0.5 * b),
        };
        let turn = Quat::from_rotation_y(random.f32() * 6.3) * Quat::from_rotation_z(tilt);
        blocks.push(block(at.with_y(y), size).with_rotation(turn));
    }
    blocks
}

/// Each as a box, a hull or a mirrored mesh.
fn build<'a>(blocks: impl Iterator<Item = (usize, &'a Transform)>) -> App {
    let (mut app, cube) = (empty(), Mesh::cuboid(Vec3::ONE));
    let kinds = [
        (Collider::cuboid(Vec3::ONE), 1.0),
        (Collider::hull(&cube.positions).unwrap(), 1.0),
        (Collider::mesh(&cube).unwrap(), -1.0),
    ];
    for (number, block) in blocks {
        let (collider, sign) = &kinds[number % 3];
        app.spawn((block.with_scale(block.scale * *sign), collider.clone()));
    }
    app.tick().unwrap();
    app
}

/// From a point to a box, and negative inside it.
fn distance(block: &Transform, point: Vec3) -> f32 {
    let beyond = (block.rotation.inverse() * (point - block.translation)).abs() - block.scale / 2.0;
    beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
}

/// The least room around the axis of the default controller's body.
fn clearance(blocks: &[Transform], feet: Vec3) -> f32 {
    let axis = [0.77, 1.0, 1.22, 1.45].map(|height| feet + Vec3::Y * height);
    blocks.iter().flat_map(|block| axis.map(|point| distance(block, point))).fold(9.0, f32::min)
}

fn are_legs_in_ground(blocks: &[Transform], feet: Vec3) -> bool {
    let mut legs = (1..42).map(|cm| feet + Vec3::Y * 0.01 * cm as f32);
    legs.any(|point| blocks.iter().any(|block| distance(block, point) < 0.0))
}

/// `COLLISION_SEEDS` sets how many levels there are.
#[test]
fn nobody_ends_in_a_wall_or_is_trapped_and_the_order_of_spawns_changes_no_bit() {
    let seeds = std::env::var("COLLISION_SEEDS").map_or(8, |count| count.parse().unwrap());
    // In these, a jump ends in a nook under a low ceiling.
    let nooks = [155, 310, 314, 593, 873, 1340];
    for seed in (0..seeds).chain(nooks) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let blocks = random_yard(random);
        let apps = [build(blocks.iter().enumerate()), build(blocks.iter().enumerate().rev())];
        let has_room =
            |&at: &Vec3| [0.0, -0.3].iter().all(|y| clearance(&blocks, at.with_y(*y)) > 0.4);
        let mut starts = std::iter::repeat_with(|| vector(random).with_y(0.0) * YARD_M);
        let (start, mut velocity) = (starts.find(has_room).unwrap(), Vec3::ZERO);
        let (mut walkers, mut walked) = ([(start, Footing::default()); 2], 0.0);
        let mut is_low = false;
        for tick in 0..500 {
            if tick % 15 == 0 {
                velocity = vector(random) * [1.0, 6.0, 6.0, 9.0, 60.0][random.usize(..5)];
            }
            let (jump, last) = (if random.u8(..25) == 0 { 7.0 } else { 0.0 }, walkers[0].0);
            for (app, (feet, footing)) in apps.iter().zip(&mut walkers) {
                footing.jump(jump);
                Controller::default().advance(app.resource(), feet, footing, velocity, TICK_S);
            }
            let (feet, footing) = walkers[0];
            let case = format!("seed {seed}, tick {tick}: from {last} to {feet}, {footing:?}");
            assert_eq!(walkers[0], walkers[1], "{case}");
            assert!(clearance(&blocks, feet) > 0.35, "{case}");
            assert!(feet.xz().abs().max_element() < YARD_M, "{case}");
            // Only a jump or a fall puts the legs in the ground. A ceiling may then keep them there.
            is_low |= !footing.is_grounded();
            assert!(feet.y > if is_low { -0.41 } else { -0.02 }, "{case}");
            is_low &= !footing.is_grounded() || are_legs_in_ground(&blocks, feet);
            walked += feet.xz().distance(last.xz()) * f32::from(tick >= 300);
        }
        assert!(walked > 1.0, "seed {seed}: trapped at {}", walkers[0].0);
    }
}

fn piece(name: &str) -> Collider {
    let folder = std::env::var("HECATON_LEVELS").expect("HECATON_LEVELS names no folder");
    let (model, mut assets) = (Model::load(format!("{folder}/{name}")).unwrap(), Assets::default());
    let shape = model.add_shape(&mut assets).unwrap();
    let part = assets.shape(shape).unwrap().parts(1.0)[0];
    Collider::mesh(assets.mesh(part.mesh).unwrap()).unwrap()
}

/// The feet after each tick of a walk, which must keep to the ground.
fn grounded_walk(app: &App, mut feet: Vec3, velocity: Vec3, metres: f32) -> Vec<Vec3> {
    let mut footing = Footing::default();
    let tick = |tick| {
        let velocity = velocity * f32::from(tick > 0);
        Controller::default().advance(app.resource(), &mut feet, &mut footing, velocity, TICK_S);
        assert!(footing.is_grounded(), "at {feet}, going {velocity}");
        feet
    };
    (0..=(metres / velocity.length() / TICK_S).round() as u32).map(tick).collect()
}

#[test]
#[ignore = "needs the level pieces in the folder that HECATON_LEVELS names"]
fn pieces_the_default_controller_goes_up_and_down_the_stairs() {
    let (stairs, tile) = (piece("stairs.glb"), piece("floor_tile_large.glb"));
    // The tiles' tops are 5 cm above their origins.
    for (floor, turn) in [(0.0, 0.0), (-0.05, 0.0), (-0.05, 2.0)] {
        let (mut app, turn) = (empty(), Quat::from_rotation_y(turn));
        let room = app.spawn((Transform::from_xyz(300.0, 0.0, 0.0).with_rotation(turn),));
        app.spawn((Transform::IDENTITY, stairs.clone(), Parent(room)));
        for (y, z) in [(floor, 6.0), (floor + 4.0, -2.0)] {
            app.spawn((Transform::from_xyz(0.0, y, z), tile.clone(), Parent(room)));
        }
        app.tick().unwrap();
        for (speed, slant) in [(0.5, 0.0), (1.5, 0.2), (4.0, 0.0), (6.0, -0.2), (12.0, 0.0)] {
            let start = Vec3::X * 300.0 + turn * Vec3::new(0.1, floor + 0.05, 5.5);
            let velocity = turn * Vec3::new(slant, 0.0, -1.0).normalize() * speed;
            let top = *grounded_walk(&app, start, velocity, 7.0).last().unwrap();
            assert!((top.y - 4.05 - floor).abs() < 0.05, "{velocity}: {top}");
            assert!(top.xz().distance(start.xz()) > 6.7, "{velocity}: slowed to {top}");
            let bottom = *grounded_walk(&app, top, -velocity, 7.0).last().unwrap();
            assert!(bottom.distance(start) < 0.2, "{velocity}: {bottom}");
        }
    }
}

#[test]
#[ignore = "needs the level pieces in the folder that HECATON_LEVELS names"]
fn pieces_the_default_controller_crosses_the_seams_of_tiles_at_full_speed() {
    let (mut app, tile, random) =
        (empty(), piece("floor_tile_large.glb"), &mut fastrand::Rng::with_seed(6));
    for at in 0..49 {
        let place = Transform::from_xyz((at % 7 - 3) as f32 * 4.0, 0.0, (at / 7 - 3) as f32 * 4.0);
        app.spawn((place, tile.clone()));
    }
    app.tick().unwrap();
    for round in 0..40 {
        // Along the seams and the grooves, and then any way.
        let (start, way) = match round {
            0..4 => (Vec3::new(round as f32, 0.05, 2.0), Vec3::Z),
            _ => ((vector(random) * 2.0).with_y(0.05), vector(random).with_y(0.0).normalize()),
        };
        let path = grounded_walk(&app, start, way * 3.0, 10.0);
        assert!(path.last().unwrap().xz().distance((start + way * 10.0).xz()) < 0.01, "{round}");
        let lowest = path.iter().map(|feet| feet.y).fold(1.0, f32::min);
        assert!(lowest > 0.0, "{round}: {lowest}");
    }
}
