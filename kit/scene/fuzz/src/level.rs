//! Fuzzes the level importer and the baked loader, and spawns whatever loads.
#![no_main]

use hecaton::prelude::*;
use hecaton_scene::{Level, SceneApp};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    // The checksum is put right, so that changes get past it.
    if bytes.starts_with(b"HECALEVL") && bytes.len() >= 16 {
        let checksum = crc32fast::hash(&bytes[16..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    }
    let Ok(level) = Level::from_bytes("fuzzed", &bytes) else { return };
    let baked = Level::from_bytes("", &level.to_baked().expect("a level bakes"));
    assert_eq!(baked.expect("a baked level loads").hash(), level.hash());
    let mut app = App::with_threads(&Threads::new(1).expect("a thread starts"));
    // A component may be refused.
    let _ = app.add_plugin(hecaton::render::plugin).add_level(level).tick();
});
