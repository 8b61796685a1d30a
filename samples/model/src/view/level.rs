//! `model view` of a level: all of it in view, and reloaded when it is saved.

use std::path::PathBuf;

use hecaton::prelude::*;
use hecaton::render::Camera;
use hecaton_scene::{Level, LevelEntities, SceneApp};
use hecaton_viewer::{CameraRig, Notices, Scenery, Window};

pub fn show(level: Level, screenshot: Option<PathBuf>) -> Result {
    let (mut app, bounds) = (App::new(), level.bounds());
    let radius = bounds.half_extents.length().max(1.0);
    app.add_plugin(hecaton_viewer::plugin).insert_resource(Window::titled(level.name()));
    let camera = Camera::default().with_range(radius / 500.0, 40.0 * radius);
    app.spawn((CameraRig::orbit(bounds.center, 2.0 * radius).turned(0.6, 0.6), camera));
    let scenery = app.resource_mut::<Scenery>();
    (scenery.ground, scenery.fog_distance) = (None, 40.0 * radius);
    scenery.shadow_distance = 3.0 * radius;
    app.add_level(level.skipping_unknown_components()).add_systems(Stage::Frame, show_reload_error);
    match screenshot {
        Some(path) => Ok(hecaton_viewer::screenshot(&mut app)?.save(path)?),
        None => app.play(),
    }
}

fn show_reload_error(level: Res<LevelEntities>, mut notices: ResMut<Notices>) {
    match level.reload_error() {
        Some(fault) => notices.post("level", format!("Not reloaded: {fault}")),
        None => notices.clear("level"),
    }
}
