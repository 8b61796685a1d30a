//! Signals that would end a server without its last save.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Running, figure, listen, program, report, serve, signal, zone};

/// A server that a shell starts after `prelude`.
fn in_shell(folder: &Path, prelude: &str) -> Command {
    let serve = "serve --level plain --listen 127.0.0.1:0 --threads 1 --mobs 0 --seconds 60";
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{prelude}; exec \"$0\" {serve}")).arg(program());
    shell.current_dir(folder);
    shell
}

fn bots(folder: &Path, address: &str, count: u32) -> Running {
    let mut bots = zone(folder, &format!("bots {address} --count {count} --seconds 60"));
    Running(bots.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
}

#[track_caller]
fn wait_for_line(process: &mut Running, text: &str) {
    let mut lines = BufReader::new(process.0.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(text)), "it never said {text:?}");
}

#[test]
fn sighup_saves_and_exits_0_even_when_it_comes_twice() {
    let folder = tempfile::tempdir().unwrap();
    let (mut server, address) = serve(folder.path(), "--mobs 0 --seconds 60 --save-every 5s");
    let mut bots = bots(folder.path(), &address, 4);
    wait_for_line(&mut bots, "4 bots have joined");
    signal("-HUP", &server);
    signal("-HUP", &server);
    assert_eq!(server.0.wait().unwrap().code(), Some(0));
    let books = zone(folder.path(), "audit --db zone-data/zone.db").output().unwrap();
    assert_eq!(figure(&serde_json::from_slice(&books.stdout).unwrap(), "/characters"), 4.0);
}

#[test]
fn under_nohup_sighup_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (server, address) = listen(&mut in_shell(folder.path(), "trap '' HUP"));
    signal("-HUP", &server);
    let bots = report(&mut zone(folder.path(), &format!("bots {address} --count 1 --seconds 0.2")));
    assert_eq!(figure(&bots, "/bots/connected"), 1.0);
}

#[test]
fn a_limit_on_the_size_of_files_is_a_failed_save_in_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = in_shell(folder.path(), "ulimit -f 400");
    let (mut server, address) = listen(command.stderr(Stdio::piped()));
    let _bots = bots(folder.path(), &address, 50);
    wait_for_line(&mut server, "saving failed");
    assert!(server.0.try_wait().unwrap().is_none());
}
