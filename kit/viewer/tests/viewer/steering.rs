//! Input and the cameras that it steers.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Layers};
use hecaton_viewer::{CameraRig, Followed, Key, Overlay, UserInput};

fn with_rig(rig: CameraRig) -> (App, Entity) {
    let mut app = App::new();
    let camera = app.add_plugin(hecaton_viewer::plugin).spawn((rig,));
    app.tick().unwrap();
    (app, camera)
}

fn input(app: &mut App) -> &mut UserInput {
    app.resource_mut()
}

fn place(app: &App, entity: Entity) -> Vec3 {
    app.get::<GlobalTransform>(entity).unwrap().translation()
}

#[test]
fn a_tap_between_ticks_is_seen_by_one_frame_and_one_tick() {
    #[derive(Default)]
    struct Seen(u32, u32);
    let (mut app, _) = with_rig(CameraRig::follow(5.0));
    app.insert_resource(Seen::default())
        .add_systems(Stage::Frame, |input: Res<UserInput>, mut seen: ResMut<Seen>| {
            seen.0 += u32::from(input.just_pressed(Key::Space));
        })
        .add_systems(Stage::Tick, |input: Res<UserInput>, mut seen: ResMut<Seen>| {
            seen.1 += u32::from(input.held(Key::Space));
        });
    input(&mut app).press(Key::Space);
    input(&mut app).release(Key::Space);
    (0..20).for_each(|_| app.advance(Duration::from_millis(4)).unwrap());
    assert!(matches!(app.resource(), Seen(1, 1)));
}

#[test]
fn the_camera_follows_in_the_same_frame_and_w_leads_away_from_it() {
    let (mut app, camera) = with_rig(CameraRig::follow(5.0).turned(1.0, 0.0));
    let hero = app.spawn((Transform::from_xyz(30.0, 0.0, 7.0), Followed));
    input(&mut app).press(Key::W);
    app.tick().unwrap();
    let ahead = place(&app, hero) + Vec3::Y - place(&app, camera);
    assert!(ahead.abs_diff_eq(input(&mut app).wasd() * 5.0, 1e-3), "{ahead}");
    input(&mut app).press(Key::Right);
    assert!(input(&mut app).axes().abs_diff_eq(Vec2::splat(0.5_f32.sqrt()), 1e-6));
    input(&mut app).release_all();
    app.tick().unwrap();
    assert_eq!(input(&mut app).wasd(), Vec3::ZERO);
}

#[test]
fn a_following_camera_comes_in_front_of_a_wall_at_once_and_eases_back() {
    let (mut app, camera) = with_rig(CameraRig::follow(8.0).turned(0.0, 0.0));
    let (pane, at) =
        (Collider::cuboid(Vec3::new(9.0, 9.0, 0.02)), |z| Transform::from_xyz(0.0, 0.0, z));
    let hero = app.add_plugin(hecaton_collision::plugin).spawn((at(0.0), Followed));
    // Its own colliders, a bush around it, a trigger and a wall at its side are not in the way.
    app.spawn((at(1.0), pane.clone(), Parent(hero)));
    app.spawn((at(0.0), Collider::sphere(1.5)));
    app.spawn((at(2.0), pane.clone().trigger()));
    app.spawn((Transform::from_xyz(0.6, 0.0, 0.0), Collider::cuboid(Vec3::new(1.0, 9.0, 40.0))));
    app.tick().unwrap();
    assert_eq!(place(&app, camera).z, 8.0);

    app.spawn((at(3.0), pane.with_layers(Layers::layer(1))));
    app.tick().unwrap();
    assert!((2.7..2.95).contains(&place(&app, camera).z), "{}", place(&app, camera));
    app.edit().get_mut::<CameraRig>(camera).unwrap().layers = Layers::DEFAULT;
    app.tick().unwrap();
    assert!((3.0..4.0).contains(&place(&app, camera).z), "{}", place(&app, camera));
    (0..120).for_each(|_| app.tick().unwrap());
    assert!(place(&app, camera).z > 7.99);
}

#[test]
fn a_drag_orbits_the_wheel_zooms_and_the_pointer_meets_the_ground() {
    let focus = Vec3::new(3.0, 0.0, -2.0);
    let (mut app, camera) = with_rig(CameraRig::orbit(focus, 10.0));
    input(&mut app).move_pointer(Some(Vec2::new(440.0, 360.0)));
    input(&mut app).press(Key::MouseLeft);
    input(&mut app).move_pointer(Some(Vec2::new(640.0, 360.0)));
    input(&mut app).turn_wheel(2.0);
    app.tick().unwrap();
    let arm = place(&app, camera) - focus;
    assert!(arm.x < -4.0 && (7.0..8.0).contains(&arm.length()), "{arm}");
    assert!(input(&mut app).pointer_on_ground().unwrap().abs_diff_eq(focus, 1e-2));
    input(&mut app).move_pointer(None);
    app.tick().unwrap();
    assert_eq!(input(&mut app).pointer_ray(), None);
}

#[test]
fn a_flying_camera_moves_while_the_game_is_paused() {
    let (mut app, camera) = with_rig(CameraRig::fly(Vec3::Y).turned(0.0, 0.0));
    app.resource_mut::<Clock>().set_speed(0.0);
    [Key::W, Key::E].into_iter().for_each(|key| input(&mut app).press(key));
    (0..6).for_each(|_| app.advance(Duration::from_millis(16)).unwrap());
    assert!(place(&app, camera).abs_diff_eq(Vec3::new(0.0, 2.0, -1.0), 0.05));
}

#[test]
fn the_default_camera_gives_way_to_a_games_own() {
    let mut app = App::new();
    let rigs = |app: &mut App| {
        app.tick().unwrap();
        app.run_once(|rigs: Query<&CameraRig>| Vec::from_iter(rigs.iter().map(|rig| rig.distance)))
    };
    assert_eq!(rigs(app.add_plugin(hecaton_viewer::plugin)).unwrap(), [10.0]);
    let own = app.spawn((CameraRig::follow(3.0),));
    assert_eq!(rigs(&mut app).unwrap(), [3.0]);
    app.edit().despawn(own).unwrap();
    assert_eq!(rigs(&mut app).unwrap(), [10.0]);
}

#[test]
fn a_slider_reports_one_move_and_keeps_to_its_range() {
    let (mut overlay, mut lag) = (Overlay::default(), 20.0);
    assert!(!overlay.slider("Network", "Lag", &mut lag, 0.0..=500.0));
    overlay.move_slider("Network", "Lag", 900.0);
    assert!(overlay.slider("Network", "Lag", &mut lag, 0.0..=500.0));
    assert!(!overlay.slider("Network", "Lag", &mut lag, 0.0..=500.0));
    assert_eq!(lag, 500.0);
}
