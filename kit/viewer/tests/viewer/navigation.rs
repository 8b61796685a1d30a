//! The navigation mesh and the paths, as the overlay gets and draws them.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::color::Color;
use hecaton_collision::Collider;
use hecaton_inspect::{Attachment, Report, Request};
use hecaton_navigation::{Agent, AgentSize, Link, Navigation, NavigationConfig};
use hecaton_viewer::{Overlay, Picture, Window};

use crate::stage::*;

/// A floor from -5 to 5, with a link and a walker. Returns a giant, who stands.
fn yard(app: &mut App) -> Entity {
    let sizes = NavigationConfig::for_sizes([AgentSize::default(), AgentSize::new(1.5, 4.0)]);
    app.insert_resource(Navigation::new(sizes).unwrap()).add_plugin(hecaton_navigation::plugin);
    app.spawn((Transform::from_xyz(0.0, -0.5, 0.0), Collider::cuboid(Vec3::new(10.0, 1.0, 10.0))));
    app.spawn((Transform::from_xyz(-2.0, 0.0, 2.0), Link::jump(Vec3::X * 4.0)));
    app.spawn((Transform::from_xyz(-3.0, 0.0, 0.0), Agent::new(0.01).going_to(Vec3::X * 3.0)));
    let giant =
        app.spawn((Transform::from_xyz(0.0, 0.0, -3.0), Agent::new(0.0).with_size(1.5, 4.0)));
    (0..3).for_each(|_| app.tick().unwrap());
    giant
}

/// The greatest x in the lines of one colour.
fn reach(report: &Report, color: Color) -> Option<f32> {
    let lines = report.lines.iter().filter(|line| line.color == color);
    lines.flat_map(|line| line.ends).map(|end| end.x).reduce(f32::max)
}

#[test]
fn a_server_sends_the_paths_links_and_selected_mesh_that_are_near_the_eye() {
    let (mut server, folder) = (App::new(), tempfile::tempdir().unwrap());
    hecaton_inspect::listen(&mut server, folder.path().join("yard")).unwrap();
    let giant = yard(&mut server);
    let mut attachment = Attachment::new(folder.path().join("yard")).unwrap();
    let mut ask = |eye, selected: Option<Entity>| {
        let mut request = Request::default();
        (request.eye, request.selected) = (eye, selected.map(Into::into));
        let attempt = |_| {
            server.tick().unwrap();
            std::thread::sleep(Duration::from_millis(1));
            attachment.poll(&mut request).unwrap()
        };
        (0..10_000).find_map(attempt).expect("no report came")
    };

    let report = ask(Some(Vec3::Y * 200.0), None);
    for (color, x) in [(color::YELLOW, 3.0), (color::GREEN, 2.0), (color::BLUE, 4.5)] {
        assert!(reach(&report, color).is_some_and(|it| (it - x).abs() < 0.3), "{x}: {report:?}");
    }
    assert!(reach(&ask(Some(Vec3::Y), Some(giant)), color::BLUE).unwrap() < 3.8);
    for eye in [None, Some(Vec3::X * 100.0), Some(Vec3::MAX), Some(Vec3::NAN)] {
        assert_eq!(ask(eye, None).lines, []);
    }
}

#[test]
#[ignore = "needs a graphics adapter"]
fn the_overlay_draws_the_mesh_of_this_app_or_a_server_unless_a_roof_hides_it() {
    let blue_pixels = |picture: &Picture| {
        let middle = (300..700).flat_map(|x| (0..300).map(move |y| (x, y)));
        middle
            .filter(|&(x, y)| matches!(picture.pixel(x, y), [r, _, b, _] if b / 2 > r / 2 + 20))
            .count()
    };
    for is_remote in [false, true] {
        let (mut server, folder) = (App::new(), tempfile::tempdir().unwrap());
        let mut app = stage(Vec3::new(0.0, 16.0, 4.0), Vec3::Z * 3.0);
        app.insert_resource(Window::default().with_size(1000, 600));
        yard(if is_remote { &mut server } else { &mut app });
        hecaton_inspect::listen(&mut server, folder.path().join("yard")).unwrap();
        app.resource_mut::<Overlay>().server = Some(folder.path().join("yard"));
        let mut look = |app: &mut App| {
            server.tick().unwrap();
            blue_pixels(&shoot(app))
        };
        assert_eq!(look(&mut app), 0);
        app.resource_mut::<Overlay>().open = true;
        assert!((0..10).any(|_| look(&mut app) > 300), "remote: {is_remote}");
        app.spawn((
            Transform::from_xyz(0.0, 3.0, 0.0),
            Primitive::plane(Vec2::splat(40.0), color::BLACK),
        ));
        assert_eq!(look(&mut app), 0);
    }
}
