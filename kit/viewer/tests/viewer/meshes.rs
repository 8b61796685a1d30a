//! Skinning, morphing, textures, tints and transparency.

use hecaton::prelude::*;
use hecaton::render::{Drawable, Image, Material, Mesh, Opacity};
use hecaton_anim::{Animator, Poser};
use hecaton_viewer::Notices;

use crate::stage::*;

#[test]
#[ignore = "needs a graphics adapter"]
fn skinned_and_morphed_vertices_land_where_the_cpu_puts_them() {
    let (mut app, model, place) = (close_up(), worm(), Vec3::new(0.4, 0.0, 0.0));
    let look = Drawable::new(model.add_shape(app.resource_mut()).unwrap()).with_tint(RED);
    let upright = spawn_worm(&mut app, &model, look, place, 0.0);
    let at_rest = shoot(&mut app);
    app.edit().despawn(upright).unwrap();
    let curled = spawn_worm(&mut app, &model, look, place, 0.8);
    let by_device = shoot(&mut app);

    let (mut animator, mut poser) =
        (app.get::<Animator>(curled).unwrap().clone(), Poser::default());
    let (posed, mesh) = (poser.pose(&mut animator), worm_mesh());
    let fat = posed.curve(model.curve("fat").unwrap());
    let skinned = (0..mesh.positions.len()).map(|vertex| {
        let morphed = mesh.positions[vertex] + mesh.morph_targets[0].positions[vertex] * fat;
        let pulls = posed.palette().iter().zip(mesh.weights[vertex]);
        pulls.map(|(&joint, share)| Affine3A::from(joint).transform_point3(morphed) * share).sum()
    });
    let rigid = Mesh::new(skinned.collect(), mesh.indices.clone());
    let middle = rigid.positions.iter().sum::<Vec3>() / rigid.positions.len() as f32;
    let top = rigid.positions[0].lerp(middle, 0.15) + place;
    assert_eq!(hue(pixel_at(&app, &by_device, top)), Some("red"));
    assert_eq!(hue(pixel_at(&app, &at_rest, top)), None);

    app.edit().despawn(curled).unwrap();
    let look = drawable(&mut app, rigid, Material::default()).with_tint(RED);
    app.spawn((Transform::from_translation(place), look));
    let by_cpu = shoot(&mut app);
    assert!(differences(&by_device, &at_rest) > 2000);
    assert!(differences(&by_device, &by_cpu) < 10, "{}", differences(&by_device, &by_cpu));
}

/// A PNG file of 64 by 64 pixels, with one colour in each half.
fn halves(left: [u8; 4], right: [u8; 4]) -> Image {
    let (mut file, row) = (Vec::new(), [[left; 32], [right; 32]]);
    let mut encoder = png::Encoder::new(&mut file, 64, 64);
    encoder.set_color(png::ColorType::Rgba);
    let pixels = row.as_flattened().as_flattened().repeat(64);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    Image::new(file)
}

/// Hangs a square of 2 m before the camera, and returns the hues of its left and right.
fn hues_of_poster(app: &mut App, material: Material, tint: [f32; 4]) -> [Option<&'static str>; 2] {
    let look = drawable(app, Mesh::plane(Vec2::splat(2.0)), material).with_tint(tint);
    let upright = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let poster = app.spawn((Transform::from_xyz(0.0, 1.0, 0.0).with_rotation(upright), look));
    let picture = shoot(app);
    app.edit().despawn(poster).unwrap();
    [-0.5, 0.5].map(|x| hue(pixel_at(app, &picture, Vec3::new(x, 1.2, 0.0))))
}

#[test]
#[ignore = "needs a graphics adapter"]
fn textures_are_mapped_tinted_and_masked_and_a_broken_one_is_named() {
    let (mut app, mut material) = (close_up(), Material::default());
    material.texture = Some(halves([255, 0, 0, 255], [0, 0, 255, 0]));
    let hues = hues_of_poster(&mut app, material.clone(), color::WHITE);
    assert_eq!(hues, [Some("red"), Some("blue")]);
    assert_eq!(hues_of_poster(&mut app, material.clone(), BLUE), [None, Some("blue")]);
    material.opacity = Opacity::Masked(0.5);
    assert_eq!(hues_of_poster(&mut app, material.clone(), color::WHITE), [Some("red"), None]);
    assert_eq!(app.resource::<Notices>().iter().count(), 0);

    material.texture = Some(Image::new(&b"\x89PNG, and then nothing"[..]));
    assert_eq!(hues_of_poster(&mut app, material, GREEN), [Some("green"); 2]);
    assert!(app.resource::<Notices>().iter().any(|text| text.contains("not a sound PNG")));
}

#[test]
#[ignore = "needs a graphics adapter"]
fn primitives_hide_what_is_behind_them_unless_they_are_transparent() {
    let mut app = close_up();
    let at = |x, z| Transform::from_xyz(x, 1.0, z);
    app.spawn((at(0.0, -2.0), Primitive::cuboid(Vec3::new(8.0, 2.0, 0.1), RED)));
    app.spawn((at(-1.5, 0.0), Primitive::sphere(0.4, GREEN)));
    app.spawn((at(-0.5, 0.0).with_scale(Vec3::new(-1.0, 1.0, 1.0)), Primitive::cube(0.5, BLUE)));
    app.spawn((at(0.5, 0.0), Primitive::capsule(0.2, 1.0, [0.0, 0.0, 1.0, 0.5])));
    let picture = shoot(&mut app);
    let seen = [-1.5, -0.5, 0.5, 1.5].map(|x| pixel_at(&app, &picture, Vec3::new(x, 1.0, 0.0)));
    assert_eq!(seen.map(hue), [Some("green"), Some("blue"), None, Some("red")]);
    assert!(matches!(seen[2], [60..=255, 0..60, 60..=255, _]), "{:?} is not purple", seen[2]);
}
