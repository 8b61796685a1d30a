//! The baked format.

use hecaton_anim::Model;

use crate::bad_input::exercise;
use crate::gltf_writer::Gltf;
use crate::import::assert_is_the_triangle;
use crate::rigs::assert_fails;

/// [`Gltf::triangle`], as version 1 wrote it.
const VERSION_1: &[u8] = include_bytes!("fixtures/triangle-v1.model");

#[test]
fn a_baked_model_of_version_1_opens_whole() {
    assert_is_the_triangle(&Model::from_bytes(VERSION_1).unwrap());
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
    assert_fails(Model::from_bytes(&changed(8)), "version 2");
    assert_fails(Model::from_bytes(&changed(500)), "damaged");
    assert_fails(Model::from_bytes(&VERSION_1[..VERSION_1.len() - 1]), "cut off");
    assert_fails(Model::from_bytes(&VERSION_1[..10]), "cut off");
}

#[test]
fn no_change_behind_a_valid_checksum_causes_a_panic() {
    let mut refused = 0;
    for (at, byte) in (16..VERSION_1.len()).flat_map(|at| [(at, 0x03), (at, 0xff)]) {
        let mut bytes = VERSION_1.to_vec();
        bytes[at] = byte;
        let checksum = crc32fast::hash(&bytes[16..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        refused += usize::from(Model::from_bytes(&bytes).map(|model| exercise(&model)).is_err());
    }
    assert!(refused > 300, "only {refused} were refused");
}
