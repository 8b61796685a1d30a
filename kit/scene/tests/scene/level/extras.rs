//! Components as Blender and Skein write them.

use hecaton_scene::LevelId;

use super::*;

fn with(extras: Value) -> Value {
    gltf(json!([{"name": "Hall", "children": [1]}, {"name": "It", "mesh": 0, "extras": extras}]))
}

fn read<T: Component + Clone>(extras: Value) -> Option<T> {
    get(&spawned(&with(extras)), "Hall/It")
}

#[test]
fn blender_can_give_a_component_in_any_form_that_it_has() {
    for extras in [
        json!({"Door": {"open": true, "turns": 2.0}}),
        json!({"Door": r#"{"open": true, "turns": 2}"#}),
        json!({"Door": "(open: true, turns: 2)"}),
        json!({"Door": "Door(open: true, turns: 2)"}),
        json!({"Door.open": true, "Door.turns": 2}),
        json!({"Door": 1.0, "Door.open": true, "Door.turns": 2.0}),
        json!({" door ": {"open": true, "turns": 2}}),
    ] {
        assert_eq!(read(extras.clone()), Some(Door { open: true, turns: 2 }), "{extras}");
    }
    for bare in [json!(1.0), json!(1), json!(true), json!(""), json!("()"), json!({})] {
        assert_eq!(read(json!({"Locked": bare})), Some(Locked), "{bare}");
        assert_eq!(read(json!({"Door": bare})), Some(Door::default()), "{bare}");
    }
    for five in [json!(5), json!(5.0), json!("5")] {
        assert_eq!(read(json!({"GOLD": five})), Some(Gold(5)), "{five}");
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Team {
    Red,
    Led { by: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SpawnPoint {
    team: Team,
    offset: Vec3,
    guards: Option<LevelId>,
}

#[test]
fn skein_gives_components_by_their_paths_in_extras_or_its_extension() {
    let point = json!({"team": {"Led": {"by": "Ada"}}, "offset": [0.5, 0, 1], "guards": "Hall/It"});
    let list = json!([{"api::Locked": {}}, {"game::ai::SpawnPoint": point}, {"api::Team": "Red"}]);
    let mut extended = with(json!({}));
    extended["nodes"][1]["extensions"] = json!({"BEVY_skein": {"components": list}});
    extended["extensionsUsed"] = json!(["BEVY_skein"]);
    for file in [with(json!({"skein": list, "active_component_index": 0})), extended] {
        let mut app = new_app();
        app.register::<Team>().register::<SpawnPoint>().add_level(level(&file)).tick().unwrap();
        let (team, guards) = (Team::Led { by: "Ada".into() }, Some(LevelId::of("Hall/It")));
        let point = SpawnPoint { team, offset: Vec3::new(0.5, 0.0, 1.0), guards };
        assert_eq!(get(&app, "Hall/It"), Some(point));
        assert_eq!((get(&app, "Hall/It"), get(&app, "Hall/It")), (Some(Locked), Some(Team::Red)));
        assert_eq!(app.resource::<Level>().ignored(), [""; 0]);
    }
}

#[test]
fn a_path_to_no_node_is_refused_with_the_nearest() {
    let tick = |point: Value| {
        let file = with(json!({"SpawnPoint": point}));
        new_app().register::<SpawnPoint>().add_level(level(&file)).tick()
    };
    let group = |path| json!({"team": {"Led": {"by": "Ada"}}, "offset": [0, 0, 0], "guards": path});
    let text = |path| json!(format!("(team: Red, offset: (0, 0, 0), guards: Some({path:?}))"));
    for misspelt in [group("Hal/It"), text("Hal/It")] {
        assert_says(tick(misspelt).unwrap_err(), &["no node \"Hal/It\"", "nearest is \"Hall/It\""]);
    }
    tick(group("Hall")).unwrap();
    tick(text("Hall/It")).unwrap();
}

#[test]
fn a_node_takes_the_components_of_its_mesh_and_material_unless_it_has_its_own() {
    let mut file = with(json!({"gold": 3}));
    file["materials"][0]["extras"] = json!({"skein": [{"api::Locked": {}}]});
    file["meshes"][0]["extras"] = json!({"Gold": 1, "Door": {"turns": 9}, "targetNames": []});
    let app = spawned(&file);
    assert_eq!((get(&app, "Hall/It"), get(&app, "Hall/It")), (Some(Locked), Some(Gold(3))));
    assert_eq!(get(&app, "Hall/It"), Some(Door { open: false, turns: 9 }));
}

#[test]
fn a_component_that_cannot_be_read_is_named_with_its_file_and_node() {
    let folder = tempfile::tempdir().unwrap();
    for (extras, says) in [
        (json!({"Dooor": 1}), &["\"Dooor\"", "nearest is \"Door\""][..]),
        (json!({"skein": [{"api::Rotate": {}}]}), &["\"Rotate\""]),
        (json!({"skein": {"api::Door": {}}}), &["no list of components"]),
        (json!({"Door.opne": true}), &["Door", "\"opne\""]),
        (json!({"Door": "(open: 7)"}), &["its Door"]),
        (json!({"Door": "(turns: 1)", "Door.open": true}), &["keep one"]),
        (json!({"Gold": -1}), &["its Gold", "-1"]),
        (json!({"Gold": 1e300}), &["too large"]),
        (json!({"Locked": false}), &["its Locked"]),
        (json!({"collider": "cube"}), &["\"cube\"", "box, hull"]),
        (json!({"colider": "box"}), &["write \"collider\""]),
        (json!({"collision_layers": 32}), &["0 to 31"]),
    ] {
        let mut app = new_app();
        let error = app.load_level(write(folder.path(), &with(extras))).tick().unwrap_err();
        assert_says(error, &[&["keep.gltf", "node \"Hall/It\""], says].concat());
        assert!(all::<LevelId>(&mut app).is_empty(), "a level is spawned whole or not at all");
    }
}

#[test]
fn the_properties_of_other_programs_do_no_harm() {
    let app = spawned(&with(json!({"qbaker": {}, "name": "x", "transform": 3, "prop": 1.0})));
    assert_eq!(get(&app, "Hall/It"), Some(hecaton::Name::new("It")));
}

#[test]
fn a_tool_can_skip_unknown_components() {
    let mut app = new_app();
    let level = level(&with(json!({"Trap": 1, "Gold": 2}))).skipping_unknown_components();
    app.add_level(level).tick().unwrap();
    assert_eq!(get(&app, "Hall/It"), Some(Gold(2)));
}

#[test]
fn a_typo_is_named_in_place_of_the_field_that_it_leaves_missing() {
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Gate {
        open: bool,
        speed: f32,
    }
    for (extras, says) in [
        (json!({"Gte.open": true, "Gate.speed": 2}), "\"Gte\", and the nearest is \"Gate\""),
        (json!({"gte.open": true, "gate.speed": 2}), "\"gte\", and the nearest is \"Gate\""),
        (json!({"Gate.open": true, "Gate.sped": 2}), "\"sped\": the nearest is \"speed\""),
        (json!({"Gate": "(open: true, sped: 2)"}), "\"sped\": the nearest is \"speed\""),
        (json!({"Trap": 1}), "registered on both server and client"),
    ] {
        let mut app = new_app();
        let error = app.register::<Gate>().add_level(level(&with(extras))).tick().unwrap_err();
        assert_says(error, &[says]);
    }
}

#[test]
fn navigations_types_need_no_plugin_and_give_way_to_a_games_own() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Area(u32);
    let (mut app, file) = (new_app(), with(json!({"Link.to": [0, 0, 2], "Area": 7})));
    app.register::<Area>().add_level(level(&file)).tick().unwrap();
    assert_eq!(get::<hecaton_navigation::Link>(&app, "Hall/It").unwrap().to.z, 2.0);
    assert_eq!(get(&app, "Hall/It"), Some(Area(7)));
}
