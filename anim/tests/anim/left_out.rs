//! Whatever a glTF file holds and the import leaves out is listed.

use hecaton_anim::Model;
use serde_json::{Value, json};

use crate::gltf_writer::Gltf;

/// What is listed for the triangle with one more field, and not without it.
fn listed(part: &str, field: &str, value: Value) -> Vec<String> {
    let mut gltf = Gltf::triangle();
    let before = Model::from_bytes(&gltf.glb()).unwrap();
    gltf.json.pointer_mut(part).unwrap()[field] = value;
    let baked = Model::from_bytes(&gltf.glb()).unwrap().to_baked().unwrap();
    let after = Model::from_bytes(&baked).unwrap();
    after.ignored().iter().filter(|note| !before.ignored().contains(note)).cloned().collect()
}

#[test]
fn everything_that_is_left_out_is_listed() {
    let (primitive, surface) = ("/meshes/0/primitives/0", "/materials/0/pbrMetallicRoughness");
    let moved = json!({"sampler": 0, "target": {"node": 1, "path": "translation"}});
    let mut meshes = Gltf::triangle().json["meshes"].take();
    meshes.as_array_mut().unwrap().push(json!({"primitives": []}));
    let glossy = json!({"KHR_materials_pbrSpecularGlossiness": {}});
    for (part, field, value, expected) in [
        ("/nodes/1", "extras", json!({"health": 3}), "nodes[1].extras"),
        ("/nodes/1", "extensions", json!({"MY_ext": {}}), "nodes[1].extensions"),
        ("/nodes/1", "novelty", json!(1), "nodes[1].novelty"),
        ("/nodes/2", "weights", json!([0.5, 0.5]), "morph weights"),
        ("/meshes/0/extras", "lod", json!(1), "meshes[0].extras"),
        ("/animations/0", "extras", json!({"events": []}), "animations[0].extras"),
        ("/animations/0", "channels", json!([moved, moved]), "same"),
        ("/asset", "copyright", json!("me"), "asset.copyright"),
        ("/materials/0", "name", json!("brass"), "materials[0].name"),
        ("/materials/0", "emissiveFactor", json!([1, 0, 0]), "materials[0].emissiveFactor"),
        ("/materials/0", "normalTexture", json!({"index": 0}), "materials[0].normalTexture"),
        ("/materials/0", "alphaMode", json!("ADD"), "materials[0].alphaMode"),
        ("/materials/0", "extensions", json!({"KHR_materials_unlit": {}}), "KHR_materials_unlit"),
        ("/materials/0", "extensions", glossy, "materials[0].pbrMetallicRoughness"),
        (surface, "roughnessFactor", json!(0.5), "roughnessFactor"),
        ("", "samplers", json!([{"wrapS": 33071}]), "samplers"),
        ("", "scenes", json!([{"nodes": [0, 2]}, {"nodes": []}]), "scenes"),
        ("", "meshes", meshes, "meshes that no node uses"),
        (&format!("{primitive}/attributes"), "TANGENT", json!(0), "TANGENT"),
        (&format!("{primitive}/attributes"), "TEXCOORD_1", json!(1), "TEXCOORD_1"),
        (&format!("{primitive}/attributes"), "_HEAT", json!(0), "_HEAT"),
        (&format!("{primitive}/targets/0"), "COLOR_0", json!(0), "COLOR_0"),
        ("/nodes/2", "skin", Value::Null, "JOINTS_0"),
        ("/accessors/4", "count", json!(2), "whole triangle"),
    ] {
        let notes = listed(part, field, value);
        assert!(notes.iter().any(|note| note.contains(expected)), "{expected} is not in {notes:?}");
    }
}

#[test]
fn what_only_describes_the_files_own_layout_is_not_listed() {
    assert_eq!(Model::from_bytes(&Gltf::triangle().glb()).unwrap().ignored().len(), 1);
    for (part, field, value) in [
        ("/asset", "generator", json!("by hand")),
        ("/accessors/0", "min", json!([0, 0, 0])),
        ("/bufferViews/0", "target", json!(34962)),
        ("/images/0", "mimeType", json!("image/png")),
        ("/materials/0", "emissiveFactor", json!([0, 0, 0])),
    ] {
        assert_eq!(listed(part, field, value), [""; 0]);
    }
}

#[test]
fn the_list_stays_short() {
    let same = Gltf::new((0..1000).map(|_| json!({"extras": 1})).collect());
    let model = Model::from_bytes(&same.glb()).unwrap();
    assert_eq!(model.ignored(), ["nodes[0].extras, and 999 more like it"]);
    let different = Gltf::new((0..1000).map(|at| json!({format!("field{at}"): 1})).collect());
    let model = Model::from_bytes(&different.glb()).unwrap();
    assert_eq!((model.ignored().len(), &*model.ignored()[256]), (257, "744 more fields"));
}
