//! Saving a file while the game runs.

use std::time::Duration;

use hecaton::render::{Assets, Drawable};
use hecaton_anim::Animator;
use hecaton_scene::{LevelEntities, Prefab};

use super::*;

fn until(app: &mut App, is_done: impl Fn(&App) -> bool) {
    let attempt = |_| {
        std::thread::sleep(Duration::from_millis(5));
        app.tick().unwrap();
        is_done(app)
    };
    assert!((0..4000).any(attempt), "it never happened");
    app.tick().unwrap();
}

#[test]
fn a_reload_changes_what_the_game_has_not() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let mut app = folder.app();
    let (plain, changed) = (spawn(&mut app, "guard", ()), spawn(&mut app, "guard", (Speed(8.0),)));
    app.edit().remove::<Health>(changed);
    let lost_torch = children(&app, changed)[2].1;
    app.edit().despawn(lost_torch).unwrap();
    let graph = app.get::<Animator>(plain).unwrap().graph().clone();

    folder.prefab(
        "guard",
        &GUARD
            .replace("\"Gold\": 12,", "")
            .replace("\"flag\"", "\"banner\"")
            .replace("\"Locked\"", ""),
    );
    folder.prefab(
        "creature",
        &CREATURE.replace("\"Speed\": 3", "\"Speed\": 4.5").replace("0.5", "0.25"),
    );
    until(&mut app, |app| app.get(plain) == Some(&Speed(4.5)) && app.get::<Gold>(plain).is_none());
    assert_eq!(
        (app.get(plain), app.get(plain)),
        (Some(&Health { most: 80, regrowth: 0.25 }), Some(&Locked))
    );
    assert_eq!((app.get(changed), app.get::<Health>(changed)), (Some(&Speed(8.0)), None));
    assert_eq!(child_names(&app, plain), ["banner", "squire", "torch"]);
    assert_eq!(child_names(&app, changed), ["banner", "squire"]);
    assert!(*app.get::<Animator>(plain).unwrap().graph() == graph, "its animation goes on");
}

#[test]
fn a_broken_file_leaves_the_old_prefabs_until_it_is_mended() {
    let folder = Folder::with(&[]);
    let mut app = folder.app();
    folder.prefab("creature", &CREATURE[..40]);
    until(&mut app, |app| app.resource::<Prefabs>().failure().is_some());
    assert!(
        app.resource::<Prefabs>()
            .failure()
            .unwrap()
            .to_string()
            .contains("creature.prefab.ron: line 2")
    );
    let creature = spawn(&mut app, "creature", ());
    assert_eq!(app.get(creature), Some(&Speed(3.0)));

    folder.prefab("creature", CREATURE);
    folder.prefab("new/wolf", r#"(base: "creature")"#);
    until(&mut app, |app| app.resource::<Prefabs>().get("new/wolf").is_ok());
    assert!(app.resource::<Prefabs>().failure().is_none());
}

#[test]
fn a_saved_model_replaces_the_shape_and_the_sockets_and_frees_the_old() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let mut app = folder.app();
    let guard = spawn(&mut app, "guard", ());
    let shape = |app: &App| app.get::<Drawable>(guard).unwrap().shape;
    let old = shape(&app);
    // The time of a file may be coarser than this test is quick.
    std::thread::sleep(Duration::from_millis(20));
    folder.write("art/knight.model", knight(3.0));
    until(&mut app, |app| shape(app) != old);
    assert_eq!(drawn(&app, children(&app, guard)[2].1)[0].transform.translation(), Vec3::Y * 3.0);
    assert_eq!(drawn(&app, guard).len(), 2);
    assert!(app.resource::<Assets>().shape(old).unwrap().parts(1.0).is_empty());
}

#[test]
fn a_primitive_gives_way_to_a_model_and_back() {
    let block = r#"(components: {"Primitive": Cuboid(size: (1, 1, 1), color: (1, 1, 1, 1))})"#;
    let folder = Folder::with(&[("hero", block)]);
    let mut app = folder.app();
    let hero = spawn(&mut app, "hero", ());
    for (text, parts) in
        [(block, 1), (r#"(model: "art/knight.model", clip: "idle")"#, 3), (block, 1)]
    {
        folder.prefab("hero", text);
        until(&mut app, |app| drawn(app, hero).len() == parts);
        assert_eq!(
            (drawn(&app, hero).len(), app.get::<Animator>(hero).is_some()),
            (parts, parts == 3)
        );
    }
}

#[test]
fn a_reload_keeps_what_serde_skips() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Hunt(f32, #[serde(skip)] u32);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Rest(f32, #[serde(skip)] u32);

    let wolf = |pace| format!(r#"(components: {{"Hunt": ({pace},), "Rest": ({pace},)}})"#);
    let folder = Folder::with(&[("wolf", &wolf(1.0))]);
    let mut app = folder.new_app();
    app.register_keeping::<Hunt>(|old, new| new.1 = old.1).register::<Rest>().tick().unwrap();
    let grey = spawn(&mut app, "wolf", (Hunt(1.0, 7), Rest(1.0, 7)));
    folder.prefab("wolf", &wolf(2.5));
    until(&mut app, |app| app.get::<Hunt>(grey).unwrap().0 == 2.5);
    assert_eq!((app.get(grey), app.get(grey)), (Some(&Hunt(2.5, 7)), Some(&Rest(1.0, 7))));
}

#[test]
fn a_side_file_of_a_model_is_watched() {
    let (start, end) = (FLAG.find("data:").unwrap(), FLAG.rfind('"').unwrap());
    let folder = Folder::with(&[("flag", r#"(model: "art/flag.gltf")"#)]);
    folder.write("art/flag.gltf", [&FLAG[..start], "flag.bin", &FLAG[end..]].concat());
    let save = |height: f32, padding| {
        let corners = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, height, 0.0].map(f32::to_le_bytes);
        folder.write("art/flag.bin", [corners.as_flattened(), &vec![0; padding]].concat());
    };
    save(1.0, 0);
    let mut app = folder.app();
    let flag = spawn(&mut app, "flag", ());
    save(10.0, 4);
    until(&mut app, |app| {
        let shape = app.resource::<Assets>().shape(app.get::<Drawable>(flag).unwrap().shape);
        shape.unwrap().bounds().half_extents.y > 4.0
    });
}

/// Saves a level whose one node names `prefab`.
fn write_yard(folder: &Folder, prefab: &str) -> PathBuf {
    let nodes = serde_json::json!([{"name": "Post", "extras": {"Prefab": prefab}}]);
    let file = serde_json::json!({"asset": {"version": "2.0"}, "nodes": nodes});
    folder.write("yard.gltf", file.to_string());
    folder.path().join("yard.gltf")
}

const NO_GAURD: &str =
    r#"yard.gltf: node "Post": there is no prefab "gaurd": the nearest is "guard""#;

#[test]
fn a_level_that_names_no_prefab_fails_the_first_frame_whichever_is_added_first() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let (path, mut level_first) = (write_yard(&folder, "gaurd"), App::new());
    game(level_first.load_level(&path), &folder.path());
    for app in [&mut level_first, folder.new_app().load_level(&path)] {
        let error = app.tick().unwrap_err().to_string();
        assert!(error.contains(NO_GAURD), "{error}");
    }
}

#[test]
fn a_reload_that_names_no_prefab_is_refused_until_there_is_one() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let mut app = folder.new_app();
    app.load_level(write_yard(&folder, "creature")).tick().unwrap();
    let post = app.resource::<LevelEntities>().find("Post").unwrap();
    let error = |app: &App| app.resource::<LevelEntities>().reload_error().map(|it| it.to_string());
    write_yard(&folder, "gaurd");
    until(&mut app, |app| error(app).is_some());
    assert!(error(&app).unwrap().contains(NO_GAURD), "{:?}", error(&app));
    assert_eq!(app.get::<Prefab>(post).unwrap().name(), "creature");

    folder.prefab("gaurd", r#"(components: {"Gold": 5})"#);
    until(&mut app, |app| app.get(post) == Some(&Gold(5)));
    assert_eq!(error(&app), None);
}

#[test]
fn a_prefab_whose_file_is_deleted_stays_for_the_level_and_the_game() {
    let folder = Folder::with(&[("guard", GUARD)]);
    let mut app = folder.new_app();
    app.load_level(write_yard(&folder, "guard")).tick().unwrap();
    std::fs::remove_file(folder.path().join("guard.prefab.ron")).unwrap();
    folder.prefab("wolf", "()");
    until(&mut app, |app| app.resource::<Prefabs>().get("wolf").is_ok());

    let yard = app.resources().remove::<hecaton_scene::Level>().unwrap();
    app.tick().unwrap();
    let guard = spawn(app.insert_resource(yard), "guard", ());
    (0..2).for_each(|_| app.tick().unwrap());
    let post = app.resource::<LevelEntities>().find("Post").unwrap();
    assert_eq!([drawn(&app, post).len(), drawn(&app, guard).len()], [2; 2]);
}

#[test]
fn edits_reach_the_saved_values_that_the_game_has_not_changed() {
    use hecaton_persistence::{PersistApp, Saved};
    let (folder, saves) = (Folder::with(&[]), tempfile::tempdir().unwrap());
    let edit = |most: u32, more: &str| {
        let health = format!(r#""Health": (most: {most}, regrowth: 0)"#);
        folder.prefab("orc", &format!("(components: {{{health}, {more}}})"));
    };
    let start = || {
        let mut app = folder.new_app();
        app.persist::<Health>().persist::<Gold>().persist::<Locked>();
        app.load_level(write_yard(&folder, "orc"));
        app.open_saves(saves.path().join("world.db")).unwrap().tick().unwrap();
        app
    };
    let state = |app: &App| {
        let post = app.resource::<LevelEntities>().find("Post");
        let all = app.resource::<Orcs>().0.iter().chain(&post);
        let of = |&it| {
            (
                app.get::<Health>(it).unwrap().most,
                app.get::<Locked>(it).is_some(),
                app.get(it).cloned(),
            )
        };
        let mut all: Vec<(u32, bool, Option<Gold>)> = all.map(of).collect();
        all.sort_by_key(|it| it.0);
        all
    };
    struct Orcs(Vec<Entity>);

    edit(10, r#""Locked": (), "Saved": ()"#);
    let mut app = start();
    spawn(&mut app, "orc", ());
    spawn(&mut app, "orc", (Health { most: 1, regrowth: 0.0 },));
    app.tick().unwrap();
    drop(app);

    edit(20, r#""Gold": 3, "Saved": ()"#);
    let mut app = start();
    type Spawned<'a> =
        Query<'a, Entity, (With<Health>, With<Saved>, Without<hecaton_scene::LevelId>)>;
    let orcs = app.run_once(|all: Spawned| all.iter().collect()).unwrap();
    app.insert_resource(Orcs(orcs));
    assert_eq!(state(&app), [1, 20, 20].map(|most| (most, false, Some(Gold(3)))));
    edit(300, r#""Gold": 3, "Saved": ()"#);
    until(&mut app, |app| state(app)[2].0 == 300);
    assert_eq!(state(&app), [1, 300, 300].map(|most| (most, false, Some(Gold(3)))));
}
