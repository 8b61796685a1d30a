//! Fuzzes the glTF importer.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hecaton_anim_fuzz::load(bytes));
