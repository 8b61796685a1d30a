//! Rays and shapes against the solids.

use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton_collision::{Collider, Solids};

use crate::{assert_near, level};

#[test]
fn a_ray_and_a_ball_stop_at_the_first_surface() {
    let mut app = level(&[(Transform::from_xyz(9.0, 1.0, 0.0), Vec3::splat(2.0))]);
    let mesh = Collider::mesh(&Mesh::cuboid(Vec3::splat(2.0))).unwrap();
    let near = app.spawn((Transform::from_xyz(5.0, 1.0, 0.0), mesh));
    app.tick().unwrap();
    let (solids, from) = (app.resource::<Solids>(), Transform::from_xyz(0.0, 1.0, 0.3));
    let ray = solids.cast_ray(from.translation, Vec3::X * 20.0).unwrap();
    let ball = solids.cast_shape(&Collider::sphere(0.5), &from, Vec3::X * 20.0).unwrap();
    for ((entity, hit), distance) in [(ray, 4.0), (ball, 3.5)] {
        assert!(entity == near && (hit.distance - distance).abs() < 0.01, "{hit:?}");
        assert_near(hit.point, [4.0, 1.0, 0.3]);
        assert_near(hit.normal, [-1.0, 0.0, 0.0]);
    }
    assert_eq!(solids.cast_ray(from.translation, Vec3::X * 3.9), None);
    assert!(solids.cast_shape(&Collider::sphere(1.5), &from, Vec3::ZERO).is_some());
}

#[test]
fn the_index_follows_spawns_moves_and_despawns() {
    let (mut app, mut balls, mut random) = (level(&[]), Vec::new(), fastrand::Rng::with_seed(1));
    for _ in 0..200 {
        let place = Transform::from_xyz(random.f32() * 20.0, 2.0 + random.f32() * 9.0, 0.0);
        match (random.u8(..4), random.usize(..balls.len().max(1))) {
            (0, at) if at < balls.len() => app.edit().despawn(balls.swap_remove(at)).unwrap(),
            (1, at) if at < balls.len() => *app.edit().get_mut(balls[at]).unwrap() = place,
            _ => balls.push(app.spawn((place, Collider::sphere(1.0)))),
        }
        app.tick().unwrap();
        let x = random.f32() * 20.0;
        let tops = balls.iter().map(|&ball| app.get::<Transform>(ball).unwrap().translation);
        let top = tops.map(|at| at.y + (1.0 - (at.x - x).powi(2)).sqrt()).fold(0.0, f32::max);
        let hit = app.resource::<Solids>().cast_ray(Vec3::new(x, 20.0, 0.0), Vec3::Y * -30.0);
        assert_near(hit.unwrap().1.point, [x, top, 0.0]);
    }
}

#[test]
fn bad_numbers_touch_nothing_and_a_bad_mesh_is_explained() {
    let mut app = level(&[(Transform::from_xyz(f32::NAN, 1.0, 0.0), Vec3::ONE)]);
    app.spawn((Transform::from_xyz(3.0, 3.0, 3.0), Collider::cuboid(Vec3::NAN)));
    app.tick().unwrap();
    let solids = app.resource::<Solids>();
    assert_eq!(solids.cast_ray(Vec3::NAN, Vec3::NEG_Y), None);
    assert_eq!(solids.cast_ray(Vec3::Y, Vec3::NEG_INFINITY), None);
    assert_near(solids.cast_ray(Vec3::Y, Vec3::Y * -2.0).unwrap().1.point, [0.0; 3]);

    for (collider, cause) in [
        (Collider::cuboid(Vec3::new(1.0, f32::NAN, 1.0)), "size NaN"),
        (Collider::capsule(0.5, 2e6), "size 2000000"),
        (Collider::capsule_between(Vec3::ZERO, Vec3::INFINITY, 1.0), "size inf"),
        (Collider::sphere(1.0).with_offset(Vec3::NAN), "offset"),
    ] {
        assert!(collider.check().unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(Collider::cuboid(Vec3::new(9.0, 0.0, 9.0)).check().is_ok());

    let vast = Collider::mesh(&Mesh::cuboid(Vec3::MAX)).unwrap();
    assert_eq!(solids.cast_shape(&vast, &Transform::IDENTITY, Vec3::X), None);

    let mut mesh = Mesh::cuboid(Vec3::ONE);
    mesh.indices[4] = 99;
    assert!(Collider::mesh(&mesh).err().unwrap().to_string().contains("vertex 99"));
    assert!(Collider::mesh(&Mesh::default()).is_err());
}
