//! The baked format.

use hecaton::glam::Vec3;
use hecaton::render::{Assets, Material, Mesh};
use hecaton_anim::Model;

use crate::bad_input::exercise;
use crate::gltf_writer::Gltf;
use crate::import::assert_is_the_triangle;
use crate::rigs::{arm, assert_fails};

/// [`Gltf::triangle`], as version 1 wrote it.
const VERSION_1: &[u8] = include_bytes!("fixtures/triangle-v1.model");

/// [`tinted`], as version 2 wrote it.
const VERSION_2: &[u8] = include_bytes!("fixtures/tinted-v2.model");

/// The same, as version 3 wrote it.
const VERSION_3: &[u8] = include_bytes!("fixtures/parts-v3.model");

/// An arm, and a box whose material masks the tint.
fn tinted() -> Model {
    let (mut model, mut cloth) = (arm(), Material::default());
    cloth.masks_tint = true;
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &cloth, 0, None);
    model.build().unwrap()
}

fn tint_masks(model: &Model) -> Vec<bool> {
    let mut assets = Assets::default();
    let shape = model.add_shape(&mut assets).unwrap();
    let parts = assets.shape(shape).unwrap().parts(1.0).iter();
    parts.map(|part| assets.material(part.material).unwrap().masks_tint).collect()
}

#[test]
fn a_baked_model_of_version_1_opens_whole() {
    let model = Model::from_bytes(VERSION_1).unwrap();
    assert_is_the_triangle(&model);
    assert_eq!(tint_masks(&model), [false]);
}

#[test]
fn tint_masks_survive_baking() {
    for baked in [&tinted().to_baked().unwrap(), VERSION_2, VERSION_3] {
        assert_eq!(tint_masks(&Model::from_bytes(baked).unwrap()), [false, true]);
    }
    assert!(tinted().ignored().is_empty());
}

#[test]
fn part_names_survive_baking_and_older_versions_know_those_of_rigid_parts() {
    let parts = |baked: &[u8]| Model::from_bytes(baked).unwrap().parts();
    assert_eq!(parts(&tinted().to_baked().unwrap()), ["shoulder"]);
    assert_eq!(parts(VERSION_3), ["shoulder"]);
    assert_eq!(parts(VERSION_2), ["mesh0", "shoulder"]);
    assert_eq!(parts(VERSION_1), ["mesh0"]);
    assert_eq!(parts(&Model::from_bytes(VERSION_1).unwrap().to_baked().unwrap()), ["mesh0"]);
}

#[test]
fn baking_keeps_everything_and_is_repeatable() {
    let bake = || Model::from_bytes(&Gltf::triangle().glb()).unwrap().to_baked().unwrap();
    assert_is_the_triangle(&Model::from_bytes(&bake()).unwrap());
    assert_eq!(bake(), bake());
}

#[test]
fn a_damaged_or_newer_file_is_refused() {
    let changed =
        |at: usize| [&VERSION_1[..at], &[VERSION_1[at] + 1], &VERSION_1[at + 1..]].concat();
    assert_fails(
        Model::from_bytes(&[&VERSION_2[..8], &[4], &VERSION_2[9..]].concat()),
        "version 4",
    );
    assert_fails(Model::from_bytes(&changed(500)), "damaged");
    assert_fails(Model::from_bytes(&VERSION_1[..VERSION_1.len() - 1]), "cut off");
    assert_fails(Model::from_bytes(&VERSION_1[..10]), "cut off");
}

#[test]
fn no_change_behind_a_valid_checksum_causes_a_panic() {
    let mut refused = 0;
    // What version 3 adds is at the end.
    let places = (16..VERSION_1.len()).map(|at| (VERSION_1, at));
    let places = places.chain((VERSION_3.len() - 160..VERSION_3.len()).map(|at| (VERSION_3, at)));
    for ((file, at), byte) in places.flat_map(|place| [(place, 0x03), (place, 0xff)]) {
        let mut bytes = file.to_vec();
        bytes[at] = byte;
        let checksum = crc32fast::hash(&bytes[16..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        refused += usize::from(Model::from_bytes(&bytes).map(|model| exercise(&model)).is_err());
    }
    assert!(refused > 300, "only {refused} were refused");
}

#[test]
fn a_model_bakes_up_to_the_limit_and_no_further() {
    let file = include_bytes!("fixtures/parts-v3.model");
    let model = Model::from_bytes(file).unwrap();
    assert_eq!(model.to_baked_within(file.len()).unwrap(), file);
    assert!(model.to_baked_within(file.len() - 1).unwrap_err().to_string().contains("split it"));
}
