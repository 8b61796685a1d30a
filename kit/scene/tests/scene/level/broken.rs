//! A broken level gets an error that names the file and the node.

use hecaton::render::{Material, Mesh};
use hecaton_scene::{LevelBuilder, LevelId, LevelNode};

use super::*;

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cassé.glb");
    std::fs::write(&path, bytes).unwrap();
    let error = Level::load(path).unwrap_err().to_string();
    assert_says(&error, &["cassé.glb: "]);
    error
}

#[test]
fn a_broken_node_is_named() {
    for (field, value, says) in [
        ("scale", json!([1e6, 1, 1]), &["node \"Wall/Door\"", "reaches 1000012 m"][..]),
        ("scale", json!([3e38, 3e38, 1]), &["node \"Wall/Door\"", "limit is 65536 m"]),
        ("translation", json!([0, -70000, 0]), &["node \"Wall/Door\"", "reaches"]),
        ("rotation", json!([0, 0, 0, 0]), &["node \"Wall/Door\"", "no length"]),
        ("mesh", json!(7), &["node \"Door\"", "mesh 7"]),
        ("children", json!([2, 0]), &["is its own ancestor"]),
        ("children", json!([2, 9]), &["node 1", "node 9"]),
        ("extras", json!({"level_id": "Wall"}), &["node \"Wall/Door\"", "id of node \"Wall\""]),
    ] {
        let mut file = keep();
        file["nodes"][1][field] = value;
        assert_says(refusal(file.to_string()), says);
    }
}

#[test]
fn a_nan_is_refused_wherever_it_is() {
    let text = keep().to_string();
    assert_says(refusal(text.replace("2.0013", "NaN")), &["nodes[1].translation"]);
    assert_says(refusal(text.replacen("AACAPwAA", "AADAfwAA", 1)), &["node \"Wall\"", "NaN"]);

    let mut built = LevelBuilder::new("yard");
    built.add_node(LevelNode::new("Post").with_transform(Transform::from_xyz(f32::NAN, 0.0, 0.0)));
    assert_says(built.build().unwrap_err(), &["the level \"yard\"", "node \"Post\"", "NaN"]);
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    for bytes in [keep().to_string().into_bytes(), level(&keep()).to_baked().unwrap()] {
        assert_says(refusal(&bytes[..bytes.len() / 2]), &["cut off"]);
        assert!((0..bytes.len()).all(|end| Level::from_bytes("keep", &bytes[..end]).is_err()));
    }
}

#[test]
fn the_first_frame_returns_what_load_level_could_not() {
    let error = new_app().load_level("no/such.glb").tick().unwrap_err();
    assert_says(error, &["such.glb", "cannot be read"]);
}

#[test]
fn the_builder_returns_its_first_mistake() {
    let mistake = |make: fn(&mut LevelBuilder)| {
        let mut builder = LevelBuilder::new("yard");
        make(&mut builder);
        builder.add_node(LevelNode::new("Later").with_parent(LevelId::of("Nobody")));
        builder.build().unwrap_err()
    };
    assert_says(mistake(|_| {}), &["\"Later\"", "its parent"]);
    let wide = mistake(|yard| {
        let sea = yard.add_mesh([(Mesh::plane(Vec2::splat(1e6)), Material::default())]);
        yard.add_node(LevelNode::new("Sea").with_mesh(&sea));
    });
    assert_says(wide, &["\"Sea\"", "500000 m"]);
    let torn = mistake(|yard| {
        let rag = yard.add_mesh([(Mesh::new(vec![Vec3::X], vec![0, 1, 2]), Material::default())]);
        yard.add_node(LevelNode::new("Rag").with_mesh(&rag));
    });
    assert_says(torn, &["\"Rag\"", "index 1"]);
    let deep = mistake(|yard| {
        let top = yard.add_node(LevelNode::new("a"));
        (0..256).fold(top, |above, _| yard.add_node(LevelNode::new("a").with_parent(above)));
    });
    assert_says(deep, &["256 deep"]);
}

#[test]
fn a_file_as_any_editor_saves_it_is_the_same_level() {
    let (text, hash) = (serde_json::to_string_pretty(&keep()).unwrap(), level(&keep()).hash());
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    let pointed = text.replace("\"Gold\": 10", "\"Gold\": 10.0");
    assert_ne!(pointed, text);
    for bytes in [windows.as_bytes(), &wide, pointed.as_bytes()] {
        assert_eq!(Level::from_bytes("Keep", bytes).unwrap().hash(), hash);
    }
}
