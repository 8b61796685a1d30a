//! When Tracy's port is open, and real captures.

use std::io::Read;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use hecaton::profiling::{self, Label, Plot, Recorder, Zone};
use ruzstd::decoding::StreamingDecoder;

use crate::{Running, errors, report, zone};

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

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

/// Captures the process that `run` starts with the port that it is given.
fn capture(folder: &Path, run: impl FnOnce(&str)) -> Vec<u8> {
    let tool = std::env::var_os("TRACY_CAPTURE").expect("TRACY_CAPTURE names the capture tool");
    let (file, port) = (folder.join("zone.tracy"), free_port());
    // It waits for the process, and stops when that does.
    let mut capture = Command::new(tool);
    capture.args(["-a", "127.0.0.1", "-p", &port, "-s", "60", "-f", "-o"]).arg(&file);
    let mut capture = Running(capture.stdout(Stdio::null()).spawn().unwrap());
    run(&port);
    capture.0.wait().unwrap();
    expand(&std::fs::read(file).unwrap())
}

/// A string is stored after its length.
fn holds(captured: &[u8], name: &str) -> bool {
    let stored = [&(name.len() as u64).to_le_bytes(), name.as_bytes()].concat();
    captured.windows(stored.len()).any(|window| window == stored)
}

/// Where the process listens for TCP, as the kernel writes it.
#[cfg(all(feature = "tracy", target_os = "linux"))]
fn listeners(process: &Running) -> Vec<String> {
    let folder = format!("/proc/{}", process.0.id());
    let files = std::fs::read_dir(format!("{folder}/fd")).unwrap().flatten();
    let own = Vec::from_iter(files.filter_map(|file| file.path().read_link().ok()));
    let table = |name| std::fs::read_to_string(format!("{folder}/net/{name}")).unwrap_or_default();
    let tables = table("tcp") + &table("tcp6");
    let rows = tables.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let rows =
        rows.filter(|row| row[3] == "0A" && own.contains(&format!("socket:[{}]", row[9]).into()));
    rows.map(|row| row[1].to_owned()).collect()
}

#[test]
#[cfg(all(feature = "tracy", target_os = "linux"))]
fn its_port_is_open_only_when_the_flag_or_the_variable_asks() {
    let port = free_port();
    let chosen = format!("0100007F:{:04X}", port.parse::<u16>().unwrap());
    for (flag, variable, expected) in
        [("", "", None), (" --tracy", "", Some("0100007F:")), ("", &*port, Some(&*chosen))]
    {
        let folder = tempfile::tempdir().unwrap();
        let mut serve =
            crate::serve_command(folder.path(), &format!("--mobs 0 --seconds 60{flag}"));
        let (server, address) = crate::listen(serve.env("TRACY_PORT", variable));
        report(&mut zone(folder.path(), &format!("bots {address} --count 1 --seconds 0.3")));
        let open = listeners(&server);
        assert_eq!(open.len(), usize::from(expected.is_some()), "{open:?}");
        assert!(open.iter().zip(expected).all(|(open, start)| open.starts_with(start)), "{open:?}");
    }
}

#[test]
#[cfg(feature = "tracy")]
fn a_port_that_is_taken_or_mistyped_is_named() {
    let (folder, taken) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    for port in [&*taken.local_addr().unwrap().port().to_string(), "eighty"] {
        // The variable alone may be meant for another process, so it stops nothing.
        for (flag, status) in [(" --tracy", 1), ("", 0)] {
            let mut serve =
                crate::serve_command(folder.path(), &format!("--mobs 0 --seconds 0.1{flag}"));
            let output = serve.env("TRACY_PORT", port).output().unwrap();
            let said = errors(&output);
            assert!(said.contains("TRACY_PORT") && said.contains(port), "{said}");
            assert_eq!(output.status.code(), Some(status));
        }
    }
}

/// What the next test captures, in a process of its own. It starts Tracy last, and exits abruptly.
fn start_late(port: &std::ffi::OsStr) -> ! {
    let (early, huge) = (Label::new("an early zone"), Label::new(&"long ".repeat(20_000)));
    let plot = Plot::new("an early plot");
    let (go, wait) = std::sync::mpsc::channel();
    let work = move || {
        wait.recv().unwrap();
        for _ in 0..300 {
            [early, huge].into_iter().for_each(|label| drop(Zone::begin(label)));
            plot.add(1.0);
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let worker =
        profiling::spawn_thread("an early thread with a long name", &Recorder::new(), work);
    // SAFETY: the other threads are the harness and the worker, which only wait.
    unsafe { std::env::set_var("TRACY_PORT", port) };
    profiling::start_tracy().unwrap();
    go.send(()).unwrap();
    worker.unwrap().join().unwrap();
    drop(Zone::begin(Label::new("the last zone")));
    std::process::exit(0)
}

#[test]
#[ignore = "needs Tracy's capture tool, at the path in TRACY_CAPTURE"]
fn a_late_start_captures_what_was_named_before_it_and_the_last_events() {
    if let Some(port) = std::env::var_os("LATE_TRACY_PORT") {
        start_late(&port);
    }
    let captured = capture(tempfile::tempdir().unwrap().path(), |port| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "a_late_start_captures"]).env("LATE_TRACY_PORT", port);
        let output = child.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    });
    let cut = "long ".repeat(51);
    for name in [
        "an early zone",
        "an early plot",
        "an early thread with a long name",
        &cut,
        "the last zone",
    ] {
        assert!(holds(&captured, name), "the capture lacks {name:?}");
    }
}

#[test]
#[ignore = "needs Tracy's capture tool, at the path in TRACY_CAPTURE"]
fn a_capture_has_every_stage_of_the_report() {
    let (folder, mut figures) = (tempfile::tempdir().unwrap(), serde_json::Value::Null);
    let captured = capture(folder.path(), |port| {
        let mut demo = zone(folder.path(), "demo --headless --players 100 --mobs 1000 --seconds 3");
        // The added lag gives the tool time to connect before the timed seconds begin.
        figures = report(demo.args(["--lag", "300ms"]).env("TRACY_PORT", port));
    });
    let has = |name: &str| holds(&captured, name);
    assert!(!has("no such zone"));
    for role in ["server", "client"] {
        let stages = figures[role]["stages_ms"].as_object().unwrap();
        assert!(stages.len() >= 8);
        let missing: Vec<_> = stages.keys().filter(|name| !has(name)).collect();
        assert!(missing.is_empty(), "the capture lacks the {role}'s {missing:?}");
    }
    assert!(["net server", "net client", "net inbound"].into_iter().all(has), "threads are named");
}
