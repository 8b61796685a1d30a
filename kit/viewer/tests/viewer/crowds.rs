//! Many characters: culling, draw calls and the device's limits.

use hecaton::prelude::*;
use hecaton::render::{Bounds, Drawable, Material, Mesh};
use hecaton_viewer::{Graphics, Notices, RenderStats};

use crate::stage::*;

/// A square of worms and boxes, 3 m apart, with the camera among them.
fn crowd(side: u32, bounds: Option<Bounds>, max_buffer_bytes: u64) -> App {
    let (mut app, model) = (stage(Vec3::new(1.0, 3.0, 5.0), Vec3::Y), worm());
    app.resource_mut::<Graphics>().max_buffer_bytes = max_buffer_bytes;
    let worm = Drawable::new(model.add_shape(app.resource_mut()).unwrap());
    let cube = drawable(&mut app, Mesh::cuboid(Vec3::splat(0.5)), Material::default());
    for number in 0..side * side {
        let [x, z] = [number % side, number / side].map(|at| 3.0 * (at as f32 - side as f32 / 2.0));
        let (at, tint) = (Vec3::new(x, 0.0, z), color::distinct(number.into()));
        let both = [
            spawn_worm(&mut app, &model, worm.with_tint(tint), at, number as f32 * 0.37 % 1.0),
            app.spawn((Transform::from_translation(at + Vec3::ONE), cube.with_tint(tint))),
        ];
        for (entity, bounds) in both.into_iter().filter_map(|entity| Some((entity, bounds?))) {
            app.edit().insert(entity, (bounds,)).unwrap();
        }
    }
    app
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_culled_frame_equals_an_unculled_one_with_its_shadows() {
    let endless = Bounds { center: Vec3::ZERO, half_extents: Vec3::splat(1e4) };
    let [mut culled, mut whole] = [None, Some(endless)].map(|bounds| crowd(16, bounds, u64::MAX));
    let pictures = [shoot(&mut culled), shoot(&mut whole)];
    let drawn = [&culled, &whole].map(|app| app.resource::<RenderStats>().instances);
    assert_eq!(drawn[1], 16 * 16 * 2 * 2, "each is drawn for the eye and for the sun");
    assert!(drawn[0] < drawn[1] * 4 / 5, "{drawn:?}");
    assert!(pictures[0] == pictures[1], "{}", differences(&pictures[0], &pictures[1]));
    assert!(count(&pictures[0], "green") > 100);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn draw_calls_follow_batches_and_a_crowd_past_a_limit_is_split() {
    let [few, many, split] =
        [(3, u64::MAX), (20, u64::MAX), (20, 32 << 10)].map(|(side, bytes)| {
            let mut app = crowd(side, None, bytes);
            (shoot(&mut app), app.resource::<RenderStats>().clone())
        });
    assert_eq!((few.1.draw_calls, many.1.draw_calls), (4, 4));
    assert!(many.1.instances > 20 * few.1.instances);
    assert!(split.1.draw_calls > 6 && split.1.instances == many.1.instances, "{:?}", split.1);
    assert!(split.0 == many.0, "{} pixels differ", differences(&split.0, &many.0));
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_mesh_past_the_limit_is_named_and_the_rest_is_drawn() {
    let mut app = close_up();
    app.resource_mut::<Graphics>().max_buffer_bytes = 4096;
    app.spawn((Transform::from_xyz(-1.0, 1.0, 0.0), Primitive::sphere(0.5, GREEN)));
    app.spawn((Transform::from_xyz(1.0, 1.0, 0.0), Primitive::cube(1.0, RED)));
    let picture = shoot(&mut app);
    assert!(count(&picture, "red") > 1000 && count(&picture, "green") == 0);
    assert!(app.resource::<Notices>().iter().any(|text| text.contains("Split the mesh")));
}
