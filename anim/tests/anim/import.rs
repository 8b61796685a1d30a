//! glTF files that are valid, however unusual.

use hecaton::prelude::*;
use hecaton::render::{Assets, Mesh, Opacity};
use hecaton_anim::{Keys, Model, ModelBuilder, Poser};
use serde_json::json;

use crate::gltf_writer::Gltf;
use crate::rigs::*;

fn load(gltf: &Gltf) -> Model {
    Model::from_bytes(&gltf.glb()).unwrap()
}

fn halfway(model: &Model, joint: &str) -> Vec3 {
    let mut animator = model.play("move").unwrap();
    step(&mut animator, 0.5);
    place(model, &mut animator, joint)
}

fn first_mesh(model: &Model) -> Mesh {
    let mut assets = Assets::default();
    let shape = model.add_shape(&mut assets).unwrap();
    assets.mesh(assets.shape(shape).unwrap().parts(1.0)[0].mesh).unwrap().clone()
}

/// Checks everything in [`Gltf::triangle`].
pub fn assert_is_the_triangle(model: &Model) {
    assert!(model.joints().map(|joint| joint.name).eq(["bone", "bone#1", "node2"]));
    let (mut animator, mut poser) = (model.play("move").unwrap(), Poser::default());
    step(&mut animator, 0.5);
    let posed = poser.pose(&mut animator);
    assert_near(posed.palette()[0].translation(), [2.0, 0.0, 0.0]);
    assert_near(posed.palette()[1].translation(), Vec3::ZERO);
    assert_eq!(posed.curve(model.curve("smile").unwrap()), 0.5);

    let (mesh, mut assets) = (first_mesh(model), Assets::default());
    assert_eq!(
        (mesh.indices.len(), mesh.uvs[1], mesh.morph_targets[0].positions[1]),
        (3, Vec2::new(2.5, 0.0), Vec3::X)
    );
    assert_eq!((mesh.joints[0], mesh.weights[0]), ([0, 1, 0, 0], [0.75, 0.25, 0.0, 0.0]));
    let shape = model.add_shape(&mut assets).unwrap();
    let material = assets.material(assets.shape(shape).unwrap().parts(1.0)[0].material).unwrap();
    assert_eq!((material.color, material.opacity), ([1.0, 0.0, 0.0, 1.0], Opacity::Masked(0.5)));
    assert_eq!(&*material.texture.as_ref().unwrap().encoded, b"a picture");
    assert!(model.ignored()[0].contains("pointer"));
}

#[test]
fn skin_order_repeated_names_and_absent_inverse_binds_give_the_right_palette() {
    assert_is_the_triangle(&load(&Gltf::triangle()));
}

#[test]
fn an_integer_may_be_written_as_a_decimal_and_a_key_twice() {
    fn make_decimals(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::Array(items) => items.iter_mut().for_each(make_decimals),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(make_decimals),
            _ => value.as_f64().into_iter().for_each(|number| *value = json!(number)),
        }
    }
    let mut gltf = Gltf::triangle();
    make_decimals(&mut gltf.json);
    assert_is_the_triangle(&load(&gltf));
    gltf.json["accessors"][0]["count"] = json!(2.5);
    assert_fails(Model::from_bytes(&gltf.glb()), "accessors[0].count");

    let twice = br#"{"asset": {"version": "2.0"}, "nodes": [{"name": "old", "name": "new"}]}"#;
    assert!(Model::from_bytes(twice).unwrap().joints().map(|joint| joint.name).eq(["new"]));
}

#[test]
fn side_files_are_found_as_people_name_them() {
    let (folder, mut gltf) = (tempfile::tempdir().unwrap(), Gltf::triangle());
    std::fs::create_dir(folder.path().join("Données")).unwrap();
    std::fs::write(folder.path().join("Données/My Mesh.bin"), &gltf.binary).unwrap();
    for uri in [
        "Donn%C3%A9es/My%20Mesh.bin",
        "Données/My Mesh.bin",
        "données\\MY MESH.BIN",
        "./Données/My Mesh.bin",
    ] {
        gltf.json["buffers"][0]["uri"] = json!(uri);
        let path = folder.path().join("a model.gltf");
        std::fs::write(&path, format!("\u{feff}{:#}", gltf.json).replace('\n', "\r\n")).unwrap();
        assert_is_the_triangle(&Model::load(path).unwrap());
    }
}

#[test]
fn each_skin_has_its_own_part_of_the_palette() {
    let mut gltf = Gltf::triangle();
    gltf.push("skins", json!({"joints": [0, 1]}));
    gltf.push("nodes", json!({"mesh": 0, "skin": 1, "weights": [0.25]}));
    gltf.push("nodes", json!({"mesh": 0, "translation": [7, 0, 0]}));
    let (model, mut assets, mut poser) = (load(&gltf), Assets::default(), Poser::default());
    let (shape, mut animator) = (model.add_shape(&mut assets).unwrap(), model.animator());
    let (posed, parts) = (poser.pose(&mut animator), assets.shape(shape).unwrap().parts(1.0));
    assert!(
        parts
            .iter()
            .map(|part| posed.palette()[part.first_joint as usize].translation().x)
            .eq([1.0, 0.0, 7.0])
    );
    assert!(parts.iter().map(|part| part.first_weight).eq([0, 1, 2]));
    assert_eq!(posed.curve(model.joints().nth(3).unwrap().morph_weights[0]), 0.25);
}

#[test]
fn quantised_strided_and_sparse_accessors_decode() {
    let mut gltf = Gltf::new(json!([{}]));
    let output = gltf.accessor("VEC3", 5122, &[[0_i16, -32768, 0, 99], [32767, 0, 0, 99]]);
    (gltf.json["accessors"][output]["normalized"], gltf.json["bufferViews"][0]["byteStride"]) =
        (json!(true), json!(8));
    gltf.animate(0, "translation", &[[0.0], [1.0]], output);
    assert_near(halfway(&load(&gltf), "node0"), [0.5, -0.5, 0.0]);

    let (indices, values) =
        (gltf.view(&[1]), gltf.view(bytemuck::cast_slice(&[0.0_f32, 0.0, 8.0])));
    let sparse = json!({"count": 1, "indices": {"bufferView": indices, "componentType": 5121}, "values": {"bufferView": values}});
    gltf.json["accessors"][output] =
        json!({"type": "VEC3", "componentType": 5126, "count": 2, "sparse": sparse});
    assert_near(halfway(&load(&gltf), "node0"), [0.0, 0.0, 4.0]);
}

#[test]
fn meshopt_buffers_decode() {
    let mut gltf = Gltf::triangle();
    let turns = [Quat::IDENTITY, Quat::from_rotation_z(std::f32::consts::PI * 0.99)]
        .map(|turn| turn.to_array());
    let filtered = meshopt::encode_filter_quat(&turns, 16);
    let output = gltf.accessor("VEC4", 5122, &filtered);
    gltf.json["accessors"][output]["normalized"] = json!(true);
    gltf.animate(0, "rotation", &[[0.0], [0.99]], output);
    let positions = [[0.0_f32, 0.0, 0.0], [5.0, 0.0, 0.0], [0.0, 5.0, 0.0]];
    for (accessor, packed, count, stride, mode, filter) in [
        (0, meshopt::encode_vertex_buffer(&positions), 3, 12, "ATTRIBUTES", "NONE"),
        (4, meshopt::encode_index_buffer(&[0, 2, 1], 3), 3, 2, "TRIANGLES", "NONE"),
        (output, meshopt::encode_vertex_buffer(&filtered), 2, 8, "ATTRIBUTES", "QUATERNION"),
    ] {
        let view = gltf.view(&packed.unwrap());
        let mut source = gltf.json["bufferViews"][view].clone();
        (source["count"], source["byteStride"], source["mode"], source["filter"]) =
            (json!(count), json!(stride), json!(mode), json!(filter));
        gltf.json["bufferViews"][view] = json!({"buffer": 1, "byteLength": count * stride, "extensions": {"EXT_meshopt_compression": source}});
        gltf.json["accessors"][accessor]["bufferView"] = json!(view);
    }
    gltf.push(
        "buffers",
        json!({"byteLength": 64, "extensions": {"EXT_meshopt_compression": {"fallback": true}}}),
    );
    gltf.json["extensionsRequired"] = json!(["EXT_meshopt_compression", "KHR_mesh_quantization"]);
    let model = load(&gltf);
    assert_eq!(
        (first_mesh(&model).positions[1].x, first_mesh(&model).indices),
        (5.0, vec![0, 2, 1])
    );
    assert_near(halfway(&model, "bone#1"), Vec3::Y);
}

#[test]
fn shear_from_uneven_scale_is_kept_and_a_flat_matrix_decomposes() {
    let turn = Quat::from_rotation_z(0.7);
    let flat = Affine3A::from_scale_rotation_translation(Vec3::new(-2.0, 0.0, 1.0), turn, Vec3::X);
    let matrix = hecaton::glam::Mat4::from(flat).to_cols_array();
    let model = load(&Gltf::new(
        json!([{"scale": [3, 1, -1], "children": [1]}, {"rotation": turn.to_array()}, {"matrix": matrix}]),
    ));
    let (mut animator, mut poser) = (model.animator(), Poser::default());
    let posed = poser.pose(&mut animator);
    let sheared = Affine3A::from_scale(Vec3::new(3.0, 1.0, -1.0)) * Affine3A::from_quat(turn);
    assert!(posed.joint(model.joint("node1").unwrap()).abs_diff_eq(sheared, 1e-5));
    assert!(posed.joint(model.joint("node2").unwrap()).abs_diff_eq(flat, 1e-5));
}

#[test]
fn strips_and_fans_become_triangles_and_lines_are_listed_as_ignored() {
    let mut gltf = Gltf::new(json!([{"mesh": 0}]));
    let positions = gltf.floats(&[[0.0; 3]; 4]);
    for (mode, indices) in [(5, [0, 1, 2, 1, 3, 2]), (6, [1, 2, 0, 2, 3, 0])] {
        let primitive = |mode| json!({"attributes": {"POSITION": positions}, "mode": mode});
        gltf.json["meshes"] = json!([{"primitives": [primitive(mode), primitive(1)]}]);
        assert_eq!(first_mesh(&load(&gltf)).indices, indices);
        assert!(load(&gltf).ignored()[0].contains("lines"));
    }
}

#[test]
fn clips_from_another_model_play_by_joint_name() {
    let mut other = ModelBuilder::new();
    let [tail, elbow] =
        ["tail", "mixamorig:Elbow"].map(|name| other.add_joint(name, None, Transform::IDENTITY));
    let keys = || Keys::linear([(0.0, Quat::IDENTITY), (1.0, Quat::from_rotation_x(2.0))]);
    other.add_clip("move").rotation(elbow, keys()).rotation(tail, keys());
    let mut arm = arm();
    arm.add_clips_from(&other).unwrap();
    let model = arm.clone().build().unwrap();
    assert_near(halfway(&model, "hand"), [0.0, 1.0 + 1_f32.cos(), 1_f32.sin()]);
    assert!(model.ignored()[0].contains("1 tracks"));
    other.add_clip("wag").rotation(tail, keys());
    assert_fails(arm.add_clips_from(&other), "clip \"wag\" animates no joint");
}
