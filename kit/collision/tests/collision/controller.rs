//! Walls, steps, slopes and jumps.

use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Layers, Solids};

use crate::{assert_near, level};

const TICK_S: f32 = 1.0 / 30.0;

/// Each tick's feet and footing, from the origin.
fn walk(
    app: &App,
    ticks: u32,
    control: impl Fn(u32, &mut Footing) -> Vec3,
) -> Vec<(Vec3, Footing)> {
    let (mut feet, mut footing) = (Vec3::ZERO, Footing::default());
    let tick = |tick| {
        let velocity = control(tick, &mut footing);
        Controller::default().advance(app.resource(), &mut feet, &mut footing, velocity, TICK_S);
        (feet, footing)
    };
    (0..ticks).map(tick).collect()
}

fn end(app: &App, velocity: Vec3) -> Vec3 {
    walk(app, 60, |_, _| velocity)[59].0
}

/// From x = 2 onwards.
fn ledge(height: f32) -> (Transform, Vec3) {
    (Transform::from_xyz(22.0, height / 2.0, 0.0), Vec3::new(40.0, height, 40.0))
}

fn ramp(degrees: f32) -> (Transform, Vec3) {
    let rotation = Quat::from_rotation_z(degrees.to_radians());
    let center = Vec3::X * 2.0 + rotation * Vec3::new(10.0, -0.5, 0.0);
    (Transform::from_translation(center).with_rotation(rotation), Vec3::new(20.0, 1.0, 20.0))
}

#[test]
fn it_slides_along_a_wall_and_rests_in_a_corner_at_any_speed() {
    assert_near(end(&level(&[ledge(3.0)]), Vec3::new(4.0, 0.0, 3.0)), [1.635, 0.0, 6.0]);
    let other = (Transform::from_xyz(0.0, 1.0, 3.05), Vec3::new(40.0, 2.0, 0.1));
    for speed in [5.0, 5000.0] {
        assert_near(end(&level(&[ledge(3.0), other]), Vec3::splat(speed)), [1.635, 0.0, 2.635]);
    }
}

#[test]
fn it_walks_up_a_step_and_not_up_a_higher_ledge() {
    assert_near(end(&level(&[ledge(0.35)]), Vec3::X * 4.0), [8.0, 0.35, 0.0]);
    let stopped = end(&level(&[ledge(0.45)]), Vec3::X * 4.0);
    assert!(stopped.x < 2.0 && stopped.y.abs() < 0.01, "{stopped}");
}

#[test]
fn it_keeps_its_feet_on_a_gentle_slope_both_ways_and_cannot_climb_a_steep_one() {
    let path =
        walk(&level(&[ramp(40.0)]), 120, |tick, _| Vec3::X * if tick < 60 { 5.0 } else { -5.0 });
    assert_near(path[59].0, [10.0, 8.0 * 40_f32.to_radians().tan(), 0.0]);
    assert_near(path[119].0, [0.0; 3]);
    assert!(path.iter().all(|(_, footing)| footing.is_grounded()));

    let jumping =
        walk(&level(&[ramp(60.0)]), 300, |_, footing| (footing.jump(6.0), Vec3::X * 5.0).1);
    assert!(jumping.iter().all(|(feet, _)| feet.y < 1.0), "a jump is 0.9 m");
}

#[test]
fn a_jump_reaches_its_height_and_a_ledge_and_stops_at_a_ceiling() {
    let highest = |app: &App| {
        let path = walk(app, 40, |tick, footing| {
            (footing.jump(if tick < 9 { 6.0 } else { 0.0 }), Vec3::ZERO).1
        });
        assert!(path[39].1.is_grounded());
        path.iter().map(|(feet, _)| feet.y).fold(0.0, f32::max)
    };
    assert!((highest(&level(&[])) - 0.9).abs() < 0.01);
    let ceiling = (Transform::from_xyz(0.0, 2.6, 0.0), Vec3::new(9.0, 1.0, 9.0));
    assert!((highest(&level(&[ceiling])) - 0.29).abs() < 0.01);

    let path = walk(&level(&[ledge(1.0)]), 60, |tick, footing| {
        footing.jump(if tick == 20 { 6.0 } else { 0.0 });
        Vec3::X * 3.0
    });
    assert!(path[59].0.x > 3.0 && (path[59].0.y - 1.0).abs() < 0.01, "{}", path[59].0);
}

/// Eight steps from x = 2, each a hull with its edge cut off at 45 degrees by `bevel`.
fn stairs(rise: f32, tread: f32, bevel: f32) -> App {
    let mut app = level(&[]);
    let profile = [(0.0, 0.0), (0.0, rise - bevel), (bevel, rise), (40.0, rise), (40.0, 0.0)];
    let points = profile.map(|(x, y)| [Vec3::new(x, y, -40.0), Vec3::new(x, y, 40.0)]);
    let step = Collider::hull(points.as_flattened()).unwrap();
    for number in (0..8).map(|number| number as f32) {
        app.spawn((Transform::from_xyz(2.0 + number * tread, number * rise, 0.0), step.clone()));
    }
    app.tick().unwrap();
    app
}

#[test]
fn it_climbs_steep_and_bevelled_stairs_at_any_speed_and_angle_and_not_a_ladder() {
    for (rise, tread, bevel) in
        [(0.18, 0.25, 0.0), (0.4, 0.4, 0.0), (0.35, 0.28, 0.0), (0.5, 0.5, 0.1)]
    {
        let app = stairs(rise, tread, bevel);
        for way in [Vec3::X, Vec3::X * 9.0, Vec3::new(2.0, 0.0, 3.0)] {
            let ticks = (7.0 / way.x / TICK_S) as u32;
            let path = walk(&app, ticks, |_, _| way);
            assert_near(path.last().unwrap().0.with_x(0.0).with_z(0.0), [0.0, 8.0 * rise, 0.0]);
            assert!(path.iter().all(|(_, footing)| footing.is_grounded()), "{rise} {way}");
        }
    }
    assert!(end(&stairs(0.55, 0.5, 0.1), Vec3::X * 3.0).y < 0.01);
    assert!(end(&stairs(0.3, 0.02, 0.0), Vec3::X * 3.0).y < 0.01);
}

#[test]
fn it_does_not_go_up_where_the_ceiling_leaves_no_room_and_slides_along_instead() {
    let ceiling =
        |height: f32| (Transform::from_xyz(0.0, height + 0.5, 0.0), Vec3::new(90.0, 1.0, 90.0));
    let way = Vec3::new(3.0, 0.0, 2.0);
    assert_near(end(&level(&[ledge(0.3), ceiling(2.15)]), way), [6.0, 0.3, 4.0]);
    let stopped = end(&level(&[ledge(0.3), ceiling(2.0)]), way);
    assert!(stopped.x < 2.0 && stopped.y < 0.01 && stopped.z > 3.9, "{stopped}");
    let stopped = end(&level(&[ramp(10.0), ceiling(2.0)]), way);
    assert!(stopped.x < 3.2 && stopped.y < 0.2 && stopped.z > 3.9, "{stopped}");
}

#[test]
fn it_keeps_its_speed_both_ways_in_a_sloping_tunnel_that_just_fits_it() {
    let (floor, size) = ramp(30.0);
    let roof = floor.with_translation(floor.translation + floor.up() + Vec3::Y * 1.9);
    let app = level(&[(floor, size), (roof.with_scale(Vec3::new(0.7, 1.0, 1.0)), size)]);
    let path = walk(&app, 120, |tick, _| Vec3::X * if tick < 60 { 5.0 } else { -5.0 });
    assert_near(path[59].0, [10.0, 8.0 * 30_f32.to_radians().tan(), 0.0]);
    assert_near(path[119].0, [0.0; 3]);
}

#[test]
fn it_walks_up_a_ramp_beside_a_wall_that_leans() {
    for lean in [-0.1, 0.1] {
        let wall = Transform::from_xyz(0.0, 0.0, 1.0).with_rotation(Quat::from_rotation_x(lean));
        let app = level(&[ramp(20.0), (wall, Vec3::new(40.0, 40.0, 0.2))]);
        let path =
            walk(&app, 120, |tick, _| Vec3::new(if tick < 60 { 4.0 } else { -4.0 }, 0.0, 2.0));
        assert!(path[59].0.x > 7.9 && path[119].0.x < 0.1, "{lean}: {:?}", path[59]);
        assert!(path.iter().all(|(_, footing)| footing.is_grounded()), "{lean}");
    }
}

#[test]
fn it_passes_through_layers_that_it_lacks_and_leaves_a_solid_that_it_starts_in() {
    let (mut app, mut controller) = (level(&[]), Controller::default());
    let pillar = Collider::cuboid(Vec3::new(2.0, 9.0, 4.0)).with_layers(Layers::layer(3));
    app.spawn((Transform::from_xyz(0.3, 0.0, 0.0), pillar));
    app.tick().unwrap();
    assert_near(end(&app, Vec3::ZERO), [-1.06, 0.0, 0.0]);
    controller.layers = Layers::DEFAULT;
    let (mut feet, mut footing) = (Vec3::X * -3.0, Footing::default());
    controller.advance(app.resource(), &mut feet, &mut footing, Vec3::X * 6.0, 1.0);
    assert_near(feet, [3.0, 0.0, 0.0]);
}

#[test]
fn in_any_clutter_it_never_enters_a_solid_and_the_order_of_spawns_changes_no_bit() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut vector = || Vec3::from_array([(); 3].map(|()| random.f32() * 2.0 - 1.0));
        let mut boxes = Vec::from_iter((0..40).map(|_| {
            let at = vector().with_y(0.0).normalize() * (3.0 + 5.0 * vector().x.abs());
            let place =
                Transform::from_translation(at).with_rotation(Quat::from_scaled_axis(vector()));
            (place, vector().abs() * 2.5 + 0.1)
        }));
        let ways = Vec::from_iter((0..20).map(|_| vector() * 6.0));
        let control = |tick: u32, footing: &mut Footing| {
            footing.jump(if tick.is_multiple_of(37) { 7.0 } else { 0.0 });
            ways[tick as usize / 30]
        };
        let app = level(&boxes);
        let path = walk(&app, 600, control);
        for &(feet, _) in &path {
            let (chest, solids) =
                (Transform::from_translation(feet + Vec3::Y), app.resource::<Solids>());
            assert_eq!(
                solids.cast_shape(&Collider::sphere(0.25), &chest, Vec3::ZERO),
                None,
                "{seed}"
            );
            assert!(feet.y > -0.41, "{seed}");
        }
        boxes.reverse();
        assert!(path == walk(&level(&boxes), 600, control), "{seed}");
    }
}
