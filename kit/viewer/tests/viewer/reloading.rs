//! Models and graphs that follow their files.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, Material, Mesh, RenderFrame};
use hecaton_anim::{Animator, ModelBuilder};
use hecaton_viewer::{LiveModel, Notices};

use crate::stage::*;

fn until(app: &mut App, done: impl Fn(&App) -> bool) {
    let start = Instant::now();
    while !done(app) {
        assert!(start.elapsed() < Duration::from_secs(30), "nothing was reloaded");
        std::thread::sleep(Duration::from_millis(10));
        app.tick().unwrap();
    }
}

fn vertices_drawn(app: &App) -> Option<usize> {
    let frame = app.resource::<RenderFrame>();
    Some(frame.assets.mesh(frame.views.first()?.opaque.first()?.mesh)?.positions.len())
}

fn notices(app: &App) -> String {
    app.resource::<Notices>().iter().collect()
}

#[test]
fn a_broken_model_keeps_the_old_one_until_it_is_mended() {
    let (mut app, folder) = (close_up(), tempfile::tempdir().unwrap());
    let path = folder.path().join("wörm 1.model");
    std::fs::write(&path, worm().to_baked().unwrap()).unwrap();
    let live = LiveModel::load(&mut app, &path).unwrap();
    let worm = app.spawn((Transform::IDENTITY, live.drawable().with_tint(RED), live.animator()));
    let first = live.drawable().shape;

    std::fs::write(&path, "{ half a file").unwrap();
    until(&mut app, |app| notices(app).contains("wörm 1.model"));
    assert_eq!(vertices_drawn(&app), Some(worm_mesh().positions.len()));

    let mut cube = ModelBuilder::new();
    let root = cube.add_joint("root", None, Transform::IDENTITY);
    cube.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), root, None);
    std::fs::write(&path, cube.build().unwrap().to_baked().unwrap()).unwrap();
    until(&mut app, |app| vertices_drawn(app) == Some(24));
    assert_eq!((&*notices(&app), app.get::<Drawable>(worm).unwrap().tint), ("", RED));
    assert!(app.resource::<Assets>().shape(first).unwrap().parts(1.0).is_empty());
}

#[test]
fn a_new_graph_keeps_the_parameters_and_a_wrong_one_is_explained() {
    let (mut app, folder) = (close_up(), tempfile::tempdir().unwrap());
    let (model, graph) = (folder.path().join("worm.model"), folder.path().join("worm.ron"));
    let write = |root: &str| {
        let text = format!("\u{feff}(parameters: {{\"pace\": 1}},\r\n root: {root})");
        std::fs::write(&graph, text).unwrap();
    };
    std::fs::write(&model, worm().to_baked().unwrap()).unwrap();
    write("Rest");
    let live = LiveModel::load_with_graph(&mut app, &model, &graph).unwrap();
    let mut animator = live.animator();
    animator.set("pace", 2.5).unwrap();
    let worm = app.spawn((Transform::IDENTITY, live.drawable(), animator));

    write(r#"Clip(name: "curls")"#);
    until(&mut app, |app| notices(app).contains("worm.ron") && notices(app).contains("curls"));
    write(r#"States(states: [("curling", Clip(name: "curl"))], transitions: [])"#);
    until(&mut app, |app| app.get::<Animator>(worm).unwrap().is_in_state("curling"));
    let described = format!("{:?}", app.get::<Animator>(worm).unwrap());
    assert_eq!(described, r#"Animator { pace: 2.5, state: "curling" }"#);
    assert_eq!(notices(&app), "");
}
