//! Broken models get a message with the file and the faulty part, and never a panic.

use hecaton::render::Assets;
use hecaton_anim::{Model, Poser};
use serde_json::{Value, json};

use crate::gltf_writer::Gltf;
use crate::rigs::*;

fn assert_refused(bytes: &[u8], cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("hero.glb");
    std::fs::write(&path, bytes).unwrap();
    assert_fails(Model::load(&path), "hero.glb: ");
    assert_fails(Model::load(&path), cause);
}

#[test]
fn what_is_not_a_model_is_named() {
    let glb = Gltf::triangle().glb();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:", "git lfs pull"),
        (b"Kaydara FBX Binary  \0", "an FBX file"),
        (b"<!DOCTYPE html>", "web page"),
        (b"PK\x03\x04", "unpack"),
        (b"{\"asset\": {\"version\": \"1.0\"}, \"nodes\": {}}", "glTF 1.0"),
        (b"{\"asset\": {\"version\": \"2.1\", \"minVersion\": \"2.1\"}}", "glTF 2.1"),
        (b"{\"name\": \"package\"}", "not glTF"),
        (b"{\"asset\": {\"version\": \"2.0\"}, \"nodes\": [{\"na", "cut off"),
        (&glb[..glb.len() - 9], "cut off"),
        (&glb[..6], "cut off"),
    ] {
        assert_refused(bytes, cause);
    }
    assert_fails(Model::load(std::env::temp_dir()), "folder");
}

#[test]
fn a_fault_in_a_model_is_named_with_its_part() {
    for (part, field, value, cause) in [
        (
            "",
            "extensionsRequired",
            json!(["KHR_draco_mesh_compression"]),
            "KHR_draco_mesh_compression, which is not supported: export",
        ),
        ("/buffers/0", "uri", json!("gone.bin"), "the side file \"gone.bin\" is missing"),
        ("/buffers/0", "uri", json!("https://example.invalid/a.bin"), "nothing is fetched"),
        ("/buffers/0", "uri", json!("%2F%2Fhost.invalid/a.bin"), "nothing is fetched"),
        ("/buffers/0", "uri", json!("data:;base64,AAAA"), "is cut off, at 3 of"),
        ("/nodes/1", "children", json!([0]), "its own ancestor"),
        ("/nodes/2", "children", json!([1]), "node 1 is the child of two"),
        ("/nodes/2", "skin", json!(4), "node 2: it names skin 4"),
        ("/nodes/1", "translation", json!([1, 2]), "nodes[1].translation"),
        ("/skins/0", "joints", json!([1]), "uses joint 1 of skin 0, which has 1"),
        (
            "/accessors/0",
            "count",
            json!(4_000_000_000_u64),
            "mesh 0, primitive 0: POSITION: accessor 0: its 4000000000 elements do not fit",
        ),
        (
            "/accessors",
            "0",
            json!({"type": "VEC3", "componentType": 5126, "count": u64::MAX}),
            "the limit for a file of this size",
        ),
        ("/accessors/0", "count", json!(2), "not one for each"),
        ("/bufferViews/0", "byteOffset", json!(u64::MAX), "buffer view 0"),
        ("/accessors/5", "count", json!(1), "animation 0 (\"move\"), channel 0: it has 1 values"),
        ("/animations/0/samplers/0", "interpolation", json!("SMOOTH"), "\"SMOOTH\" is not"),
    ] {
        let mut gltf = Gltf::triangle();
        let part = gltf.json.pointer_mut(part).unwrap();
        *(if part.is_array() { &mut part[0] } else { &mut part[field] }) = value;
        assert_refused(&gltf.glb(), cause);
    }
}

/// With its feature `float_roundtrip`, which a game may turn on, serde_json is the first to notice.
#[test]
fn a_number_too_large_for_a_float_is_refused() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"][1]["scale"] = json!([1e39, 1, 1]);
    let error = Model::from_bytes(&gltf.glb()).err().unwrap().to_string();
    let causes = ["not finite", "nodes[1].scale[0]: number out of range"];
    assert!(causes.iter().any(|cause| error.contains(cause)), "{error}");
}

#[test]
fn a_clip_that_claims_to_last_for_years_stays_small() {
    let mut gltf = Gltf::new(json!([{}]));
    let output = gltf.floats(&[[0.0; 3], [1.0; 3], [0.0; 3]]);
    gltf.animate(0, "translation", &[[0.0], [0.01], [3e30]], output);
    assert!(Model::from_bytes(&gltf.glb()).unwrap().clips().all(|clip| clip.bytes < 10_000));
}

/// Does with a model whatever a game would.
pub fn exercise(model: &Model) {
    model.add_shape(&mut Assets::default()).unwrap();
    for clip in model.clips() {
        let mut animator = model.play(clip.name).unwrap();
        step(&mut animator, 0.4);
        assert!(Poser::default().pose(&mut animator).palette().len() >= model.joints().len());
    }
}

fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    let odd = [
        json!(0),
        json!(1),
        json!(2),
        json!(7),
        json!(-1),
        json!(5125),
        json!(1e30),
        json!(u32::MAX),
        json!(u64::MAX),
        json!([]),
        json!({}),
        json!("VEC4"),
    ];
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match random.choice(children).filter(|_| random.u8(..16) > 0) {
        Some(child) => mutate(child, random),
        None => *value = random.choice(odd).unwrap(),
    }
}

#[test]
fn no_change_to_a_model_causes_a_panic() {
    let (mut random, mut loaded) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..3000 {
        let mut gltf = Gltf::triangle();
        mutate(&mut gltf.json, &mut random);
        let at = random.usize(..gltf.binary.len());
        gltf.binary[at] = random.u8(..);
        loaded += Model::from_bytes(&gltf.glb()).map(|model| exercise(&model)).iter().count();
    }
    assert!((300..2700).contains(&loaded), "{loaded} loaded: both outcomes must be common");
}
