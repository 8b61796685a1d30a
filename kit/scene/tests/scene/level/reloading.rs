//! An edit of the level reaches the running game.

use std::time::{Duration, Instant};

use hecaton::render::{self, Assets, Drawable};
use hecaton_collision::Collider;
use hecaton_scene::{DespawnedNode, LevelId};

use super::*;

#[track_caller]
fn run_until(app: &mut App, is_done: impl Fn(&App) -> bool) {
    let start = Instant::now();
    while !is_done(app) {
        assert!(start.elapsed() < Duration::from_secs(20), "it did not happen");
        std::thread::sleep(Duration::from_millis(5));
        app.tick().unwrap();
    }
}

#[test]
fn a_saved_file_is_reloaded_and_a_broken_one_leaves_the_old_level() {
    let (folder, mut app, mut file) = (tempfile::tempdir().unwrap(), new_app(), keep());
    let path = write(folder.path(), &file);
    app.load_level(&path).tick().unwrap();
    let (chest, hash) = (node(&app, "Chest"), app.resource::<Level>().hash());
    let says = |app: &App, part: &str| {
        app.resource::<LevelEntities>()
            .reload_error()
            .is_some_and(|it| it.to_string().contains(part))
    };

    std::fs::write(&path, &file.to_string()[..200]).unwrap();
    run_until(&mut app, |app| says(app, "keep.gltf: its JSON is cut off"));
    file["nodes"][3]["extras"] = json!({"Gold": 20, "Golb": 1});
    write(folder.path(), &file);
    run_until(&mut app, |app| says(app, "node \"Chest\""));
    assert_eq!((get(&app, "Chest"), app.resource::<Level>().hash()), (Some(Gold(10)), hash));

    file["nodes"][3]["extras"] = json!({"Gold": 200});
    write(folder.path(), &file);
    run_until(&mut app, |app| get(app, "Chest") == Some(Gold(200)));
    assert_eq!(node(&app, "Chest"), chest);
    assert!(app.resource::<LevelEntities>().reload_error().is_none());
    assert_ne!(app.resource::<Level>().hash(), hash);
}

#[test]
fn a_side_file_is_watched_too() {
    let (folder, mut app) = (tempfile::tempdir().unwrap(), new_app());
    let save = |size: f32, padding: usize| {
        let corners = [Vec3::ZERO, Vec3::X, Vec3::Y * size, Vec3::Z].map(|it| it.to_array());
        let corners = corners.as_flattened().iter().flat_map(|it| it.to_le_bytes());
        let bytes = corners.chain([0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]).chain(vec![0; padding]);
        std::fs::write(folder.path().join("my mesh.bin"), Vec::from_iter(bytes)).unwrap();
    };
    let mut file = keep();
    file["buffers"][0]["uri"] = json!("my%20mesh.bin");
    save(1.0, 0);
    app.load_level(write(folder.path(), &file)).tick().unwrap();
    assert_eq!(height(&app, 0.25, 0.25), Some(0.5));
    save(4.0, 4);
    run_until(&mut app, |app| height(app, 0.25, 0.25) == Some(2.0));
}

#[test]
fn an_edit_changes_what_was_edited_and_keeps_what_the_game_has_done() {
    let (mut app, mut file) = (spawned(&keep()), keep());
    let door = node(&app, "Wall/Door");
    set(&mut app, "Wall/Door", Door { open: true, turns: 5 });
    set(&mut app, "Wall/Door", Transform::from_xyz(0.0, 9.0, 0.0));
    remove::<Locked>(&mut app, "Wall/Door");
    remove::<Collider>(&mut app, "Wall/Door");
    despawn(&mut app, "Wall/Door/Handle");
    app.tick().unwrap();

    file["nodes"][0]["translation"] = json!([30, 0, 0]);
    file["nodes"][1]["extras"]["Gold"] = json!(4);
    file["nodes"][3] = json!({"name": "Chest", "mesh": 0, "extras": {"collider": "box"}});
    file["nodes"].as_array_mut().unwrap().push(json!({"name": "New"}));
    app.insert_resource(level(&file)).tick().unwrap();

    assert_eq!(
        (node(&app, "Wall/Door"), place(&mut app, "Wall/Door")),
        (door, Vec3::new(30.0, 9.0, 0.0))
    );
    assert_eq!(get(&app, "Wall/Door"), Some(Door { open: true, turns: 5 }));
    assert_eq!((get::<Locked>(&app, "Wall/Door"), get(&app, "Wall/Door")), (None, Some(Gold(4))));
    assert!(get::<Collider>(&app, "Wall/Door").is_none());
    assert_eq!((get::<Gold>(&app, "Chest"), height(&app, 0.25, 0.25)), (None, Some(1.0)));
    assert!(has_node(&app, "New") && !has_node(&app, "Wall/Door/Handle"));
}

#[test]
fn a_node_with_its_own_id_outlives_a_new_name_and_its_old_parent() {
    let gate = |name| json!({"name": name, "extras": {"level_id": "gate"}});
    let mut app = spawned(&gltf(json!([{"name": "Old", "children": [1]}, gate("Gate")])));
    let entity = node(&app, "gate");
    app.insert_resource(level(&gltf(json!([{"name": "New", "children": [1]}, gate("Arch")]))));
    (0..2).for_each(|_| app.tick().unwrap());
    assert_eq!(app.get(entity), Some(&hecaton::Name::new("Arch")));
    assert_eq!(app.get(entity), Some(&Parent(node(&app, "New"))));
    assert_eq!(app.world().len(), 3, "a node that the file drops leaves no marker");
}

#[test]
fn an_edit_frees_the_meshes_that_it_drops() {
    let (mut app, mut file) = (new_app(), keep());
    app.add_plugin(render::plugin).add_level(level(&file)).tick().unwrap();
    let old = get::<Drawable>(&app, "Wall").unwrap();
    let mesh = app.resource::<Assets>().shape(old.shape).unwrap().parts(1.0)[0].mesh;
    set(&mut app, "Wall", old.with_tint(color::RED));
    let hash = app.resource::<Level>().hash();

    file["materials"][0] = json!({"pbrMetallicRoughness": {"baseColorFactor": [0, 1, 0, 1]}});
    app.insert_resource(level(&file)).tick().unwrap();
    let (new, assets) = (get::<Drawable>(&app, "Wall").unwrap(), app.resource::<Assets>());
    let material = assets.shape(new.shape).unwrap().parts(1.0)[0].material;
    assert_eq!(
        (new.tint, assets.material(material).unwrap().color),
        (color::RED, [0.0, 1.0, 0.0, 1.0])
    );
    assert!(assets.mesh(mesh).is_none());
    assert_eq!(app.resource::<Level>().hash(), hash, "a colour is no part of gameplay");
}

#[test]
fn another_level_starts_afresh_and_none_leaves_nothing() {
    let mut app = spawned(&keep());
    set(&mut app, "Chest", Gold(0));
    despawn(&mut app, "Wall");
    app.tick().unwrap();
    let cellar = Level::from_bytes("cellar", keep().to_string().as_bytes()).unwrap();
    app.add_level(cellar).tick().unwrap();
    assert_eq!((get(&app, "Chest"), all::<LevelId>(&mut app).len()), (Some(Gold(10)), 4));
    assert!(all::<DespawnedNode>(&mut app).is_empty());

    app.resources().remove::<Level>();
    app.tick().unwrap();
    assert_eq!((app.world().len(), height(&app, 0.25, 0.25)), (0, None));
}

#[test]
fn an_edit_of_one_field_keeps_the_others_and_what_serde_skips() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Trap {
        damage: u32,
        #[serde(skip)]
        victims: u32,
    }
    let (mut app, mut file) = (new_app(), keep());
    file["nodes"][3]["extras"]["Trap"] = json!({"damage": 1});
    app.register_keeping::<Trap>(|old, new| new.victims = old.victims);
    app.add_level(level(&file)).tick().unwrap();
    set(&mut app, "Wall/Door", Door { open: true, turns: 5 });
    set(&mut app, "Chest", Trap { damage: 1, victims: 3 });

    file["nodes"][1]["extras"]["Door"] = json!({"turns": 2});
    file["nodes"][3]["extras"]["Trap"] = json!({"damage": 9});
    app.insert_resource(level(&file)).tick().unwrap();
    assert_eq!(get(&app, "Wall/Door"), Some(Door { open: true, turns: 2 }));
    assert_eq!(get(&app, "Chest"), Some(Trap { damage: 9, victims: 3 }));
}

#[test]
fn a_saved_node_that_a_reload_lacks_is_back_as_it_was_when_the_file_has_it_again() {
    use hecaton_persistence::PersistApp;

    let (folder, mut app, mut file) = (tempfile::tempdir().unwrap(), new_app(), keep());
    app.persist::<Gold>().load_level(write(folder.path(), &file));
    app.open_saves(folder.path().join("world.db")).unwrap().tick().unwrap();
    set(&mut app, "Chest", Gold(5000));
    file["nodes"][3]["name"] = json!("Coffer");
    write(folder.path(), &file);
    run_until(&mut app, |app| has_node(app, "Coffer"));
    assert_eq!((get(&app, "Coffer"), all::<Gold>(&mut app).len()), (Some(Gold(10)), 1));

    file["nodes"][3]["name"] = json!("Chest");
    write(folder.path(), &file);
    run_until(&mut app, |app| has_node(app, "Chest"));
    assert_eq!((get(&app, "Chest"), all::<Gold>(&mut app).len()), (Some(Gold(5000)), 1));
}

#[test]
#[ignore = "needs a graphics adapter"]
fn the_endless_floor_gives_way_to_a_level_unless_it_is_asked_for() {
    use hecaton_viewer::{Graphics, Scenery, Window};

    let (mut app, mut graphics) = (new_app(), Graphics::default());
    graphics.shadow_map_size = 256;
    app.insert_resource(graphics).insert_resource(Window::default().with_size(32, 32));
    app.add_plugin(hecaton_viewer::plugin).add_level(level(&gltf(json!([{"name": "Start"}]))));
    let eye = Transform::from_xyz(0.5, 2.0, 2.5).looking_at(Vec3::new(0.5, 0.0, 0.5), Vec3::Y);
    app.spawn((eye, render::Camera::default()));
    app.resource_mut::<Scenery>().ground = Some([1.0, 0.0, 0.0, 1.0]);
    let has_floor = |app: &mut App| {
        let [red, green, ..] = hecaton_viewer::screenshot(app).unwrap().pixel(16, 16);
        red / 2 > green
    };
    assert!(!has_floor(&mut app));
    app.resource_mut::<Scenery>().ground_with_level = true;
    assert!(has_floor(&mut app));
    app.resource_mut::<Scenery>().ground_with_level = false;
    app.resources().remove::<Level>();
    assert!(has_floor(&mut app));
}

#[test]
fn another_file_with_the_name_of_an_earlier_level_is_refused_unless_it_is_its_bake() {
    let ([a, b], mut app) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), new_app());
    let other = gltf(json!([{"name": "Chest", "extras": {"Gold": 3}}]));
    let (source, baked) = (write(a.path(), &keep()), b.path().join("keep.level"));
    std::fs::write(&baked, Level::load(&source).unwrap().to_baked().unwrap()).unwrap();
    app.load_level(&source).tick().unwrap();
    app.load_level(&baked).tick().unwrap();
    app.add_level(Level::from_bytes("cave", keep().to_string().as_bytes()).unwrap())
        .tick()
        .unwrap();

    let error = app.load_level(write(b.path(), &other)).tick().unwrap_err();
    assert_says(error, &[b.path().to_str().unwrap(), "name \"keep\"", "rename one file"]);
    assert_eq!(get(&app, "Chest"), Some(Gold(10)));
    app.load_level(write(a.path(), &other)).tick().unwrap();
    assert_eq!(get(&app, "Chest"), Some(Gold(3)), "its own file may have been edited");
}
