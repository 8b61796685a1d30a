//! Fuzzes the baked loader, with the checksum put right so that changes get past it.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let archive = bytes.get(16..).unwrap_or_default();
    hecaton_anim_fuzz::load(
        &[&b"HECAMODL\x01\0\0\0"[..], &crc32fast::hash(archive).to_le_bytes(), archive].concat(),
    );
});
