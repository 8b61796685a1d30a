//! Paths, rays, and nearest and random points.

use hecaton::prelude::*;
use hecaton_navigation::*;

use crate::yard::{Yard, assert_near, at};

#[test]
fn a_missing_path_says_why() {
    let mut yard = Yard::new(10.0);
    yard.wall_with_doorway(0.1);
    assert_eq!(yard.path(at(-5.0, 0.0), at(5.0, 0.0)), Err(NoPath::NoWay));
    assert!(!yard.mesh().is_connected(at(-5.0, 0.0), at(5.0, 0.0)));
    assert!(yard.mesh().is_connected(at(-5.0, 0.0), at(-2.0, 8.0)));
    assert_eq!(yard.path(at(-50.0, 0.0), at(5.0, 0.0)), Err(NoPath::StartOffMesh));
    for nowhere in [Vec3::NAN, Vec3::INFINITY, Vec3::MAX, Vec3::Y * 9.0] {
        assert_eq!(yard.path(at(-5.0, 0.0), nowhere), Err(NoPath::GoalOffMesh));
    }
}

#[test]
fn a_ray_stops_a_radius_before_a_wall() {
    let mut yard = Yard::new(10.0);
    yard.wall_with_doorway(2.0);
    let mesh = yard.mesh();
    assert_eq!(mesh.cast_ray(at(-5.0, 0.0), at(5.0, 0.0)), None);
    let wall = mesh.cast_ray(at(-5.0, 4.0), at(5.0, 4.0)).unwrap();
    assert_near(wall.point, at(-0.65, 4.0), 0.06);
    assert_eq!(wall.normal, Vec3::NEG_X);
    assert_near(mesh.nearest(at(500.0, 3.0), f32::INFINITY).unwrap(), at(9.6, 3.0), 0.15);
}

#[test]
fn random_points_are_even_and_reachable() {
    let mut yard = Yard::new(10.0);
    yard.block([-8.0, 0.0, -8.0], [0.0, 3.0, 8.0]);
    let mesh = yard.mesh();
    let points = Vec::from_iter((0..1000).map(|seed| mesh.random_point(seed).unwrap()));
    assert!(points.iter().all(|point| point.y == 0.0));
    // Of 221 m² that are walkable, 178 are east of the house.
    let east = points.iter().filter(|point| point.x > 0.4).count();
    assert!((750..860).contains(&east), "{east}");
    let near = Vec::from_iter(
        (0..100).map(|seed| mesh.random_point_near(at(1.0, 0.0), 4.0, seed).unwrap()),
    );
    assert!(near.iter().all(|it| it.y == 0.0 && it.x > 0.3 && it.distance(at(1.0, 0.0)) <= 4.0));
    assert!(near.iter().any(|it| it.z > 2.5) && near.iter().any(|it| it.z < -2.5));
}

fn with_area(size: Vec3, cost: f32) -> Yard {
    let mut yard = Yard::new(20.0);
    yard.app.spawn((Transform::IDENTITY, Area::new(size, cost)));
    yard
}

#[test]
fn a_path_goes_round_dear_ground_only_if_that_is_cheaper() {
    let widest = |cost| {
        let path =
            with_area(Vec3::new(6.0, 2.0, 8.0), cost).path(at(-9.0, 0.5), at(9.0, 0.5)).unwrap();
        path.points.iter().map(|point| point.z.abs()).fold(0.0, f32::max)
    };
    assert!(widest(1.05) < 1.0);
    assert!((3.7..4.5).contains(&widest(5.0)));
    assert!((4.39..4.7).contains(&widest(Area::BLOCKED)));
}

#[test]
fn a_path_makes_a_detour_for_a_road() {
    let path =
        with_area(Vec3::new(40.0, 2.0, 2.0), 0.3).path(at(-15.0, 4.0), at(15.0, 4.0)).unwrap();
    let on_road = Vec::from_iter(path.points.iter().filter(|point| point.z < 1.5));
    assert!(on_road.len() >= 2 && on_road[on_road.len() - 1].x - on_road[0].x > 20.0, "{path:?}");
}

#[test]
fn a_link_leads_one_way_unless_it_says_both() {
    let mut yard = Yard::new(10.0);
    yard.block([0.0, 0.0, -10.0], [10.0, 3.0, 10.0]);
    let (top, bottom) = (Vec3::new(5.0, 3.0, 0.0), at(-5.0, 0.0));
    let link = yard
        .app
        .spawn((Transform::from_xyz(1.0, 3.0, 4.0), Link::jump(Vec3::new(-2.0, -3.0, 0.0))));
    assert_eq!(
        yard.path(top, bottom).unwrap().points,
        [top, Vec3::new(1.0, 3.0, 4.0), at(-1.0, 4.0), bottom]
    );
    assert_eq!(yard.path(bottom, top), Err(NoPath::NoWay));
    yard.app.edit().get_mut::<Link>(link).unwrap().both_ways = true;
    assert_eq!(yard.path(bottom, top).unwrap().points.len(), 4);
}
