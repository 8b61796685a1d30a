//! Debug drawing, text, panels and the overlay.

use hecaton::prelude::*;
use hecaton::render::Drawable;
use hecaton_anim::Animator;
use hecaton_viewer::{Corner, Draw, Key, Notices, Overlay, Picture, UserInput, Window, egui};

use crate::stage::*;

/// What the one drawing system of a test draws.
struct Sketch(fn(&Draw));

fn sketched(app: &mut App, sketch: fn(&Draw)) -> Picture {
    shoot(app.insert_resource(Sketch(sketch)))
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_system_draws_for_one_frame_at_a_time() {
    let mut app = close_up();
    app.add_systems(Stage::Frame, |draw: Draw, sketch: Res<Sketch>| sketch.0(&draw));
    let blank = sketched(&mut app, |_| {});

    let line = sketched(&mut app, |draw| draw.line(Vec3::new(1.0, 0.0, 0.0), Vec3::ONE, RED));
    let [r, g, ..] = pixel_at(&app, &line, Vec3::new(1.0, 0.5, 0.5));
    assert!(r > g + 50 && (50..400).contains(&differences(&line, &blank)));

    let bars = sketched(&mut app, |draw| {
        draw.bar(Corner::TopLeft, "", 0.5, RED);
        draw.bar(Corner::TopLeft, "", 1.0, GREEN);
        draw.bar_at(Vec3::Y, 1.0, BLUE);
    });
    let seen = [(30, 27), (200, 27), (200, 55), (160, 123)].map(|(x, y)| hue(bars.pixel(x, y)));
    assert_eq!(seen, [Some("red"), None, Some("green"), Some("blue")]);

    let shown: [fn(&Draw); 6] = [
        |draw| draw.label(Vec3::Y, "Ünïcode", RED),
        |draw| draw.text(Corner::BottomRight, 1234),
        |draw| draw.sphere(Vec3::Y, 1.0, RED),
        |draw| draw.capsule(Vec3::Y, Vec3::ONE, 0.3, RED),
        |draw| draw.cuboid(Affine3A::from_translation(Vec3::Y), Vec3::ONE, RED),
        |draw| draw.line(Vec3::Y, Vec3::new(0.5, 0.5, 50.0), RED),
    ];
    for (number, sketch) in shown.into_iter().enumerate() {
        assert!(differences(&sketched(&mut app, sketch), &blank) > 100, "sketch {number}");
    }
    let panel = sketched(&mut app, |draw| {
        draw.panel("Shop", |ui| _ = ui.add(egui::Button::new("Buy").fill(egui::Color32::GREEN)));
    });
    assert!(count(&panel, "green") > 200);

    let unseen = sketched(&mut app, |draw| {
        draw.label(Vec3::new(0.0, 1.0, 9.0), "behind the camera", RED);
        draw.label(Vec3::NAN, "nowhere", RED);
        draw.line(Vec3::new(0.0, 1.0, 9.0), Vec3::new(1.0, 1.0, 8.0), RED);
    });
    assert!(unseen == blank);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_skeleton_drawn_in_a_tick_stays_until_the_next() {
    let (mut app, model) = (close_up(), worm());
    let look = Drawable::new(model.add_shape(app.resource_mut()).unwrap());
    spawn_worm(&mut app, &model, look.with_tint(color::BLACK), Vec3::ZERO, 0.0);
    let trace = |draw: Draw, time: Res<Time>, all: Query<Entity, With<Animator>>| {
        all.iter().filter(|_| time.tick() == Tick(1)).for_each(|one| draw.skeleton(one, RED));
    };
    app.add_systems(Stage::Tick, trace).tick().unwrap();
    assert!(count(&shoot(&mut app), "red") > 40);
    app.tick().unwrap();
    assert_eq!(count(&shoot(&mut app), "red"), 0);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn f1_opens_the_overlay_and_a_click_selects_an_entity() {
    let mut app = close_up();
    app.insert_resource(Window::default().with_size(1000, 600));
    app.spawn((Transform::from_xyz(0.0, 1.0, -3.0), Primitive::cube(2.0, BLUE)));
    let nearest = app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Primitive::cube(0.5, RED)));
    app.resource_mut::<UserInput>().move_pointer(Some(Vec2::new(500.0, 300.0)));
    let closed = shoot(&mut app);
    app.resource_mut::<UserInput>().press(Key::F1);
    app.resource_mut::<UserInput>().press(Key::MouseLeft);
    let open = shoot(&mut app);
    let overlay = app.resource::<Overlay>();
    assert_eq!((overlay.open, overlay.selected), (true, Some(nearest)));
    for (x, y) in [(12, 100), (988, 100), (600, 588)] {
        assert!(brightness(open.pixel(x, y)) < brightness(closed.pixel(x, y)) / 2, "{x}, {y}");
    }

    app.edit().despawn(nearest).unwrap();
    app.insert_resource(Window::default().with_size(40, 30));
    assert_eq!(shoot(&mut app).width(), 40);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_panel_can_be_opened_from_inside_another() {
    let mut app = close_up();
    app.add_systems(Stage::Frame, |draw: Draw, sketch: Res<Sketch>| sketch.0(&draw));
    let blank = sketched(&mut app, |_| {});
    let nested =
        sketched(&mut app, |draw| draw.egui(|_| draw.panel("Bag", |ui| _ = ui.label("rope"))));
    assert!(differences(&nested, &blank) > 1000);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn the_inspector_shows_a_component_once_it_is_asked_to() {
    #[derive(Debug)]
    struct Wolf(#[expect(dead_code, reason = "it is read by Debug")] &'static str);

    let mut app = close_up();
    let wolf = app.insert_resource(Window::default().with_size(1000, 600)).spawn((Wolf("grey"),));
    let overlay = app.resource_mut::<Overlay>();
    (overlay.open, overlay.selected) = (true, Some(wolf));
    let inspector = |app: &mut App| {
        let picture = shoot(app);
        Vec::from_iter(
            (712..988)
                .flat_map(|x| (8..230).map(move |y| (x, y)))
                .map(|(x, y)| picture.pixel(x, y)),
        )
    };
    let before = inspector(&mut app);
    assert!(inspector(&mut app) == before);
    app.resource_mut::<Overlay>().inspect::<Wolf>();
    let grey = inspector(&mut app);
    app.edit().insert(wolf, (Wolf("white"),)).unwrap();
    assert!(grey != before && inspector(&mut app) != grey);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn the_inspector_follows_a_server_from_when_it_listens() {
    let folder = tempfile::tempdir().unwrap();
    let (mut app, file) = (close_up(), folder.path().join("server"));
    let overlay =
        app.insert_resource(Window::default().with_size(1000, 600)).resource_mut::<Overlay>();
    (overlay.open, overlay.server, overlay.shows_server) = (true, Some(file.clone()), true);
    let mut server = App::new();
    // What the panel comes to show, once a retry or a new list is due.
    let mut panel = |server: &mut App| {
        std::thread::sleep(std::time::Duration::from_millis(1100));
        let exchange = |_| server.tick().map(|()| shoot(&mut app)).unwrap();
        let picture = (0..4).map(exchange).collect::<Vec<_>>().remove(3);
        let panel = (730..980).flat_map(|x| (40..125).map(move |y| (x, y)));
        Vec::from_iter(panel.map(|(x, y)| picture.pixel(x, y)))
    };
    let absent = panel(&mut server);
    hecaton_inspect::listen(&mut server, &file).unwrap();
    let empty = panel(&mut server);
    assert!(empty != absent && panel(&mut server) == empty);
    server.spawn((hecaton::Name::new("north gate"),));
    assert!(panel(&mut server) != empty);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn f2_starts_tracy_only_while_the_overlay_is_open() {
    for is_open in [false, true] {
        let mut app = close_up();
        app.resource_mut::<Overlay>().open = is_open;
        app.resource_mut::<UserInput>().press(Key::F2);
        shoot(&mut app);
        // A build without the feature says so.
        let is_refused = app.resource::<Notices>().iter().any(|text| text.contains("no Tracy"));
        assert_eq!(hecaton::profiling::is_tracy_started() || is_refused, is_open);
    }
}

#[test]
#[ignore = "needs a graphics adapter"]
fn rows_that_are_left_out_get_a_notice() {
    let mut app = close_up();
    app.resource_mut::<Overlay>().open = true;
    for rows in [256, 257] {
        (0..rows).for_each(|row| app.resource_mut::<Overlay>().reading("All", &row.to_string(), 1));
        shoot(&mut app);
        assert_eq!(app.resource::<Notices>().iter().any(|text| text.contains("rows")), rows > 256);
    }
}
