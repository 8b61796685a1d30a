//! A real Tracy capture of the demo.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use ruzstd::decoding::StreamingDecoder;

use crate::{Running, report, zone};

/// A capture is a header whose last byte counts its streams, and then blocks of zstd that are dealt
/// to the streams in turn.
fn expand(capture: &[u8]) -> Vec<u8> {
    const BLOCK_BYTES: usize = 64 << 10;
    let (header, mut rest) = capture.split_at(6);
    let mut streams = vec![Vec::new(); header[5].into()];
    for turn in (0..streams.len()).cycle() {
        let Some((&len, after)) = rest.split_first_chunk() else { break };
        let (block, after) = after.split_at(u32::from_le_bytes(len) as usize);
        streams[turn].extend_from_slice(block);
        rest = after;
    }
    let expand = |stream: &Vec<u8>| {
        let mut text = Vec::new();
        // A stream is flushed and never ended, so it is given an empty last block.
        let ended = stream.chain(&[1, 0, 0][..]);
        if !stream.is_empty() {
            StreamingDecoder::new(ended).unwrap().read_to_end(&mut text).unwrap();
        }
        text
    };
    let streams: Vec<_> = streams.iter().map(expand).collect();
    let mut blocks: Vec<_> = streams.iter().map(|stream| stream.chunks(BLOCK_BYTES)).collect();
    let in_turn = (0..blocks.len()).cycle().map_while(|turn| blocks[turn].next());
    in_turn.flatten().copied().collect()
}

#[test]
#[ignore = "needs Tracy's capture tool, at the path in TRACY_CAPTURE"]
fn a_capture_has_every_stage_of_the_report() {
    let tool = std::env::var_os("TRACY_CAPTURE").expect("TRACY_CAPTURE names the capture tool");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("zone.tracy");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    // It waits for the demo, and stops when the demo does.
    let mut capture = Command::new(tool);
    capture.args(["-a", "127.0.0.1", "-p", &port, "-s", "60", "-f", "-o"]).arg(&file);
    let mut capture = Running(capture.stdout(Stdio::null()).spawn().unwrap());
    let mut demo = zone(folder.path(), "demo --headless --players 100 --mobs 1000 --seconds 3");
    // The added lag gives the tool time to connect before the timed seconds begin.
    let report = report(demo.args(["--lag", "300ms"]).env("TRACY_PORT", &port));
    capture.0.wait().unwrap();

    let captured = expand(&std::fs::read(file).unwrap());
    // A string is stored after its length.
    let has = |name: &str| {
        let stored = [&(name.len() as u64).to_le_bytes(), name.as_bytes()].concat();
        captured.windows(stored.len()).any(|window| window == stored)
    };
    assert!(!has("no such zone"));
    for role in ["server", "client"] {
        let stages = report[role]["stages_ms"].as_object().unwrap();
        assert!(stages.len() >= 8);
        let missing: Vec<_> = stages.keys().filter(|name| !has(name)).collect();
        assert!(missing.is_empty(), "the capture lacks the {role}'s {missing:?}");
    }
    assert!(["net server", "net client", "net inbound"].into_iter().all(has), "threads are named");
}
