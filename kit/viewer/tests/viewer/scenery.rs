//! The sun, the sky, fog, the ground and anti-aliasing.

use std::collections::BTreeSet;

use hecaton::prelude::*;
use hecaton_viewer::{Graphics, Scenery};

use crate::stage::*;

#[test]
#[ignore = "needs a graphics adapter"]
fn something_out_of_view_casts_its_shadow_away_from_the_sun() {
    let mut app = stage(Vec3::new(0.0, 4.0, 6.0), Vec3::ZERO);
    app.resource_mut::<Scenery>().sun = Vec3::new(1.0, 1.0, 0.0);
    app.spawn((Transform::from_xyz(21.5, 20.0, 0.5), Primitive::sphere(1.0, RED)));
    let shade = |app: &mut App| {
        let picture = shoot(app);
        assert_eq!(count(&picture, "red"), 0);
        let [right, left] =
            [1.5, -1.5].map(|x| brightness(pixel_at(app, &picture, Vec3::new(x, 0.0, 0.5))));
        right as f32 / left as f32
    };
    assert!(shade(&mut app) < 0.75);
    app.resource_mut::<Scenery>().shadow_distance = 0.0;
    assert!((shade(&mut app) - 1.0).abs() < 0.02);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn the_sky_is_above_a_ruled_ground_and_fog_hides_what_is_far() {
    let mut app = stage(Vec3::new(0.5, 1.0, 2.5), Vec3::new(0.5, 1.0, 0.0));
    let scenery = app.resource_mut::<Scenery>();
    (scenery.sky, scenery.ground) = (BLUE, Some([0.0, 0.2, 0.0, 1.0]));
    scenery.horizon = [0.2, 0.2, 0.2, 1.0];
    let far = Vec3::new(0.0, 3.0, -40.0);
    app.spawn((Transform::from_translation(far), Primitive::cube(6.0, RED)));
    let picture = shoot(&mut app);
    assert_eq!(hue(picture.pixel(160, 0)), Some("blue"));
    assert_eq!(hue(pixel_at(&app, &picture, far)), Some("red"));
    let [line, between] = [0.0, 0.5].map(|x| pixel_at(&app, &picture, Vec3::new(x, 0.0, 0.5)));
    assert_eq!(hue(between), Some("green"));
    assert!(brightness(line) > brightness(between) + 10, "{line:?} {between:?}");

    app.resource_mut::<Scenery>().fog_distance = 20.0;
    assert_eq!(count(&shoot(&mut app), "red"), 0);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn antialiasing_blends_the_edges() {
    let shades = |antialiasing| {
        let mut app = close_up();
        app.resource_mut::<Graphics>().antialiasing = antialiasing;
        let scenery = app.resource_mut::<Scenery>();
        (scenery.ground, scenery.sky, scenery.horizon) = (None, GREEN, GREEN);
        scenery.sun_color = color::BLACK;
        let tilted = Transform::from_xyz(0.0, 1.0, 0.0).with_rotation(Quat::from_rotation_z(0.3));
        app.spawn((tilted, Primitive::cube(1.0, color::BLACK)));
        BTreeSet::from_iter(shoot(&mut app).pixels().iter().map(|pixel| pixel[1] / 40)).len()
    };
    assert_eq!((shades(false), shades(true)), (2, 5));
}
