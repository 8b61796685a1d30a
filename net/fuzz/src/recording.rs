//! Fuzzes a client and its converter with edits to real recordings. The first byte picks one.
#![no_main]

use std::sync::LazyLock;

use hecaton_net_fuzz::Script;
use tempfile::NamedTempFile;

static TAPES: LazyLock<(NamedTempFile, [Vec<u8>; 3])> = LazyLock::new(|| {
    let file = NamedTempFile::new().expect("there is a folder for temporary files");
    let recordings = hecaton_net_fuzz::recordings(file.path());
    (file, recordings)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let ((file, recordings), Some((&pick, script))) = (&*TAPES, input.split_first()) else {
        return;
    };
    let (bytes, mut script) =
        (&recordings[usize::from(pick) % recordings.len()], Script::new(script));
    let mut pieces: Vec<_> = bytes.chunks(200).map(<[u8]>::to_vec).collect();
    pieces.iter_mut().for_each(|piece| script.edit(piece));
    std::fs::write(file, pieces.concat()).expect("the file can be written");
    hecaton_net_fuzz::play_back(file.path());
});
