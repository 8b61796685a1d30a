//! Fuzzes a client with edits to a real recording.
#![no_main]

use std::sync::LazyLock;

use hecaton_net_fuzz::Script;
use tempfile::NamedTempFile;

static TAPE: LazyLock<(NamedTempFile, Vec<u8>)> = LazyLock::new(|| {
    let file = NamedTempFile::new().expect("there is a folder for temporary files");
    hecaton_net_fuzz::record(file.path());
    let bytes = std::fs::read(&file).expect("the recording is there");
    (file, bytes)
});

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let ((file, bytes), mut script) = (&*TAPE, Script::new(script));
    let mut pieces: Vec<_> = bytes.chunks(200).map(<[u8]>::to_vec).collect();
    pieces.iter_mut().for_each(|piece| script.edit(piece));
    std::fs::write(file, pieces.concat()).expect("the file can be written");
    hecaton_net_fuzz::play_back(file.path());
});
