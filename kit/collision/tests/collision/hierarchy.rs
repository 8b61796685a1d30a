//! Colliders under parents and scales.

use hecaton::prelude::*;
use hecaton_collision::{Collider, Solids};

use crate::{assert_near, empty};

/// The height of a 1 m block's top, at each of these x.
fn tops<const N: usize>(
    parent: Option<Transform>,
    own: Transform,
    xs: [f32; N],
) -> [Option<f32>; N] {
    let mut app = empty();
    let block = app.spawn((own, Collider::cuboid(Vec3::ONE)));
    if let Some(parent) = parent.map(|place| app.spawn((place,))) {
        app.edit().insert(block, (Parent(parent),)).unwrap();
    }
    (0..3).for_each(|_| app.tick().unwrap());
    let solids = app.resource::<Solids>();
    xs.map(|x| {
        solids.cast_ray(Vec3::new(x, 8.0, 0.0), Vec3::NEG_Y * 16.0).map(|(_, hit)| hit.point.y)
    })
}

#[test]
fn control_with_no_parent_or_scale() {
    assert_eq!(tops(None, Transform::from_xyz(20.0, 0.0, 0.0), [20.0, 0.0]), [Some(0.5), None]);
}

#[test]
fn a_childs_collider_is_where_the_child_is() {
    assert_eq!(
        tops(Some(Transform::from_xyz(20.0, 0.0, 0.0)), Transform::IDENTITY, [20.0, 0.0]),
        [Some(0.5), None]
    );
}

#[test]
fn a_collider_grows_with_its_parent() {
    let large = Transform::IDENTITY.with_scale(Vec3::splat(4.0));
    assert_eq!(tops(Some(large), Transform::IDENTITY, [0.0, 1.5]), [Some(2.0); 2]);
}

#[test]
fn a_collider_follows_every_change_above_it_on_a_server_that_does_not_propagate() {
    let mut app = empty();
    let ship = app.stop_propagating().spawn((Transform::IDENTITY,));
    let deck = app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Parent(ship)));
    let block = Collider::cuboid(Vec3::ONE).with_offset(Vec3::X);
    let block = app.spawn((Transform::IDENTITY, block, Parent(deck)));
    let center = |app: &mut App| {
        app.tick().unwrap();
        let all = crate::all_solids(app);
        all.first().map(|solid| solid.bounds().0.midpoint(solid.bounds().1))
    };
    assert_near(center(&mut app).unwrap(), [1.0, 1.0, 0.0]);
    *app.edit().get_mut(ship).unwrap() = Transform::from_scale(Vec3::new(-3.0, 2.0, 1.0));
    assert_near(center(&mut app).unwrap(), [-3.0, 2.0, 0.0]);
    app.edit().remove::<Transform>(deck);
    assert_near(center(&mut app).unwrap(), [-3.0, 0.0, 0.0]);
    app.edit().remove::<Parent>(deck);
    assert_near(center(&mut app).unwrap(), [1.0, 0.0, 0.0]);
    app.edit().insert(block, (Parent(ship),)).unwrap();
    assert_near(center(&mut app).unwrap(), [-3.0, 0.0, 0.0]);
    app.edit().despawn(ship).unwrap();
    assert_eq!(center(&mut app), None);
}

#[test]
fn a_collider_that_is_scaled_flat_is_a_surface_and_one_scaled_to_nothing_is_gone() {
    let scaled = |x, y, z| tops(None, Transform::from_scale(Vec3::new(x, y, z)), [0.0]);
    assert!(scaled(2.0, 0.0, 2.0)[0].unwrap().abs() < 1e-4);
    let (flat, tilted) =
        (Transform::from_scale(Vec3::new(2.0, 0.0, 2.0)), Quat::from_rotation_x(0.7));
    assert!(tops(Some(flat), Transform::from_rotation(tilted), [0.0])[0].unwrap().abs() < 1e-4);
    assert_eq!([scaled(0.0, 0.0, 0.0), scaled(0.0, 1.0, 0.0)], [[None]; 2]);
}
