//! Render-prep: culling, batches, levels of detail, cameras and the hand-over.

mod model;
mod part_styles;
mod primitives;

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::*;

use crate::harness::*;

/// An app with a camera at the origin, and three unit cubes as separate meshes.
fn stage(threads: usize) -> (App, [Part; 3]) {
    let mut app = app_on(threads);
    app.add_plugin(plugin).spawn((Transform::IDENTITY, Camera::default()));
    let assets = app.resource_mut::<Assets>();
    let material = assets.add_material(Material::default());
    let parts =
        [(); 3].map(|()| Part::new(assets.add_mesh(Mesh::cuboid(Vec3::ONE)).unwrap(), material));
    (app, parts)
}

fn drawable(app: &mut App, shape: Shape) -> Drawable {
    Drawable::new(app.resource_mut::<Assets>().add_shape(shape).unwrap())
}

fn ahead(distance: f32) -> Transform {
    Transform::from_xyz(0.0, 0.0, -distance)
}

fn views(app: &mut App) -> &[View] {
    frame(app, 0);
    &app.resource::<RenderFrame>().views
}

#[test]
fn a_turned_box_with_negative_scale_is_not_culled_while_a_corner_shows() {
    let (mut app, parts) = stage(1);
    let pole =
        Bounds { center: Vec3::new(0.0, 50.0, 0.0), half_extents: Vec3::new(0.1, 50.0, 0.1) };
    let pole = drawable(&mut app, Shape::new([parts[0]]).with_bounds(pole));
    // It stands far to the right, and only its tip reaches into view.
    let foot = Transform::from_xyz(105.0, 0.0, -10.0)
        .with_rotation(Quat::from_rotation_z(-std::f32::consts::FRAC_PI_2));
    let entity = app.spawn((foot.with_scale(Vec3::new(1.0, -1.0, 1.0)), pole));
    assert!(matches!(&views(&mut app)[0].opaque[..], [batch] if batch.mirrored));
    *app.edit().get_mut(entity).unwrap() = foot;
    assert!(views(&mut app)[0].opaque.is_empty());
}

#[test]
fn each_camera_picks_its_own_level_of_detail() {
    let (mut app, [fine, coarse, _]) = stage(2);
    let shape = drawable(&mut app, Shape::new([fine]).below(0.01, []).below(0.1, [coarse]));
    let cube = app.spawn((ahead(5.0), shape));
    let far = app.spawn((ahead(-45.0), Camera::default().with_order(-1)));
    app.spawn((ahead(-500.0), Camera::default().with_order(1)));
    app.spawn((ahead(-500.0), Camera::new(Projection::Orthographic(4.0)).with_order(2)));
    let views = views(&mut app);
    assert_eq!(views[0].camera, far);
    let meshes = views.iter().map(|view| view.opaque.first().map(|batch| batch.mesh));
    assert!(meshes.eq([Some(coarse.mesh), Some(fine.mesh), None, Some(fine.mesh)]));
    let size = app.resource::<Seen>().screen_size(cube).unwrap();
    assert!((size - 3_f32.sqrt() / 4.0).abs() < 1e-5, "{size}");
}

#[test]
fn cameras_past_the_limit_are_reported_and_the_rest_draw() {
    let (mut app, _) = stage(1);
    (0..64).for_each(|_| _ = app.spawn((Transform::IDENTITY, Camera::default())));
    assert!(app.tick().unwrap_err().to_string().contains("first 64 of 65 cameras"));
    assert_eq!(app.resource::<RenderFrame>().views.len(), 64);
}

#[test]
fn a_skinned_entity_is_drawn_once_it_has_a_pose_from_this_frame() {
    let (mut app, [mut part, ..]) = stage(2);
    part.first_joint = 3;
    let shape = drawable(&mut app, Shape::new([part]));
    app.spawn((ahead(5.0), shape, Deformed::default()));
    app.spawn((ahead(6.0), shape));
    assert_eq!(views(&mut app)[0].instances.len(), 1);
    let pose = |mut all: Query<&mut Deformed>| all.single_mut().unwrap().palette = Some(60);
    let view = &views(app.add_systems(Stage::Pose, pose))[0];
    assert!(view.opaque.iter().map(|batch| batch.deformed).eq([false, true]));
    assert_eq!(view.instances[1].palette, 63);
}

#[test]
fn an_entity_placed_late_is_culled_where_it_ends_up() {
    let (mut app, parts) = stage(2);
    let shape = drawable(&mut app, Shape::new([parts[0]]));
    app.spawn((ahead(-5.0), shape, PlacedLate, 7.0_f32));
    app.spawn((ahead(5.0), shape, PlacedLate, -7.0_f32));
    app.add_systems(Stage::Pose, |mut all: Query<(&mut GlobalTransform, &f32)>| {
        all.iter_mut().for_each(|(global, &distance)| global.0 = ahead(distance).to_affine());
    });
    let drawn = views(&mut app)[0].instances.iter().map(|one| one.transform.translation().z);
    assert!(drawn.eq([-7.0]));
}

#[test]
fn a_broken_mesh_is_refused_with_its_fault() {
    let refusal = |mesh| Assets::default().add_mesh(mesh).unwrap_err().to_string();
    assert!(refusal(Mesh::new(vec![Vec3::ZERO; 3], vec![0, 1, 3])).contains("index 3"));
    assert!(refusal(Mesh::new(vec![Vec3::ZERO; 3], vec![0, 1])).contains("whole triangles"));
    assert!(refusal(Mesh::new(vec![Vec3::NAN; 3], vec![0, 1, 2])).contains("not finite"));
}

/// The cube's distance is the frame's number, so a torn or stale frame shows.
fn counting() -> App {
    let (mut app, parts) = stage(2);
    let shape = drawable(&mut app, Shape::new([parts[0]]));
    app.spawn((ahead(0.0), shape));
    app.add_systems(Stage::Frame, |mut cubes: Query<&mut Transform, With<Drawable>>| {
        cubes.single_mut().unwrap().translation.z -= 1.0;
    });
    app
}

fn number_of(frame: &RenderFrame) -> u64 {
    assert_eq!(frame.views[0].instances.len(), 1);
    assert_eq!(frame.views[0].instances[0].transform.translation().z, -(frame.number as f32));
    assert!(frame.assets.mesh(frame.views[0].opaque[0].mesh).is_some());
    frame.number
}

#[test]
fn a_slow_reader_skips_frames_and_holds_up_nothing() {
    let mut app = counting();
    let mut reader = FrameReader::new(&mut app);
    frame(&mut app, 0);
    let held = reader.next(Duration::ZERO).unwrap();
    (0..5).for_each(|_| frame(&mut app, 0));
    assert_eq!(number_of(held), 1);
    assert_eq!(reader.next(Duration::ZERO).map(number_of), Some(6));
    assert!(reader.next(Duration::ZERO).is_none());
    drop(reader);
    frame(&mut app, 0);
    assert_eq!(number_of(app.resource()), 7);
}

#[test]
fn another_thread_draws_whole_frames_in_order() {
    let mut app = counting();
    let mut reader = FrameReader::new(&mut app);
    let renderer = std::thread::spawn(move || {
        let mut last = 0;
        while last < 300 {
            let number = number_of(reader.next(PATIENCE).unwrap());
            assert!(std::mem::replace(&mut last, number) < number);
        }
    });
    (0..300).for_each(|_| frame(&mut app, 0));
    renderer.join().unwrap();
}
