//! Every shape, under any transform, against its own triangles.

use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton_collision::{Collider, Solid, Solids};

use crate::{all_solids, assert_near, empty, vector};

/// An app with one collider that is turned, stretched, sheared and perhaps mirrored about the origin.
fn distorted(collider: Collider, random: &mut fastrand::Rng) -> (App, Solid) {
    let mut app = empty();
    let [outer, inner] = [(); 2].map(|()| {
        let scale = vector(random).map(|side| side + side.signum() * 0.5);
        Transform::from_scale(scale).with_rotation(Quat::from_scaled_axis(vector(random) * 2.0))
    });
    let parent = app.spawn((outer,));
    app.spawn((inner, collider, Parent(parent)));
    app.tick().unwrap();
    let solid = all_solids(&app).remove(0);
    (app, solid)
}

fn triangles(solid: &Solid) -> Vec<[Vec3; 3]> {
    let mut all = Vec::new();
    solid.triangles(Vec3::NEG_INFINITY, Vec3::INFINITY, |corners| all.push(corners));
    all
}

fn hull(random: &mut fastrand::Rng) -> Collider {
    let points = Vec::from_iter((0..6).map(|_| vector(random)).flat_map(|point| [point, -point]));
    Collider::hull(&points).unwrap()
}

#[test]
fn triangles_face_outwards_and_casts_find_them_however_a_shape_is_distorted() {
    let random = &mut fastrand::Rng::with_seed(3);
    for round in 0..100 {
        let collider = match round % 5 {
            0 => Collider::cuboid(Vec3::new(1.0, 2.0, 3.0)),
            1 => Collider::mesh(&Mesh::cuboid(Vec3::new(3.0, 2.0, 1.0))).unwrap(),
            2 => hull(random),
            3 => Collider::sphere(1.0),
            _ => Collider::capsule(0.5, 3.0),
        };
        let ((app, solid), is_round) = (distorted(collider, random), round % 5 > 2);
        let (solids, (min, max), all) =
            (app.resource::<Solids>(), solid.bounds(), triangles(&solid));
        assert!(all.len() >= 8 && solid.is_convex() == (round % 5 != 1));
        let inside = solids.cast_ray(Vec3::ZERO, Vec3::X * 1e-3).map(|(_, hit)| hit.distance);
        assert_eq!(inside, solid.is_convex().then_some(0.0), "{round}");
        for &[a, b, c] in all.iter().step_by(3) {
            let (normal, center) = ((b - a).cross(c - a).normalize(), (a + b + c) / 3.0);
            assert!(normal.dot(center) > 0.0, "{round}");
            assert!(a.clamp(min, max).abs_diff_eq(a, 1e-4), "{round}");
            if is_round {
                // Only the corners are on the surface.
                let (_, hit) = solids.cast_ray(a * 3.0, a * -3.0).unwrap();
                assert!(hit.point.abs_diff_eq(a, 1e-3), "{round}: {hit:?} is not at {a}");
                continue;
            }
            let from = Transform::from_translation(center + normal * 2.0);
            let ray = solids.cast_ray(from.translation, normal * -5.0).unwrap().1;
            let ball = solids.cast_shape(&Collider::sphere(0.5), &from, normal * -5.0).unwrap().1;
            for (hit, distance) in [(ray, 2.0), (ball, 1.5)] {
                assert!((hit.distance - distance).abs() < 1e-3, "{round}: {hit:?}");
                assert_near(hit.point, center.into());
                assert_near(hit.normal, normal.into());
            }
        }
    }
}

#[test]
fn a_large_mesh_gives_few_more_triangles_than_are_over_or_under_a_box() {
    let mut app = empty();
    let place = Transform::from_xyz(50.0, 0.0, 0.0).with_scale(Vec3::new(-10.0, 3.0, 10.0));
    app.spawn((place, Collider::mesh(&Mesh::sphere(1.0)).unwrap()));
    app.tick().unwrap();
    let (solid, mut given) = (all_solids(&app).remove(0), Vec::new());
    let (min, max) = (Vec3::new(54.0, 90.0, 2.0), Vec3::new(57.0, 91.0, 5.0));
    solid.triangles(min, max, |corners| given.push(corners));
    let is_under = |corner: &Vec3| corner.clamp(min, max).xz() == corner.xz();
    let all = triangles(&solid);
    let under = Vec::from_iter(all.iter().filter(|corners| corners.iter().any(is_under)));
    assert!(!under.is_empty() && under.iter().all(|corners| given.contains(corners)));
    assert!(given.len() < all.len() / 8);
}

#[test]
fn any_shape_can_be_cast_and_takes_its_scale() {
    let mut app = empty();
    app.spawn((Transform::IDENTITY, Collider::mesh(&Mesh::plane(Vec2::splat(2000.0))).unwrap()));
    app.tick().unwrap();
    let cube = Mesh::cuboid(Vec3::splat(2.0));
    let (hull, mesh) = (Collider::hull(&cube.positions).unwrap(), Collider::mesh(&cube).unwrap());
    let from = Transform::from_xyz(300.0, 10.0, 7.0).with_scale(Vec3::new(1.0, 3.0, 2.0));
    for shape in [Collider::cuboid(Vec3::splat(2.0)), Collider::sphere(1.0), hull, mesh] {
        let (_, hit) = app.resource::<Solids>().cast_shape(&shape, &from, Vec3::Y * -20.0).unwrap();
        assert!((hit.distance - 7.0).abs() < 1e-3, "{hit:?}");
        assert_near(hit.normal, [0.0, 1.0, 0.0]);
    }
}

#[test]
fn a_hull_may_be_thin_or_flat_and_points_with_none_are_explained() {
    for thickness in [0.05, 0.0] {
        let mut app = empty();
        let slab = Mesh::cuboid(Vec3::new(500.0, thickness, 500.0)).positions;
        app.spawn((Transform::IDENTITY, Collider::hull(&slab).unwrap()));
        app.tick().unwrap();
        for side in [Vec3::Y, Vec3::NEG_Y] {
            let (_, hit) = app.resource::<Solids>().cast_ray(side, side * -2.0).unwrap();
            assert!((hit.point.y - side.y * thickness / 2.0).abs() < 1e-4, "{hit:?}");
        }
    }
    for (points, cause) in [
        (&[][..], "there are 0"),
        (&[Vec3::ONE; 5], "one line"),
        (&[Vec3::ZERO, Vec3::ONE, Vec3::ONE * 3.0], "one line"),
        (&[Vec3::X, Vec3::NAN, Vec3::Y], "point 1"),
        (&[Vec3::MAX, Vec3::MIN, Vec3::Y], "1000 km"),
    ] {
        let error = Collider::hull(points).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_hull_holds_its_points_even_when_many_share_a_plane() {
    let random = &mut fastrand::Rng::with_seed(4);
    for round in 0..200 {
        let turn = Quat::from_scaled_axis(vector(random) * (round % 2) as f32);
        let count = random.usize(3..30);
        let points = Vec::from_iter((0..count).map(|_| turn * (vector(random) * 1.4).round()));
        let hull = match Collider::hull(&points) {
            Ok(hull) => hull,
            Err(error) if count < 6 && error.to_string().contains("one line") => continue,
            Err(error) => panic!("{round}: {error}"),
        };
        let (mut app, ball) = (empty(), Collider::sphere(1e-3));
        app.spawn((Transform::IDENTITY, hull));
        app.tick().unwrap();
        for place in points.into_iter().map(Transform::from_translation) {
            let hit = app.resource::<Solids>().cast_shape(&ball, &place, Vec3::ZERO);
            assert!(hit.is_some(), "{round}");
        }
    }
}

fn hull_triangles(points: &[Vec3]) -> Vec<[Vec3; 3]> {
    let mut app = empty();
    app.spawn((Transform::IDENTITY, Collider::hull(points).unwrap()));
    app.tick().unwrap();
    triangles(&all_solids(&app)[0])
}

#[test]
fn a_hull_is_closed_and_convex_and_has_no_corners_in_its_flat_sides() {
    let lattice = |at: u8| Vec3::from([at % 5, at / 5 % 5, at / 25].map(f32::from));
    assert_eq!(hull_triangles(&Vec::from_iter((0..125).map(lattice))).len(), 12);
    assert_eq!(hull_triangles(&Vec::from_iter((0..25).map(lattice))).len(), 4);

    let random = &mut fastrand::Rng::with_seed(5);
    for round in 0..30 {
        let turn = Quat::from_scaled_axis(vector(random) * 2.0);
        let points = Vec::from_iter((0..125).map(|at| match round % 3 {
            0 => turn * lattice(at),
            1 => vector(random).normalize(),
            _ => turn * (vector(random) * Vec3::new(1.0, 1e-3, 1.0)),
        }));
        let all = hull_triangles(&points);
        let edges = Vec::from_iter(all.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]));
        assert!(edges.iter().all(|&[a, b]| edges.contains(&[b, a])), "{round}");
        assert!(round % 3 != 0 || all.len() <= 24, "{round}: {}", all.len());
        for [a, b, c] in all.iter().map(|corners| corners.map(|corner| corner.as_dvec3())) {
            let normal = (b - a).cross(c - a).normalize();
            let is_behind = |point: &Vec3| (point.as_dvec3() - a).dot(normal) < 1e-4;
            assert!(points.iter().all(is_behind), "{round}");
        }
    }
}
