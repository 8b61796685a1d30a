//! What the log says, and what happens when nobody reads it.

use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::{errors, figure, listen, report, serve_command, signal, zone};

/// A pipe that takes no more. Linux gives it 16 pages, so this is for pages of 4 kB.
fn full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&[b'\n'; 16 * 4096]).unwrap();
    (reader, writer)
}

#[test]
fn a_stalled_reader_holds_up_no_tick_and_gets_every_line_when_it_reads() {
    let (folder, (reader, writer)) = (tempfile::tempdir().unwrap(), full_pipe());
    let words = "--mobs 0 --seconds 60 --verbose";
    let (mut server, address) = listen(serve_command(folder.path(), words).stderr(writer));
    let bots = report(&mut zone(folder.path(), &format!("bots {address} --count 3 --seconds 1")));
    assert_eq!(figure(&bots, "/bots/connected"), 3.0);
    signal("-TERM", &server);
    let log = std::io::read_to_string(reader).unwrap();
    assert_eq!(log.matches("a player has joined").count(), 3, "{}", log.trim());
    assert!(log.contains("a zone has saved and closed"), "{}", log.trim());
    assert!(server.0.wait().unwrap().success());
}

#[test]
fn a_run_ends_well_with_a_reader_that_has_left_or_never_reads() {
    let (folder, (_unread, stalled)) = (tempfile::tempdir().unwrap(), full_pipe());
    for stderr in [std::io::pipe().unwrap().1, stalled] {
        let mut demo = zone(folder.path(), "demo --headless --players 1 --mobs 0 --seconds 0.2");
        assert_eq!(figure(&report(demo.stderr(stderr)), "/bots/connected"), 1.0);
    }
}

#[test]
fn a_freeze_is_logged_with_its_length() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = serve_command(folder.path(), "--mobs 0 --seconds 20");
    let (mut server, address) = listen(command.env("ZONE_LOG", "json").stderr(Stdio::piped()));
    report(&mut zone(folder.path(), &format!("bots {address} --count 1 --seconds 0.1")));
    signal("-STOP", &server);
    std::thread::sleep(Duration::from_millis(2200));
    signal("-CONT", &server);
    let log = BufReader::new(server.0.stderr.take().unwrap()).lines();
    let mut log = log.map(|line| line.unwrap().parse::<Value>().unwrap());
    let stall = log.find(|line| line["seconds"].as_f64() >= Some(2.0)).expect("a line about it");
    assert!(stall["zone"] == "main" && stall["message"].to_string().contains("stalled"), "{stall}");
}

#[test]
fn a_name_is_a_plain_string_in_json_and_quoted_once_in_text() {
    for (format, name) in [("json", r#""player":"bot-1""#), ("text", r#"player="bot-1""#)] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = serve_command(folder.path(), "--mobs 0 --seconds 60 --verbose");
        let (mut server, address) = listen(command.env("ZONE_LOG", format).stderr(Stdio::piped()));
        report(&mut zone(folder.path(), &format!("bots {address} --count 1 --seconds 0.1")));
        let log = BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let lines = Vec::from_iter(log.filter(|line| line.contains("a player has")).take(2));
        assert!(lines.len() == 2 && lines.iter().all(|line| line.contains(name)), "{lines:?}");
        assert!(!lines[1].contains(r#"\""#), "{lines:?}");
    }
}

#[test]
fn the_last_error_of_a_json_log_is_json_too() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = serve_command(folder.path(), "--host cave");
    let output = command.env("ZONE_LOG", "json").output().unwrap();
    let line: Value = errors(&output).parse().unwrap();
    assert!(line["level"] == "ERROR" && line["message"].to_string().contains("cave"), "{line}");
    assert_eq!(output.status.code(), Some(1));
}
